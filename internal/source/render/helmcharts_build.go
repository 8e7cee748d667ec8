package render

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

const (
	// printedAnnotation numbers the charts' objects during the build. With this prefix it survives a patch that replaces all annotations.
	printedAnnotation = konfig.ConfigAnnoDomain + "/kdeploy-printed"
	// unexpanded stands for ${{ in what a chart has printed, whose values were expanded already.
	unexpanded = "$\ue000{{"
)

// Deployed is what the state and the cluster have of a kustomization's charts.
type Deployed struct {
	Rendering *Rendering
	// Installing is that of the Output which a run has begun to apply, and not finished.
	Installing []string
	// Exists reports whether the cluster has one of the objects.
	Exists func([]*object.Object) (bool, error)
}

// inflation is one build of a kustomization with charts.
type inflation struct {
	// outputs are by the chart's key.
	outputs map[string]*Output
	// objects are all that kustomize has built, hooks and tests included.
	objects []*object.Object
	// built maps an object that a chart has printed to what kustomize has made of it, unless a patch has deleted it.
	built map[*object.Object]*object.Object
	// chartOf is by the built object.
	chartOf map[*object.Object]*inflatedChart
	derived []string
}

// buildWithCharts keeps the charts' generated values. Those that no stored rendering has are read from the live objects, whose
// names only a build can tell. So where such an object exists, its chart is rendered and the kustomization built a second time.
func (k *Kustomization) buildWithCharts(ctx context.Context, env Env, deployed Deployed) (*Output, error) {
	stored := cmp.Or(deployed.Rendering, &Rendering{}).Charts
	sought := map[*inflatedChart][]object.ID{}
	first, err := k.inflate(ctx, env, func(c *inflatedChart, env Env) (*Output, error) {
		if env.Lookup != nil {
			env.findDeployed = func(_ context.Context, id object.ID) (map[string]any, error) {
				sought[c] = append(sought[c], id)
				return nil, nil
			}
		}
		return c.Render(ctx, env, stored[c.key], false)
	})
	if err != nil {
		return nil, err
	}
	last, live, isLive := first, &lookups{env: env, results: map[query]map[string]any{}}, map[*inflatedChart]bool{}
	for c, ids := range sought {
		for _, id := range ids {
			found, err := first.finder(c, live)(ctx, id)
			if err != nil {
				return nil, err
			} else if len(found) > 0 {
				isLive[c] = true
			}
		}
	}
	if len(isLive) > 0 {
		last, err = k.inflate(ctx, env, func(c *inflatedChart, env Env) (*Output, error) {
			if !isLive[c] {
				return first.outputs[c.key], nil
			}
			env.findDeployed = first.finder(c, live)
			return c.Render(ctx, env, stored[c.key], false)
		})
		if err != nil {
			return nil, err
		}
	}
	installing, err := k.installing(last, deployed)
	if err != nil {
		return nil, err
	}
	out, err := k.output(last, installing)
	if err == nil && isSameRendering(out.Rendering, deployed.Rendering) {
		out.Rendering = deployed.Rendering
	}
	return out, err
}

// BuildLike is Chart.RenderLike for a kustomization with charts.
func (k *Kustomization) BuildLike(ctx context.Context, env Env, earlier *Output) (*Output, error) {
	var added []string
	built, err := k.inflate(ctx, env, func(c *inflatedChart, env Env) (*Output, error) {
		if earlier.charts != nil && earlier.charts[c.key] == nil {
			added = append(added, c.key)
		}
		return c.RenderLike(ctx, env, earlier.charts[c.key])
	})
	if err != nil {
		return nil, err
	}
	return k.output(built, added)
}

