package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
	"github.com/kdeploy/kdeploy/internal/source/render/chartkeys"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

const (
	// maxChartNesting stops dependencies and archives that contain themselves.
	maxChartNesting = 10
	// maxChartSize is what a chart and the archives in it may unpack to. It is below Helm's limit,
	// because the chart is copied to the worker, whose memory is limited.
	maxChartSize = 100 << 20
)

// Chart is a source's chart with its values, ready to be rendered.
type Chart struct {
	src     config.Source
	chart   *chart.Chart // without its disabled dependencies
	values  map[string]any
	secrets []string
	// valuesFiles and keys serve the warnings about values.
	valuesFiles []valuesFile
	keys        *chartkeys.Chart
	crds        []*object.Object
	content     chartContent
	budget      *worker.Budget
	// unprocessed is for a rendering that Helm 3 made.
	unprocessed unprocessedChart
	// review is made once in a run, however often the chart is rendered. It may be nil even if isReviewed is set.
	review     *ValuesReview
	isReviewed bool
	// isInflated is set for one of a kustomization's helmCharts. As under helm template, it is always a first install, and its lookups find nothing.
	isInflated bool
	// looksUp is set once a template has called lookup.
	looksUp bool
	// printedCRDs holds the APIs of each CRD that the templates are known to have printed.
	printedCRDs map[string][]string
}

