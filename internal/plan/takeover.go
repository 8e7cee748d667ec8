package plan

import (
	"fmt"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

// whyTakenOver is empty unless an object that has left the config is another tool's by now, or holds what is.
func (p *Planner) whyTakenOver(removal *Removal) string {
	if source := p.Inventory.HandedOverIn(removal.Name); source != "" && removal.IsNamespace() {
		return fmt.Sprintf("it holds %s, which was handed over", source)
	}
	// Until an adoption has finished, the former tool is among the managers.
	if tool := kube.TakenOverBy(removal.Live); tool != "" && !removal.Adopting && !removal.LeftBehind {
		return tool + " has taken it over"
	}
	return ""
}

func (r *Removal) letGo(reason string) {
	r.keep(reason)
	r.Disowned, r.TakenOver = true, true
}

// keepForNewOwners keeps the CRDs and the Namespaces of a source that another tool has taken over. Helm writes neither, and needs both.
func keepForNewOwners(set *desired.Set, plan *Plan) {
	takenOver, inUse := map[string]bool{}, map[string]bool{}
	for _, removal := range plan.Removals {
		if removal.TakenOver && !removal.IsNamespace() {
			takenOver[removal.Source], inUse[removal.Namespace] = set.Source(removal.Source) == nil, true
		}
	}
	// The state has yet to hear of these handovers.
	for _, source := range set.Sources {
		if source.Config.Handover != "" {
			inUse[source.Config.Namespace] = true
		}
	}
	for _, removal := range plan.Removals {
		isNeeded := removal.IsCRD() && takenOver[removal.Source] || removal.IsNamespace() && (takenOver[removal.Source] || inUse[removal.Name])
		if isNeeded && !removal.Disowned && removal.Live != nil {
			removal.letGo("objects that another tool has taken over need it")
		}
	}
}
