package inventory

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Handover is what is remembered of a source that has been handed over to another tool.
type Handover struct {
	// Namespaces are those that its objects were in. No run deletes them.
	Namespaces []string `json:"namespaces,omitempty"`
	// Contents are keyed digests of its objects' IDs and its releases' keys. An earlier revision may have those in another source.
	Contents []string `json:"contents,omitempty"`
	// LeftConfig is set once the source has left the config. A later source of that name may be another program.
	LeftConfig bool `json:"leftConfig,omitempty"`
}

// Departure is an object that is no longer the deployment's, and may still have its label and its field manager.
type Departure struct {
	object.ID
	UID    types.UID `json:"uid,omitempty"`
	Source string    `json:"source"`
	// HelmRelease is the namespace/name of the release that gets the object, if any.
	HelmRelease string `json:"helmRelease,omitempty"`
}

// KnownSources adds to Sources those that have been handed over, and those with departures.
func (inv *Inventory) KnownSources() []string {
	names := slices.AppendSeq(inv.Sources(), maps.Keys(inv.Handovers))
	for _, departure := range inv.Departures {
		if departure.Source != "" {
			names = append(names, departure.Source)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// HandedOverIn returns a source that was handed over with objects in the namespace, or "".
func (inv *Inventory) HandedOverIn(namespace string) string {
	for _, source := range slices.Sorted(maps.Keys(inv.Handovers)) {
		if slices.Contains(inv.Handovers[source].Namespaces, namespace) {
			return source
		}
	}
	return ""
}
