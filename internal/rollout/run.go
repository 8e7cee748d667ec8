// Package rollout runs one operation from its config to its report. It takes the steps of the pipeline in
// order, and applies the sources and CRD shards as the nodes of a dependency graph.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// ErrNotConfirmed is the error of a run whose Confirm said no.
var ErrNotConfirmed = errors.New("not confirmed; nothing was changed")

// notConfirmedLateError is ErrNotConfirmed for a plan that was made in mid-run.
type notConfirmedLateError struct{}

func (notConfirmedLateError) Error() string { return "not confirmed; what was applied before stays" }

func (notConfirmedLateError) Is(target error) bool { return target == ErrNotConfirmed }

// interruptedError is the error of a run whose context was cancelled.
type interruptedError struct {
	cause    error
	changing bool
}

func (e interruptedError) Error() string {
	if e.changing {
		return "interrupted; run the command again to finish"
	}
	return "interrupted; nothing was changed"
}

func (e interruptedError) Is(target error) bool {
	return target == context.Canceled || errors.Is(e.cause, target) //nolint:errorlint // as errors.Is compares
}

// Options are stacks.Options, which documents them, in the types of the packages that use them.
type Options struct {
	Kubeconfig string
	Parallel   int
	Desired    desired.Options
	Consent    consent.Set
	OnEvent    func(report.Event)
	Confirm    func(*report.Report) bool
	OnPlan     func(*report.Report)
	// Owner is the token of the Pulumi resource that the run is for. An up stores it, and a destroy needs it to match.
	Owner string
	// StacksInUse are the keys of the Pulumi stacks that another deployment has, and a destroy leaves.
	StacksInUse       []string
	SavePlan, Plan    string
	RollbackOnFailure bool
	OnFailure         func(*report.Report, error)
}

// Run is one operation. Its exported methods are the operations, for Do to call.
type Run struct {
	config  *config.Config
	opts    Options
	started time.Time
	mask    *redact.Mask
	// writing says that the plan is to be carried out.
	writing bool
	// changing is set once the run has begun to change the cluster.
	changing bool

	// noCluster says that the run has yet to make the kubeconfig. There is no plan then, and a session only
	// to read the state.
	noCluster bool
	session   *session.Session
	releases  *release.Manager
	planner   *plan.Planner
	set       *desired.Set
	plan      *plan.Plan
	sources   []*source
	shards    []*shard
	lastRun   *report.Run

	outputs      *output.Table
	forecast     *forecast
	stackSources []*stackSource
	retired      []*retiredStack
	outputsStack *stack

	cluster report.Cluster
	saved   *saved.Plan

	// command names the operation in the history, and revision is its entry there once it has begun to change something.
	command  string
	log      *history.Log
	revision *history.Revision
	target   *target
	// undone is the report of the rollback that has followed a failure.
	undone *report.Report
	// revisions and recorded are what History has read.
	revisions []report.Revision
	recorded  *recordedReport

	// lateMu lets one deferred source at a time plan. It guards set and plan while the sources run.
	lateMu sync.Mutex
	// acceptMu lets Confirm and OnPlan have one plan at a time.
	acceptMu sync.Mutex
	hooksMu  sync.Mutex
	hooks    []*report.Hook

	writer  *apply.Writer
	engines *engines

	// eventMu delivers events one at a time, and guards warnings.
	eventMu  sync.Mutex
	warnings []string
}

// Do carries out an operation and reports on it. It adds the secrets that it finds to mask. The report and
// the events are masked, and the error is not.
func Do(ctx context.Context, cfg *config.Config, opts Options, mask *redact.Mask, operation func(*Run, context.Context) error) (*report.Report, error) {
	r := &Run{config: cfg, opts: opts, started: time.Now(), mask: mask, outputs: &output.Table{}}
	r.cluster.Context = cfg.Cluster.Context
	mask.Add(cfg.Secrets()...)
	err := engine.CheckRole()
	if err == nil && opts.Parallel < 0 {
		err = fmt.Errorf("parallel is %d; it must be 1 or more, or 0 for the default", opts.Parallel)
	}
	if err == nil {
		err = r.checkEnvironments(ctx)
	}
	if err == nil {
		err = fault.CatchPanic(func() error { return operation(r, ctx) })
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		// Everything that was under way has failed with context.Canceled. One error says so instead.
		err = errors.Join(interruptedError{context.Cause(ctx), r.changing}, fault.Without(fault.Without(err, context.Canceled), context.Cause(ctx)))
	}
	r.close(ctx)
	return r.report(r.writing), err
}