// LoadChart reads or fetches a source's chart, its missing dependencies and its values.
func LoadChart(ctx context.Context, env Env, src config.Source) (*Chart, error) {
	defer muteLog()()
	c := newChart(src, env.budget(src))
	if err := chartutil.ValidateReleaseName(c.releaseName()); err != nil {
		return nil, fmt.Errorf("release %q: a name has at most 53 lower-case letters, digits, dots and dashes; set `release`", c.releaseName())
	}
	var err error
	if c.values, c.valuesFiles, err = loadValues(ctx, env, src); err != nil {
		return nil, err
	}
	for _, file := range c.valuesFiles {
		c.secrets = append(c.secrets, file.secrets...)
	}
	if c.chart, err = (chartLoader{newLocator(env, src)}).load(ctx, src); err != nil {
		return nil, err
	}
	if err := c.process(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func newChart(src config.Source, budget *worker.Budget) *Chart {
	return &Chart{src: src, budget: budget, printedCRDs: map[string][]string{}}
}

// process drops the dependencies that the values disable, and reads the CRDs of the rest.
func (c *Chart) process(ctx context.Context) (err error) {
	if c.chart.Metadata.Type == "library" {
		return fmt.Errorf("chart %s is a library, which only other charts can use", c.chart.Name())
	}
	c.unprocessed, c.keys = beforeProcessing(c.chart), chartkeys.Of(c.chart)
	if err := chartutil.ProcessDependencies(c.chart, c.values); err != nil {
		return fmt.Errorf("chart %s: %w", c.chart.Name(), err)
	}
	if c.content, err = digestChart(partsOf(c.chart), c.values); err != nil {
		return fmt.Errorf("chart %s: %w", c.chart.Name(), err)
	}
	return c.loadCRDs(ctx)
}

// loadCRDs reads the crds/ folders. Of two with one name Helm creates the outer chart's, and skips the other.
func (c *Chart) loadCRDs(ctx context.Context) error {
	files := c.chart.CRDObjects()
	slices.SortStableFunc(files, func(a, b chart.CRD) int { return cmp.Compare(a.Filename, b.Filename) })
	depth := func(o *object.Object) int { return strings.Count(o.Origin, "/charts/") }
	outermost := map[object.ID]*object.Object{}
	for _, file := range files {
		// Without the trimming, a deployed CRD that ends in a block scalar could change.
		crds, err := manifest.DecodeTemplate(ctx, filepath.ToSlash(file.Filename), trimDocuments(string(file.File.Data)), nil)
		if err != nil {
			return err
		}
		for _, crd := range setSource(crds, c.src.Name) {
			if first := outermost[crd.ID()]; first == nil || depth(crd) < depth(first) {
				outermost[crd.ID()] = crd
			}
		}
		c.crds = append(c.crds, crds...)
	}
	c.crds = slices.DeleteFunc(c.crds, func(crd *object.Object) bool { return outermost[crd.ID()] != crd })
	return nil
}

// CRDs returns copies of the objects in crds/ of the chart and its enabled dependencies.
func (c *Chart) CRDs() []*object.Object {
	var copies []*object.Object
	for _, crd := range c.crds {
		copies = append(copies, &object.Object{Unstructured: crd.DeepCopy(), Source: crd.Source, Origin: crd.Origin})
	}
	return copies
}

// Secrets returns the values that SOPS had encrypted. An error from Render can quote them.
func (c *Chart) Secrets() []string { return slices.Clone(c.secrets) }

// LooksUp reports whether a rendering has looked up an object that is not known to be its own, also one that failed.
func (c *Chart) LooksUp() bool { return c.looksUp }

func (c *Chart) releaseName() string { return cmp.Or(c.src.Release, c.src.Name) }

func (c *Chart) namespace() string { return cmp.Or(c.src.Namespace, "default") }

type chartLoader struct{ *locator }

func (l chartLoader) load(ctx context.Context, src config.Source) (*chart.Chart, error) {
	if repo, isGit := gitChartURL(src); isGit {
		return l.fromGit(ctx, src, repo)
	}
	if src.Repo != "" || fetch.IsOCI(src.Chart) || fetch.IsHTTP(src.Chart) {
		return l.remote(ctx, fetch.ChartRef{Repo: src.Repo, Name: src.Chart, Version: src.Version}, 0)
	}
	return l.local(ctx, folder{dir: l.env.abs(src.Chart)}, 0)
}

func (l chartLoader) remote(ctx context.Context, ref fetch.ChartRef, depth int) (*chart.Chart, error) {
	data, err := l.env.Fetcher.Chart(ctx, ref, l.auth.forURL(cmp.Or(ref.Repo, ref.Name)))
	if err != nil {
		return nil, err
	}
	loaded, err := loadArchive(data)
	if err == nil {
		err = ref.CheckVersion(loaded.Metadata.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return loaded, l.addDependencies(ctx, loaded, folder{}, depth)
}

func (l chartLoader) local(ctx context.Context, at folder, depth int) (*chart.Chart, error) {
	name, path := l.displayPath(at), at.dir
	if at.repo != "" {
		if err := l.prepareInRepo(ctx, at); err != nil {
			return nil, err
		}
	} else if refused, err := sandbox.From(ctx).CheckTree(path); err != nil {
		return nil, fmt.Errorf("%s: %w", l.env.displayPath(refused), err)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w, and a chart from a repository needs `repo`", fileError(name, err))
	}
	var loaded *chart.Chart
	var err error
	var dir folder
	if isDir(path) {
		dir = at
		if loaded, err = loadFolder(path); err == nil && (sandbox.From(ctx) != nil || at.repo != "") {
			dropGitFiles(loaded)
		}
	} else {
		var data []byte
		if data, err = readFile(name, path); err != nil {
			return nil, err
		}
		loaded, err = loadArchive(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return loaded, l.addDependencies(ctx, loaded, dir, depth)
}

// addDependencies does in memory what helm dependency build does. At is empty for an archive.
func (l chartLoader) addDependencies(ctx context.Context, parent *chart.Chart, at folder, depth int) error {
	for _, wanted := range parent.Metadata.Dependencies {
		if isVendored(parent, wanted) {
			continue
		}
		var found *chart.Chart
		var err error
		path, isLocal := strings.CutPrefix(wanted.Repository, "file://")
		switch {
		case depth >= maxChartNesting:
			err = fmt.Errorf("dependencies nest deeper than %d charts; do they form a cycle?", maxChartNesting)
		case wanted.Repository == "" || isLocal && at.dir == "":
			err = errors.New("it is not in charts/, and has no repository to fetch it from")
		case isLocal && filepath.IsAbs(path):
			found, err = l.local(ctx, folder{path, at.repo}, depth+1)
		case isLocal:
			found, err = l.local(ctx, folder{filepath.Join(at.dir, path), at.repo}, depth+1)
		default:
			found, err = l.remote(ctx, fetch.ChartRef{Repo: wanted.Repository, Name: wanted.Name, Version: lockedVersion(parent, wanted)}, depth+1)
		}
		if err != nil && depth > 0 {
			return err
		} else if err != nil {
			return fmt.Errorf("chart %s: dependency %s: %w", parent.Name(), wanted.Name, err)
		}
		parent.AddDependency(found)
	}
	return nil
}

// isVendored reports whether the dependency is already in charts/. As in Helm any version
// counts, unless the chart depends on several versions of that name.
func isVendored(parent *chart.Chart, wanted *chart.Dependency) bool {
	several := slices.ContainsFunc(parent.Metadata.Dependencies, func(other *chart.Dependency) bool {
		return other.Name == wanted.Name && other.Version != wanted.Version
	})
	return slices.ContainsFunc(parent.Dependencies(), func(have *chart.Chart) bool {
		return have.Name() == wanted.Name && (!several || chartutil.IsCompatibleRange(wanted.Version, have.Metadata.Version))
	})
}

func lockedVersion(parent *chart.Chart, wanted *chart.Dependency) string {
	if parent.Lock != nil {
		for _, locked := range parent.Lock.Dependencies {
			if locked != nil && locked.Name == wanted.Name && chartutil.IsCompatibleRange(wanted.Version, locked.Version) {
				return locked.Version
			}
		}
	}
	return wanted.Version
}

func loadFolder(dir string) (*chart.Chart, error) {
	if _, err := os.Stat(filepath.Join(dir, "Chart.yaml")); err != nil {
		return nil, errors.New("the folder has no Chart.yaml; use `files` for plain manifests and `kustomize` for a kustomization")
	}
	budget := newUnpackBudget()
	// The trailing separator follows a link to the folder.
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		name, _ := relativeTo(dir, path)
		name = filepath.ToSlash(name)
		switch {
		case err != nil:
			return nil // Helm reports what it cannot read
		case entry.IsDir() && name != "." && !strings.HasPrefix(name+"/", "charts/"):
			return fs.SkipDir
		case !isSubchartArchive(name) && !isParsedByHelm(name):
			return nil
		}
		data, err := readFile(name, path)
		if err != nil {
			return err
		}
		return checkChartFile(name, data, budget, 0)
	})
	if err != nil {
		return nil, err
	}
	return loader.LoadDir(dir)
}

// dropGitFiles hides git's own folder from the templates of a chart that is at the top of a repository.
func dropGitFiles(root *chart.Chart) {
	isGits := func(file *common.File) bool { return sandbox.IsInGitDir(file.Name) }
	for _, c := range breadthFirst(root) {
		c.Files, c.Templates = slices.DeleteFunc(c.Files, isGits), slices.DeleteFunc(c.Templates, isGits)
	}
}

func loadArchive(data []byte) (*chart.Chart, error) {
	files, err := unpack(data, newUnpackBudget(), 0)
	if err != nil {
		return nil, fmt.Errorf("not a usable chart archive: %w", err)
	}
	return loader.LoadFiles(files)
}

func newUnpackBudget() *archive.BudgetedReader {
	return archive.NewBudgetedReader(maxChartSize, archive.MaxChartTarEntryCount)
}

// unpack also checks the archives that are nested in this one.
func unpack(data []byte, budget *archive.BudgetedReader, depth int) ([]*archive.BufferedFile, error) {
	if depth > maxChartNesting {
		return nil, fmt.Errorf("archives nest deeper than the limit of %d", maxChartNesting)
	}
	files, err := archive.LoadArchiveFilesWithBudget(bytes.NewReader(data), budget)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := checkChartFile(file.Name, file.Data, budget, depth); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// checkChartFile refuses what would grow without bounds in Helm's loader.
func checkChartFile(name string, data []byte, budget *archive.BudgetedReader, depth int) (err error) {
	if isSubchartArchive(name) {
		_, err = unpack(data, budget, depth+1)
	} else if isParsedByHelm(name) {
		err = manifest.CheckAliases(name, data)
	}
	return err
}

func isParsedByHelm(path string) bool {
	return slices.Contains([]string{"Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}, filepath.Base(path)) &&
		(!strings.Contains(path, "/") || filepath.Base(filepath.Dir(filepath.Dir(path))) == "charts")
}

func isSubchartArchive(path string) bool {
	return filepath.Ext(path) == ".tgz" && filepath.Base(filepath.Dir(path)) == "charts" && !strings.ContainsAny(filepath.Base(path)[:1], "._")
}
