package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Test runs the test hooks of the charts as they are deployed. It holds the lock, and changes nothing in the state.
func Test(ctx context.Context, req Request) (Result, error) {
	req.Desired.Tests = desired.TestsAsDeployed
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		p, err := planTests(ctx, d)
		if err == nil && slices.ContainsFunc(p.sources, (*sourceUnit).hasTests) {
			var stale bool
			if ctx, stale, err = d.lock(ctx); err == nil && stale {
				p, err = planTests(ctx, d)
			}
		}
		done := &progress{over: true}
		if err == nil {
			err = d.runTests(ctx, p, done)
		}
		// What an up would change is not this command's to report.
		whole, r := d.report(p, done), d.newReport()
		r.Tests, r.Sources = whole.Tests, slices.DeleteFunc(whole.Sources, func(source report.Source) bool { return source.Status == report.Skipped })
		for i := range r.Sources {
			r.Sources[i].Handover = report.Handover{}
		}
		return Result{Report: r}, err
	})
}

// planTests plans an up, since the transforms of a test may use outputs. What would stop that up does not stop the tests.
func planTests(ctx context.Context, d *Deployment) (*Plan, error) {
	p, err := planUp(ctx, d, d.previewing(commandUp), nil)
	if p.set == nil {
		return p, err
	}
	if p.lacksCluster {
		return p, fmt.Errorf("there is no cluster until %s has run; run kdeploy up", strings.Join(p.clusterSources, ", "))
	}
	var errs []error
	for _, u := range p.sources {
		if u.Release == nil {
			continue
		}
		if deployed, _ := u.Release.Stored(); u.Waiting {
			errs = append(errs, fault.WithSource(u.name, fmt.Errorf("its tests are not known until %s is up to date; run kdeploy up, or test other sources with --only",
				strings.Join(u.DependsOn(), ", "))))
		} else if deployed == nil {
			errs = append(errs, fault.WithSource(u.name, errors.New("it is not deployed; run kdeploy up, or test other sources with --only")))
		}
		// A test may print a secret that is deployed, and that the config no longer has.
		for _, step := range u.steps {
			if step.Live != nil {
				d.Mask.Add(plan.SecretsAt(step.Live, step.Entry.AllSecretPaths())...)
			}
		}
	}
	return p, fault.Join(append(errs, ctx.Err())...)
}

func (u *sourceUnit) hasTests() bool { return len(u.Tests) > 0 }

func (u *sourceUnit) tests() release.Event {
	return release.Event{Name: render.TestEvent, Hooks: hooks.For(u.Tests, render.TestEvent)}
}

// runTests runs the tests of all charts at once. As under Helm, those of one chart run in order, up to the first that fails.
func (d *Deployment) runTests(ctx context.Context, p *Plan, done *progress) error {
	// A source that the run has handed over was tested before that.
	tested := slices.DeleteFunc(slices.Clone(p.sources), func(u *sourceUnit) bool { return !u.hasTests() || u.hasParted })
	if !slices.ContainsFunc(p.sources, (*sourceUnit).hasTests) && d.Desired.Tests != desired.NoTests && p.command == commandUp && !p.lacksCluster {
		d.events.warn("no test has run, since none of these sources is a chart with test hooks")
	}
	errs := make([]error, len(tested))
	var running sync.WaitGroup
	for i, u := range tested {
		running.Go(func() {
			errs[i] = fault.WithSource(u.name, fault.CatchPanic(func() error { return d.testSource(ctx, u, done) }))
			d.events.end(ctx, u.name, errs[i])
			if errs[i] != nil {
				done.setOutcome(u.name, outcome{status: report.Failed, message: d.events.firstLine(errs[i])})
			} else if _, concluded := done.outcome(u.name); !concluded {
				done.setOutcome(u.name, outcome{status: report.Done})
			}
		})
	}
	running.Wait()
	return fault.Join(errs...)
}

// testSource gives the tests the source's whole timeout.
func (d *Deployment) testSource(ctx context.Context, u *sourceUnit, done *progress) error {
	ctx, cancel := context.WithTimeout(ctx, u.Timeout)
	defer cancel()
	event, ended := u.tests(), 0
	return fault.Prefix("test ", hooks.Run(ctx, d.session.Client, event.Hooks, hooks.Options{
		Deployment: d.Config.Name, Release: u.Release.Key(), Timeout: u.Timeout, Mask: d.Mask, Explain: d.events.problem(u.name),
		Log: func(hook render.Hook, log string) { done.setLog(hookRunOf(u.name, event, hook), log) },
		Progress: func(hook render.Hook, status report.Status) {
			run := hookRunOf(u.name, event, hook)
			if status == report.Planned {
				d.events.progress(u.name, report.StageTesting)(ended, len(event.Hooks), run.String())
				return
			}
			ended++
			done.setHook(run, status)
		},
	}))
}