func (r *Run) close(ctx context.Context) {
	if r.session == nil {
		return
	}
	if r.session.Client != nil {
		r.warn(r.session.Client.Warnings()...)
	}
	if err := r.session.Close(ctx); err != nil {
		r.warn(err.Error())
	}
	r.session = nil
}

// newPlanner is called for each plan, because taking the lock can read the state again.
func (r *Run) newPlanner() *plan.Planner {
	s := r.session
	return &plan.Planner{
		Client: s.Client, Deployment: r.config.Name, Inventory: s.Inventory, StateFound: s.Found(), LockNamespace: s.Namespace,
		Digest: s.Store.Digest, Releases: r.releases, Consent: r.opts.Consent, Mask: r.mask, Writing: r.writing,
		Unattended: r.opts.Confirm == nil && r.saved == nil, MayDelete: r.mayDelete, RefuseLoss: r.config.CRDs.OnLoss == "refuse",
	}
}

// lock takes the lock after planning, so that a run that is refused writes
// nothing at all. It plans again if another run came in between.
func (r *Run) lock(ctx context.Context, planAgain func(context.Context) error) (context.Context, error) {
	r.emit(report.Event{Stage: report.StageLocking})
	ctx, stale, err := r.session.Lock(ctx, func(holder string) {
		r.emit(report.Event{Stage: report.StageLocking, Message: "held by " + holder})
	})
	if err == nil && stale {
		r.log = nil
		err = planAgain(ctx)
	}
	return ctx, err
}

// accept has a plan confirmed if it destroys something, or if ask is set, and then announces it.
func (r *Run) accept(planned *report.Report, ask bool) error {
	if (ask || planned.Summary.Delete+planned.Summary.Replace > 0) && r.opts.Confirm != nil {
		r.acceptMu.Lock()
		confirmed := r.opts.Confirm(planned)
		r.acceptMu.Unlock()
		if !confirmed && r.changing {
			return notConfirmedLateError{}
		} else if !confirmed {
			return ErrNotConfirmed
		}
	}
	r.announce(planned)
	return nil
}

// announce hands out a plan, as the last thing before its first change. Only the first one may be empty.
func (r *Run) announce(planned *report.Report) {
	r.acceptMu.Lock()
	defer r.acceptMu.Unlock()
	if r.opts.OnPlan != nil && (!r.changing || planned.HasChanges()) {
		r.opts.OnPlan(planned)
	}
}

// markStarted records this run in the inventory in memory, as failed until finish says otherwise.
func (r *Run) markStarted() {
	r.changing = true
	r.session.Inventory.LastRun = &inventory.Run{Started: r.started.UTC().Truncate(time.Second), By: lease.Identity(), Status: inventory.RunFailed}
}

// finish stores how far the run got, also after an interrupt.
func (r *Run) finish(ctx context.Context, err error) error {
	inv := r.session.Inventory
	if err != nil {
		r.markStarted()
	} else if inv.LastRun != nil {
		inv.LastRun.Status = inventory.RunDone
	}
	if ctx.Err() != nil {
		// Every running source and shard has failed with context.Canceled. Report the cause once instead.
		err = errors.Join(context.Cause(ctx), fault.Without(err, context.Canceled))
		if !errors.Is(context.Cause(ctx), context.Canceled) && r.session.CheckLock() != nil {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), session.GracePeriod)
		defer cancel()
	}
	if inv.Empty() && r.set == nil {
		return errors.Join(err, r.session.Store.Purge(ctx))
	}
	return errors.Join(err, r.recordRevision(ctx, true, err), r.session.Save(ctx))
}

// timeoutOf returns the default timeout for a source that has left the config.
func (r *Run) timeoutOf(name string) time.Duration {
	for _, source := range r.config.Sources {
		if source.Name == name {
			return r.config.SourceTimeout(source)
		}
	}
	return r.config.SourceTimeout(config.Source{})
}

// timeoutError turns the end of ctx into a message for the user, if the cause is its deadline.
func timeoutError(ctx context.Context, timeout time.Duration) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("not applied %s; raise the timeout", ready.AfterTimeout(timeout))
	}
	return ctx.Err()
}
