package rollout

import (
	"context"
	"errors"

	"github.com/kdeploy/kdeploy/internal/fault"
)

// Up plans, applies, and prunes.
func Up(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		g, err := d.openGate()
		if err != nil {
			return Result{}, err
		}
		why := g.writing(commandUp)
		p, err := planUp(ctx, d, why, nil)
		var applied []*projectUnit
		if err = fault.Join(err, g.Check(p)); err == nil && p.lacksCluster {
			made, makeErr := makeCluster(ctx, d, p, g)
			if makeErr != nil {
				return made.result(), makeErr
			}
			why, applied = g.after(why, clusterPlan), made.plan.projects
			p, err = planUp(ctx, d, why, applied)
			err = fault.Join(err, g.Check(p))
		}
		if err != nil {
			return d.resultOf(p, &progress{over: true}), err
		}
		return deploy(ctx, d, p, g, func(ctx context.Context) (*Plan, error) { return planUp(ctx, d, why, applied) })
	})
}

// deploy takes the lock, applies a plan, and undoes it if it fails and the request asks for that.
// If another run came in between, it uses the plan from planAgain.
func deploy(ctx context.Context, d *Deployment, p *Plan, g *gate, planAgain func(context.Context) (*Plan, error)) (Result, error) {
	ctx, stale, err := d.lock(ctx)
	if err == nil && stale {
		p, err = planAgain(ctx)
		err = fault.Join(err, g.Check(p))
	}
	if err != nil {
		return d.resultOf(p, &progress{over: true}), err
	}
	x, err := Apply(ctx, d, p, g)
	result := x.result()
	// A user who interrupts or says no wants the run to stop, and not to make further changes.
	if x.failed && d.RollbackOnFailure && ctx.Err() == nil && !errors.Is(err, ErrNotConfirmed) {
		var undoErr error
		result.Report.Rollback, undoErr = undo(ctx, x, err)
		err = fault.Join(err, undoErr)
	}
	return result, err
}

// Preview plans, and writes nothing.
func Preview(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		return d.preview(planUp(ctx, d, d.previewing(commandUp), nil))
	})
}

// preview takes the outcome of planning, and saves the plan if the request asks for that.
func (d *Deployment) preview(p *Plan, err error) (Result, error) {
	if err == nil && d.SavePlan != "" {
		err = d.save(p)
	}
	return d.resultOf(p, &progress{}), err
}
