package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/rollout/schedule"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Unit is a source, a CRD shard or a Pulumi project. Units are applied in parallel, each as soon as its needs are met.
type Unit interface {
	common() *unit
	needs(*Plan) []milestone
	provides() []milestone
	// apply may reach some of its milestones early. If the run is stopped, the outcome says how far the unit got.
	apply(ctx context.Context, x *execution, reach func(milestone)) (outcome, error)
}

// unit is what all units have.
type unit struct {
	name string
	// source is the same as name, and empty for a shard.
	source string
	state  unitState
	// waitsFor names the sources whose changes a deferred unit may depend on.
	waitsFor []string
}

// unitState says how much is known of a unit. A unit that is not planned is deferred: it is planned again at its turn.
type unitState int

const (
	// planned has the plan that is applied.
	planned unitState = iota
	// provisional has a draft plan, which is shown and never applied.
	provisional
	// waiting has no plan.
	waiting
)

func (u *unit) common() *unit { return u }

func (u *unit) isDeferred() bool { return u.state != planned }

// waitFor defers the unit, unless there is nothing to wait for.
func (u *unit) waitFor(sources []string, hasDraft bool) {
	switch u.waitsFor = sources; {
	case len(sources) == 0:
		u.state = planned
	case hasDraft:
		u.state = provisional
	default:
		u.state = waiting
	}
}

func (u *unit) deferredOutcome() outcome {
	return outcome{status: report.Deferred, message: "waits for " + strings.Join(u.waitsFor, ", ")}
}

// milestone is what a unit can wait for: a CRD that is established, or a source.
type milestone struct {
	crd    object.ID
	source string
	// applied is reached before the source has waited for readiness and run its later hooks.
	applied bool
}

func finished(sources []string) (milestones []milestone) {
	for _, name := range sources {
		milestones = append(milestones, milestone{source: name})
	}
	return milestones
}

// applyUnits applies units, and notes the outcome of each.
func (x *execution) applyUnits(ctx context.Context, units []Unit) error {
	var nodes []schedule.Node[milestone]
	for _, u := range units {
		nodes = append(nodes, node{u, x, u.needs(x.plan), u.provides()})
		if source := u.common().source; source != "" {
			x.events.enter(source, report.StageQueued)
		}
	}
	// Sources that share a Namespace each report its failure.
	return fault.Join(fault.Distinct(schedule.Run(ctx, nodes)), ctx.Err())
}

// node is a unit as the scheduler takes it.
type node struct {
	Unit
	x                *execution
	needed, provided []milestone
}

func (n node) Needs() []milestone    { return n.needed }
func (n node) Provides() []milestone { return n.provided }

func (n node) Run(ctx context.Context, reach func(milestone)) error {
	result := outcome{status: report.Skipped, message: stoppedMessage}
	err := fault.WithSource(n.common().source, fault.CatchPanic(func() (err error) {
		result, err = n.apply(ctx, n.x, reach)
		return err
	}))
	if err != nil && ctx.Err() == nil {
		result = outcome{status: report.Failed, message: n.x.events.firstLine(err)}
	}
	n.x.conclude(n.common(), result)
	return err
}

func (n node) Skip(missed *milestone) {
	result := outcome{status: report.Skipped, message: stoppedMessage}
	switch {
	case missed == nil:
	case missed.source != "":
		result.message = fmt.Sprintf("it needs %s, which did not finish", missed.source)
	default:
		result.message = fmt.Sprintf("%s is not in place", missed.crd)
		if source, isSource := n.Unit.(*sourceUnit); isSource && source.step(missed.crd) != nil {
			result.status = report.Failed // the CRD is its own
		}
	}
	n.x.conclude(n.common(), result)
}

// conclude notes a unit's outcome, and sends its last event.
func (x *execution) conclude(u *unit, result outcome) {
	x.progress.setOutcome(u.source, result)
	stage := report.StageDone
	if result.status == report.Failed || result.status == report.Skipped {
		stage = report.Stage(result.status)
	}
	x.events.emit(report.Event{Unit: u.name, Stage: stage, Message: result.message})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
