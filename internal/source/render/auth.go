package render

import (
	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

func (e Env) auth(src config.Source) config.Auth {
	if src.Auth.CAFile != "" {
		src.Auth.CAFile = e.abs(src.Auth.CAFile)
	}
	return src.Auth
}

// hostAuth keeps a source's password to the first host that the source uses, so
// that a base or a dependency on another host never sees it.
type hostAuth struct {
	auth config.Auth
	host string
}

func (h *hostAuth) forURL(url string) config.Auth {
	host := fetch.Host(url)
	if h.host == "" {
		h.host = host
	}
	if host != h.host {
		return config.Auth{CAFile: h.auth.CAFile}
	}
	return h.auth
}
