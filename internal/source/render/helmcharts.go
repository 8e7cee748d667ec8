package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// kustomize would run the helm program for helmCharts. So each chart is taken out of its kustomization,
// and a file in memory with what the linked Helm renders is added to the resources.

// maxInflatedCharts stops bases that multiply each other's charts.
const maxInflatedCharts = 500

// helmChart is an entry of helmCharts.
type helmChart struct {
	types.HelmGlobals
	types.HelmChart
	// isGenerator is set for one under generators, which inherits no namespace.
	isGenerator bool
	// file is the path of the resource that takes its place.
	file string
	// place is its kustomization's file, for messages.
	place string
}

// chartedBase is a kustomization that has charts, itself or in its bases and components.
type chartedBase struct {
	at, file       folder
	namespace      string
	prefix, suffix string
	charts         []helmChart
	// bases are in the order in which kustomize reads them.
	bases []*chartedBase
}

// chartUse is one way from the source's own kustomization to a base. A base that is used twice has its charts rendered twice.
type chartUse struct {
	namespace, prefix, suffix string
	trail                     string
}

// inflatedChart is one use of a helmChart.
type inflatedChart struct {
	*Chart
	spec helmChart
	// key identifies it from run to run.
	key string
	// release is namespace/name, with the prefix and the suffix that its objects get.
	release string
	// trail tells apart two that would have the same key.
	trail string
}

// takeCharts replaces a kustomization's charts with resources. Its bases must be prepared already.
func (t *kustomizeTree) takeCharts(at, file folder, k *types.Kustomization, generators []helmChart) error {
	base := &chartedBase{at: at, file: file}
	for _, location := range slices.Concat(k.Resources, k.Components) {
		if dir, err := filepath.EvalSymlinks(filepath.Join(at.dir, location)); err == nil && t.charted[dir] != nil {
			base.bases = append(base.bases, t.charted[dir])
		}
	}
	if len(base.bases)+len(k.HelmCharts)+len(generators) == 0 {
		return nil
	}
	expanded := k
	if t.substitutes() {
		var err error
		if expanded, err = t.expandChartFields(at, t.files[file.dir]); err != nil {
			return err
		}
	}
	base.namespace, base.prefix, base.suffix = expanded.Namespace, k.NamePrefix, k.NameSuffix
	for _, spec := range expanded.HelmCharts {
		base.charts = append(base.charts, helmChart{HelmGlobals: *cmp.Or(expanded.HelmGlobals, &types.HelmGlobals{}), HelmChart: spec})
	}
	base.charts = append(base.charts, generators...)
	for i, spec := range base.charts {
		if spec.Name == "" {
			return errors.New("helmCharts: a chart has no name")
		}
		local := t.addFile(at, spec.Name, nil)
		base.charts[i].file, k.Resources = filepath.Join(at.dir, local), append(k.Resources, local)
	}
	k.HelmCharts, k.HelmGlobals, t.charted[at.dir] = nil, nil, base
	return nil
}

// expandChartFields returns the fields that a chart is rendered with. Their expressions cannot wait for the build, since a template may encode a value.
func (t *kustomizeTree) expandChartFields(at folder, kustomization []byte) (*types.Kustomization, error) {
	parsed, err := kyaml.Parse(string(kustomization))
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, name := range []string{"namespace", "helmGlobals", "helmCharts"} {
		if field := parsed.Field(name); field != nil {
			expandNode(field.Value.YNode(), func(text string) string {
				expanded, err := t.expandScalar(text, t.expressionDir(at))
				errs = append(errs, err)
				return expanded
			}, false)
		}
	}
	text, err := parsed.String()
	if err := cmp.Or(cmp.Or(errs...), err); err != nil {
		return nil, err
	}
	var k types.Kustomization
	err = yaml.Unmarshal([]byte(text), &k)
	k.FixKustomization()
	return &k, err
}

func (k *Kustomization) loadCharts(ctx context.Context) error {
	defer muteLog()()
	k.budget = k.tree.env.budget(k.tree.src)
	if err := k.loadChartsOf(ctx, k.tree.charted[k.root.dir], chartUse{}); err != nil {
		return err
	}
	uses, seen := map[string]int{}, map[string]int{}
	for _, c := range k.charts {
		uses[c.key]++
	}
	for _, c := range k.charts {
		if uses[c.key] > 1 {
			c.key += c.trail
			seen[c.key]++
			c.key += fmt.Sprint(" ", seen[c.key])
		}
	}
	if k.tree.substitutes() && !k.tree.onlyFetches {
		k.tryExpressions()
	}
	return nil
}

func (k *Kustomization) loadChartsOf(ctx context.Context, base *chartedBase, use chartUse) error {
	use = chartUse{
		namespace: cmp.Or(base.namespace, use.namespace), prefix: use.prefix + base.prefix, suffix: base.suffix + use.suffix,
		trail: use.trail + " " + k.tree.displayPath(base.at),
	}
	for _, inner := range base.bases {
		if err := k.loadChartsOf(ctx, inner, use); err != nil {
			return err
		}
	}
	for _, spec := range base.charts {
		spec.place = k.tree.displayPath(base.file)
		if len(k.charts) == maxInflatedCharts {
			return fmt.Errorf("%s: more than the limit of %d charts in one kustomization; split it into several sources", spec.place, maxInflatedCharts)
		}
		if !spec.isGenerator {
			spec.Namespace = cmp.Or(spec.Namespace, use.namespace)
		}
		loaded, err := k.loadChart(ctx, base.at, spec)
		if err != nil {
			return fmt.Errorf("%s: helmCharts: %s: %w", spec.place, spec.Name, err)
		}
		release := loaded.namespace() + "/" + use.prefix + loaded.releaseName() + use.suffix
		k.charts = append(k.charts, &inflatedChart{Chart: loaded, spec: spec, key: release + "/" + spec.Name, release: release, trail: use.trail})
	}
	return nil
}

