package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// defaultKubeVersion matches the Kubernetes libraries that kdeploy links.
const defaultKubeVersion = "v1.35.0"

// Rendering is one rendering of a chart. It holds Secrets, so store it encrypted.
type Rendering struct {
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
}

// Render runs the chart's templates. If previous was made from the same inputs,
// and what it looked up is unchanged, its output is used again and
// Output.Rendering is previous itself: random passwords stay as they are.
func (c *Chart) Render(ctx context.Context, env Env, previous *Rendering, upgrade bool) (*Output, error) {
	caps, err := c.capabilities(env)
	if err != nil {
		return nil, err
	}
	next := &Rendering{Inputs: c.inputsDigest(caps), Revision: 1, Chart: c.chart.Name(), Version: c.chart.Metadata.Version}
	cluster := &lookups{ctx: ctx, env: env, namespace: c.namespace(), withStatus: c.content.readsStatus}
	if previous != nil && previous.Inputs == next.Inputs {
		rendered, err := previous.objects(ctx, c.src.Name)
		if err != nil {
			return nil, err
		}
		if same, err := cluster.unchanged(previous.Lookups, rendered, c.crds); err != nil {
			return nil, err
		} else if same {
			return c.output(previous, rendered)
		}
	}
	if previous != nil {
		next.Revision = previous.Revision + 1
	} else if upgrade {
		next.Revision = 2 // adopted from Helm
	}
	if err := c.runTemplates(next, caps, cluster, upgrade); err != nil {
		return nil, err
	}
	rendered, err := next.objects(ctx, c.src.Name)
	if err != nil {
		return nil, err
	}
	if next.Lookups, err = cluster.record(rendered, c.crds); err != nil {
		return nil, err
	}
	return c.output(next, rendered)
}

func (c *Chart) capabilities(env Env) (*chartutil.Capabilities, error) {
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
	caps := chartutil.DefaultCapabilities.Copy()
	caps.KubeVersion = chartutil.KubeVersion{Version: text, Major: fmt.Sprint(parsed.Major()), Minor: fmt.Sprint(parsed.Minor())}
	if env.Lookup != nil {
		caps.APIVersions = nil
	}
	caps.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(caps.APIVersions, env.APIVersions))))
	return caps, nil
}

func (c *Chart) runTemplates(release *Rendering, caps *chartutil.Capabilities, cluster *lookups, upgrade bool) error {
	defer muteLog()()
	options := chartutil.ReleaseOptions{
		Name: c.releaseName(), Namespace: c.namespace(), Revision: release.Revision, IsUpgrade: upgrade, IsInstall: !upgrade,
	}
	var printed map[string]string
	values, err := chartutil.ToRenderValues(c.chart, c.values, options, caps)
	if err == nil {
		printed, err = engine.RenderWithClientProvider(c.chart, values, cluster)
	}
	if err != nil {
		return cmp.Or(cluster.ctx.Err(), fmt.Errorf("chart %s: %s", c.chart.Name(), strings.TrimSpace(err.Error())))
	}
	release.Notes = strings.TrimSpace(printed[path.Join(c.chart.Name(), "templates", "NOTES.txt")])
	maps.DeleteFunc(printed, func(name, text string) bool {
		return strings.HasSuffix(name, "NOTES.txt") || strings.TrimSpace(text) == ""
	})
	release.Templates = printed
	return nil
}

// objects decodes the release, hooks included, in the order in which Helm installs.
func (r *Rendering) objects(ctx context.Context, source string) ([]*object.Object, error) {
	var all []*object.Object
	for _, name := range slices.Sorted(maps.Keys(r.Templates)) {
		objects, err := manifest.DecodeTemplate(ctx, name, r.Templates[name], isSkippedHook)
		if err != nil {
			return nil, err
		}
		all = append(all, setSource(objects, source)...)
	}
	rank := func(kind string) uint { return uint(slices.Index(releaseutil.InstallOrder, kind)) } // an unknown kind (-1) sorts last
	slices.SortStableFunc(all, func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(rank(a.GetKind()), rank(b.GetKind())), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	return all, nil
}

func (c *Chart) output(release *Rendering, rendered []*object.Object) (*Output, error) {
	objects, hooks := splitHooks(rendered)
	if c.src.Hooks != nil && !*c.src.Hooks {
		hooks = nil
	}
	out := &Output{Objects: append(c.CRDs(), objects...), Hooks: hooks, Notes: release.Notes, Secrets: c.Secrets(), Rendering: release}
	if len(out.Objects)+len(out.Hooks) == 0 {
		return nil, noObjects("chart " + c.chart.Name())
	}
	return out, nil
}
