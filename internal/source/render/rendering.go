package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	releaseutil3 "helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const (
	// defaultKubeVersion matches the Kubernetes libraries that kdeploy links.
	defaultKubeVersion = "v1.37.0"
	helmMajor          = 4
)

// Rendering is one rendering of a chart. It holds Secrets, so store it encrypted.
type Rendering struct {
	// Helm is the major version whose rules Inputs and Templates follow. It is 0 for Helm 3.
	Helm int `json:"helm,omitempty"`
	// Inputs is a digest of what determines the output, apart from the revision and random values.
	Inputs   string `json:"inputs"`
	Revision int    `json:"revision"`
	Chart    string `json:"chart"`
	Version  string `json:"version"`
	// Templates holds what each template printed.
	Templates map[string]string `json:"templates"`
	Notes     string            `json:"notes,omitempty"`
	// Lookups are the chart's lookup calls, except those for the release's own objects.
	Lookups []RecordedLookup `json:"lookups,omitempty"`
	// Complete says that an upgrade with the same inputs would add no object.
	Complete bool `json:"complete,omitempty"`
	// Generated is what the random and certificate functions returned, and ListsGenerated says that none is missing.
	Generated      []Generated `json:"generated,omitempty"`
	ListsGenerated bool        `json:"listsGenerated,omitempty"`
	// Restored holds what the templates printed for each field that was given its deployed text instead.
	Restored map[string]string `json:"restored,omitempty"`
	// Derived are the texts that were made from a secret in the values, and DerivedFrom is a digest of those secrets.
	Derived     []string `json:"derived,omitempty"`
	DerivedFrom string   `json:"derivedFrom,omitempty"`
	// InDefaults are the keys of the values that the chart's defaults have. They show what a later version has dropped.
	InDefaults []string `json:"inDefaults,omitempty"`
	// FromHelm says that Templates is the manifest that Helm had stored, with all that a post-renderer did to it.
	FromHelm bool `json:"fromHelm,omitempty"`
	// YieldingCRDs holds, by name, a digest of each CRD in crds/ that yields to an installed one for as long as it has that digest.
	YieldingCRDs map[string]string `json:"yieldingCRDs,omitempty"`
	// Review is nil if the defaults account for all values, or they have not been reviewed.
	Review *ValuesReview `json:"review,omitempty"`
	// Charts are set for a kustomization, and are the renderings of its helmCharts. Its own Templates hold only the hooks and tests, as it has built them.
	Charts map[string]*Rendering `json:"charts,omitempty"`
}

// WithTemplates returns a copy in which each template's text is replaced, also in the Charts.
func (r *Rendering) WithTemplates(replace func(text string) string) *Rendering {
	copied := new(*r)
	copied.Templates, copied.Charts = map[string]string{}, maps.Clone(r.Charts)
	for name, text := range r.Templates {
		copied.Templates[name] = replace(text)
	}
	for key, inner := range r.Charts {
		copied.Charts[key] = inner.WithTemplates(replace)
	}
	return copied
}

// Render runs the chart's templates. If previous was made from the same inputs,
// and what it looked up is unchanged, its output is used again and
// Output.Rendering is previous itself. Otherwise the deployed random values and certificates are kept.
func (c *Chart) Render(ctx context.Context, env Env, previous *Rendering, upgrade bool) (*Output, error) {
	r, err := c.newRenderer(env, upgrade)
	if err != nil {
		return nil, err
	}
	revision := 1
	before := &draft{Rendering: &Rendering{}}
	if previous != nil && previous.Helm == 0 {
		if previous, err = r.fromHelm3(previous); err != nil {
			return nil, err
		}
	}
	if previous != nil {
		stored, err := r.decode(ctx, previous)
		if err != nil {
			return nil, err
		}
		c.rememberCRDs(stored.objects)
		reusable, err := r.isReusable(ctx, stored)
		if err == nil && reusable && upgrade && !previous.Complete && r.expectsUpgrade() {
			stored, err = r.completeInstall(ctx, stored)
		}
		if err != nil {
			return nil, err
		} else if reusable {
			return r.finish(ctx, stored, previous)
		}
		revision, before = previous.Revision+1, stored
	} else if upgrade {
		revision = 2 // adopted, with no record that says more
		if before.YieldingCRDs, err = r.yieldingCRDs(ctx, nil); err != nil {
			return nil, err
		}
	}
	return r.renderRevision(ctx, revision, before)
}