func (k *Kustomization) loadChart(ctx context.Context, at folder, spec helmChart) (*Chart, error) {
	release, err := k.releaseNameOf(ctx, spec)
	if err != nil {
		return nil, err
	}
	t := k.tree
	c := newChart(config.Source{Name: t.src.Name, Release: release, Namespace: cmp.Or(spec.Namespace, t.src.Namespace)}, k.budget)
	c.isInflated = true
	if c.chart, err = t.findChart(ctx, at, spec); err != nil {
		return nil, err
	}
	if t.onlyFetches {
		return c, t.fetchValues(ctx, at, spec)
	}
	if c.values, c.secrets, err = t.chartValues(ctx, at, spec, c.chart); err != nil {
		return nil, err
	}
	if err := c.process(ctx); err != nil {
		return nil, err
	}
	if !spec.IncludeCRDs {
		c.crds = nil
	}
	return c, nil
}

// dirIn returns the folder in which kustomize looks for the chart, and into which it would pull it.
func (spec helmChart) dirIn(at folder) string {
	home := cmp.Or(spec.ChartHome, types.HelmDefaultHome)
	if !filepath.IsAbs(home) {
		home = filepath.Join(at.dir, home)
	}
	if spec.Repo != "" && spec.Version != "" {
		home = filepath.Join(home, spec.Name+"-"+spec.Version)
	}
	return filepath.Join(home, spec.Name)
}

// findChart prefers a copy in the chartHome to the repository, as kustomize does.
func (t *kustomizeTree) findChart(ctx context.Context, at folder, spec helmChart) (*chart.Chart, error) {
	local, err := t.enter(ctx, at, spec.dirIn(at))
	switch {
	case err == nil && isDir(local.dir):
		return chartLoader{t.locator}.local(ctx, local, 0)
	case err != nil && !isMissing(err):
		return nil, err
	case spec.Repo == "":
		return nil, fmt.Errorf("there is no folder %s; give the chart a repo, or set helmGlobals.chartHome", t.displayPath(folder{spec.dirIn(at), at.repo}))
	}
	ref := fetch.ChartRef{Repo: spec.Repo, Name: spec.Name, Version: spec.Version}
	if spec.Devel && ref.Version == "" {
		ref.Version = ">0.0.0-0"
	}
	return chartLoader{t.locator}.remote(ctx, ref, 0)
}

func (k *Kustomization) releaseNameOf(ctx context.Context, spec helmChart) (string, error) {
	name := cmp.Or(spec.ReleaseName, "release-name") // as in helm template
	if spec.NameTemplate != "" && spec.ReleaseName != "" {
		return "", errors.New("it has both releaseName and nameTemplate; remove one")
	} else if spec.NameTemplate != "" {
		done, err := k.tree.env.run(ctx, k.budget, job{Name: &nameJob{spec.NameTemplate}}, nil)
		if err != nil {
			return "", err
		}
		name = done.Name
	}
	if chartutil.ValidateReleaseName(name) != nil {
		return "", fmt.Errorf("release %q: a name has at most 53 lower-case letters, digits, dots and dashes; set releaseName", name)
	}
	return name, nil
}

// nameJob has the worker run a nameTemplate.
type nameJob struct{ Template string }

func (j *nameJob) run() (result, error) {
	funcs := sprig.HermeticTxtFuncMap()
	delete(funcs, "randInt")
	delete(funcs, "shuffle")
	var name strings.Builder
	parsed, err := template.New("nameTemplate").Funcs(funcs).Parse(j.Template)
	if err == nil {
		err = parsed.Execute(&name, nil)
	}
	if err != nil {
		return result{}, fmt.Errorf("%w; a name must be the same in every run, so it cannot come from chance, the time or the environment", err)
	}
	return result{Name: name.String()}, nil
}

// tryExpressions expands those of the files once, and drops the results. The build comes after the cluster is known,
// and by then the source must have asked for its outputs and its secrets. The build reports the errors.
func (k *Kustomization) tryExpressions() {
	t := k.tree
	try := func(text string) {
		if strings.Contains(text, "${{") {
			_, _ = t.expandScalar(text, t.expressionDir(k.root))
		}
	}
	for _, data := range t.files {
		if text := string(data); strings.Contains(text, "${{") {
			eachScalar(text, func(value string, _ int, _ bool) { try(value) })
		}
	}
	for _, path := range t.dataFiles {
		data, _ := readFile(path, path)
		try(string(data))
	}
}

// HasCharts reports whether the kustomization or one of its bases has helmCharts.
func (k *Kustomization) HasCharts() bool { return len(k.charts) > 0 }

// CRDs returns copies of the objects in the charts' crds/ that the kustomization includes, before its patches.
func (k *Kustomization) CRDs() (crds []*object.Object) {
	for _, c := range k.charts {
		crds = append(crds, c.CRDs()...)
	}
	return crds
}

// Values returns the values of each chart, which the caller must not edit.
func (k *Kustomization) Values() (values []any) {
	for _, c := range k.charts {
		values = append(values, c.values)
	}
	return values
}

// ValuesSecrets returns those of the Secrets that are in a chart's values.
func (k *Kustomization) ValuesSecrets() (secrets []string) {
	for _, c := range k.charts {
		secrets = append(secrets, c.secrets...)
	}
	return secrets
}
