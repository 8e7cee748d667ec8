// Package diff compares what a config renders to at a git revision and in the working tree. It needs no cluster.
package diff

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/diff/checkout"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Request says what to compare.
type Request struct {
	Base string
	// Configs has one file at least.
	Configs []string
	Load    config.LoadOptions
	// Trust does without the sandbox.
	Trust bool
}

// Comparison is a working tree, and a temporary copy of its base.
type Comparison struct {
	Request
	base     report.Base
	old, new tree
	// warnings hold for every environment.
	warnings []string
}

// tree is one side's files.
type tree struct {
	root string
	// configs is empty if this side has no config.
	configs []string
	// sandbox is nil if the files are trusted.
	sandbox *sandbox.Sandbox
}

// Open copies the base. The caller must close the result.
func Open(ctx context.Context, req Request) (*Comparison, error) {
	repository, err := repositoryOf(req.Configs[0])
	if err != nil {
		return nil, err
	}
	commit, err := repository.Resolve(req.Base)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kdeploy-base-")
	if err != nil {
		return nil, err
	}
	c := &Comparison{Request: req, base: report.Base{Ref: req.Base, Commit: commit}, old: tree{root: dir}, new: tree{root: repository.Root, configs: req.Configs}}
	missing, err := repository.Export(ctx, commit, dir)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the base %s: %w", req.Base, err), c.Close())
	}
	for _, name := range missing {
		c.warnings = append(c.warnings, fmt.Sprintf("the submodule %s lacks the commit that it has at %s, so it is empty there; run git fetch in it", name, req.Base))
	}
	c.findConfigs()
	return c, nil
}

// Close removes the copy.
func (c *Comparison) Close() error { return os.RemoveAll(c.old.root) }

// Refs returns the branches and tags of the repository that holds a config file.
func Refs(configFile string) ([]string, error) {
	repository, err := repositoryOf(configFile)
	if err != nil {
		return nil, err
	}
	return repository.Refs()
}

func repositoryOf(configFile string) (*checkout.Repository, error) {
	return checkout.Find(filepath.Dir(absolute(configFile)))
}

// absolute starts at the real working folder. $PWD may name it through a link, which ".." does not go back through.
func absolute(file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	wd, _ := os.Getwd() // without it no config is found either
	resolved, _ := filepath.EvalSymlinks(wd)
	return filepath.Join(resolved, file)
}

// findConfigs gives the base those of the files that it has. One outside the repository is the caller's own, and serves both sides.
func (c *Comparison) findConfigs() {
	var outside []string
	for i, file := range c.Configs {
		if rel, err := filepath.Rel(c.new.root, absolute(file)); err == nil && filepath.IsLocal(rel) {
			file = filepath.Join(c.old.root, rel)
		} else {
			outside = append(outside, file)
		}
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) && (i == 0 || len(c.old.configs) > 0) {
			c.old.configs = append(c.old.configs, file)
		}
	}
	if !c.Trust {
		c.old.sandbox = sandbox.New(append(outside, c.old.root)...)
		c.new.sandbox = sandbox.New(append(outside, c.new.root)...)
	}
}

// Environments returns those of either side that match the names or globs. Without a pattern it returns one empty name.
func (c *Comparison) Environments(ctx context.Context, patterns []string) (names []string, _ error) {
	if len(patterns) == 0 {
		return []string{""}, nil
	}
	former, _ := c.old.environments(ctx) // Compare reports a base that cannot be read
	for _, pattern := range patterns {
		matches, err := config.MatchEnvironments(c.new.sandbox.Enter(ctx), c.new.configs, []string{pattern})
		for _, name := range former {
			if isMatch, _ := path.Match(pattern, name); isMatch {
				matches = append(matches, name)
			}
		}
		if len(matches) == 0 {
			return nil, err
		}
		for _, name := range matches {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func (t tree) environments(ctx context.Context) ([]string, error) {
	if len(t.configs) == 0 {
		return nil, nil
	}
	return config.Environments(t.sandbox.Enter(ctx), t.configs)
}

// load returns nil if this side lacks the config or the environment. A config without environments stands for each of the other side's.
func (t tree) load(ctx context.Context, opts config.LoadOptions) (*config.Config, error) {
	names, err := t.environments(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		opts.Environment = ""
	}
	if len(t.configs) == 0 || opts.Environment != "" && !slices.Contains(names, opts.Environment) {
		return nil, nil
	}
	return config.Load(t.sandbox.Enter(ctx), t.configs, opts)
}

// chartsOutside returns the charts on this machine that the base's config uses, and that are not in its tree. They have been reviewed with the base.
func (t tree) chartsOutside(cfg *config.Config) (paths []string) {
	if cfg == nil {
		return nil
	}
	for _, source := range cfg.Sources {
		_, err := os.Stat(filepath.Join(source.Chart, "Chart.yaml"))
		// A link in the tree does not count, since nobody has seen in the config where it leads.
		if filepath.IsAbs(source.Chart) && !strings.HasPrefix(source.Chart, t.root) && (err == nil || filepath.Ext(source.Chart) == ".tgz") {
			paths = append(paths, source.Chart)
		}
	}
	return paths
}

func (t tree) allowing(paths []string) tree {
	if t.sandbox != nil {
		t.sandbox = sandbox.New(slices.Concat(t.sandbox.Roots, paths)...)
	}
	return t
}

// withoutCopy spells the temporary paths in a message as git does, such as main:cluster.yaml.
func (c *Comparison) withoutCopy(message string) string {
	resolved, _ := filepath.EvalSymlinks(c.old.root) // it exists until Close
	const separator = string(filepath.Separator)
	return strings.NewReplacer(resolved+separator, c.Base+":", c.old.root+separator, c.Base+":", resolved, c.Base+":", c.old.root, c.Base+":").Replace(message)
}
