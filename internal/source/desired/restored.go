package desired

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// Restored is the Set of an earlier revision, whose sources are rendered and transformed already. It adds their secrets to mask.
func Restored(ctx context.Context, cfg *config.Config, live *session.Session, mask *redact.Mask, only []string, revision int, sources []*Source) (*Set, error) {
	b := &builder{Set: &Set{only: only, mask: mask, Revision: revision}, config: cfg, live: live}
	for _, given := range sources {
		source := new(*given)
		source.Selected, source.Timeout = b.Selects(source.Name), cfg.SourceTimeout(source.Config)
		source.Objects, source.Secrets, source.After, source.AfterApply = slices.Clone(given.Objects), slices.Clone(given.Secrets), nil, nil
		b.Sources = append(b.Sources, source)
	}
	// After --only a revision has sources of several runs, whose edges may close a cycle.
	known := func(from *Source, edges []string) (kept []string) {
		for _, name := range edges {
			if b.Source(name) != nil {
				kept = b.withEdge(from, kept, name)
			}
		}
		return kept
	}
	for i, source := range b.Sources {
		source.After = known(source, sources[i].After)
		source.AfterApply, source.Config.Needs = known(source, sources[i].AfterApply), source.After
	}
	b.work = b.Sources
	b.collectSecrets()
	if err := b.checkOnly(live.Inventory.Sources()); err != nil {
		return nil, err
	}
	return b.Set, b.merge(ctx)
}
