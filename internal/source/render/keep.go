package render

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

// keepGenerated renders again with the deployed values in place of those that fresh has generated.
// Before has no objects if no rendering is stored.
func (r *renderer) keepGenerated(ctx context.Context, fresh, before *draft) (*draft, error) {
	reached, err := r.trace(ctx, fresh)
	if err != nil {
		return nil, err
	}
	if err := r.readDeployed(ctx, slices.Concat(reached...), before); err != nil {
		return nil, err
	}
	identifying := identifyingFields(fresh.Generated, reached)
	var passing []*field
	for i, fields := range identifying {
		if len(fields) == 0 && r.keepsAll {
			identifying[i], passing = reached[i], append(passing, reached[i]...)
		}
	}
	offers := fresh.Generated
	if !r.env.Regenerate {
		offers = chooseValues(fresh.Generated, identifying, before.Generated)
	}
	next := fresh
	if !slices.EqualFunc(offers, fresh.Generated, isSameValue) {
		if next, err = r.offering(offers).execute(ctx, fresh.Revision, r.upgrade, r.cluster.use); isJobError(err) {
			return nil, fmt.Errorf("%w; this happens only with the values that it has generated earlier, so %s", err, r.regenerateAdvice())
		} else if err != nil {
			return nil, err
		}
	}
	next.ListsGenerated, next.unkept = true, passing
	var standInFields []*field
	for i, offer := range offers[:min(len(offers), len(next.Generated))] {
		value := &next.Generated[i]
		value.Fields, value.StandIn = keysOf(identifying[i]), offer.StandIn
		isNew, isReplaced := offer.Fields == nil, !isSameValue(offer, *value)
		switch {
		case offer.StandIn:
			standInFields = append(standInFields, reached[i]...)
		case isNew || isReplaced:
			next.unkept = append(next.unkept, reached[i]...)
		}
		if r.env.Regenerate || isReplaced && value.Key != "" {
			next.regenerated = append(next.regenerated, slices.DeleteFunc(lastingFields(reached[i]), isNewField)...)
		}
	}
	if err := r.restoreFields(ctx, next, before, standInFields); err != nil {
		return nil, err
	}
	next.regenerated = slices.DeleteFunc(next.regenerated, func(f *field) bool { return next.Restored[f.key] != "" })
	return next, nil
}

func (c *Chart) regenerateAdvice() string {
	return fmt.Sprintf("pass --upgrade %s to generate all its values anew", c.src.Name)
}

func isSameValue(a, b Generated) bool {
	return a.Function == b.Function && a.Text == b.Text && a.Key == b.Key
}

func isNewField(f *field) bool { return f.deployed == nil }

func keysOf(fields []*field) (keys []string) {
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	return keys
}

// chooseValues returns what each call should return: a recorded value, one that a deployed field shows, or the fresh one.
// Only a fresh one has no Fields.
func chooseValues(fresh []Generated, identifying [][]*field, recorded []Generated) []Generated {
	chosen, isChosen := slices.Clone(fresh), make([]bool, len(fresh))
	unused := slices.DeleteFunc(slices.Clone(recorded), func(value Generated) bool { return len(value.Fields) == 0 })
	take := func(i, from int) {
		if from >= 0 {
			chosen[i], isChosen[i] = unused[from], true
			unused = slices.Delete(unused, from, from+1)
		}
	}
	// The text around a value tells apart several in one field, which their fields and their order cannot.
	shown := recoverValues(fresh, identifying)
	for i, value := range shown {
		take(i, slices.IndexFunc(unused, func(old Generated) bool { return old.Function == value.Function && old.Text == value.Text }))
	}
	for i, value := range fresh {
		if !isChosen[i] {
			take(i, bestMatch(unused, keysOf(identifying[i]), value.Function))
		}
	}
	for i, value := range fresh {
		switch {
		case isChosen[i]:
		case shown[i].Function != "":
			chosen[i] = shown[i]
			chosen[i].Fields = keysOf(identifying[i])
		default:
			// A recorded value of another function means that the chart now makes the same field in another way.
			chosen[i].StandIn = bestMatch(unused, keysOf(identifying[i]), "") >= 0 || mayBeDeployed(value, identifying[i])
		}
	}
	return chosen
}

// bestMatch returns the index of the recorded value that reached the most similar fields, or -1. Two values
// are different ones if each reaches a field that the other does not. An empty function matches any.
func bestMatch(recorded []Generated, keys []string, function string) int {
	best, fewest := -1, 0
	for i, old := range recorded {
		added, dropped := countMissing(keys, old.Fields), countMissing(old.Fields, keys)
		matches := len(keys) > 0 && (added == 0 || dropped == 0) && cmp.Or(function, old.Function) == old.Function
		if matches && (best < 0 || added+dropped < fewest) {
			best, fewest = i, added+dropped
		}
	}
	return best
}

func countMissing(keys, from []string) (missing int) {
	for _, key := range keys {
		if !slices.Contains(from, key) {
			missing++
		}
	}
	return missing
}

// mayBeDeployed reports whether a field may hold an earlier result of this call that was neither recorded nor found.
// A value with a new field of its own is new, unless a deployed field would hide it, as a hash does.
func mayBeDeployed(value Generated, fields []*field) bool {
	hasNewField := slices.ContainsFunc(fields, isNewField)
	return slices.ContainsFunc(fields, func(f *field) bool {
		return !isNewField(f) && !f.isRecorded && (!hasNewField || !shows(f.text, value.Text))
	})
}

// readDeployed fills in what the fields hold so far.
func (r *renderer) readDeployed(ctx context.Context, fields []*field, before *draft) error {
	stored := byID(before.objects)
	for _, f := range fields {
		if f.hasGeneratedName {
			continue
		}
		deployed, err := r.deployedObject(ctx, f.object, stored)
		if err != nil {
			return err
		}
		f.deployed, _ = f.path.First(deployed)
		f.isRecorded = before.ListsGenerated && stored[f.object.ID()] != nil
	}
	return nil
}

// deployedObject returns an object as the stored rendering has it, or else as the cluster does. A Secret has both data and stringData.
func (r *renderer) deployedObject(ctx context.Context, o *object.Object, stored map[object.ID]*object.Object) (map[string]any, error) {
	deployed := stored[o.ID()]
	if deployed == nil {
		live, err := r.liveObject(ctx, o)
		if len(live) == 0 {
			return nil, err
		}
		deployed = &object.Object{Unstructured: &unstructured.Unstructured{Object: live}}
	}
	if o.GetKind() != "Secret" {
		return deployed.Object, nil
	}
	fields, plain := asStored(deployed), map[string]any{}
	data, _ := fields["data"].(map[string]any)
	for key, value := range data {
		if text, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil {
			plain[key] = string(text)
		}
	}
	fields["stringData"] = plain
	return fields, nil
}

func (r *renderer) liveObject(ctx context.Context, o *object.Object) (map[string]any, error) {
	switch {
	case r.env.findDeployed != nil:
		return r.env.findDeployed(ctx, o.ID())
	case r.upgrade || r.env.IsOwned != nil && r.env.IsOwned(o.ID()):
		return r.cluster.get(ctx, query{o.GetAPIVersion(), o.GetKind(), cmp.Or(o.GetNamespace(), r.namespace()), o.GetName()})
	}
	return nil, nil
}
