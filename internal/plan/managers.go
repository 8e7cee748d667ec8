package plan

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/kube"
)

// FieldsOf returns the fields that an entry of managedFields owns.
func FieldsOf(entry metav1.ManagedFieldsEntry) *fieldset.Set {
	set := &fieldset.Set{}
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(bytes.NewReader(entry.FieldsV1.Raw)) // the server wrote it
	}
	return set
}

func withFields(entry metav1.ManagedFieldsEntry, set *fieldset.Set) metav1.ManagedFieldsEntry {
	raw, _ := set.ToJSON() // all of it was decoded from JSON
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", &metav1.FieldsV1{Raw: raw}
	return entry
}

func unionOf(entries []metav1.ManagedFieldsEntry, selects func(metav1.ManagedFieldsEntry) bool) *fieldset.Set {
	set := &fieldset.Set{}
	for _, entry := range entries {
		if selects(entry) {
			set = set.Union(FieldsOf(entry))
		}
	}
	return set
}

// owns reports whether an entry has the field, or one below it.
func owns(entry metav1.ManagedFieldsEntry, field fieldset.Path) bool {
	set := FieldsOf(entry)
	return !set.RecursiveDifference(fieldset.NewSet(field)).Equals(set)
}

func sameManager(entry metav1.ManagedFieldsEntry) func(metav1.ManagedFieldsEntry) bool {
	return func(other metav1.ManagedFieldsEntry) bool {
		return entry.Manager == other.Manager && entry.Operation == other.Operation && entry.Subresource == other.Subresource
	}
}

func hasOtherVersions(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.APIVersion != live.GetAPIVersion() })
}

// atVersion moves every entry to one API version. An object fails to fit another version only where its CRD
// converts nothing, so the fields keep their paths.
func atVersion(entries []metav1.ManagedFieldsEntry, apiVersion string) []metav1.ManagedFieldsEntry {
	var moved []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if !slices.ContainsFunc(moved, sameManager(entry)) {
			entry.APIVersion = apiVersion
			moved = append(moved, withFields(entry, unionOf(entries, sameManager(entry))))
		}
	}
	return moved
}

// handOver returns entries in which the leftovers are ours alone, so that the next apply removes them.
func handOver(entries []metav1.ManagedFieldsEntry, apiVersion string, leftovers []leftover) []metav1.ManagedFieldsEntry {
	taken := &fieldset.Set{}
	for _, field := range leftovers {
		taken.Insert(field.key)
	}
	ours := metav1.ManagedFieldsEntry{Manager: kube.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion}
	var result []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if IsOurApply(entry) {
			ours = entry
		} else if left := FieldsOf(entry).RecursiveDifference(taken); !left.Empty() {
			result = append(result, withFields(entry, left))
		}
	}
	if all := FieldsOf(ours).Union(taken); !all.Empty() {
		result = append(result, withFields(ours, all))
	}
	return result
}

// lostFields lists the sent fields that an update took from other managers. An apply has those as conflicts.
func lostFields(before, after []metav1.ManagedFieldsEntry, sent *unstructured.Unstructured) []conflict {
	var conflicts []conflict
	for _, entry := range before {
		if IsOurApply(entry) {
			continue
		}
		for field := range FieldsOf(entry).Difference(unionOf(after, sameManager(entry))).All() {
			if path, value, whole := locate(sent.Object, field.String()); whole {
				conflicts = append(conflicts, conflict{path, value, entry.Manager, entry.Subresource != ""})
			}
		}
	}
	return conflicts
}
