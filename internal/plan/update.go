package plan

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// updateBody returns what to apply to an existing object: the manifest, with the live values of ignored and
// adjusted fields. Hidden lists the differences that this keeps out of the diff.
func (p *Planner) updateBody(step *Step, live *unstructured.Unstructured) (send *unstructured.Unstructured, hidden []report.Field) {
	fields, carried := step.manifest.Object, false
	carry := func(mark object.Mark, at fieldpath.Path, want, got any) any {
		if !equal(want, got) {
			carried = true
			for _, change := range declaredChanges(at, got, want) {
				field := p.field(step, change)
				field.Transform = mark.Transform
				hidden = append(hidden, field)
			}
		}
		return got
	}

	for _, mark := range step.Object.Adjusted {
		fields = rewrite(fields, live.Object, mark.Path, func(at fieldpath.Path, want, got any) any {
			if recorded, ok := step.Entry.Adjusted[at.String()]; ok && recorded == p.digestOf(want, got) {
				return carry(mark, at, want, got)
			}
			return want
		})
	}
	for _, path := range sharedLists(step.Entry.ID) {
		fields = rewrite(fields, live.Object, path, func(at fieldpath.Path, want, got any) any {
			merged := p.withOthersItems(step, at, want, got)
			carried = carried || !equal(want, merged)
			return merged
		})
	}
	for _, mark := range step.Object.Ignored {
		fields = rewrite(fields, live.Object, mark.Path, func(at fieldpath.Path, want, got any) any {
			carry(mark, at, want, got)
			// A field that only we own must still be sent, or the server resets it, for example replicas to 1.
			if ours, theirs := ownersOf(live, at); theirs && !ours {
				return nil
			}
			carried = carried || got != nil
			return got
		})
	}

	fields = withResets(step.Entry.ID, fields, live)

	fields = rewrite(fields, fields, fieldpath.Path{}.Key("metadata"), func(_ fieldpath.Path, metadata, _ any) any {
		return withoutServerFields(metadata)
	})
	send = &unstructured.Unstructured{Object: fields}
	send.SetLabels(with(send.GetLabels(), kube.OwnerLabel, p.Deployment))
	if carried {
		// Without this, a value that changed since it was read would be set back.
		send.SetResourceVersion(live.GetResourceVersion())
	}
	return send, hidden
}

// declaredChanges lists where a live value differs from a declared one, leaving out what was never declared.
func declaredChanges(at fieldpath.Path, got, want any) []fieldpath.Change {
	const key = ""
	changes := fieldpath.Diff(map[string]any{key: got}, map[string]any{key: overlay(got, want, nil)})
	for i := range changes {
		changes[i].Path = slices.Concat(at, changes[i].Path[1:])
	}
	return changes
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
		return slices.ContainsFunc(list, func(other any) bool { return equal(item, other) })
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

// ownersOf says who owns exactly that field. Inside an atomic list or map, nobody does.
func ownersOf(live *unstructured.Unstructured, at fieldpath.Path) (ours, theirs bool) {
	for manager, owned := range managedFields(live) {
		for _, step := range at {
			key := "f:" + step.Key
			if step.Kind != fieldpath.Field {
				key = `k:{"name":` + strconv.Quote(step.Key) + "}"
			}
			owned, _ = owned[key].(map[string]any)
		}
		ours = ours || owned != nil && manager == kube.Manager
		theirs = theirs || owned != nil && manager != kube.Manager
	}
	return ours, theirs
}

// managedFields yields each entry's manager, and its fields as the server writes them.
func managedFields(live *unstructured.Unstructured) func(func(string, map[string]any) bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "managedFields")
	entries, _ := value.([]any)
	return func(yield func(string, map[string]any) bool) {
		for _, item := range entries {
			entry, _ := item.(map[string]any)
			manager, _ := entry["manager"].(string)
			fields, _ := entry["fieldsV1"].(map[string]any)
			if !yield(manager, fields) {
				return
			}
		}
	}
}
