package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// Forget takes a source out of the state, and deletes nothing.
func (r *Run) Forget(ctx context.Context, source string) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	checkKnown := func(context.Context) error {
		if known := r.session.Inventory.Sources(); !slices.Contains(known, source) {
			return fmt.Errorf("the state of %q has no source %q; it has [%s]", r.config.Name, source, strings.Join(known, ", "))
		}
		return nil
	}
	if err := checkKnown(ctx); err != nil {
		return err
	}
	ctx, err := r.lock(ctx, checkKnown)
	if err != nil {
		return err
	}
	r.markStarted()
	r.opts.Desired.Only = []string{source}
	return r.finish(ctx, r.disown(ctx, source))
}

// disown removes the owner label first, because a rebuilt state would claim labelled objects again.
func (r *Run) disown(ctx context.Context, source string) error {
	inv := r.session.Inventory
	entries := slices.DeleteFunc(inv.Entries(), func(entry inventory.Entry) bool { return entry.Source != source })
	var group errgroup.Group
	group.SetLimit(r.session.Client.Parallel)
	for _, entry := range entries {
		group.Go(func() error {
			if err := r.unlabel(ctx, entry); err != nil {
				return fmt.Errorf("take the owner label off %s: %w; run forget again", entry.ID, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, entry := range entries {
		delete(inv.Objects, entry.ID)
	}
	if err := r.releases.Forget(ctx, source); err != nil {
		return err
	}
	return r.removeUnusedStacks(ctx)
}

func (r *Run) unlabel(ctx context.Context, entry inventory.Entry) error {
	live, err := r.session.Client.Get(ctx, entry.ID, "", kube.Metadata)
	if kube.IsUnknownKind(err) || err == nil && (live == nil || live.GetLabels()[kube.OwnerLabel] != r.config.Name) {
		return nil
	}
	if err == nil {
		_, err = r.session.Client.MergePatch(ctx, entry.ID, "", map[string]any{"metadata": map[string]any{"labels": map[string]any{kube.OwnerLabel: nil}}})
	}
	return err
}
