package rollout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/state"
)

func (r *Run) checkEnvironments(ctx context.Context) error {
	var errs []error
	for _, other := range r.config.OtherEnvironments(ctx) {
		errs = append(errs, CheckApart(r.config, other))
	}
	return errors.Join(errs...)
}

// CheckApart fails if two environments share a state outside the cluster, or a Pulumi project's stack. Each would undo the other's work.
func CheckApart(a, b *config.Config) error {
	both := fmt.Sprintf("the environments %s and %s", a.Environment, b.Environment)
	var errs []error
	if location := outsideState(a); a.Name == b.Name && location != "" && location == outsideState(b) {
		errs = append(errs, fmt.Errorf("%s would share the state of %q in %s; give each its own state.backend, such as %s, "+
			"or its own name, with a variable that each environment sets", both, a.Name, location, withSuffix(location, "/${{ vars.stage }}")))
	}
	theirs := projectStacks(b)
	for _, stack := range projectStacks(a) {
		if slices.ContainsFunc(theirs, func(other *project.Stack) bool { return other.Key() == stack.Key() }) {
			errs = append(errs, fmt.Errorf("%s would share the Pulumi stack %s; leave out stack in the source %q, so that each has the one of its own name, "+
				"or let all but one read it with stackRef", both, stack.Key(), stack.Source))
		}
	}
	return errors.Join(errs...)
}

func withSuffix(location, suffix string) string {
	path, _, _ := strings.Cut(location, "?")
	return path + suffix
}

// outsideState is empty for a state in the cluster. Errors come up when the state is opened, as do those of projectStacks.
func outsideState(cfg *config.Config) string {
	if _, inCluster := state.Namespace(cfg.State.Backend); inCluster {
		return ""
	}
	location, _ := project.StateLocation(cfg)
	return location
}

func projectStacks(cfg *config.Config) (stacks []*project.Stack) {
	for _, source := range cfg.Sources {
		if source.IsStack() && source.StackRef == "" {
			if stack, err := project.Locate(cfg, source); err == nil {
				stacks = append(stacks, stack)
			}
		}
	}
	return stacks
}

// checkEnvironmentOfState finds what the config alone cannot show, such as two contexts that lead to one cluster.
func (r *Run) checkEnvironmentOfState() error {
	inv := r.session.Inventory
	if inv.Environment == r.config.Environment || inv.Destroyed || !slices.Contains(r.config.Environments, inv.Environment) {
		return nil
	}
	return fmt.Errorf("the deployment %q in %s, on %s, is the environment %s, and not %s; check the context, or give each environment its own name",
		r.config.Name, r.session.Store.Location(), r.cluster.Server, inv.Environment, r.config.Environment)
}

// configs names the config's files from the working folder where they are inside it, so that they read the same in every checkout.
func (r *Run) configs() []string {
	files := append([]string{}, r.config.Files...)
	wd, _ := os.Getwd() // without it the paths stay as they are
	for i, file := range files {
		if inside, err := filepath.Rel(wd, file); err == nil && filepath.IsLocal(inside) {
			files[i] = inside
		}
	}
	return files
}

// hasOtherConfigs reports whether the last up had other files. The same one has a longer path from a folder further up.
func (r *Run) hasOtherConfigs() bool {
	tail := func(path string) string { return "/" + strings.TrimLeft(strings.ReplaceAll(path, "../", ""), "/") }
	return !slices.EqualFunc(r.configs(), r.session.Inventory.Configs, func(a, b string) bool {
		return strings.HasSuffix(tail(a), tail(b)) || strings.HasSuffix(tail(b), tail(a))
	})
}

func (r *Run) warnOfOtherConfigs() {
	if last := r.session.Inventory.Configs; len(last) > 0 && len(r.config.Files) > 0 && r.hasOtherConfigs() {
		r.warn(fmt.Sprintf("the config files are %s, and those of the last run on %s were %s; check -c, -e and the context",
			strings.Join(r.configs(), ", "), r.cluster.Server, strings.Join(last, ", ")))
	}
}