func (r *renderer) renderRevision(ctx context.Context, revision int, before *draft) (*Output, error) {
	next, err := r.renderAnew(ctx, revision, before)
	if err != nil {
		return nil, err
	}
	next.InDefaults, _ = r.keys.InDefaults(r.values)
	return r.finish(ctx, next, before.Rendering)
}

func (c *Chart) newRenderer(env Env, upgrade bool) (*renderer, error) {
	caps, err := c.capabilities(env)
	if err != nil {
		return nil, err
	}
	if c.isInflated {
		env.Lookup = nil
	}
	return &renderer{Chart: c, env: env, caps: caps, cluster: c.newLookups(env), inputs: c.inputsDigest(c.content, caps), upgrade: upgrade, now: time.Now()}, nil
}

func (r *renderer) finish(ctx context.Context, d *draft, previous *Rendering) (*Output, error) {
	d, err := r.withDerived(ctx, d)
	if err != nil {
		return nil, err
	}
	return r.output(r.withReview(ctx, d, previous))
}

func (r *renderer) isReusable(ctx context.Context, stored *draft) (bool, error) {
	if r.env.Regenerate || stored.Inputs != r.inputs || len(r.lostCRDs(stored.objects)) > 0 {
		return false, nil
	}
	// Release 8697d72 printed this for a large number, and stored no rendering as complete.
	for _, text := range stored.Templates {
		if !stored.Complete && strings.Contains(text, "%!f(int64=") {
			return false, nil
		}
	}
	return r.cluster.unchanged(ctx, stored.Lookups, stored.objects, r.crds)
}

func (r *renderer) renderAnew(ctx context.Context, revision int, before *draft) (*draft, error) {
	if format := r.chart.Metadata.APIVersion; format != chart.APIVersionV1 && format != chart.APIVersionV2 {
		return nil, fmt.Errorf("chart %s has apiVersion %q, and Helm 4 installs only v1 and v2; correct its Chart.yaml, or use another version of the chart", r.chart.Name(), format)
	}
	next, err := r.execute(ctx, revision, r.upgrade, r.cluster.use)
	r.looksUp = r.cluster.usedOtherThan(before.objects, r.crds)
	// A rendering without a cluster is not stored, and has nothing to keep.
	if err == nil && (r.env.Lookup != nil || r.env.findDeployed != nil || r.env.FindGenerated || len(before.objects) > 0) {
		next, err = r.keepGenerated(ctx, next, before)
	}
	if err != nil {
		return nil, err
	}
	next.YieldingCRDs = before.YieldingCRDs
	r = r.offering(next.Generated)
	r.rememberCRDs(next.objects)
	if err := r.keepGuardedCRDs(ctx, next); err != nil {
		return nil, err
	}
	if next.Lookups, err = r.cluster.record(ctx, next.objects, r.crds); err != nil {
		return nil, err
	}
	if r.env.FindGenerated {
		if err := r.markGenerated(ctx, next); err != nil {
			return nil, err
		}
	}
	if next.Complete = !r.expectsUpgrade() || r.upgrade && !r.looksUpNewObject(next.objects, before.objects); !next.Complete {
		r.predictUpgrade(ctx, next)
	}
	return next, ctx.Err()
}

