package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

func checkCRDChange(crd *object.Object, live *unstructured.Unstructured) error {
	wanted := desired.DefinitionOf(crd)
	if wanted.Namespaced != desired.DefinitionOf(&object.Object{Unstructured: live}).Namespaced {
		return finalError{fmt.Errorf("its scope would change, which takes deleting it with every %s; undo the change, or use a new kind", wanted.Kind.Kind)}
	}
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	for _, version := range stored {
		if !slices.Contains(wanted.Versions, version) {
			return finalError{fmt.Errorf("it drops the stored version %s, which would leave objects unreadable; "+
				"keep that version until they are migrated and it has left status.storedVersions", version)}
		}
	}
	return nil
}

// metadataOf drops a CRD's schemas to save memory, since a run can hold hundreds.
func metadataOf(live *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "metadata": live.Object["metadata"],
	}}
}
