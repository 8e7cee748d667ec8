package stacks

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/memory"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// defaultEnvironmentsAtOnce bounds memory: each run holds all of its objects, and may start a process to render.
const defaultEnvironmentsAtOnce = 4

// Operation is Up, Preview or the like, or a function that calls one. It returns a report, also when it fails.
type Operation func(context.Context, *config.Config, Options) (*report.Report, error)

// InParallel runs an operation that only reads, such as Preview, for each environment of a config. It runs
// Options.Parallel of them at a time, or by default 4, and fewer under a small memory limit. An event's Unit starts with its environment.
// Options.Only, Skip and Selector have to match in only one of the environments.
//
// The reports are in the order of the configs. If the environments cannot be run together, for example because two
// share a state, nothing is run and there are no reports.
func InParallel(ctx context.Context, op Operation, configs []*config.Config, opts Options) ([]*report.Report, error) {
	if err := checkTogether(configs, opts); err != nil {
		return nil, err
	}
	return eachInParallel(ctx, op, configs, opts)
}

func eachInParallel(ctx context.Context, op Operation, configs []*config.Config, opts Options) ([]*report.Report, error) {
	opts = opts.forAll(configs)
	if onEvent := opts.OnEvent; onEvent != nil {
		var oneAtATime sync.Mutex
		opts.OnEvent = func(event report.Event) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			onEvent(event)
		}
	}
	var running errgroup.Group
	running.SetLimit(min(defaultEnvironmentsAtOnce, memory.Available().Children))
	if opts.Parallel > 0 {
		running.SetLimit(opts.Parallel)
	}
	reports, errs := make([]*report.Report, len(configs)), make([]error, len(configs))
	for i, cfg := range configs {
		running.Go(func() error {
			reports[i], errs[i] = runEnvironment(ctx, op, cfg, opts)
			return nil
		})
	}
	_ = running.Wait() // the errors are in errs
	return reports, errors.Join(errs...)
}

// InOrder is InParallel for an operation that writes, such as Up. It runs one environment after another, and stops
// at the first that fails. The reports of the later ones list their sources as skipped.
func InOrder(ctx context.Context, op Operation, configs []*config.Config, opts Options) ([]*report.Report, error) {
	if err := checkTogether(configs, opts); err != nil {
		return nil, err
	}
	var reports []*report.Report
	for i, cfg := range configs {
		r, err := runEnvironment(ctx, op, cfg, opts.forAll(configs))
		reports = append(reports, r)
		if err != nil {
			for _, later := range configs[i+1:] {
				reports = append(reports, skippedReport(later, "the environment "+cfg.Environment+" failed"))
			}
			return reports, err
		}
	}
	return reports, nil
}

// runEnvironment names the environment in events and errors.
func runEnvironment(ctx context.Context, op Operation, cfg *config.Config, opts Options) (*report.Report, error) {
	if cfg.Environment == "" {
		return op(ctx, cfg, opts)
	}
	if onEvent := opts.OnEvent; onEvent != nil {
		opts.OnEvent = func(event report.Event) {
			// A stage of the whole run keeps its empty Unit, because no later event would end that unit.
			if event.Unit != "" || event.Stage == report.StageWarning {
				event.Unit = path.Join(cfg.Environment, event.Unit)
			}
			onEvent(event)
		}
	}
	r, err := op(ctx, cfg, opts)
	return r, fault.Prefix("environment "+cfg.Environment+": ", err)
}

func skippedReport(cfg *config.Config, reason string) *report.Report {
	r := report.New(cfg.Name)
	r.Environment, r.Cluster.Context, r.Configs = cfg.Environment, cfg.Cluster.Context, append(r.Configs, cfg.Files...)
	for _, source := range cfg.Sources {
		r.Sources = append(r.Sources, report.Source{Name: source.Name, Status: report.Skipped, Message: reason})
	}
	return r
}

func checkTogether(configs []*config.Config, opts Options) error {
	for i, cfg := range configs {
		for _, earlier := range configs[:i] {
			if err := errors.Join(rollout.CheckApart(earlier, cfg), checkOtherCluster(earlier, cfg)); err != nil {
				return err
			}
		}
	}
	if len(configs) > 1 && opts.Plan+opts.SavePlan != "" {
		return errors.New("a saved plan is for one environment; run the command once for each, with a file of its own")
	}
	return nil
}

// checkOtherCluster holds only for environments that are run together, since they share the kubeconfig.
func checkOtherCluster(a, b *config.Config) error {
	ours, inCluster := state.Namespace(a.State.Backend)
	theirs, alsoInCluster := state.Namespace(b.State.Backend)
	sameCluster := a.Cluster.Context == b.Cluster.Context && a.Cluster.Kubeconfig+b.Cluster.Kubeconfig == ""
	if inCluster && alsoInCluster && ours == theirs && a.Name == b.Name && sameCluster {
		return fmt.Errorf("the environments %s and %s are both the deployment %q on the same cluster; give each its own context, or its own name", a.Environment, b.Environment, a.Name)
	}
	return nil
}
