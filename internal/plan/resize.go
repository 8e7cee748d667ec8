package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// The server refuses any change to a StatefulSet's volumeClaimTemplates, and the controller never resizes a claim.
// So a new size is applied apart from all other changes: the claims grow, the StatefulSet is deleted without its pods, and a copy
// with the new size takes those over. The rest of the manifest is then an ordinary update.

// Resize is what must be done before the rest of a StatefulSet's manifest can be applied.
type Resize struct {
	Claims []Growth
	// Successor is the live StatefulSet with the new sizes. It is nil for a step that creates or replaces the StatefulSet anyway.
	Successor *unstructured.Unstructured
	// ClaimOwners is as in inventory.Recreation.
	ClaimOwners map[string]metav1.OwnerReference
}

// sizeChange is a claim template whose declared size is not the live one.
type sizeChange struct {
	template string
	from, to resource.Quantity
}

var sizeKeys = []string{"spec", "resources", "requests", "storage"}

func quantityAt(fields map[string]any, keys ...string) (_ resource.Quantity, found bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, keys...)
	quantity, err := resource.ParseQuantity(fmt.Sprint(value))
	return quantity, err == nil
}

// withSize copies a claim or a claim template.
func withSize(claim map[string]any, size resource.Quantity) map[string]any {
	return fields.Rewrite(claim, claim, pathOf(sizeKeys), func(fieldpath.Path, any, any) any { return size.String() })
}

// templateSizes returns the sizes of a StatefulSet's claim templates, by name.
func templateSizes(statefulSet map[string]any) map[string]resource.Quantity {
	sizes := map[string]resource.Quantity{}
	templates, _, _ := unstructured.NestedSlice(statefulSet, "spec", "volumeClaimTemplates")
	for _, item := range templates {
		template, _ := item.(map[string]any)
		if size, found := quantityAt(template, sizeKeys...); found {
			sizes[textAt(template, "metadata", "name")] = size
		}
	}
	return sizes
}

// withTemplateSizes copies a StatefulSet, and gives those sizes to its templates of the same names.
func withTemplateSizes(statefulSet map[string]any, sizes map[string]resource.Quantity) map[string]any {
	return fields.Rewrite(statefulSet, statefulSet, pathOf([]string{"spec", "volumeClaimTemplates"}), func(_ fieldpath.Path, list, _ any) any {
		templates, isList := list.([]any)
		if !isList {
			return list
		}
		templates = slices.Clone(templates)
		for i, item := range templates {
			template, _ := item.(map[string]any)
			size, wanted := sizes[textAt(template, "metadata", "name")]
			if _, has := quantityAt(template, sizeKeys...); wanted && has {
				templates[i] = withSize(template, size)
			}
		}
		return templates
	})
}

// sizeChanges is empty for any other kind, and where a transform ignores the sizes.
func (p *Planner) sizeChanges(step *Step) (changes []sizeChange) {
	if !step.Entry.IsStatefulSet() || step.Live == nil {
		return nil
	}
	body, _ := p.declaredBody(step, step.Live)
	declared, live := templateSizes(body.Object), templateSizes(step.Live.Object)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if from, exists := live[name]; exists && !from.Equal(declared[name]) {
			changes = append(changes, sizeChange{name, from, declared[name]})
		}
	}
	return changes
}

// resized returns the live StatefulSet with the new sizes.
func resized(live *unstructured.Unstructured, changes []sizeChange) *unstructured.Unstructured {
	sizes := map[string]resource.Quantity{}
	for _, change := range changes {
		sizes[change.template] = change.to
	}
	return &unstructured.Unstructured{Object: withTemplateSizes(live.Object, sizes)}
}

// planResize adds the new sizes to a step whose other changes are decided.
func (p *Planner) planResize(ctx context.Context, step *Step) error {
	if step.Entry.IsStatefulSet() && step.Action == report.Create && step.Verified {
		return p.planRetainedClaims(ctx, step)
	}
	changes := p.sizeChanges(step)
	replaces := step.Action == report.Replace
	if len(changes) == 0 || !step.Writes() || step.Action == report.Create || replaces && object.HoldsData(step.Live) {
		return nil
	}
	for _, change := range changes {
		if change.to.Cmp(change.from) < 0 && !step.restores {
			return finalError{fmt.Errorf("its claim template %q would go from %s to %s, and a claim cannot shrink; set it back to %[2]s, "+
				"or back up the data, delete the StatefulSet and its claims, and run again", change.template, &change.from, &change.to)}
		}
	}
	if err := p.planClaims(ctx, step, step.Live, changes); err != nil || replaces {
		return err
	}
	step.Resize.Successor = CopyToCreate(resized(step.Live, changes))
	step.addReason("it is created again with the new claim size, and keeps its pods")
	return p.checkRecreation(ctx, step)
}

// planRetainedClaims grows the claims that an earlier StatefulSet of that name has left. The new one is created also if they cannot grow.
func (p *Planner) planRetainedClaims(ctx context.Context, step *Step) error {
	var changes []sizeChange
	for name, size := range templateSizes(step.manifest.Object) {
		changes = append(changes, sizeChange{name, size, size})
	}
	if len(changes) == 0 {
		return nil
	}
	trial, withoutPods := new(*step), fields.Without(step.manifest.Object, pathOf([]string{"spec", "replicas"}))
	switch err := p.planClaims(ctx, trial, &unstructured.Unstructured{Object: withoutPods}, changes); {
	case len(trial.Resize.Claims) > 0 && err == nil:
		step.Resize = trial.Resize
	case len(trial.Resize.Claims) > 0:
		step.Warning = fmt.Sprintf("%s: %s gets claims that are smaller than it declares: %v", step.Entry.Source, step.Entry.ID, err)
	case !kube.IsRBACForbidden(err):
		return err
	}
	return nil
}

// checkRecreation asks the server about both requests, since a deletion must not be followed by a refused creation.
func (p *Planner) checkRecreation(ctx context.Context, step *Step) error {
	err := p.Client.CheckCreate(ctx, step.Resize.Successor)
	if kube.IsQuotaExceeded(err) { // the deletion frees its share
		err = nil
	}
	// A preview's credentials need not allow a deletion.
	if err == nil && p.Writing && step.Recreation == nil {
		err = p.Client.CheckDelete(ctx, step.Entry.ID)
	}
	if err = p.onResizeError(step, err); err != nil {
		return fmt.Errorf("a new claim size requires deleting it without its pods and creating it again, which the server refuses: %w", err)
	}
	return nil
}

// onResizeError is onDryRunError for a step that has its action and its reason.
func (p *Planner) onResizeError(step *Step, err error) error {
	if err == nil {
		return nil
	}
	reason := step.Reason
	step.Verified, step.Reason = false, ""
	err = p.onDryRunError(step, err)
	cause := step.Reason
	step.Reason = reason
	step.addReason(cause)
	return err
}

func (d *Decision) addReason(reason string) {
	if !strings.Contains(d.Reason, reason) {
		d.Reason = strings.TrimPrefix(d.Reason+"; "+reason, "; ")
	}
}

// CopyToCreate returns a live object without what the server has added to it.
func CopyToCreate(live *unstructured.Unstructured) *unstructured.Unstructured {
	body := live.DeepCopy()
	delete(body.Object, "status")
	for _, key := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(body.Object, "metadata", key)
	}
	return body
}
