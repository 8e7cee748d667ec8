package desired

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// Undo is what a failed run has added. An undo removes that, and considers nothing else for removal.
type Undo struct {
	Created map[object.ID]bool
	// Installed holds the keys of releases.
	Installed map[string]bool
}

// Restores reports whether the set brings back an earlier state. Such a set has no CRDs, and leaves those in the cluster as they are.
func (s *Set) Restores() bool { return s.Revision > 0 || s.Undo != nil }

// Decides reports whether a plan of the set may remove an object that the set lacks.
func (s *Set) Decides(entry inventory.Entry) bool {
	return s.Settles(entry.Source) && (!s.Restores() || !entry.IsCRD()) && (s.Undo == nil || s.Undo.Created[entry.ID])
}

// Restored is the Set of an earlier revision, whose sources are rendered and transformed already. It adds their secrets to mask.
func Restored(ctx context.Context, cfg *config.Config, live *session.Session, mask *redact.Mask, opts Options, revision int, sources []*Source) (*Set, error) {
	b := restore(&Set{only: opts.Only, selection: opts.Selection, mask: mask, Revision: revision}, cfg, live, sources)
	// An object that --only selects under its present source would otherwise be skipped under its earlier one.
	for _, o := range b.Objects() {
		if entry, owned := live.Inventory.Objects[o.ID()]; owned && !entry.Implicit && b.Selects(entry.Source) && !b.Selects(o.Source) {
			return nil, fmt.Errorf("%s: revision %d has %s in the source %q; %s", opts.Selection, revision, o.ID(), o.Source, b.HowToSelect(o.Source))
		}
	}
	return b.Set, b.finishRestored(ctx)
}

// Undone is the Set that reverses a run. Its sources have only the objects that the run changed, as they were before.
func Undone(ctx context.Context, cfg *config.Config, live *session.Session, mask *redact.Mask, undo Undo, sources []*Source) (*Set, error) {
	b := restore(&Set{mask: mask, Undo: &undo}, cfg, live, sources)
	return b.Set, b.finishRestored(ctx)
}

// finishRestored merges the sources. For an object that is gone, only the mask tells whether its name is secret.
func (b *builder) finishRestored(ctx context.Context) error {
	err := b.merge(ctx)
	objects := slices.Concat(b.Objects(), b.Namespaces)
	for _, source := range b.Sources {
		objects = append(objects, hookObjects(source)...)
	}
	for _, o := range objects {
		entry, owned := b.live.Inventory.Objects[o.ID()]
		if o.SecretID = entry.SecretID; !owned {
			o.SecretID = object.SecretIDOf(o.ID(), b.mask.Contains)
		}
		o.RestartsOnConfig = o.RestartsOnConfig || object.ConfigDigestOf(o.Unstructured) != ""
	}
	if err != nil {
		return err
	}
	return b.orderConfigs(ctx, b.Needs.Clone())
}

func restore(set *Set, cfg *config.Config, live *session.Session, sources []*Source) *builder {
	b := &builder{Set: set, config: cfg, live: live}
	for _, given := range sources {
		source := new(*given)
		source.Selected, source.Timeout, source.Settle = b.Selects(source.Name), cfg.SourceTimeout(source.Config), cfg.SourceSettle(source.Config)
		source.Objects, source.Secrets = slices.Clone(given.Objects), slices.Clone(given.Secrets)
		b.Sources = append(b.Sources, source)
	}
	// After --only a revision has sources of several runs, whose edges may close a cycle.
	b.Needs = &graph.Graph{}
	known := func(from *Source, edges []string) (kept []string) {
		for _, name := range edges {
			if b.Source(name) != nil {
				kept = withEdge(b.Needs, from, kept, name)
			}
		}
		return kept
	}
	for _, source := range b.Sources {
		source.After, source.AfterApply = known(source, source.After), known(source, source.AfterApply)
		source.Config.Needs = source.After
	}
	b.work = b.Sources
	b.collectSecrets()
	return b
}