// inflate renders each chart, and builds the kustomization with what they print.
func (k *Kustomization) inflate(ctx context.Context, env Env, render func(*inflatedChart, Env) (*Output, error)) (*inflation, error) {
	in := &inflation{outputs: map[string]*Output{}, built: map[*object.Object]*object.Object{}, chartOf: map[*object.Object]*inflatedChart{}}
	j := &kustomizeJob{Charts: map[string][][]byte{}}
	var printed []*object.Object
	var printedBy []*inflatedChart
	for _, c := range k.charts {
		out, err := render(c, c.withSettings(env))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.spec.place, err)
		}
		var lines []byte
		for _, o := range c.resources(ctx, out) {
			marked := o.DeepCopy()
			setAnnotation(marked, printedAnnotation, strconv.Itoa(len(printed)))
			setAnnotation(marked, konfig.HelmGeneratedAnnotation, "true") // kustomize then leaves its namespace to the chart
			data, err := json.Marshal(marked.Object)
			if err != nil {
				return nil, err
			}
			lines = append(append(lines, bytes.ReplaceAll(data, []byte("${{"), []byte(unexpanded))...), '\n')
			printed, printedBy = append(printed, o), append(printedBy, c)
		}
		in.outputs[c.key], j.Charts[c.spec.file] = out, append(j.Charts[c.spec.file], lines)
		j.holdsSecrets = j.holdsSecrets || len(out.Rendering.Generated) > 0 || len(secretsIn(c.values, env.Secrets)) > 0
	}
	var err error
	if in.objects, in.derived, err = k.run(ctx, j, env.Secrets); err != nil {
		return nil, err
	}
	for _, o := range in.objects {
		number, isMarked := annotation(o.Unstructured, printedAnnotation)
		if !isMarked {
			continue
		}
		removeAnnotations(o, printedAnnotation)
		if i, err := strconv.Atoi(number); err == nil && 0 <= i && i < len(printed) {
			in.built[printed[i]], in.chartOf[o], o.Origin = o, printedBy[i], printed[i].Origin
			// As in an install by Helm. The caller removes it from the other kinds that have no namespace.
			if id := o.ID(); id.Namespace == "" && !id.IsCRD() && !id.IsNamespace() {
				o.SetNamespace(printedBy[i].namespace())
			}
		}
	}
	return in, nil
}

func (c *inflatedChart) withSettings(env Env) Env {
	env.KubeVersion, env.APIVersions = cmp.Or(c.spec.KubeVersion, env.KubeVersion), slices.Concat(env.APIVersions, c.spec.ApiVersions)
	env.ReviewValues = false
	return env
}

// resources returns what helm template would print. Tests that cannot be decoded are left out, so that they do not stop a deployment.
func (c *inflatedChart) resources(ctx context.Context, out *Output) []*object.Object {
	var hooks []*object.Object
	if !c.spec.SkipHooks {
		hooks, _ = out.Rendering.objectsThat(ctx, c.src.Name, c.releaseName(), func(u *unstructured.Unstructured) bool { return isTest(u) && !isDeployed(u) })
		hooks = slices.DeleteFunc(append(hooks, objectsOf(out.Hooks)...), func(o *object.Object) bool { return c.spec.SkipTests && isTest(o.Unstructured) })
	}
	return slices.Concat(out.Objects, hooks)
}

func objectsOf(hooks []Hook) (objects []*object.Object) {
	for _, hook := range hooks {
		objects = append(objects, hook.Object)
	}
	return objects
}

// builtByID returns what has become of a chart's objects and hooks, by the identity that it has printed them with.
func (in *inflation) builtByID(c *inflatedChart) map[object.ID]*object.Object {
	all := map[object.ID]*object.Object{}
	for printed, built := range in.built {
		if in.chartOf[built] == c {
			all[printed.ID()] = built
		}
	}
	return all
}

// finder returns a chart's Env.findDeployed.
func (in *inflation) finder(c *inflatedChart, live *lookups) func(context.Context, object.ID) (map[string]any, error) {
	built := in.builtByID(c)
	return func(ctx context.Context, id object.ID) (map[string]any, error) {
		o := built[id]
		if o == nil {
			return nil, nil
		}
		return live.get(ctx, query{o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName()})
	}
}

// installing returns the keys of the charts that neither the state nor the cluster has, or whose install is unfinished.
func (k *Kustomization) installing(in *inflation, deployed Deployed) (keys []string, _ error) {
	if deployed.Exists == nil {
		return nil, nil
	}
	for _, c := range k.charts {
		isInstalled := !slices.Contains(deployed.Installing, c.key)
		if deployed.Rendering == nil || deployed.Rendering.Charts[c.key] == nil {
			ordinary, _ := splitHooks(slices.Collect(maps.Values(in.builtByID(c))))
			var err error
			if isInstalled, err = deployed.Exists(slices.DeleteFunc(ordinary, func(o *object.Object) bool { return !isDeployed(o.Unstructured) })); err != nil {
				return nil, err
			}
		}
		if !isInstalled {
			keys = append(keys, c.key)
		}
	}
	return keys, nil
}

