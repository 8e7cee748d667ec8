package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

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

// normalized gives a chart in a registry one spelling.
func (r ChartRef) normalized() ChartRef {
	if IsOCI(r.Repo) {
		r.Repo, r.Name = "", strings.TrimSuffix(r.Repo, "/")+"/"+r.Name
	}
	return r
}

// String returns the reference without credentials.
func (r ChartRef) String() string { return r.input().String() }

// Chart returns a chart's archive.
func (f *Fetcher) Chart(ctx context.Context, ref ChartRef, auth config.Auth) ([]byte, error) {
	ref = ref.normalized()
	return f.get(ctx, ref.input(), func(ctx context.Context, p pin) (pin, []byte, error) {
		// A range stays on the version that was pinned.
		p.Version = cmp.Or(p.Version, ref.Version)
		if IsOCI(ref.Name) {
			return f.pullChart(ctx, ref.Name, p, httpAuth{Auth: auth})
		}
		location := ref.Name
		repo, err := findRepo(ctx, cmp.Or(ref.Repo, ref.Name), auth)
		if err == nil && ref.Repo != "" {
			location, p.Version, err = f.locateChart(ctx, repo, ref.Name, p.Version)
		}
		if err != nil {
			return p, nil, err
		}
		if IsOCI(location) {
			p, data, err := f.pullChart(ctx, location, p, repo.authFor(location))
			if err != nil {
				err = fmt.Errorf("the index points to %s: %w", Redact(location), err)
			}
			return p, data, err
		}
		data, err := getArchive(ctx, location, repo.authFor(location))
		p.Digest = digest(data)
		return p, data, err
	})
}

// repoIndex holds the URL of each version of each chart.
type repoIndex map[string]map[string]string

var errNoSuchChart = errors.New("the repository has no chart")

// chartURLs returns the URL of each version, and that of the index, from which they may start.
func (f *Fetcher) chartURLs(ctx context.Context, repo repository, name string) (urls map[string]string, base *url.URL, err error) {
	if base, err = url.Parse(repo.URL); err != nil {
		return nil, nil, errors.New("not a valid URL")
	}
	base = base.JoinPath("index.yaml")
	index, err := f.indexes.do(repo, func() (repoIndex, error) {
		data, err := httpGet(ctx, base.String(), repo.authFor(repo.URL), http.Header{})
		if err != nil {
			return nil, err
		}
		return parseIndex(ctx, data)
	})
	if err != nil {
		f.indexes.forget(repo) // so that a retry asks again
		return nil, nil, fmt.Errorf("cannot read the repository's index: %w", err)
	}
	if len(index[name]) == 0 {
		return nil, nil, fmt.Errorf("%w named %q", errNoSuchChart, name)
	}
	return index[name], base, nil
}

func (f *Fetcher) locateChart(ctx context.Context, repo repository, name, wanted string) (location, version string, err error) {
	urls, base, err := f.chartURLs(ctx, repo, name)
	if err != nil {
		return "", "", err
	}
	if version, err = chooseVersion(slices.Collect(maps.Keys(urls)), wanted); err != nil {
		return "", "", err
	}
	if IsOCI(urls[version]) {
		return urls[version], version, nil
	}
	archive, err := base.Parse(urls[version])
	if err != nil || !IsHTTP(archive.String()) {
		return "", "", fmt.Errorf("the index points to %s, which is not an http(s):// or oci:// URL", Redact(urls[version]))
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
		if _, isIndex := fields["entries"]; !isIndex {
			return nil, errors.New("index.yaml has no entries; check the repository's URL")
		}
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
