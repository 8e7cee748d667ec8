package plan

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// updateBody returns what to apply to an existing object. A StatefulSet keeps its claim sizes, which only a Resize can change.
func (p *Planner) updateBody(step *Step, live *unstructured.Unstructured) (send *unstructured.Unstructured, hidden []report.Field) {
	if send, hidden = p.declaredBody(step, live); step.Entry.IsStatefulSet() {
		send.Object = withTemplateSizes(send.Object, templateSizes(live.Object))
	}
	return send, hidden
}

// declaredBody returns the manifest, with the live values of ignored and adjusted fields.
// Hidden lists the differences that this keeps out of the diff.
func (p *Planner) declaredBody(step *Step, live *unstructured.Unstructured) (send *unstructured.Unstructured, hidden []report.Field) {
	body, carried := step.manifest.Object, false
	carry := func(mark object.Mark, at fieldpath.Path, want, got any) any {
		if !reflect.DeepEqual(want, got) {
			carried = true
			for _, change := range fields.DeclaredChanges(at, got, want) {
				field := p.field(step, change)
				field.Transform = mark.Transform
				hidden = append(hidden, field)
			}
		}
		return got
	}

	for _, mark := range step.Object.Adjusted {
		body = fields.Rewrite(body, live.Object, mark.Path, func(at fieldpath.Path, want, got any) any {
			if recorded, ok := step.Entry.Adjusted[at.String()]; ok && recorded == p.digestOf(want, got) {
				return carry(mark, at, want, got)
			}
			return want
		})
	}
	for _, path := range sharedLists(step.Entry.ID) {
		body = fields.Rewrite(body, live.Object, path, func(at fieldpath.Path, want, got any) any {
			merged := p.withOthersItems(step, at, want, got)
			carried = carried || !reflect.DeepEqual(want, merged)
			return merged
		})
	}
	for _, mark := range step.Object.Ignored {
		body = fields.Rewrite(body, live.Object, mark.Path, func(at fieldpath.Path, want, got any) any {
			carry(mark, at, want, got)
			// A field that only we own must still be sent, or the server resets it, for example replicas to 1.
			if ours, theirs := fields.Owners(live, kube.Manager, at); theirs && !ours {
				return nil
			}
			carried = carried || got != nil
			return got
		})
	}

	body = withResets(step.Entry.ID, body, live)

	body = fields.Rewrite(body, body, fieldpath.Path{}.Key("metadata"), func(_ fieldpath.Path, metadata, _ any) any {
		return withoutServerFields(metadata)
	})
	send = &unstructured.Unstructured{Object: body}
	send.SetLabels(with(send.GetLabels(), kube.OwnerLabel, p.Deployment))
	if carried {
		// Without this, a value that changed since it was read would be set back.
		send.SetResourceVersion(live.GetResourceVersion())
	}
	return send, hidden
}

// sharedLists are the lists that platforms add to, and that the server can only replace whole.
func sharedLists(id object.ID) []fieldpath.Path {
	switch {
	case id.Is("", "ServiceAccount"): // OpenShift
		return []fieldpath.Path{fieldpath.MustParse("imagePullSecrets")}
	case id.Group == "admissionregistration.k8s.io": // AKS and GKE
		return []fieldpath.Path{fieldpath.MustParse("webhooks[*].namespaceSelector.matchExpressions")}
	default:
		return nil
	}
}

// withOthersItems adds the live items that were never declared here, in their live order.
func (p *Planner) withOthersItems(step *Step, at fieldpath.Path, want, got any) any {
	declared, _ := want.([]any)
	live, _ := got.([]any)
	has := func(list []any, item any) bool {
		return slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(item, other) })
	}
	wasOurs := func(item any) bool { return slices.Contains(step.Entry.Items, p.digestOf(at.String(), item)) }
	// An expression that has replaced ours for the same key is drift, not somebody's addition.
	edited := func(item any) bool {
		fields, _ := item.(map[string]any)
		return slices.ContainsFunc(declared, func(ours any) bool {
			own, _ := ours.(map[string]any)
			return own["key"] != nil && own["key"] == fields["key"] && wasOurs(ours) && !has(live, ours)
		})
	}
	var merged []any
	for _, item := range live {
		if has(declared, item) || !wasOurs(item) && !edited(item) {
			merged = append(merged, item)
		}
	}
	for _, item := range declared {
		if !has(merged, item) {
			merged = append(merged, item)
		}
	}
	if len(merged) == len(declared) {
		return want
	}
	return merged
}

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
// Saved plans hold a digest of them, so the result for a given input must never change.
func (p *Planner) LocalChanges(step *Step) []fieldpath.Change {
	send, _ := p.updateBody(step, step.Live)
	return fieldpath.Diff(diffable(step, step.Live), diffable(step, fields.Estimate(step.Live, send, kube.Manager)))
}
