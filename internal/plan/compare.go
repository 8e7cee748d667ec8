package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Compare returns the differences between two renderings of one object, as a plan would report them.
// Hidden are those that a transform ignores.
func Compare(before, after *object.Object, mask *redact.Mask) (changed, hidden []report.Field) {
	step := &Step{Object: after, Entry: inventory.Entry{ID: after.ID()}}
	for _, change := range fieldpath.Diff(toCompare(before), toCompare(after)) {
		field := maskedField(mask, step, change)
		if i := slices.IndexFunc(after.Ignored, func(mark object.Mark) bool { return mark.Path.Covers(change.Path) }); i >= 0 {
			field.Transform = after.Ignored[i].Transform
			hidden = append(hidden, field)
		} else {
			changed = append(changed, field)
		}
	}
	return changed, hidden
}

func toCompare(o *object.Object) map[string]any {
	fields := maps.Clone(Manifest(o).Object)
	fields["metadata"] = diffableMetadata(fields["metadata"])
	return fields
}

// Manifest is an object as it is sent, without what only a cluster decides.
func Manifest(o *object.Object) *unstructured.Unstructured {
	manifest := &unstructured.Unstructured{Object: declaredFields(o)}
	if o.Keep {
		// The annotation protects the object even if the state is lost.
		manifest.SetAnnotations(with(manifest.GetAnnotations(), object.KeepAnnotation, object.KeepPolicy))
	}
	return manifest
}

// WhyKept says why a plan without consents keeps an object that leaves the config, as far as the object itself shows. It is empty otherwise.
func WhyKept(o *object.Object) string {
	return whyKept(o.Unstructured, o.Keep, false)
}
