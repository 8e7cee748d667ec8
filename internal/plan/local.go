package plan

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planLocally estimates the change where no dry run is possible.
func (p *Planner) planLocally(step *Step, reason string) {
	step.Verified, step.Reason = false, reason
	if step.Live == nil {
		step.Action, step.Send = report.Create, step.manifest
		return
	}
	step.Send, step.Hidden = p.updateBody(step, step.Live)
	p.classify(step, p.LocalChanges(step))
	// An estimate of "same" is not trusted when the run writes, or when the manifest has changed.
	if step.Action == report.Same && (p.Writing || step.Entry.ManifestDigest != "" && step.Entry.ManifestDigest != step.digest) {
		step.Action = report.Update
	}
}

// LocalChanges depend on nothing but the manifest and the live object, unlike those of a dry run.
func (p *Planner) LocalChanges(step *Step) []fieldpath.Change {
	send, _ := p.updateBody(step, step.Live)
	var owned map[string]any
	for manager, fields := range managedFields(step.Live) {
		if manager == kube.Manager {
			owned = fields
		}
	}
	merged, _ := overlay(step.Live.Object, send.Object, owned).(map[string]any)
	return fieldpath.Diff(diffable(step, step.Live), diffable(step, &unstructured.Unstructured{Object: merged}))
}

// overlay imitates an apply, without defaults or admission. Owned is our
// managed fields at this place: those that are no longer wanted go.
func overlay(got, want any, owned map[string]any) any {
	if isZero(want) && got == nil {
		return nil // the server leaves most zero values out
	}
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return overlayMap(got, want, owned)
		}
	case []any:
		if got, ok := got.([]any); ok {
			return overlayList(got, want, owned)
		}
	case nil:
		if got, ok := got.(map[string]any); ok && len(owned) > 0 {
			return overlayMap(got, nil, owned)
		}
		if owned == nil {
			return got
		}
	default:
		if sameQuantity(got, want) {
			return got
		}
	}
	return want
}

func overlayMap(got, want, owned map[string]any) map[string]any {
	result := maps.Clone(got)
	put := func(key string) {
		below, _ := owned["f:"+key].(map[string]any)
		if result[key] = overlay(got[key], want[key], below); result[key] == nil {
			delete(result, key)
		}
	}
	for key := range want {
		put(key)
	}
	for key := range got {
		if _, wanted := want[key]; !wanted {
			put(key)
		}
	}
	return result
}

func overlayList(got, want []any, owned map[string]any) []any {
	ownedItem := func(item any) map[string]any {
		below, _ := owned[fmt.Sprintf(`k:{"name":%q}`, fieldpath.ItemStep(item, 0).Key)].(map[string]any)
		return below
	}
	result := make([]any, len(want))
	paired := map[int]bool{}
	for i, j := range pairItems(want, got) {
		if result[i] = want[i]; j >= 0 {
			result[i], paired[j] = overlay(got[j], want[i], ownedItem(want[i])), true
		}
	}
	byName := false
	for key := range owned {
		byName = byName || strings.HasPrefix(key, `k:{"name":`)
	}
	for j, item := range got {
		if byName && !paired[j] && ownedItem(item) == nil {
			result = append(result, item) // somebody else's
		}
	}
	return result
}

func isZero(value any) bool { return isEmpty(value) || value == false || value == int64(0) }

// sameQuantity accepts only a live value in the form that the server gives to quantities.
func sameQuantity(got, want any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(want))
	if err != nil {
		return false
	}
	canonical := resource.NewDecimalQuantity(*quantity.AsDec(), quantity.Format)
	return got == canonical.String()
}
