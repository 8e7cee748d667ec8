package plan

import (
	"maps"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// MarkIntent prepares the steps' entries for being stored before the first write of a revision.
func (plan *Plan) MarkIntent(revision int) {
	for _, step := range plan.Steps {
		entry := &step.Entry
		// If the run dies, nobody knows which manifest the cluster has, so a difference from the old one must not be called drift.
		// A Job keeps its digest, which is what stops it from running again once it has expired.
		if step.Writes() && entry.ManifestDigest != step.digest && !entry.IsJob() {
			entry.ManifestDigest = ""
		}
		if step.Action == report.Create && entry.UID == "" {
			entry.Since = revision
		}
	}
}

// Record puts the plan's objects into the inventory in memory. A run saves that before its
// first write, so that whatever it creates is found again if it is killed.
func (plan *Plan) Record(inv *inventory.Inventory) {
	inv.Objects, inv.LeftBehind = make(map[object.ID]inventory.Entry, len(plan.Owned)), plan.LeftBehind
	maps.Copy(inv.Objects, plan.Owned)
	for _, id := range plan.Gone {
		delete(inv.Objects, id)
	}
	RecordSteps(inv, plan.Steps)
}

// RecordSteps is Record for some steps, and leaves the rest of the inventory as it is.
func RecordSteps(inv *inventory.Inventory, steps []*Step) {
	for _, step := range steps {
		if step.Unowned {
			delete(inv.Objects, step.Entry.ID)
		} else {
			inv.Objects[step.Entry.ID], inv.Sealed = step.Entry, inv.Sealed || step.Entry.SecretID.Any()
		}
	}
}
