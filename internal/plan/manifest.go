package plan

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// prepareManifest builds the object as it is sent at creation, and its digest.
func (p *Planner) prepareManifest(step *Step) error {
	fields := maps.Clone(step.Object.Object)
	if !step.Entry.IsCRD() && scheme.Scheme.Recognizes(step.Object.GroupVersionKind()) {
		// In a custom resource a null can mean something; dryRun drops those that the server refuses.
		fields, _ = object.WithoutNulls(withEmptyStrings(step.Entry.ID, fields)).(map[string]any)
		delete(fields, "status")
	}
	if step.Entry.IsCRD() {
		delete(fields, "status")
	}
	fields["metadata"] = object.WithoutNulls(withEmptyMetadataValues(withoutServerFields(fields["metadata"])))
	if step.Entry.IsSecret() {
		foldStringData(fields)
		for i, mark := range step.Object.Ignored {
			if mark.Path[0].Key == "stringData" {
				step.Object.Ignored[i].Path = slices.Concat(fieldpath.Path{}.Key("data"), mark.Path[1:])
			}
		}
	}
	if step.restart != nil {
		fields = step.restart.addTo(fields)
	}
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetLabels(with(manifest.GetLabels(), kube.OwnerLabel, p.Deployment))
	if step.Object.Keep {
		// The annotation protects the object even if the state is lost.
		manifest.SetAnnotations(with(manifest.GetAnnotations(), object.KeepAnnotation, object.KeepPolicy))
	}

	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	for _, marks := range [][]object.Mark{step.Object.Ignored, step.Object.Hidden, step.Object.Adjusted} {
		data = fmt.Append(data, marks)
	}
	step.manifest, step.digest = manifest, p.Digest(data)
	// This is needed for an unchanged object too, since a value can become a secret and stay the same.
	if step.Entry.SecretID = step.Object.SecretID; !step.Entry.IsCRD() && !step.restores && p.Mask.Holds(fields) {
		step.Entry.SecretPaths = p.secretPaths(step)
	}
	return nil
}

func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

// withoutServerFields copies metadata, without the fields that `kubectl get -o yaml` adds.
func withoutServerFields(metadata any) map[string]any {
	original, _ := metadata.(map[string]any)
	fields := maps.Clone(original)
	for _, key := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		delete(fields, key)
	}
	if annotations, ok := fields["annotations"].(map[string]any); ok {
		annotations = maps.Clone(annotations)
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, "deployment.kubernetes.io/revision")
		delete(annotations, "deprecated.daemonset.template.generation")
		fields["annotations"] = annotations
	}
	return fields
}

// foldStringData makes us the owner of the keys in data. A key that was
// applied as stringData would stay when it leaves the manifest.
func foldStringData(secret map[string]any) {
	plain, _ := secret["stringData"].(map[string]any)
	data, _ := secret["data"].(map[string]any)
	delete(secret, "stringData")
	for key, value := range plain {
		if data == nil {
			data = map[string]any{}
			secret["data"] = data
		}
		data[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
	}
}

// diffable returns the part of a live object in which a difference counts.
func diffable(step *Step, live *unstructured.Unstructured) map[string]any {
	content := maps.Clone(live.Object)
	if fields.IsEmpty(step.manifest.Object["status"]) {
		delete(content, "status")
	}
	for _, mark := range slices.Concat(step.Object.Ignored, step.Object.Hidden) {
		content = fields.Without(content, mark.Path)
	}
	metadata := withoutServerFields(content["metadata"])
	for _, key := range []string{"labels", "annotations"} {
		// An empty map, so that adding the first key is reported as that key and not as the whole map.
		if metadata[key] == nil {
			metadata[key] = map[string]any{}
		}
	}
	content["metadata"] = metadata
	return content
}

// liveDigest covers a live object. For a CRD it uses the generation, which changes with the spec.
func (p *Planner) liveDigest(step *Step, live *unstructured.Unstructured) string {
	if step.Entry.IsCRD() {
		return p.digestOf(live.GetUID(), live.GetGeneration(), diffable(step, metadataOf(live)))
	}
	return p.digestOf(live.GetUID(), diffable(step, live))
}

func (p *Planner) digestOf(values ...any) string {
	data, _ := json.Marshal(values) // all of it was decoded from JSON, or has been encoded before
	return p.Digest(data)
}

// MarkApplied records in the step's entry that live is the result of applying its manifest.
func (p *Planner) MarkApplied(step *Step, live *unstructured.Unstructured) {
	entry, everSecret := &step.Entry, step.Entry.AllSecretPaths()
	entry.SecretPaths, entry.Adjusted, entry.Items = nil, nil, nil
	entry.SecretPaths = p.secretPaths(step)
	everSecret = slices.DeleteFunc(everSecret, func(path string) bool { return slices.Contains(entry.SecretPaths, path) })
	entry.FormerSecretPaths = slices.Compact(slices.Sorted(slices.Values(everSecret)))
	entry.UID, entry.ManifestDigest, entry.LiveDigest = live.GetUID(), step.digest, p.liveDigest(step, live)
	if entry.Ran = false; step.LeavesReplicas {
		entry.LiveDigest = "" // the two do not agree, so the next run must compare them
	}
	for _, mark := range step.Object.Adjusted {
		fields.Rewrite(step.manifest.Object, live.Object, mark.Path, func(at fieldpath.Path, want, got any) any {
			if !reflect.DeepEqual(want, got) {
				entry.Adjusted = with(entry.Adjusted, at.String(), p.digestOf(want, got))
			}
			return want
		})
	}
	for _, path := range sharedLists(entry.ID) {
		fields.Rewrite(step.manifest.Object, step.manifest.Object, path, func(at fieldpath.Path, want, _ any) any {
			items, _ := want.([]any)
			for _, item := range items {
				entry.Items = append(entry.Items, p.digestOf(at.String(), item))
			}
			return want
		})
	}
	step.Live = live
}
