package rollout

import (
	"fmt"
	"slices"
	"sync"

	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// gate stands between every plan and its first change. It is safe for concurrent use.
type gate struct {
	d *Deployment
	// confirm is nil if nobody is asked.
	confirm func(*report.Report) bool
	// saved is nil unless the run has a saved plan.
	saved *saved.Plan

	// mu lets the user have one plan at a time.
	mu sync.Mutex
	// checked is the last plan that Check has passed.
	checked *Plan
}

// openGate reads the saved plan, if there is one. The request then takes the flags of the preview that was reviewed.
func (d *Deployment) openGate() (_ *gate, err error) {
	g := &gate{d: d, confirm: d.Confirm}
	if d.Plan == "" {
		return g, nil
	}
	if g.saved, err = saved.Read(d.Plan); err != nil {
		return nil, err
	}
	if d.Desired.Selection.IsAll() {
		d.Desired.Selection.Only = g.saved.Only
	}
	d.Consent, d.Desired.Upgrade = g.saved.Consent, g.saved.Upgrade
	return g, nil
}

// writing is the purpose of a first plan that is carried out.
func (g *gate) writing(command string) purpose {
	why := g.d.previewing(command)
	why.writing, why.unattended = true, g.confirm == nil && g.saved == nil
	return why
}

// after is the purpose of a plan that is made in mid-run. It is too late to refuse the run then,
// so a deletion that the saved plan lacks is left for the next one.
func (g *gate) after(why purpose, later stage) purpose {
	if why.stage = later; g.saved != nil {
		why.mayDelete = func(entry inventory.Entry) bool { return g.saved.Deletes(entry.ID, entry.UID) }
	}
	return why
}

// Check fails unless the plan does what the saved plan says. It asks nobody, so it can come before the lock.
func (g *gate) Check(p *Plan) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.saved == nil || g.checked == p || p.set == nil && p.stage != latePlan {
		return nil
	}
	if p.stage != latePlan {
		if err := g.saved.CheckTarget(g.d.targetOf(p)); err != nil {
			return fmt.Errorf("%w: %s: %w", ErrPlanDiffers, g.d.Plan, err)
		}
	}
	if err := compareWithSaved(p, g.saved, g.d.Plan, g.d.digests()); err != nil {
		return err
	}
	g.checked = p
	return nil
}

// Accept checks a plan, has it confirmed if it destroys something, and announces it. It returns the plan's report.
func (g *gate) Accept(p *Plan) (*report.Report, error) {
	if err := g.Check(p); err != nil {
		return nil, err
	}
	shown := g.d.report(p, &progress{})
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.confirm != nil && needsConfirmation(p, shown.Summary) && !g.confirm(shown) {
		if p.stage != firstPlan {
			return nil, notConfirmedLateError{}
		}
		return nil, ErrNotConfirmed
	}
	if g.d.OnPlan != nil && (p.stage == firstPlan || shown.HasChanges()) {
		g.d.OnPlan(shown)
	}
	return shown, nil
}

func needsConfirmation(p *Plan, summary report.Summary) bool {
	return !p.confirmed && (p.command == commandDestroy || summary.Delete+summary.Replace > 0 || deletesObjects(p.objects))
}

// deletesObjects also counts the namespaces that were made on the user's behalf, which a report leaves out.
func deletesObjects(objects *plan.Plan) bool {
	return slices.ContainsFunc(objects.Removals, func(removal *plan.Removal) bool { return removal.Action == report.Delete })
}