func (c *Chart) capabilities(env Env) (*common.Capabilities, error) {
	text := "v" + strings.TrimPrefix(cmp.Or(env.KubeVersion, defaultKubeVersion), "v")
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return nil, fmt.Errorf("kubeVersion %q is not a version such as \"1.34\"", env.KubeVersion)
	}
	plain := fmt.Sprintf("v%d.%d.%d", parsed.Major(), parsed.Minor(), parsed.Patch())
	if !strings.HasPrefix(text, plain) {
		text = plain
	}
	// A suffix such as -gke.100 would count as a pre-release, which few ranges admit.
	if needed := c.chart.Metadata.KubeVersion; needed != "" && !chartutil.IsCompatibleRange(needed, plain) && !chartutil.IsCompatibleRange(needed, text) {
		return nil, fmt.Errorf("chart %s requires kubeVersion %s, but Kubernetes is %s; use another version of the chart", c.chart.Name(), needed, text)
	}
	caps := common.DefaultCapabilities.Copy()
	caps.KubeVersion = common.KubeVersion{Version: text, Major: fmt.Sprint(parsed.Major()), Minor: fmt.Sprint(parsed.Minor())}
	if env.Lookup != nil {
		caps.APIVersions = nil
	}
	caps.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(caps.APIVersions, env.APIVersions))))
	return caps, nil
}

// objects decodes the release, hooks included, sorted by kind. The order is Helm 3's, and must stay so:
// it is part of the stored digest that decides whether hooks are due. Objects and hooks are sorted again before they run.
func (r *Rendering) objects(ctx context.Context, source, release string) ([]*object.Object, error) {
	return r.objectsThat(ctx, source, release, isDeployed)
}

func (r *Rendering) objectsThat(ctx context.Context, source, release string, wanted func(*unstructured.Unstructured) bool) ([]*object.Object, error) {
	var all []*object.Object
	prepare := hookPreparer(release, wanted)
	for _, name := range slices.Sorted(maps.Keys(r.Templates)) {
		text := r.Templates[name]
		if r.Helm == 0 {
			text = trimDocuments(text)
		}
		objects, err := manifest.DecodeTemplate(ctx, name, text, prepare)
		if err != nil {
			return nil, err
		}
		all = append(all, setSource(objects, source)...)
	}
	rank := func(kind string) uint { return uint(slices.Index(releaseutil3.InstallOrder, kind)) } // an unknown kind (-1) sorts last
	slices.SortStableFunc(all, func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(rank(a.GetKind()), rank(b.GetKind())), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	return all, nil
}

// addDocument adds no line to the document before, which may end in a block scalar.
func (r *Rendering) addDocument(template, document string) {
	if r.Templates == nil {
		r.Templates = map[string]string{}
	}
	r.Templates[template] += "---\n" + strings.TrimSuffix(document, "\n") + "\n"
}

// Hooks decodes the hooks as they were rendered, before any transform.
func (r *Rendering) Hooks(ctx context.Context, source, release string) ([]Hook, error) {
	all, err := r.objects(ctx, source, release)
	_, hooks := splitHooks(all)
	return hooks, err
}

// Tests decodes the test hooks as they were rendered, before any transform.
func (r *Rendering) Tests(ctx context.Context, source, release string) (tests []Hook, _ error) {
	all, err := r.objectsThat(ctx, source, release, isTest)
	for _, o := range all {
		tests = append(tests, newHook(o, []string{TestEvent}))
	}
	return tests, err
}

func (r *renderer) output(d *draft) (*Output, error) {
	c := r.Chart
	objects, hooks := splitHooks(d.objects)
	if c.src.Hooks != nil && !*c.src.Hooks {
		hooks = nil
	}
	out := &Output{
		Objects: append(markYielding(c.CRDs(), d.YieldingCRDs), objects...), Hooks: hooks, Notes: d.Notes, Secrets: c.Secrets(), Rendering: d.Rendering, renderer: r,
		warning: d.warning, regenerateAdvice: c.regenerateAdvice(), regenerated: d.pathsOf(d.regenerated), lost: d.pathsOf(d.lost),
	}
	if len(out.Objects)+len(out.Hooks) == 0 && !c.isInflated {
		return nil, noObjects("chart " + c.chart.Name())
	}
	return out, nil
}
