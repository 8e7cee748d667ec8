package render

import (
	"cmp"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

func (e Env) auth(src config.Source) config.Auth {
	if src.Auth.CAFile != "" {
		src.Auth.CAFile = e.abs(src.Auth.CAFile)
	}
	return src.Auth
}

// hostAuth sends a source's password only to the first host that the source uses, never to
// a base or a dependency on another host.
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

// inputAuth is the login for one of a source's files or values files.
func (e Env) inputAuth(src config.Source, url string) config.Auth {
	if repo, isGit := gitChartURL(src); isGit {
		return (&hostAuth{auth: e.auth(src), host: fetch.Host(repo.Repo)}).forURL(url)
	}
	urls := slices.Concat([]string{cmp.Or(src.Repo, src.Chart)}, src.Files, src.ValuesPaths(), []string{url})
	first := slices.IndexFunc(urls, func(location string) bool { return fetch.IsHTTP(location) || fetch.IsOCI(location) })
	return (&hostAuth{auth: e.auth(src), host: fetch.Host(urls[first])}).forURL(url)
}
