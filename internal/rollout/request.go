// Package rollout runs one operation from its config to its report. Planning returns a Plan, which never changes
// afterwards. A gate accepts the plan, and Apply carries it out on a Deployment.
package rollout

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Request is what every operation takes. stacks.Options documents the fields that it has too.
type Request struct {
	Config *config.Config
	// Mask gets the secrets that the operation finds. Its report and its events are masked, and its error is not.
	Mask *redact.Mask

	Kubeconfig string
	Parallel   int
	Desired    desired.Options
	Consent    consent.Set
	// Owner is the token of the Pulumi resource that the run is for. An up stores it, and a destroy requires it to match.
	Owner string
	// StacksInUse are the keys of the Pulumi stacks that another deployment has. A destroy leaves them.
	StacksInUse       []string
	SavePlan, Plan    string
	RollbackOnFailure bool

	OnEvent   func(report.Event)
	Confirm   func(*report.Report) bool
	OnPlan    func(*report.Report)
	OnFailure func(*report.Report, error)
}

// Result is what every operation returns, also when it fails. stacks.Outcome documents the fields.
type Result struct {
	Report     *report.Report
	Owner      string
	ClusterUID types.UID
	Changed    bool
	Destroyed  bool
	Unfinished bool
	Outputs    map[string]engine.Output
	Stacks     []string
}

// perform gives an operation its Deployment, and closes that afterwards.
func perform(ctx context.Context, req Request, operation func(*Deployment) (Result, error)) (result Result, _ error) {
	d := newDeployment(req)
	d.stores = secretstore.NewReader(ctx, secretstore.All)
	err := d.checkRequest(ctx)
	if err == nil {
		err = fault.CatchPanic(func() (err error) {
			result, err = operation(d)
			return err
		})
	}
	if errors.Is(err, selection.ErrOnlyElsewhere) {
		d.events.warn(selection.ErrOnlyElsewhere.Error())
		err = fault.Without(err, selection.ErrOnlyElsewhere)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		// Everything that was under way has failed with context.Canceled. One error says so instead.
		err = fault.Join(interruptedError{context.Cause(ctx), d.changed}, fault.Without(fault.Without(err, context.Canceled), context.Cause(ctx)))
	}
	if result.Changed = d.changed; d.session != nil {
		inv := d.session.Inventory
		result.Owner, result.ClusterUID, result.Destroyed, result.Unfinished = inv.Owner, inv.Cluster, inv.Destroyed, d.lastRunFailed()
	}
	d.close(ctx)
	if result.Report == nil {
		result.Report = d.newReport()
	}
	result.Report.Warnings = d.events.warningsFrom(0)
	return result, err
}

func (d *Deployment) checkRequest(ctx context.Context) error {
	if err := engine.CheckRole(); err != nil {
		return err
	}
	if d.Parallel < 0 {
		return fmt.Errorf("parallel is %d; it must be 1 or more, or 0 for the default", d.Parallel)
	}
	return fault.Join(d.Desired.Selection.Check(), d.checkEnvironments(ctx))
}

// resultOf describes a plan, as far as it has been carried out.
func (d *Deployment) resultOf(p *Plan, done *progress) Result {
	result := Result{Report: d.report(p, done)}
	for _, project := range p.projects {
		result.Stacks = append(result.Stacks, project.stack.Key())
	}
	if result.Outputs, _ = p.ownOutputs(d); len(p.config.Outputs) == 0 { // the operation reports the error
		result.Outputs = map[string]engine.Output{}
	}
	return result
}
