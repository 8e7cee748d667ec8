package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// loader is config.Load or config.LoadIdentity.
type loader func(context.Context, []string, config.LoadOptions) (*config.Config, error)

// load reads the config for a command that takes one environment at most.
func (c *cli) load(ctx context.Context, load loader) (*config.Config, error) {
	names, err := c.environmentNames(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("this command takes one environment, and -e names %s", strings.Join(names, ", "))
	}
	return c.loadEnvironment(ctx, load, names[0])
}

// loadEach reads the config once for each environment, all before any is run.
func (c *cli) loadEach(ctx context.Context, load loader) ([]*config.Config, error) {
	names, err := c.environmentNames(ctx)
	if err != nil {
		return nil, err
	}
	var all []*config.Config
	for _, name := range names {
		cfg, err := c.loadEnvironment(ctx, load, name)
		if err != nil && len(names) > 1 {
			return nil, fault.Prefix("environment "+name+": ", err)
		} else if err != nil {
			return nil, err
		}
		for _, other := range all {
			if err := errors.Join(rollout.CheckApart(other, cfg), checkOtherCluster(other, cfg)); err != nil {
				return nil, err
			}
		}
		all = append(all, cfg)
	}
	return all, nil
}

// checkOtherCluster is for environments of one invocation, which share the kubeconfig.
func checkOtherCluster(a, b *config.Config) error {
	ours, inCluster := state.Namespace(a.State.Backend)
	theirs, alsoInCluster := state.Namespace(b.State.Backend)
	if inCluster && alsoInCluster && ours == theirs && a.Name == b.Name && a.Cluster.Context == b.Cluster.Context && a.Cluster.Kubeconfig+b.Cluster.Kubeconfig == "" {
		return fmt.Errorf("the environments %s and %s are both the deployment %q on the same cluster; give each its own context, or its own name", a.Environment, b.Environment, a.Name)
	}
	return nil
}

// environmentNames expands the globs of -e. Without any it returns one empty name.
func (c *cli) environmentNames(ctx context.Context) (names []string, _ error) {
	if len(c.environments) == 0 {
		return []string{""}, nil
	}
	known, err := config.Environments(ctx, c.configs)
	if err != nil {
		return nil, err
	}
	for _, pattern := range c.environments {
		matches := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
			matches, _ := path.Match(pattern, name) // a malformed one matches nothing
			return !matches
		})
		if len(matches) == 0 {
			_, err := config.LoadIdentity(ctx, c.configs, config.LoadOptions{Environment: pattern})
			return nil, err
		}
		names = append(names, slices.DeleteFunc(matches, func(name string) bool { return slices.Contains(names, name) })...)
	}
	return names, nil
}

// loadEnvironment overrides the config with the flags and their variables.
func (c *cli) loadEnvironment(ctx context.Context, load loader, name string) (*config.Config, error) {
	cfg, err := load(ctx, c.configs, config.LoadOptions{Environment: name, Vars: c.vars, Timeout: c.timeout})
	if err != nil {
		return nil, err
	}
	c.loaded = cfg
	if own := cfg.Cluster.Context; name != "" && c.context != "" && own != "" && own != c.context {
		return nil, fmt.Errorf("the environment %s has the context %q, and --context or KDEPLOY_CONTEXT says %q; leave those out, or choose another environment", name, own, c.context)
	}
	if c.context != "" {
		cfg.Cluster.Context = c.context
	}
	if c.backend != "" {
		cfg.State.Backend = c.backend
	}
	return cfg, nil
}

func checkOnePlan(configs []*config.Config, opts stacks.Options) error {
	if len(configs) > 1 && opts.Plan+opts.SavePlan != "" {
		return errors.New("a saved plan is for one environment; run the command once for each, with a file of its own")
	}
	return nil
}

// inspect runs an operation that only reads, in all environments at once, and prints the reports.
func (c *cli) inspect(ctx context.Context, op operation, configs []*config.Config, opts stacks.Options, view func(*report.Report) error) ([]*report.Report, error) {
	if len(configs) == 1 {
		r := c.runOperation(ctx, op, configs[0], opts)
		return []*report.Report{r}, c.printReport(r, view)
	}
	reports := make([]*report.Report, len(configs))
	c.showProgress(ctx, func(progress *ui.Progress) {
		var running sync.WaitGroup
		for i, cfg := range configs {
			running.Go(func() {
				opts := opts
				opts.OnEvent = func(event report.Event) {
					// The stages of whole runs would take turns on one line.
					if event.Unit != "" || event.Stage == report.StageWarning {
						event.Unit = path.Join(cfg.Environment, event.Unit)
					}
					progress.Event(event)
				}
				reports[i] = c.call(ctx, op, cfg, opts)
			})
		}
		running.Wait()
	})
	var err error
	for _, r := range reports {
		if !c.json && !c.markdown {
			err = errors.Join(err, view(r), c.out().Gap())
		}
		_ = c.log().Problems(inEnvironment(r)) // a failure to write to standard error cannot be reported
	}
	return reports, errors.Join(c.printEnvironments(reports), outputError(err))
}

func inEnvironment(r *report.Report) []report.Problem {
	problems := slices.Clone(r.Errors)
	for i, problem := range problems {
		problems[i].Source = path.Join(r.Environment, problem.Source)
	}
	return problems
}

// deployEach takes the environments in order, and skips those after one that fails.
func (c *cli) deployEach(ctx context.Context, configs []*config.Config, opts stacks.Options, yes bool) error {
	var reports []*report.Report
	failed := ""
	for _, cfg := range configs {
		if failed != "" {
			r := headedReport(cfg)
			for _, source := range cfg.Sources {
				r.Sources = append(r.Sources, report.Source{Name: source.Name, Status: report.Skipped, Message: "the environment " + failed + " failed"})
			}
			reports = append(reports, r)
			continue
		}
		r, view, unseen := c.runAndAsk(ctx, stacks.Up, cfg, opts, yes, goAhead(cfg))
		if !c.json {
			_ = errors.Join(view(r), c.out().Gap()) // the table then reports the failure to print
		}
		_ = c.log().Problems(unseen)
		if reports = append(reports, r); len(r.Errors) > 0 {
			failed = cfg.Environment
		}
	}
	return c.printEnvironments(reports)
}

func (c *cli) printEnvironments(reports []*report.Report) (err error) {
	switch {
	case c.json:
		byName := map[string]*report.Report{}
		for _, r := range reports {
			byName[r.Environment] = r
		}
		err = c.printJSON(map[string]map[string]*report.Report{"environments": byName})
	case c.markdown:
		err = c.out().MarkdownOfEnvironments(reports)
	default:
		err = c.out().Environments(reports)
	}
	if slices.ContainsFunc(reports, func(r *report.Report) bool { return len(r.Errors) > 0 }) {
		return exitFailure
	}
	return outputError(err)
}

// headedReport is for a run that did not take place. Cfg may be nil.
func headedReport(cfg *config.Config) *report.Report {
	if cfg == nil {
		return report.New("")
	}
	r := report.New(cfg.Name)
	r.Environment, r.Cluster.Context, r.Configs = cfg.Environment, cfg.Cluster.Context, cfg.Files
	return r
}
