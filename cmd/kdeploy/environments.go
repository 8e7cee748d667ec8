package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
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
		all = append(all, cfg)
	}
	return all, nil
}

// loadAll is loadEach for a command that uses no cluster, and covers every environment unless -e names some.
func (c *cli) loadAll(ctx context.Context, load loader) ([]*config.Config, error) {
	all := *c
	all.context = "" // one context cannot suit every environment
	if len(c.environments) == 0 {
		all.environments, _ = config.Environments(ctx, c.configs) // loading reports what is wrong
	}
	configs, err := all.loadEach(ctx, load)
	if err == nil {
		c.loaded = new(*configs[0])
		if len(configs) > 1 {
			c.loaded.Environment, c.loaded.Cluster.Context = "", ""
		}
	}
	return configs, err
}

// environmentNames expands the globs of -e. Without any it returns one empty name.
func (c *cli) environmentNames(ctx context.Context) ([]string, error) {
	if len(c.environments) == 0 {
		return []string{""}, nil
	}
	return config.MatchEnvironments(ctx, c.configs, c.environments)
}

// loadEnvironment overrides the config with the flags and their variables.
func (c *cli) loadEnvironment(ctx context.Context, load loader, name string) (*config.Config, error) {
	cfg, err := load(ctx, c.configs, config.LoadOptions{Environment: name, Vars: c.vars, Timeout: c.timeout, Settle: c.settle})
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

// inspect runs an operation that leaves the state as it is in each environment, and prints the reports.
func (c *cli) inspect(ctx context.Context, op stacks.Operation, configs []*config.Config, opts stacks.Options, view func(*report.Report) error) ([]*report.Report, error) {
	if len(configs) == 1 {
		r := c.runOperation(ctx, op, configs[0], opts)
		return []*report.Report{r}, c.printReport(r, view)
	}
	var reports []*report.Report
	var refused error
	c.showProgress(ctx, func(progress *ui.Progress) {
		opts.OnEvent = progress.Event
		reports, refused = stacks.InParallel(ctx, func(ctx context.Context, cfg *config.Config, opts stacks.Options) (*report.Report, error) {
			return c.call(ctx, op, cfg, opts), nil // a failure is in the report
		}, configs, c.withSettings(opts))
	})
	if refused != nil {
		return nil, refused
	}
	return reports, c.printEach(reports, view)
}

// printEach prints one report as it is, and several with a table of the environments.
func (c *cli) printEach(reports []*report.Report, view func(*report.Report) error) (err error) {
	if len(reports) == 1 {
		return c.printReport(reports[0], view)
	}
	for _, r := range reports {
		if !c.json && !c.markdown {
			err = errors.Join(err, view(r), c.out().Gap())
		}
		_ = c.log().Problems(inEnvironment(r)) // a failure to write to standard error cannot be reported
	}
	return errors.Join(c.printEnvironments(reports), outputError(err))
}

func inEnvironment(r *report.Report) []report.Problem {
	problems := slices.Clone(r.Errors)
	for i, problem := range problems {
		problems[i].Source = path.Join(r.Environment, problem.Source)
	}
	return problems
}

// deployEach prints each environment's outcome before the next one starts.
func (c *cli) deployEach(ctx context.Context, configs []*config.Config, opts stacks.Options, yes bool) error {
	reports, err := stacks.InOrder(ctx, func(ctx context.Context, cfg *config.Config, opts stacks.Options) (*report.Report, error) {
		r, view, unseen := c.runAndAsk(ctx, stacks.Up, cfg, opts, yes, goAhead(cfg))
		if !c.json {
			_ = errors.Join(view(r), c.out().Gap()) // the table then reports the failure to print
		}
		_ = c.log().Problems(unseen)
		if len(r.Errors) > 0 {
			return r, exitFailure
		}
		return r, nil
	}, configs, opts)
	if reports == nil {
		return err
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
