package stacks

import (
	"context"
	"errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// operation is one of rollout's, with its arguments bound.
type operation func(context.Context, rollout.Request) (rollout.Result, error)

func withArgument[T any](op func(context.Context, rollout.Request, T) (rollout.Result, error), argument T) operation {
	return func(ctx context.Context, req rollout.Request) (rollout.Result, error) { return op(ctx, req, argument) }
}

// perform always returns an Outcome. The zero Owner is that of the CLI, and of a plain Go program.
func (o Owner) perform(ctx context.Context, cfg *config.Config, opts Options, op operation) (*Outcome, error) {
	mask := &redact.Mask{}
	mask.Add(o.Secrets...)
	req := rollout.Request{
		Config: cfg, Mask: mask, Kubeconfig: opts.Kubeconfig, Parallel: opts.Parallel, Desired: opts.desired(), Consent: consent.FromFields(opts),
		Owner: o.Token, StacksInUse: o.StacksInUse, SavePlan: opts.SavePlan, Plan: opts.Plan, RollbackOnFailure: opts.RollbackOnFailure,
		OnEvent: opts.OnEvent, Confirm: opts.Confirm, OnPlan: opts.OnPlan,
	}
	if opts.OnFailure != nil {
		req.OnFailure = func(failed *report.Report, err error) {
			failed.Errors = fault.List(publicError(err, mask))
			opts.OnFailure(failed)
		}
	}
	result, err := op(secretstore.Once(ctx), req)
	err = publicError(err, mask)
	result.Report.Errors = fault.List(err)
	return outcomeOf(result), err
}

func outcomeOf(result rollout.Result) *Outcome {
	outcome := &Outcome{
		Report: result.Report, Token: result.Owner, ClusterUID: result.ClusterUID, PulumiStacks: result.Stacks,
		Changed: result.Changed, Destroyed: result.Destroyed, Unfinished: result.Unfinished,
	}
	if result.Outputs != nil {
		outcome.Outputs = map[string]Output{}
	}
	for name, output := range result.Outputs {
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
