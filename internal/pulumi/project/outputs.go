package project

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// exportedResourceMark is a key that Python and Node add to an exported resource, and only in a preview.
const exportedResourceMark = "@isPulumiResource"

// addOutputs notes the stack's outputs in a plan that has all its other changes.
func (w *workspace) addOutputs(ctx context.Context, plan *Plan, snapshot *Snapshot, urn resource.URN, planned apitype.ResourcePlanV1) {
	stored := snapshot.Outputs(ctx)
	plan.Outputs = asStored(valuesOf(planned.Outputs), stored).(map[string]any)
	root := &Change{Change: report.Change{Action: report.Create, Verified: true, Object: nameOf(w.Source, urn)}, inputs: output.Values{}}
	for _, name := range slices.AppendSeq(slices.Clone(planned.Goal.OutputDiff.Deletes), maps.Keys(newValuesOf(planned.Goal.OutputDiff))) {
		if !reflect.DeepEqual(stored[name], plan.Outputs[name]) {
			root.inputs[name] = plan.Outputs[name]
		}
	}
	root.pinSecrets(root.inputs)
	if !snapshot.IsEmpty() {
		root.Action, root.Fields = report.Update, w.diff(output.Values{"outputs": stored}, output.Values{"outputs": plan.Outputs})
	}
	// The stack is listed only where nothing else says that there is something to update.
	switch {
	case !plan.HasChanges() && (snapshot.IsEmpty() || len(root.inputs) > 0):
		plan.Changes, plan.root = append(plan.Changes, root), root
	case len(root.inputs) > 0:
		root.Fields, plan.root = nil, root
	}
}

// asStored takes out of a previewed value what an update would not store.
func asStored(previewed, stored any) any {
	switch v := previewed.(type) {
	case output.Secret:
		old, _ := stored.(output.Secret)
		return output.Secret{Value: asStored(v.Value, old.Value)}
	case []any:
		old, _ := stored.([]any)
		for i := range min(len(v), len(old)) {
			v[i] = asStored(v[i], old[i])
		}
	case map[string]any:
		old, _ := stored.(map[string]any)
		_, isResource := v[exportedResourceMark]
		delete(v, exportedResourceMark)
		for key, field := range v {
			before, had := old[key]
			// A preview calls a resource's property unknown if the provider leaves it unset.
			switch isUnset := isResource && old != nil && before == nil && reflect.DeepEqual(field, output.Pending()); {
			case !isUnset:
				v[key] = asStored(field, before)
			case had:
				v[key] = nil
			default:
				delete(v, key)
			}
		}
	}
	return previewed
}

// changesOnlyOutputs reports whether a stack that has been updated before would get other outputs, and nothing else.
func (p *Plan) changesOnlyOutputs() bool {
	return p.root != nil && p.root.Action == report.Update && !slices.ContainsFunc(p.Changes, func(c *Change) bool { return c != p.root && c.Action != report.Same })
}

// setAsideWhatVaries takes a second preview of the same program. What differs between the two, such as
// a generated name or a new token, is not pinned. An output that differs is no reason to call the stack changed.
func (p *Plan) setAsideWhatVaries(again *Plan) {
	p.secrets = append(p.secrets, again.secrets...)
	if p.changesOnlyOutputs() {
		renewed := output.Values{}
		for name := range p.root.inputs {
			if !reflect.DeepEqual(p.Outputs[name], again.Outputs[name]) {
				renewed[name] = p.Outputs[name]
			}
		}
		if len(renewed) == len(p.root.inputs) {
			p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool { return c == p.root })
			p.Renewed, p.root = renewed, nil
		}
	}
	for urn, change := range p.byURN {
		change.unpin(again.byURN[urn])
	}
	if p.root != nil {
		p.root.unpin(again.root)
	}
}
