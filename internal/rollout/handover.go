package rollout

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A source is handed over at the end of its turn, before the sources that need it start.
// One of those may tell the new owner to take over, and that owner must find Helm's record in place.

// planHandover decides what the source's turn lets go of.
func (b *planning) planHandover(ctx context.Context, u *sourceUnit, inv *inventory.Inventory) (err error) {
	if u.Config.Handover == "" || u.Waiting || b.command != commandUp {
		return nil
	}
	if u.HandedOver != nil {
		u.parting = b.partingOfRemains(u, inv)
		u.finishesHandover = len(u.parting.entries)+len(u.parting.releases) > 0 ||
			slices.ContainsFunc(inv.Departures, func(departure inventory.Departure) bool { return departure.Source == u.name })
		return nil
	}
	u.parting = &parting{source: u.name, handover: &inventory.Handover{}}
	for _, namespace := range u.Namespaces() {
		u.parting.handover.Namespaces = append(u.parting.handover.Namespaces, namespace.Name)
	}
	for _, step := range b.objects.Steps {
		if step.Entry.Source == u.name && !step.Unowned {
			u.parting.entries = append(u.parting.entries, step.Entry)
		}
	}
	if u.Release != nil {
		u.parting.releases = []string{u.Release.Key()}
	}
	for _, hook := range slices.Concat(u.Hooks, u.Tests) {
		u.parting.hooks = append(u.parting.hooks, hook.Object.ID())
	}
	if u.Config.Handover == config.HandOverToHelm {
		u.parting.helm, err = helmRecordOf(ctx, u)
	}
	return err
}

// partingOfRemains leaves out the objects that another source declares.
func (b *planning) partingOfRemains(u *sourceUnit, inv *inventory.Inventory) *parting {
	handover := inv.Handovers[u.name]
	if !u.HandedOver.Recorded {
		handover = inventory.Handover{Namespaces: u.HandedOver.Namespaces}
	}
	declared := map[object.ID]bool{}
	for _, o := range slices.Concat(b.set.Objects(), b.set.Namespaces) {
		declared[o.ID()] = true
	}
	entries := slices.DeleteFunc(slices.Clone(u.HandedOver.Entries), func(entry inventory.Entry) bool { return declared[entry.ID] })
	return &parting{source: u.name, entries: entries, releases: u.HandedOver.Releases, handover: &handover}
}

// handsOver reports whether the source's turn changes the cluster for its handover.
func (u *sourceUnit) handsOver() bool {
	return u.Config.Handover != "" && (u.HandedOver == nil || u.finishesHandover)
}

// isHandedOver reports whether the state has the source as another tool's, since this run or an earlier one.
func (u *sourceUnit) isHandedOver() bool { return u.HandedOver != nil || u.hasParted }

// handOver first ends all that can still fail the source.
func (t *sourceTurn) handOver(ctx context.Context) error {
	x := t.x
	if err := t.settle(ctx); err != nil {
		return err
	}
	if t.hasTests() {
		if err := x.d.testSource(ctx, t.sourceUnit, x.progress); err != nil {
			return err
		}
	}
	var err error
	if t.hasParted, err = x.d.part(ctx, x.plan, t.parting); err == nil {
		err = x.d.finishDepartures(ctx, func(source string) bool { return source == t.name })
	}
	return err
}

// dropHandedOver takes what the units have let go of out of the plan, so that no record of the run lists it. No unit may be running.
func (x *execution) dropHandedOver() {
	objects, changed := x.plan.objects, false
	for _, u := range x.plan.sources {
		if !u.hasParted || !u.handsOver() {
			continue
		}
		u.stacks, changed = nil, true
		for _, entry := range u.parting.entries {
			x.letGo = with(x.letGo, entry.ID, true)
			delete(objects.Owned, entry.ID)
		}
		objects.LeftBehind = u.parting.withoutLeftBehind(objects.LeftBehind, x.d.session.Inventory)
		x.earlierLeftBehind = u.parting.withoutLeftBehind(x.earlierLeftBehind, x.d.session.Inventory)
	}
	if !changed {
		return
	}
	for _, step := range objects.Steps {
		step.Unowned = step.Unowned || x.letGo[step.Entry.ID]
	}
	x.plan.shards = shardsOf(x.plan)
}

