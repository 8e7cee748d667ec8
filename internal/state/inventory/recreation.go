package inventory

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Recreation is a StatefulSet that a run is deleting and creating again, without its pods. If that run is
// stopped in between, nothing else says what the StatefulSet was.
type Recreation struct {
	// Original is the whole object from just before the deletion.
	Original *unstructured.Unstructured `json:"original"`
	// ClaimOwners holds, by a claim's name, its reference to Original. The deletion removes those.
	ClaimOwners map[string]metav1.OwnerReference `json:"claimOwners,omitempty"`
}

// RecreationOf returns nil unless the object has an unfinished recreation.
func (inv *Inventory) RecreationOf(id object.ID) *Recreation {
	if i := slices.IndexFunc(inv.Recreations, func(r *Recreation) bool { return object.IDOf(r.Original) == id }); i >= 0 {
		return inv.Recreations[i]
	}
	return nil
}

// SetRecreation records an object's recreation, or for nil removes the record.
func (inv *Inventory) SetRecreation(id object.ID, recreation *Recreation) {
	inv.Recreations = slices.DeleteFunc(slices.Clone(inv.Recreations), func(r *Recreation) bool { return object.IDOf(r.Original) == id })
	if recreation != nil {
		inv.Recreations = append(inv.Recreations, recreation)
	}
}

// HoldsSecrets reports whether the inventory must be stored encrypted.
func (inv *Inventory) HoldsSecrets() bool { return inv.Sealed || len(inv.Recreations) > 0 }