// output presents the build as that of one chart, which has the others as its dependencies.
func (k *Kustomization) output(in *inflation, installing []string) (*Output, error) {
	whole := &Rendering{Helm: helmMajor, Charts: map[string]*Rendering{}, Derived: in.derived}
	out := &Output{
		Secrets: k.Secrets(), Rendering: whole, Installing: installing, charts: in.outputs,
		regenerated: map[*object.Object][]fieldpath.Path{}, lost: map[*object.Object][]fieldpath.Path{},
	}
	inputs := sha256.New()
	for _, c := range k.charts {
		part := in.outputs[c.key]
		whole.Charts[c.key], out.regenerateAdvice = part.Rendering, part.regenerateAdvice
		whole.Derived = append(whole.Derived, part.Rendering.Derived...)
		whole.Generated = append(whole.Generated, renamedFields(part.Rendering.Generated, in.builtByID(c))...)
		in.addUnpatched(out.regenerated, part.regenerated)
		in.addUnpatched(out.lost, part.lost)
		inputs.Write(fmt.Appendln(nil, c.key, part.Rendering.Inputs))
		if len(k.charts) == 1 {
			whole.Chart, whole.Version = part.Rendering.Chart, part.Rendering.Version
		}
	}
	whole.Inputs, whole.Derived = fmt.Sprintf("sha256:%x", inputs.Sum(nil)), slices.Compact(slices.Sorted(slices.Values(whole.Derived)))
	in.markGenerated()

	var hooks []*object.Object
	for _, o := range in.objects {
		if _, isHook := annotation(o.Unstructured, hookAnnotation); !isHook || in.chartOf[o] == nil {
			out.Objects = append(out.Objects, o)
			continue
		}
		data, err := json.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		whole.addDocument(o.Origin, string(data))
		hooks = append(hooks, o)
	}
	if src := k.tree.src; src.Hooks == nil || *src.Hooks {
		_, out.Hooks = splitHooks(hooks)
	}
	for i, hook := range out.Hooks {
		out.Hooks[i].Installs = slices.Contains(installing, in.chartOf[hook.Object].key)
	}
	if len(out.Objects)+len(out.Hooks) == 0 {
		return nil, noObjects(k.tree.displayPath(k.root))
	}
	return out, nil
}

// renamedFields returns the values with their fields in the built objects. Those are named without a namespace, which may yet be removed.
func renamedFields(values []Generated, built map[object.ID]*object.Object) []Generated {
	renamed := slices.Clone(values)
	for i, value := range values {
		renamed[i].Fields = nil
		for id, o := range built {
			for _, key := range value.Fields {
				if path, found := strings.CutSuffix(key, " of "+id.String()); found {
					renamed[i].Fields = append(renamed[i].Fields, path+" of "+o.GetKind()+"/"+o.GetName())
				}
			}
		}
		slices.Sort(renamed[i].Fields)
	}
	return renamed
}

// addUnpatched adds the fields of printed objects to those of the built ones, unless a patch has set them.
func (in *inflation) addUnpatched(to, fields map[*object.Object][]fieldpath.Path) {
	for printed, paths := range fields {
		built := in.built[printed]
		if built == nil {
			continue
		}
		for _, path := range paths {
			before, _ := path.First(printed.Object)
			if after, _ := path.First(built.Object); reflect.DeepEqual(before, after) {
				to[built] = append(to[built], path)
			}
		}
	}
}

// markGenerated fills in the built objects' Generated. A patch or a replacement may have moved such a text, also to another object.
func (in *inflation) markGenerated() {
	fields, inPlace := map[*object.Object][]fieldpath.Path{}, map[*object.Object][]fieldpath.Path{}
	var texts []string
	for _, out := range in.outputs {
		for _, printed := range slices.Concat(out.Objects, objectsOf(out.Hooks)) {
			fields[printed] = printed.Generated
			for _, path := range printed.Generated {
				value, _ := path.First(printed.Object)
				if text, _ := value.(string); len(text) >= distinctLength {
					texts = append(texts, text)
				}
			}
		}
	}
	in.addUnpatched(inPlace, fields)
	for _, o := range in.objects {
		if o.Generated = inPlace[o]; len(texts) == 0 || o.ID().IsCRD() {
			continue
		}
		fieldpath.Walk(o.Object, func(at fieldpath.Path, value any) bool {
			text, _ := value.(string)
			isMarked := slices.ContainsFunc(o.Generated, func(path fieldpath.Path) bool { return path.Covers(at) })
			if !isMarked && slices.ContainsFunc(texts, func(generated string) bool { return strings.Contains(text, generated) }) {
				o.Generated = append(o.Generated, at)
			}
			return !isMarked
		})
	}
}

// isSameRendering compares two as they are stored.
func isSameRendering(a, b *Rendering) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
