package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// ChartRef names a remote chart.
type ChartRef struct {
	// Repo is a repository's URL, or @name for one that Helm knows.
	Repo string
	// Name is a chart in Repo; without Repo it is an oci:// URL, or that of an archive.
	Name string
	// Version is a version or a range. Empty means the newest release.
	Version string
}

func (r ChartRef) input() input {
	if r.Repo == "" {
		return input{Kind: "chart", URL: Redact(r.Name), Ref: r.Version}
	}
	return input{Kind: "chart", URL: Redact(strings.TrimSuffix(r.Repo, "/")), Chart: r.Name, Ref: r.Version}
}

// String returns the reference without credentials.
func (r ChartRef) String() string { return r.input().String() }

// Chart returns a chart's archive.
func (f *Fetcher) Chart(ctx context.Context, ref ChartRef, auth config.Auth) ([]byte, error) {
	if IsOCI(ref.Repo) {
		ref.Repo, ref.Name = "", strings.TrimSuffix(ref.Repo, "/")+"/"+ref.Name
	}
	return f.get(ctx, ref.input(), func(ctx context.Context, p pin) (pin, []byte, error) {
		// A range stays on the version that was pinned.
		p.Version = cmp.Or(p.Version, ref.Version)
		if IsOCI(ref.Name) {
			return f.pullChart(ctx, ref.Name, p, auth)
		}
		location := ref.Name
		repo, err := findRepo(cmp.Or(ref.Repo, ref.Name), auth)
		if err == nil && ref.Repo != "" {
			location, p.Version, err = f.locateChart(ctx, repo, ref.Name, p.Version)
		}
		if err != nil {
			return p, nil, err
		}
		data, err := httpGet(ctx, location, repo.authFor(location))
		p.Digest = digest(data)
		return p, data, err
	})
}

// repository is an entry of Helm's repositories.yaml.
type repository struct {
	Name      string `json:"name"`
	URL       string `json:"url"`
	Username  string `json:"username"`
	Password  string `json:"password"`
	CAFile    string `json:"caFile"`
	CertFile  string `json:"certFile"`
	KeyFile   string `json:"keyFile"`
	PassToAll bool   `json:"pass_credentials_all"`
}

// findRepo combines a source's auth with what helm repo add stored for the repository.
func findRepo(location string, auth config.Auth) (repository, error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	var stored struct {
		Repositories []repository `json:"repositories"`
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, &stored)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return repository{}, fmt.Errorf("cannot read Helm's %s: %w", path, err)
	}
	repo := repository{URL: location}
	for _, known := range stored.Repositories {
		if location == "@"+known.Name || location == "alias:"+known.Name {
			repo = known
		} else if strings.HasPrefix(location+"/", strings.TrimSuffix(known.URL, "/")+"/") {
			repo, repo.URL = known, location
		}
	}
	if !IsHTTP(repo.URL) {
		return repo, errors.New("a repository is an http(s):// or oci:// URL, or @name after `helm repo add`")
	}
	if hasCredentials(auth) {
		repo.Username, repo.Password = auth.Username, auth.Password
	}
	repo.CAFile = cmp.Or(auth.CAFile, repo.CAFile)
	return repo, nil
}

// authFor returns the credentials for a URL. Like Helm, it omits the password if the index
// points to another host.
func (r repository) authFor(location string) httpAuth {
	auth := httpAuth{Auth: config.Auth{CAFile: r.CAFile}, certFile: r.CertFile, keyFile: r.KeyFile}
	downgraded := strings.HasPrefix(r.URL, "https:") && !strings.HasPrefix(location, "https:")
	if r.PassToAll || Host(location) == Host(r.URL) && !downgraded {
		auth.Username, auth.Password = r.Username, r.Password
	}
	return auth
}

// repoIndex holds the URL of each version of each chart.
type repoIndex map[string]map[string]string

func (f *Fetcher) locateChart(ctx context.Context, repo repository, name, wanted string) (location, version string, err error) {
	base, err := url.Parse(repo.URL)
	if err != nil {
		return "", "", errors.New("not a valid URL")
	}
	base = base.JoinPath("index.yaml")
	index, err := f.indexes.do(repo, func() (index repoIndex, err error) {
		err = withRetries(ctx, func(ctx context.Context) error {
			data, err := httpGet(ctx, base.String(), repo.authFor(repo.URL))
			if err == nil {
				index, err = parseIndex(ctx, data)
			}
			return err
		})
		return index, err
	})
	if err != nil {
		return "", "", fmt.Errorf("cannot read the repository's index: %s", err.Error()) // not wrapped, so not retried again
	}
	if len(index[name]) == 0 {
		return "", "", fmt.Errorf("the repository has no chart named %q", name)
	}
	var versions []string
	for version := range index[name] {
		versions = append(versions, version)
	}
	if version, err = chooseVersion(versions, wanted); err != nil {
		return "", "", err
	}
	archive, err := base.Parse(index[name][version])
	if err != nil || !IsHTTP(archive.String()) {
		return "", "", fmt.Errorf("the index points to %s; name that as the chart instead", Redact(index[name][version]))
	}
	if archive.Host == base.Host && archive.RawQuery == "" {
		archive.RawQuery = base.RawQuery
	}
	return archive.String(), version, nil
}

func parseIndex(ctx context.Context, data []byte) (repoIndex, error) {
	docs, err := manifest.Documents(ctx, "index.yaml", data)
	if err != nil {
		return nil, err
	}
	index := repoIndex{}
	for _, doc := range docs {
		fields, _ := doc.(map[string]any)
		entries, _ := fields["entries"].(map[string]any)
		for name, list := range entries {
			index[name] = map[string]string{}
			releases, _ := list.([]any)
			for _, release := range releases {
				fields, _ := release.(map[string]any)
				if urls, _ := fields["urls"].([]any); len(urls) > 0 {
					index[name][fmt.Sprint(fields["version"])] = fmt.Sprint(urls[0])
				}
			}
		}
	}
	return index, nil
}

// chooseVersion returns the wanted version, or the newest in the wanted range.
func chooseVersion(versions []string, wanted string) (string, error) {
	if slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range", wanted)
	}
	var parsed []*semver.Version
	for _, version := range slices.Sorted(slices.Values(versions)) {
		if v, err := semver.NewVersion(version); err == nil {
			parsed = append(parsed, v)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	if i := slices.IndexFunc(parsed, constraint.Check); i >= 0 {
		return parsed[i].Original(), nil
	}
	if len(parsed) == 0 {
		return "", errors.New("the chart has no versions")
	}
	return "", fmt.Errorf("no version matches %q; the newest is %s", cmp.Or(wanted, "*"), parsed[0].Original())
}
