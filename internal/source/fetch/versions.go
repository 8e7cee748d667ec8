package fetch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
)

// Versions are those of a remote chart. Each is empty where there is none.
type Versions struct {
	// Pinned is the one in cluster.lock, or else an exact one in the config.
	Pinned, Allowed, Newest string
	// IsExact is false for a range.
	IsExact bool
}

// ErrNoVersions is for a chart whose URL names one archive, tag or digest.
var ErrNoVersions = errors.New("its URL names one version")

var preRelease = regexp.MustCompile(`\d-[0-9A-Za-z]`)

// Versions asks the chart's repository. Pre-releases count only if the config's version has one.
func (f *Fetcher) Versions(ctx context.Context, ref ChartRef, auth config.Auth) (v Versions, err error) {
	ref = ref.normalized()
	var all []string
	err = withRetries(ctx, maxAttempts, func(ctx context.Context) (err error) {
		all, err = f.listVersions(ctx, ref, auth)
		return err
	})
	if err != nil {
		return v, &Error{ref.input(), err}
	}
	newest := "*"
	if preRelease.MatchString(ref.Version) {
		newest = ">=0.0.0-0"
	}
	v.IsExact = isSemver(ref.Version) || slices.Contains(all, ref.Version)
	if v.Pinned = f.locked[ref.input()].Version; v.IsExact {
		v.Pinned = cmp.Or(v.Pinned, ref.Version)
	}
	// A version that has been withdrawn, or a chart with only pre-releases, is no error here.
	v.Allowed, _ = chooseVersion(all, ref.Version)
	if IsOCI(ref.Name) && slices.ContainsFunc(all, isSemver) {
		all = slices.DeleteFunc(all, func(tag string) bool { return !isSemver(tag) })
	}
	v.Newest, _ = chooseVersion(all, newest)
	return v, nil
}

func (f *Fetcher) listVersions(ctx context.Context, ref ChartRef, auth config.Auth) ([]string, error) {
	if IsOCI(ref.Name) {
		client, err := newClient(httpAuth{Auth: auth})
		if err != nil {
			return nil, err
		}
		defer client.CloseIdleConnections()
		repo, err := openRepository(ref.Name, auth, client)
		if err != nil {
			return nil, err
		}
		if repo.Reference.Reference != "" {
			return nil, ErrNoVersions
		}
		versions, err := listTags(ctx, repo)
		return versions, registryError(err)
	}
	if ref.Repo == "" {
		return nil, ErrNoVersions
	}
	repo, err := findRepo(ctx, ref.Repo, auth)
	if err != nil {
		return nil, err
	}
	urls, _, err := f.chartURLs(ctx, repo, ref.Name)
	return slices.Collect(maps.Keys(urls)), err
}

// HelmRepos are the repositories of helm repo add.
type HelmRepos struct {
	fetcher *Fetcher
	all     []repository
	indexes memo[repoIndex]
}

// HelmRepos reads Helm's list.
func (f *Fetcher) HelmRepos() (*HelmRepos, error) {
	all, err := readRepositories(false)
	return &HelmRepos{fetcher: f, all: all}, err
}

// URL is empty for a name that Helm does not know. It has no credentials.
func (h *HelmRepos) URL(name string) string {
	if i := slices.IndexFunc(h.all, func(repo repository) bool { return repo.Name == name }); i >= 0 {
		return Redact(h.all[i].URL)
	}
	return ""
}

// WithChart returns the URLs of those that have that version. It asks only the ones whose index in Helm's
// cache is missing or too old to tell, and joins the errors of those that do not answer.
func (h *HelmRepos) WithChart(ctx context.Context, name, version string) (urls []string, err error) {
	cache := cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
	for _, repo := range h.all {
		index, _ := h.indexes.do(repo, func() (repoIndex, error) { // without it the repository is asked
			data, err := limited.Input.ReadFile(filepath.Join(cache, helmpath.CacheIndexFile(repo.Name)))
			if err != nil {
				return nil, err
			}
			return parseIndex(ctx, data)
		})
		versions := index[name]
		if (index == nil || versions != nil && versions[version] == "") && !h.fetcher.options.Offline {
			var askErr error
			if versions, _, askErr = h.fetcher.chartURLs(ctx, repo, name); askErr != nil && !errors.Is(askErr, errNoSuchChart) {
				err = errors.Join(err, &Error{input{URL: Redact(repo.URL)}, askErr})
			}
		}
		if url := strings.TrimSuffix(Redact(repo.URL), "/"); versions[version] != "" && !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	return urls, err
}
