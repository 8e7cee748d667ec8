package plan

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/object"
)

const crdKind = "CustomResourceDefinition.apiextensions.k8s.io"

func TestACRDChangeMustLeaveItsInstancesReadable(t *testing.T) {
	live := objectOf(t, crdKind, "spec: {scope: Namespaced, versions: [{name: v0}, {name: v1}, {name: v2}]}, status: {storedVersions: [v1, v2]}")
	for _, tc := range []struct{ name, spec, want string }{
		{"a version may be added", "scope: Namespaced, versions: [{name: v0}, {name: v1}, {name: v2}, {name: v3}]", ""},
		{"a version that was never stored may go", "scope: Namespaced, versions: [{name: v1}, {name: v2}]", ""},
		{"a stored version need not be served", "scope: Namespaced, versions: [{name: v1, served: false}, {name: v2, served: true}]", ""},
		{
			"a stored version may not go", "scope: Namespaced, versions: [{name: v1}]",
			"it drops the stored version v2, which would leave objects unreadable; keep that version, or set Options.MigrateCRDs to rewrite them first",
		},
		{
			"the scope may not change", "scope: Cluster, versions: [{name: v1}, {name: v2}]",
			"its scope would change, which takes deleting it with every Widget; undo the change, or use a new kind",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			crd := &object.Object{Unstructured: objectOf(t, crdKind, "spec: {names: {kind: Widget}, "+tc.spec+"}")}
			_, err := checkCRDChange(crd, live, false)
			expect(t, "error", textOf(err), tc.want)
		})
	}
}

func TestOnlyTheManagersOfADroppedVersionMove(t *testing.T) {
	live := objectOf(t, crdKind, "spec: {versions: [{name: v0}, {name: v1, storage: true}, {name: v2}]}")
	crd := objectOf(t, crdKind, "spec: {group: example.com, versions: [{name: v1}, {name: v2, storage: true}]}")
	expect(t, "the migration of a CRD that keeps its versions", newMigration(&object.Object{Unstructured: live}, live, live, false), nil)
	m := newMigration(&object.Object{Unstructured: crd}, crd, live, false)
	expect(t, "Dropped", m.Dropped, []string{"v0"})
	expect(t, "Rewrites", m.Rewrites(), false)

	entry := func(manager, version, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, APIVersion: "example.com/" + version, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields)}
	}
	entries := []metav1.ManagedFieldsEntry{entry("new", "v2", `{"f:a":{}}`), entry("old", "v1", `{"f:b":{}}`), entry("old", "v0", `{"f:c":{}}`)}
	afterwards, moved := m.ManagersAfterwards(entries)
	expect(t, "the managers", afterwards, []metav1.ManagedFieldsEntry{entries[0], entry("old", "v1", `{"f:b":{},"f:c":{}}`)})
	expect(t, "moved", moved, true)
	_, moved = m.ManagersAfterwards(afterwards)
	expect(t, "moved again", moved, false)
}
