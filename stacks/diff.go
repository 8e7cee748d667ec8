package stacks

import (
	"context"
	"errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/diff"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// DiffRequest says what Diff compares. It names files, since each side loads a config of its own.
type DiffRequest struct {
	// Base is a branch, a tag or a commit, such as origin/main or HEAD~1.
	Base string
	// Configs are files in the working tree, as for config.Load. The default is cluster.yaml.
	Configs []string
	// Environments are names or globs, which need to match on one side only.
	Environments []string
	// Load is for both sides. Its Environment is not used.
	Load config.LoadOptions
	// Trust lets both sides read what Render may read: environment variables, SOPS keys, stored logins, and files
	// outside the repository. Leave it off for a pull request from a fork.
	Trust bool
}

// Diff compares what the config renders to at a git revision and in the working tree. It needs no cluster and no
// state, and runs no Pulumi project. Of the Options it uses Only, Skip, Selector, Offline, Parallel, Transforms and OnEvent.
//
// There is a report for each environment, or a single one if the comparison could not start.
func Diff(ctx context.Context, req DiffRequest, opts Options) (_ []*report.Report, err error) {
	failed := func(err error) ([]*report.Report, error) {
		r := report.New("")
		r.Base.Ref, r.Errors = req.Base, fault.List(err)
		return []*report.Report{r}, err
	}
	opts.emit(report.Event{Stage: report.StageRendering})
	comparison, err := diff.Open(ctx, diff.Request{Base: req.Base, Configs: orDefaultConfig(req.Configs), Load: req.Load, Trust: req.Trust})
	if err != nil {
		return failed(err)
	}
	defer func() { err = errors.Join(err, comparison.Close()) }()
	names, err := comparison.Environments(ctx, req.Environments)
	if err != nil {
		return failed(err)
	}
	var environments []*config.Config
	for _, name := range names {
		environment := &config.Config{Environment: name}
		if len(names) > 1 && !opts.selection().IsAll() {
			environment.Sources = comparison.Sources(ctx, name).Sources
		}
		environments = append(environments, environment)
	}
	opts.Upgrade, opts.Test = nil, false
	return eachInParallel(ctx, func(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
		mask := &redact.Mask{}
		r, err := comparison.Compare(ctx, cfg.Environment, opts.desired(), mask)
		err = publicError(err, mask)
		r.Errors = fault.List(err)
		return r, err
	}, environments, opts)
}

// DiffBases returns the branches and tags of the repository that holds the config files.
func DiffBases(configs []string) ([]string, error) { return diff.Refs(orDefaultConfig(configs)[0]) }

func orDefaultConfig(configs []string) []string {
	if len(configs) == 0 {
		return []string{"cluster.yaml"}
	}
	return configs
}
