package rollout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// checkEnvironments compares the config with its other environments, and notes the deployment's namesakes.
func (d *Deployment) checkEnvironments(ctx context.Context) error {
	var errs []error
	for _, other := range d.Config.OtherEnvironments(ctx) {
		errs = append(errs, CheckApart(d.Config, other))
		if areNamesakes(d.Config, other) {
			d.namesakes = append(d.namesakes, other.Environment)
		}
	}
	return fault.Join(errs...)
}

// areNamesakes reports whether two environments could put the same owner label on objects of one cluster, without
// seeing each other's state.
func areNamesakes(a, b *config.Config) bool {
	ours, inCluster := state.Namespace(a.State.Backend)
	theirs, alsoInCluster := state.Namespace(b.State.Backend)
	hasOwnContext := a.Cluster.Context != "" && b.Cluster.Context != "" && a.Cluster.Context != b.Cluster.Context
	hasOwnCluster := hasOwnContext || a.Cluster.Kubeconfig != ""
	return a.Name == b.Name && !hasOwnCluster && (!inCluster || !alsoInCluster || ours != theirs)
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
	return fault.Join(errs...)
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
		if source.Kind() == config.PulumiSource {
			if stack, err := project.Locate(cfg, source); err == nil {
				stacks = append(stacks, stack)
			}
		}
	}
	return stacks
}

// checkEnvironmentOfState finds what the config alone cannot show, such as two contexts that lead to one cluster.
func checkEnvironmentOfState(cfg *config.Config, s *session.Session, server string) error {
	inv := s.Inventory
	if inv.Environment == cfg.Environment || inv.Destroyed || !slices.Contains(cfg.Environments, inv.Environment) {
		return nil
	}
	return fmt.Errorf("the deployment %q in %s, on %s, is the environment %s, and not %s; check the context, or give each environment its own name",
		cfg.Name, s.Store.Location(), server, inv.Environment, cfg.Environment)
}

// configsOf names the config's files from the working folder where they are inside it, so that they read the same in every checkout.
func configsOf(cfg *config.Config) []string {
	files := append([]string{}, cfg.Files...)
	wd, _ := os.Getwd() // without it the paths stay as they are
	for i, file := range files {
		if inside, err := filepath.Rel(wd, file); err == nil && filepath.IsLocal(inside) {
			files[i] = inside
		}
	}
	return files
}

// hasOtherConfigs reports whether the last up had other files. The same one has a longer path from a folder further up.
func hasOtherConfigs(cfg *config.Config, inv *inventory.Inventory) bool {
	tail := func(path string) string { return "/" + strings.TrimLeft(strings.ReplaceAll(path, "../", ""), "/") }
	return !slices.EqualFunc(configsOf(cfg), inv.Configs, func(a, b string) bool {
		return strings.HasSuffix(tail(a), tail(b)) || strings.HasSuffix(tail(b), tail(a))
	})
}

func otherConfigsWarning(cfg *config.Config, inv *inventory.Inventory, server string) []string {
	if len(inv.Configs) == 0 || len(cfg.Files) == 0 || !hasOtherConfigs(cfg, inv) {
		return nil
	}
	return []string{fmt.Sprintf("the config files are %s, and those of the last run on %s were %s; check -c, -e and the context",
		strings.Join(configsOf(cfg), ", "), server, strings.Join(inv.Configs, ", "))}
}
