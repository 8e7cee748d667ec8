package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// repository is an entry of Helm's repositories.yaml.
type repository struct {
	Name       string `json:"name"`
	URL        string `json:"url"`
	Username   string `json:"username"`
	Password   string `json:"password"`
	CAFile     string `json:"caFile"`
	CertFile   string `json:"certFile"`
	KeyFile    string `json:"keyFile"`
	SkipVerify bool   `json:"insecure_skip_tls_verify"`
	PassToAll  bool   `json:"pass_credentials_all"`

	// plainHTTP is the source's setting, for a registry that the index points to.
	plainHTTP bool
}

// readRepositories takes a list that may not be read for an empty one if it is optional.
func readRepositories(optional bool) ([]repository, error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	var stored struct {
		Repositories []repository `json:"repositories"`
	}
	data, err := limited.Settings.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, &stored)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && (!optional || !errors.Is(err, fs.ErrPermission)) {
		return nil, fmt.Errorf("cannot read Helm's %s: %w", path, err)
	}
	return stored.Repositories, nil
}

// findRepo combines a source's auth with what helm repo add stored for the repository.
func findRepo(ctx context.Context, location string, auth config.Auth) (repository, error) {
	// A URL must work in a container whose home folder is another user's.
	stored, err := readRepositories(IsHTTP(location))
	if err != nil {
		return repository{}, err
	}
	repo, longest := repository{URL: location}, 0
	for _, known := range stored {
		prefix := strings.TrimSuffix(known.URL, "/") + "/"
		if location == "@"+known.Name || location == "alias:"+known.Name {
			repo = known
		} else if strings.HasPrefix(location+"/", prefix) && len(prefix) >= longest {
			repo, repo.URL, longest = known, location, len(prefix)
		}
	}
	if !IsHTTP(repo.URL) {
		return repo, errors.New("a repository is an http(s):// or oci:// URL, or @name after `helm repo add`")
	}
	if sandbox.From(ctx) != nil {
		if !IsHTTP(location) {
			location = Redact(repo.URL) // a stored URL may hold a password
		}
		repo = repository{URL: location, CAFile: repo.CAFile, SkipVerify: repo.SkipVerify}
	}
	if hasCredentials(auth) {
		repo.Username, repo.Password = auth.Username, auth.Password
	}
	if auth.CAFile != "" {
		repo.CAFile, repo.SkipVerify = auth.CAFile, false
	}
	repo.plainHTTP = auth.PlainHTTP
	return repo, nil
}

// authFor returns the credentials for a URL. Like Helm, it omits the password if the index
// points to another host.
func (r repository) authFor(location string) httpAuth {
	auth := httpAuth{Auth: config.Auth{CAFile: r.CAFile, PlainHTTP: r.plainHTTP}, certFile: r.CertFile, keyFile: r.KeyFile, skipVerify: r.SkipVerify}
	encrypted := strings.HasPrefix(location, "https:") || IsOCI(location) && !r.plainHTTP
	downgraded := strings.HasPrefix(r.URL, "https:") && !encrypted
	if r.PassToAll || Host(location) == Host(r.URL) && !downgraded {
		auth.Username, auth.Password = r.Username, r.Password
	}
	return auth
}
