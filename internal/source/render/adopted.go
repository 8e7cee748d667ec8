package render

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

var (
	documentStart = regexp.MustCompile(`(?m)^---[ \t]*\r?\n`)
	sourceComment = regexp.MustCompile(`\A# Source: (.+)`)
)

// Adopt renders the chart in order to take a release over from Helm, whose latest revision has the number last. Fresh is a rendering as an install.
// With the same chart and values the result is what Helm has deployed, so that nothing changes, and Rendering.FromHelm is set.
// Otherwise it is the next revision. IsHandedOver says that kdeploy has written the record.
func (c *Chart) Adopt(ctx context.Context, env Env, fresh *Rendering, deployed *release.Release, last int, isHandedOver bool) (*Output, error) {
	r, err := c.newRenderer(env, true)
	if err != nil {
		return nil, err
	}
	yielding, err := r.yieldingCRDs(ctx, deployed.Chart)
	if err != nil {
		return nil, err
	}
	if env.Regenerate || deployed.Info.Status != releasecommon.StatusDeployed || !c.IsChartOf(deployed) || !c.HasValuesOf(deployed) {
		return r.renderRevision(ctx, last+1, &draft{Rendering: &Rendering{YieldingCRDs: yielding}})
	}
	printed, err := r.decode(ctx, fresh)
	if err != nil {
		return nil, err
	}
	documents, err := r.beforeTransforms(ctx, deployed, isHandedOver)
	if err != nil {
		return nil, err
	}
	inHelm, err := r.fromHelm(ctx, printed, documents)
	if err != nil {
		return nil, err
	}
	inHelm.Revision, inHelm.YieldingCRDs = last, yielding
	return (&renderer{Chart: c}).output(inHelm)
}

// fromHelm returns the fresh rendering with Helm's manifest and hooks as its templates.
func (r *renderer) fromHelm(ctx context.Context, fresh *draft, documents []helmDocument) (*draft, error) {
	asInstall := r.offering(fresh.Generated)
	asInstall.upgrade = false
	reached, err := asInstall.trace(ctx, fresh)
	if err != nil {
		return nil, err
	}
	generated := fresh.pathsOf(slices.Concat(reached...))
	stored := new(*fresh.Rendering)
	stored.FromHelm, stored.Complete, stored.Templates = true, true, map[string]string{}
	stored.Generated, stored.ListsGenerated, stored.Restored = nil, false, nil
	for _, document := range documents {
		adopted := r.adoptable(document.objects, fresh.objects)
		for i, o := range adopted {
			if printed := r.twinOf(o, fresh.objects); printed != nil {
				if adopted[i], err = r.withLiveValues(ctx, o, printed, generated[printed]); err != nil {
					return nil, err
				}
			}
		}
		if document.text != "" && slices.Equal(adopted, document.objects) {
			stored.addDocument(document.template, document.text)
			continue
		}
		for _, o := range adopted {
			data, err := object.YAMLSafeJSON(o.Object)
			if err != nil {
				return nil, err
			}
			stored.addDocument(document.template, string(data))
		}
	}
	return r.decode(ctx, stored)
}

// adoptable returns Helm's objects as far as the chart can take them over. In place of one whose API is no longer served comes
// what the chart prints today, if anything. One that a post-renderer has added is left to the source that declares it.
func (r *renderer) adoptable(inHelm, printed []*object.Object) (adopted []*object.Object) {
	for _, o := range inHelm {
		twin := r.twinOf(o, printed)
		_, isServed := slices.BinarySearch(r.caps.APIVersions, o.GetAPIVersion()+"/"+o.GetKind())
		switch {
		case twin != nil && !isServed:
			adopted = append(adopted, twin)
		case twin != nil, isServed && (r.env.IsInFiles == nil || !r.env.IsInFiles(o.ID())):
			adopted = append(adopted, o)
		}
	}
	return adopted
}