// reviseHandovers brings the records of the selected sources in line with the config of an up.
// The record of a source that has left it stays, since a rollback must go on leaving that source alone.
func (d *Deployment) reviseHandovers(p *Plan) {
	handovers := d.session.Inventory.Handovers
	for name, handover := range handovers {
		if p.command != commandUp || !p.selects(name) {
			continue
		}
		if source := p.set.Source(name); source == nil {
			handover.LeftConfig = true
			handovers[name] = handover
		} else if source.Config.Handover == "" || source.HandedOver == nil && !source.Waiting {
			delete(handovers, name)
		}
	}
}

// handedOverObject and handedOverRelease spell what Handover.Contents has digests of.
func handedOverObject(id object.ID) []byte {
	return fmt.Appendf(nil, "object %s %s", id.Group, id)
}

func handedOverRelease(key string) []byte { return []byte("release " + key) }

// withoutHandedOver leaves what has been handed over since a revision to its new owners, whichever source it was in then.
func (d *Deployment) withoutHandedOver(sources []*desired.Source) []*desired.Source {
	inv, digest, contents := d.session.Inventory, d.session.Store.Digest, sets.New[string]()
	for _, handover := range inv.Handovers {
		contents.Insert(handover.Contents...)
	}
	// Another source may have adopted it again.
	isTheirObject := func(o *object.Object) bool {
		_, owned := inv.Objects[o.ID()]
		return !owned && contents.Has(digest(handedOverObject(o.ID())))
	}
	isTheirRelease := func(key string) bool {
		_, owned := inv.Releases[key]
		return !owned && contents.Has(digest(handedOverRelease(key)))
	}
	return slices.DeleteFunc(sources, func(source *desired.Source) bool {
		_, isHandedOver := inv.Handovers[source.Name]
		theirs := slices.DeleteFunc(slices.Clone(source.Objects), func(o *object.Object) bool { return !isTheirObject(o) })
		if isHandedOver || source.Release != nil && isTheirRelease(source.Release.Key()) || len(theirs) > 0 && len(theirs) == len(source.Objects) {
			d.events.warn(leftToNewOwner("a rollback", source.Name))
			return true
		}
		d.Mask.Add(source.Secrets...) // a name may hold one
		for _, o := range theirs {
			d.events.warn(leftToNewOwner("a rollback", o.ID().String()))
		}
		source.Objects = slices.DeleteFunc(source.Objects, isTheirObject)
		return false
	})
}

func leftToNewOwner(operation, name string) string {
	return operation + " leaves " + name + " as it is, since it has been handed over"
}

// handoverOf is empty for a source whose turn lets go of nothing.
func (b reportBuilder) handoverOf(u *sourceUnit) report.Handover {
	if !u.handsOver() {
		return report.Handover{}
	}
	handover := report.Handover{Status: b.notStarted}
	if u.Config.Handover == config.HandOverToHelm && u.HandedOver == nil {
		handover.To = string(config.HandOverToHelm)
	}
	if result, _ := b.done.outcome(u.name); u.hasParted && result.status != report.Failed && result.message == "" {
		handover.Status = report.Done
	} else if u.hasParted {
		handover.Status = report.Failed
	}
	return handover
}

// handoverItems lets a saved plan permit a handover, which no rollback reverses.
func handoverItems(u *sourceUnit) []saved.Item {
	if !u.handsOver() || u.Waiting {
		return nil
	}
	return []saved.Item{{
		Subject:  saved.Subject{Source: u.name, ID: object.ID{Kind: "Source", Name: u.name}, Action: "let go of", Verified: true},
		Declared: map[string]any{"handover": string(u.Config.Handover)},
	}}
}
