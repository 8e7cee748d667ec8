package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// renderer is one call of Render, which may run the templates several times.
type renderer struct {
	*Chart
	env     Env
	caps    *common.Capabilities
	cluster *lookups
	inputs  string
	upgrade bool
	// keepsAll also keeps the generated values that an upgrade would make anew, such as one in a pod's annotation.
	keepsAll bool
	// now, offers, vary and fixedHashes are as in templatesJob.
	now         time.Time
	offers      []Generated
	vary        int
	fixedHashes bool
}

// draft is a rendering with its objects, hooks included.
type draft struct {
	*Rendering
	objects []*object.Object
	warning string
	// unkept are the fields that the next rendering of the same inputs would print differently.
	unkept []*field
	// regenerated are the deployed fields that get a new value on request, or with a new certificate.
	regenerated []*field
	// lost are the deployed fields whose generated value cannot be kept.
	lost []*field
}

// execute has the worker run the templates once.
func (r *renderer) execute(ctx context.Context, revision int, upgrade bool, lookup func(context.Context, query) (map[string]any, error)) (*draft, error) {
	if r.isInflated {
		revision = 1
	}
	packed, chartErr := packChart(r.chart)
	values, valuesErr := json.Marshal(r.values)
	if err := cmp.Or(chartErr, valuesErr); err != nil {
		return nil, err
	}
	done, err := r.env.run(ctx, r.budget, job{Templates: &templatesJob{
		Chart: packed, Values: values, Capabilities: r.caps, Now: r.now, Offers: r.offers, Vary: r.vary, FixedHashes: r.fixedHashes,
		Release: common.ReleaseOptions{Name: r.releaseName(), Namespace: r.namespace(), Revision: revision, IsUpgrade: upgrade, IsInstall: !upgrade},
	}}, func(ctx context.Context, question []byte) ([]byte, error) {
		var q query
		if err := json.Unmarshal(question, &q); err != nil {
			return nil, err
		}
		found, err := lookup(ctx, q)
		if err != nil {
			return nil, err
		}
		return json.Marshal(found)
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("chart %s: %w", r.chart.Name(), err))
	}
	templates := manifestsIn(done.Printed)
	for name, text := range templates {
		// Helm's manifest has a line break after each document, which a block scalar with |+ keeps.
		templates[name] = strings.ReplaceAll(text, "\n---", "\n\n---") + "\n"
	}
	return r.decode(ctx, &Rendering{
		Helm: helmMajor, Inputs: r.inputs, Revision: revision, Chart: r.chart.Name(), Version: r.chart.Metadata.Version,
		Templates: templates, Generated: done.Generated, Notes: strings.TrimSpace(done.Printed[path.Join(r.chart.Name(), "templates", "NOTES.txt")]),
	})
}

// isJobError reports whether the chart or kustomization itself failed, rather than a lookup or a limit.
func isJobError(err error) bool {
	_, is := errors.AsType[worker.JobError](err)
	return is
}

func (r *renderer) decode(ctx context.Context, rendering *Rendering) (*draft, error) {
	objects, err := rendering.objects(ctx, r.src.Name, r.releaseName())
	return &draft{Rendering: rendering, objects: objects}, err
}

// extraObjects returns the objects of other that base lacks. An object that only has another name,
// such as a Job that is named after the revision, is not among them.
func extraObjects(base, other []*object.Object) []*object.Object {
	type group struct {
		template, kind string
		isHook         bool
	}
	groupOf := func(o *object.Object) group { return group{o.Origin, o.GetKind(), len(hookEvents(o.Unstructured)) > 0} }
	surplus := map[group]int{}
	for _, o := range other {
		surplus[groupOf(o)]++
	}
	for _, o := range base {
		surplus[groupOf(o)]--
	}
	known := byID(base)
	return slices.DeleteFunc(slices.Clone(other), func(o *object.Object) bool { return known[o.ID()] != nil || surplus[groupOf(o)] <= 0 })
}

// add appends objects to what their templates printed.
func (r *renderer) add(ctx context.Context, to *draft, objects []*object.Object) error {
	for _, o := range objects {
		data, err := json.Marshal(o.Object)
		if err != nil {
			return err
		}
		to.addDocument(o.Origin, string(data))
	}
	decoded, err := r.decode(ctx, to.Rendering)
	to.objects = decoded.objects
	return err
}