// twinOf finds an object among others, or returns nil. Its API may have changed, and a post-renderer may have filled in its namespace.
func (c *Chart) twinOf(o *object.Object, others []*object.Object) (twin *object.Object) {
	namespaceOf := func(o *object.Object) string { return cmp.Or(o.GetNamespace(), c.namespace()) }
	for _, other := range others {
		isSame := other.GetName() == o.GetName() && other.GetKind() == o.GetKind() && namespaceOf(other) == namespaceOf(o)
		if isSame && (twin == nil || twin.GetAPIVersion() != o.GetAPIVersion()) {
			twin = other
		}
	}
	return twin
}

// documentsOf yields the documents of a release's manifest and hooks, each with the name of its template.
func documentsOf(deployed *release.Release) iter.Seq2[string, string] {
	return func(yield func(template, document string) bool) {
		for _, document := range documentStart.Split(deployed.Manifest, -1) {
			template := path.Join(deployed.Chart.Name(), "templates") // a post-renderer may have dropped the comment
			if match := sourceComment.FindStringSubmatch(document); match != nil {
				template = match[1]
			}
			if !yield(template, document) {
				return
			}
		}
		for _, hook := range deployed.Hooks {
			if !yield(hook.Path, hook.Manifest+"\n") {
				return
			}
		}
	}
}

// withLiveValues gives one of Helm's objects the live values of the fields that the chart generates, or looks up in its own Secret.
// A person or a failed revision may have changed those. It returns the object itself if nobody has.
func (r *renderer) withLiveValues(ctx context.Context, inHelm, printed *object.Object, generated []fieldpath.Path) (*object.Object, error) {
	mayLookUp := inHelm.ID().IsSecret() && r.content.mentions("lookup")
	if len(generated) == 0 && !mayLookUp {
		return inHelm, nil
	}
	live, err := r.deployedObject(ctx, printed, nil)
	if err != nil {
		return nil, err
	}
	paths := slices.Clone(generated)
	if mayLookUp {
		for _, change := range fieldpath.Diff(inHelm.Object, printed.Object) {
			if value, _ := change.Path.First(live); reflect.DeepEqual(value, change.New) {
				paths = append(paths, change.Path)
			}
		}
	}
	result := inHelm.Object
	for _, path := range paths {
		result = fields.Rewrite(result, live, path, presentText)
	}
	if len(fieldpath.Diff(inHelm.Object, result)) == 0 {
		return inHelm, nil
	}
	return &object.Object{Unstructured: &unstructured.Unstructured{Object: result}}, nil
}

// IsChartOf compares all that Helm stores of a chart, except its default values. Of its dependencies that is their names and versions.
// It leaves out those that only one side has, since the values decide which are enabled.
func (c *Chart) IsChartOf(deployed *release.Release) bool {
	theirs := deployed.Chart
	ourDependencies, theirDependencies := dependenciesOf(c.chart), dependenciesOf(theirs)
	for name, version := range ourDependencies {
		if theirVersion, isShared := theirDependencies[name]; isShared && theirVersion != version {
			return false
		}
	}
	return isSameVersion(c.chart, theirs) && c.chart.AppVersion() == theirs.AppVersion() && maps.EqualFunc(filesOf(c.chart), filesOf(theirs), bytes.Equal)
}

// isSameVersion ignores the digest that Flux adds to a version.
func isSameVersion(a, b *chart.Chart) bool {
	version := func(c *chart.Chart) string { plain, _, _ := strings.Cut(c.Metadata.Version, "+"); return plain }
	return a.Name() == b.Name() && version(a) == version(b)
}

// dependenciesOf returns the versions of the enabled dependencies by their names.
func dependenciesOf(c *chart.Chart) map[string]string {
	versions := map[string]string{}
	for _, dependency := range c.Metadata.Dependencies {
		versions[cmp.Or(dependency.Alias, dependency.Name)] = dependency.Version
	}
	return versions
}

func filesOf(c *chart.Chart) map[string][]byte {
	files := map[string][]byte{}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		files[file.Name] = file.Data
	}
	return files
}

// UsesRevision reports whether the chart's objects may depend on the number of the release's revision.
func (c *Chart) UsesRevision() bool { return c.content.mentions("Release.Revision") }
