package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

// A source is deferred if it may depend on what the run is about to change. One that uses outputs is not rendered, and is waiting.
// A chart that uses lookup is provisional if it renders, and waiting otherwise.

func mayBeDeferred(s *desired.Source) bool {
	return s.Waiting || len(s.Uses.Sources) > 0 || s.LooksUp && len(s.DependsOn()) > 0
}

// thoseChanging returns the sources that the run changes, or that need one that it changes.
func (b *planning) thoseChanging(sources ...string) []string {
	return slices.DeleteFunc(slices.Clone(sources), func(source string) bool {
		return !b.needs.Reaches(source, func(name string) bool { _, changes := b.changing.Load(name); return changes })
	})
}

// forecast notes which sources the plan changes, and marks their outputs as pending.
func (b *planning) forecast(ctx context.Context) error {
	if len(b.projects) == 0 && !slices.ContainsFunc(b.set.Sources, mayBeDeferred) {
		return nil
	}
	for _, u := range b.sources {
		if b.lacksCluster || u.Waiting && u.Blocker == nil || u.hasChanges() || b.isUnfinished(ctx, u) {
			b.changing.Store(u.name, true)
		}
	}
	return b.prepareOutputs(ctx, desired.EnabledSources(b.config))
}

// isUnfinished reports whether a run that failed has left the source applied, and not ready.
func (b *planning) isUnfinished(ctx context.Context, u *sourceUnit) bool {
	return u.Wait && b.d.lastRunFailed() && !ready.AllReady(ctx, b.d.session.Client, u.liveObjects(), u.Conditions)
}

// deferMore adds to unrendered the further sources that cannot be rendered yet. It returns true if the caller must plan again.
// Those are the sources that were rendered with pending outputs, and the charts that the server refuses while their lookups may change.
func (b *planning) deferMore(unrendered map[string]*desired.Blocker, refusals error) (again bool) {
	repairable := b.set.Repairable(refusals)
	for _, s := range b.set.Sources {
		blocker := repairable[s.Name]
		switch {
		case s.Config.IsStack(), s.Waiting && s.Blocker == nil:
		case slices.ContainsFunc(s.Uses.Sources, b.outputs.IsPending):
			earlier, listed := unrendered[s.Name]
			unrendered[s.Name], again = nil, again || !listed || earlier != nil
		case blocker != nil && blocker.LooksUp && !needsConsent(blocker.Err) && len(b.thoseChanging(s.DependsOn()...)) > 0:
			unrendered[s.Name], again = blocker, true
		case s.Waiting:
			unrendered[s.Name] = s.Blocker
		}
	}
	return again
}

func needsConsent(err error) bool {
	_, found := errors.AsType[*plan.ConsentError](err)
	return found
}

// deferSources gives each source its state. It returns the errors of unrendered sources that nothing in this run can repair.
func (b *planning) deferSources() error {
	var errs []error
	for _, u := range b.sources {
		switch {
		case b.lacksCluster:
			u.waitFor(union(b.clusterSources, u.Uses.Pending), false)
		case u.Waiting && u.Blocker == nil:
			u.waitFor(u.Uses.Pending, false)
			errs = append(errs, b.checkSelected(&u.unit))
		case u.Waiting && u.Blocker.LacksSecrets:
			u.state = waiting
		case u.LooksUp || u.Waiting && u.Blocker.LooksUp:
			u.waitFor(b.thoseChanging(u.DependsOn()...), !u.Waiting)
		}
		if u.Blocker != nil && u.isDeferred() {
			b.d.events.warn(u.NotRendered())
		} else if u.Blocker != nil {
			errs = append(errs, u.Blocker.Err)
		}
	}
	b.deferReaders()
	return fault.Join(errs...)
}

// deferReaders defers the sources whose workloads restart for the config of a deferred source, since their digests are not known yet.
func (b *planning) deferReaders() {
	for again := true; again; {
		again = false
		for _, u := range b.sources {
			deferred := slices.DeleteFunc(slices.Clone(u.ConfigOrder.After), func(name string) bool { return b.sourceState(name) == planned })
			if !u.isDeferred() && len(deferred) > 0 {
				u.waitFor(deferred, true)
				again = true
			}
		}
	}
}

// checkSelected fails if a unit waits for outputs that this run will not make.
func (b *planning) checkSelected(u *unit) error {
	for _, name := range u.waitsFor {
		if !b.selects(name) && len(b.thoseChanging(name)) == 0 {
			return fault.WithSource(u.source, fmt.Errorf("it uses outputs that %s does not have yet; %s", name, b.d.Desired.Selection.HowToInclude(name)))
		}
	}
	return nil
}
