package plan

import (
	"testing"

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
