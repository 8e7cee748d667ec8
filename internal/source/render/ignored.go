package render

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/source/render/chartkeys"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// A key that a chart does not know may still reach its objects, as where a template prints all of the values.
// So the chart is rendered again with those keys changed, and it ignores the ones that make no difference.

const (
	// reviewTimeout is apart from the source's timeout, so that a review cannot use that up.
	reviewTimeout = time.Minute
	// maxProbes limits the renderings for a chart that uses many keys without naming them.
	maxProbes = 24
)

// ValuesReview is what a chart makes of the values that its defaults lack.
type ValuesReview struct {
	Ignored []IgnoredValue `json:"ignored,omitempty"`
}

// IgnoredValue is a key that has no effect.
type IgnoredValue struct {
	Path    chartkeys.Path `json:"path"`
	Nearest chartkeys.Path `json:"nearest,omitempty"`
	// DroppedAfter is an earlier version of the chart whose defaults had the key.
	DroppedAfter string `json:"droppedAfter,omitempty"`
}

// keysJob has the worker read a chart's templates. Both fields are JSON.
type keysJob struct{ Chart, Values []byte }

func (j *keysJob) run() (result, error) {
	var chart chartkeys.Chart
	var values map[string]any
	if err := cmp.Or(json.Unmarshal(j.Chart, &chart), json.Unmarshal(j.Values, &values)); err != nil {
		return result{}, err
	}
	return result{Unknown: chart.Unknown(values)}, nil
}

// ReviewUpdate reviews the values without a cluster. Earlier is the chart's version before an update, and may be nil.
func (c *Chart) ReviewUpdate(ctx context.Context, env Env, earlier *Chart) *ValuesReview {
	caps, err := c.capabilities(env)
	if err != nil {
		return nil
	}
	previous := &Rendering{}
	if earlier != nil {
		previous.Chart, previous.Version = earlier.chart.Name(), earlier.chart.Metadata.Version
		previous.InDefaults, _ = earlier.keys.InDefaults(c.values)
	}
	r := &renderer{Chart: c, env: env, caps: caps, cluster: c.newLookups(env), now: time.Now()}
	return r.reviewValues(ctx, nil, previous)
}

// withReview returns the draft with its Review. That is d itself if it has one, or needs none.
func (r *renderer) withReview(ctx context.Context, d *draft, previous *Rendering) *draft {
	if !r.env.ReviewValues || d.Review != nil {
		return d
	}
	if !r.isReviewed {
		r.review, r.isReviewed = r.reviewValues(ctx, d.Generated, previous), true
	}
	if r.review == nil {
		return d
	}
	reviewed := new(*d)
	reviewed.Rendering = new(*d.Rendering)
	reviewed.Review = r.review
	return reviewed
}

// reviewValues returns nil if there is nothing to review, or the review fails. That must not fail the run.
func (r *renderer) reviewValues(ctx context.Context, generated []Generated, previous *Rendering) *ValuesReview {
	if _, isAll := r.keys.InDefaults(r.values); isAll {
		return nil
	}
	probe := r.offering(generated)
	probe.Chart = new(*r.Chart)
	probe.budget, probe.fixedHashes = &worker.Budget{Timeout: reviewTimeout}, true
	suspects, err := probe.unknownValues(ctx, previous)
	if err == nil && len(suspects) > 0 {
		suspects, err = probe.withoutEffect(ctx, suspects)
	}
	if err != nil {
		return nil
	}
	return &ValuesReview{Ignored: suspects}
}

func (r *renderer) unknownValues(ctx context.Context, previous *Rendering) (suspects []IgnoredValue, _ error) {
	chart, chartErr := json.Marshal(r.keys)
	values, valuesErr := json.Marshal(r.values)
	if err := cmp.Or(chartErr, valuesErr); err != nil {
		return nil, err
	}
	done, err := r.env.run(ctx, r.budget, job{Keys: &keysJob{chart, values}}, nil)
	for _, key := range done.Unknown {
		suspect := IgnoredValue{Path: key.Path, Nearest: key.Nearest, DroppedAfter: r.droppedAfter(previous, key.Path)}
		// Several charts often share one global, so a key there may be meant for another.
		isMisspelt := len(key.Nearest) == len(key.Path) && slices.Equal(key.Nearest[:len(key.Path)-1], key.Path[:len(key.Path)-1])
		if !key.IsGlobal || isMisspelt || suspect.DroppedAfter != "" {
			suspects = append(suspects, suspect)
		}
	}
	return suspects, err
}

func (c *Chart) droppedAfter(previous *Rendering, path chartkeys.Path) string {
	if previous.Chart != c.chart.Name() {
		return ""
	}
	if previous.Version != c.chart.Metadata.Version && slices.Contains(previous.InDefaults, path.String()) {
		return previous.Version
	}
	for _, ignored := range cmp.Or(previous.Review, &ValuesReview{}).Ignored {
		if slices.Equal(ignored.Path, path) {
			return ignored.DroppedAfter
		}
	}
	return ""
}

// withoutEffect changes all suspects at once, and halves a group only if that changes what the chart prints.
func (r *renderer) withoutEffect(ctx context.Context, suspects []IgnoredValue) (ignored []IgnoredValue, _ error) {
	// An install comes first, since an upgrade may insist on objects that this run has not looked up.
	upgrade := false
	base, err := r.execute(ctx, 1, upgrade, r.cluster.cached)
	if isJobError(err) {
		upgrade = true
		base, err = r.execute(ctx, 1, upgrade, r.cluster.cached)
	}
	if isJobError(err) { // a dropped key may be what the chart's schema refuses
		return slices.DeleteFunc(suspects, func(v IgnoredValue) bool { return v.DroppedAfter == "" }), nil
	} else if err != nil {
		return nil, err
	}
	groups := [][]IgnoredValue{suspects}
	for i := 0; i < min(len(groups), maxProbes); i++ {
		group, probe := groups[i], r.offering(base.Generated)
		probe.Chart = new(*r.Chart)
		for _, suspect := range group {
			probe.values = changedAt(probe.values, suspect.Path)
		}
		switch other, err := probe.execute(ctx, 1, upgrade, r.cluster.cached); {
		case err != nil && !isJobError(err):
			return nil, err
		case err == nil && maps.Equal(base.Templates, other.Templates) && base.Notes == other.Notes:
			ignored = append(ignored, group...)
		case len(group) > 1:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		}
	}
	return ignored, nil
}

// changedAt returns a copy of the values with another value at the path.
func changedAt(values map[string]any, path chartkeys.Path) map[string]any {
	copied, key := maps.Clone(values), path[0]
	if fields, isMap := values[key].(map[string]any); isMap && len(path) > 1 {
		copied[key] = changedAt(fields, path[1:])
	} else {
		copied[key] = changed(values[key])
	}
	return copied
}

// changed returns a value of the same type, in which every part differs.
func changed(value any) any {
	switch v := value.(type) {
	case map[string]any:
		if len(v) == 0 {
			return map[string]any{"x": "x"}
		}
		fields := map[string]any{}
		for key, field := range v {
			fields[key] = changed(field)
		}
		return fields
	case []any:
		if len(v) == 0 {
			return []any{"x"}
		}
		var items []any
		for _, item := range v {
			items = append(items, changed(item))
		}
		return items
	case string:
		return "x" + v
	case bool:
		return !v
	case int64:
		return v + 1
	case float64:
		return v + 1
	}
	return "x"
}
