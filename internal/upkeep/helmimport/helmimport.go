// Package helmimport writes a config for the Helm releases in a cluster. It only reads the cluster.
package helmimport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// Options say what to import.
type Options struct {
	Deployment string
	// Dir is the folder of the config.
	Dir string
	// Namespace and Releases are empty for all.
	Namespace string
	Releases  []string
	// Charts say by a release's name where its chart is.
	Charts  map[string]string
	Offline bool
}

// Result is what is to be written.
type Result struct {
	Config []byte
	// Values are by their paths from Dir.
	Values    map[string][]byte
	Variables []Variable
	// Gaps are the sources whose chart was not found.
	Gaps, Warnings []string
}

// Import reads the releases, and finds their charts.
func Import(ctx context.Context, client *kube.Client, opts Options) (*Result, error) {
	releases, err := choose(ctx, client, opts)
	if err != nil {
		return nil, err
	}
	fetcher, err := fetch.New(fetch.Options{Offline: opts.Offline})
	if err != nil {
		return nil, err
	}
	repos, err := fetcher.HelmRepos()
	if err != nil {
		return nil, err
	}
	im := &importer{Result: &Result{Values: map[string][]byte{}}, opts: opts, repos: repos, taken: map[string]bool{}}
	im.line("", "apiVersion", config.APIVersion)
	im.line("", "name", opts.Deployment)
	if client.Context != "" {
		im.text.WriteString("cluster:\n")
		im.line("  ", "context", client.Context)
	}
	im.text.WriteString("\nsources:")
	for _, r := range releases {
		name := r.Name
		if slices.ContainsFunc(releases, func(other *release.Release) bool { return other != r && other.Name == r.Name }) {
			name += "-" + r.Namespace
		}
		name = strings.ReplaceAll(name, ".", "-")
		if err := im.addSource(ctx, im.unique(strings.TrimRight(name[:min(len(name), 60)], "-")), r); err != nil {
			return nil, fmt.Errorf("the release %s in %s: %w", r.Name, r.Namespace, err)
		}
	}
	im.Config = []byte(im.text.String())
	return im.Result, nil
}

func choose(ctx context.Context, client *kube.Client, opts Options) ([]*release.Release, error) {
	// Flux can store a release in another namespace than its objects.
	all, err := helmstore.List(ctx, client, "")
	if apierrors.IsForbidden(err) && opts.Namespace != "" {
		all, err = helmstore.List(ctx, client, opts.Namespace)
	} else if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; name a namespace with -n", err)
	}
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(all, func(r *release.Release) bool {
		return r.Namespace != cmp.Or(opts.Namespace, r.Namespace) || len(opts.Releases) > 0 && !slices.Contains(opts.Releases, r.Name)
	})
	where := cmp.Or(opts.Namespace, "any namespace") + " of " + client.Host
	for _, name := range slices.Concat(opts.Releases, slices.Sorted(maps.Keys(opts.Charts))) {
		if !slices.ContainsFunc(chosen, func(r *release.Release) bool { return r.Name == name }) {
			return nil, fmt.Errorf("there is no Helm release %q to import in %s; see helm list --all-namespaces", name, where)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("there is no Helm release in %s; check the context", where)
	}
	return chosen, nil
}

type importer struct {
	*Result
	opts  Options
	repos *fetch.HelmRepos
	text  strings.Builder
	// taken are the names of sources and variables.
	taken map[string]bool
}

func (im *importer) unique(name string) string {
	free := name
	for i := 2; im.taken[free]; i++ {
		free = fmt.Sprint(name, i)
	}
	im.taken[free] = true
	return free
}

func (im *importer) warn(r *release.Release, format string, args ...any) {
	im.Warnings = append(im.Warnings, r.Name+": "+fmt.Sprintf(format, args...))
}

// line quotes the value where YAML needs that, and keeps it from being an expression.
func (im *importer) line(indent, key, value string) {
	data, _ := json.Marshal(escaped(value)) // text always has JSON
	if plain, err := yamltext.FromJSON(data); err == nil && strings.Count(string(plain), "\n") == 1 {
		data = plain[:len(plain)-1]
	}
	fmt.Fprintf(&im.text, "%s%s: %s\n", indent, key, data)
}

const inSource = "    "

func (im *importer) addSource(ctx context.Context, name string, r *release.Release) error {
	im.text.WriteString("\n")
	im.line("  - ", "name", name)
	if name != r.Name {
		im.line(inSource, "release", r.Name)
	}
	im.line(inSource, "namespace", r.Namespace)
	if r.Info.Status != releasecommon.StatusDeployed {
		im.warn(r, "its last revision is %s, so the cluster may not have these values yet", r.Info.Status)
	}
	if strings.Contains(r.Manifest, "helm.toolkit.fluxcd.io/name") {
		im.warn(r, "Flux manages it; suspend its HelmRelease before you adopt it")
	}
	if err := im.addChart(ctx, name, r); err != nil {
		return err
	}
	return im.addValues(ctx, name, r)
}

func (im *importer) addChart(ctx context.Context, source string, r *release.Release) error {
	chart, version, repo := r.Chart.Name(), r.Chart.Metadata.Version, ""
	switch ref := im.opts.Charts[r.Name]; {
	case fetch.IsOCI(ref):
		chart = ref
		if strings.ContainsAny(ref[strings.LastIndex(ref, "/"):], ":@") {
			version = ""
		}
	case fetch.IsHTTP(ref) && strings.Contains(ref, ".tgz"):
		chart, version = ref, ""
	case fetch.IsHTTP(ref):
		repo = ref
	case ref == "":
		repo, version = im.findRepo(ctx, r)
	default:
		alias, name, _ := strings.Cut(ref, "/")
		if _, err := os.Stat(ref); err == nil {
			chart, version = im.pathFromConfig(ref), ""
		} else if chart, repo = name, im.repos.URL(alias); repo == "" || name == "" {
			return errors.New("its --chart is no folder or file, no URL, and not REPO/CHART of a repository that Helm knows")
		}
	}
	im.line(inSource, "chart", chart)
	switch {
	case repo != "":
		im.line(inSource, "repo", repo)
	case im.opts.Charts[r.Name] == "":
		im.Gaps = append(im.Gaps, source)
		im.text.WriteString(inSource + "repo: \"\" # Helm does not record this. Fill it in, or make chart an oci:// URL or a path.\n")
	}
	if version != "" {
		im.line(inSource, "version", version)
	}
	return nil
}

func (im *importer) findRepo(ctx context.Context, r *release.Release) (repo, version string) {
	// Flux adds a digest to the version.
	plain, _, _ := strings.Cut(r.Chart.Metadata.Version, "+")
	for _, version := range slices.Compact([]string{r.Chart.Metadata.Version, plain}) {
		urls, err := im.repos.WithChart(ctx, r.Chart.Name(), version)
		if len(urls) > 1 {
			im.warn(r, "its chart is also in %s; check that repo is the right one", strings.Join(urls[1:], ", "))
		}
		if len(urls) > 0 {
			return urls[0], version
		}
		if err != nil && version == plain {
			im.warn(r, "%v", err)
		}
	}
	return "", r.Chart.Metadata.Version
}

func (im *importer) pathFromConfig(path string) string {
	dir, dirErr := filepath.Abs(im.opts.Dir)
	absolute, pathErr := filepath.Abs(path)
	relative, err := filepath.Rel(dir, absolute)
	switch {
	case errors.Join(dirErr, pathErr, err) != nil || filepath.IsAbs(path) && !filepath.IsLocal(relative):
		return path
	case filepath.IsLocal(relative):
		return "./" + relative
	default:
		return relative
	}
}
