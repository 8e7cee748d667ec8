package stacks

import (
	"context"
	"errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// This is the only file that uses package rollout.

// verb is one of rollout's operations.
type verb int

const (
	verbUp verb = iota
	verbPreview
	verbRollback
	verbPreviewRollback
	verbHistory
	verbStatus
	verbValidate
	verbDestroy
	verbOutputs
	verbForget
)

// request is a verb with its arguments.
type request struct {
	verb     verb
	revision int
	source   string
	// owner is set for the methods of Owner. Only they get the deployment's standing in the Outcome.
	owner *Owner
}

// perform always returns an Outcome.
func perform(ctx context.Context, cfg *config.Config, opts Options, req request) (*Outcome, error) {
	mask := &redact.Mask{}
	options := rollout.Options{
		Kubeconfig: opts.Kubeconfig, Parallel: opts.Parallel, OnEvent: opts.OnEvent, Confirm: opts.Confirm, OnPlan: opts.OnPlan,
		SavePlan: opts.SavePlan, Plan: opts.Plan, RollbackOnFailure: opts.RollbackOnFailure,
		Desired: opts.desired(), Consent: consent.FromFields(opts),
	}
	if req.owner != nil {
		mask.Add(req.owner.Secrets...)
		options.Owner, options.StacksInUse = req.owner.Token, req.owner.StacksInUse
	}
	if opts.OnFailure != nil {
		options.OnFailure = func(failed *report.Report, err error) {
			failed.Errors = fault.List(publicError(err, mask))
			opts.OnFailure(failed)
		}
	}
	var standing rollout.Standing
	r, err := rollout.Do(ctx, cfg, options, mask, func(run *rollout.Run, ctx context.Context) (err error) {
		var stored map[string]engine.Output
		defer func() {
			if req.owner != nil {
				standing = run.Standing()
			}
			if req.verb == verbOutputs {
				standing.Outputs = stored
			}
		}()
		switch req.verb {
		case verbUp:
			err = run.Up(ctx)
		case verbPreview:
			err = run.Preview(ctx)
		case verbRollback:
			err = run.Rollback(ctx, req.revision)
		case verbPreviewRollback:
			err = run.PreviewRollback(ctx, req.revision)
		case verbHistory:
			err = run.History(ctx, req.revision)
		case verbStatus:
			err = run.Status(ctx)
		case verbValidate:
			err = run.Validate(ctx)
		case verbDestroy:
			err = run.Destroy(ctx)
		case verbOutputs:
			stored, err = run.ReadOutputs(ctx)
		case verbForget:
			err = run.Forget(ctx, req.source)
		}
		return err
	})
	err = publicError(err, mask)
	r.Errors = fault.List(err)
	return outcomeOf(r, standing), err
}

func outcomeOf(r *report.Report, standing rollout.Standing) *Outcome {
	outcome := &Outcome{
		Report: r, Token: standing.Owner, ClusterUID: standing.ClusterUID, PulumiStacks: standing.Stacks,
		Changed: standing.Changed, Destroyed: standing.Destroyed, Unfinished: standing.Unfinished,
	}
	if standing.Outputs != nil {
		outcome.Outputs = map[string]Output{}
	}
	for name, output := range standing.Outputs {
		outcome.Outputs[name] = Output(output)
	}
	return outcome
}

// publicKind returns the Err value of this package that stands for one of rollout's, or nil.
func publicKind(err error) error {
	switch {
	case errors.Is(err, rollout.ErrNotConfirmed):
		return ErrNotConfirmed
	case errors.Is(err, rollout.ErrPlanDiffers):
		return ErrPlanDiffers
	case errors.Is(err, rollout.ErrNoState):
		return ErrNoState
	case errors.Is(err, rollout.ErrOtherOwner):
		return ErrOtherOwner
	}
	return nil
}

func checkApart(a, b *config.Config) error { return rollout.CheckApart(a, b) }
