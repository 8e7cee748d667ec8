package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// Forget takes a source out of the state, and deletes nothing.
func (r *Run) Forget(ctx context.Context, source string) error {
	r.command = commandForget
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
			if err := fault.CatchPanic(func() error { return r.unlabel(ctx, entry) }); err != nil {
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
	maps.DeleteFunc(inv.Projects, func(_, owner string) bool { return owner == source })
	if err := r.releases.Forget(ctx, source); err != nil {
		return err
	}
	return r.removeUnusedStacks(ctx)
}

// unlabel sends the resourceVersion along, so that it never changes an object that another owner has by then.
func (r *Run) unlabel(ctx context.Context, entry inventory.Entry) error {
	client := r.session.Client
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		live, err := client.Get(ctx, entry.ID, "", kube.Metadata)
		if kube.IsUnknownKind(err) {
			err = client.CheckKindRemoved(ctx, entry.GroupKind())
			if apierrors.IsForbidden(err) { // no later run could tell either
				r.warn(fmt.Sprintf("%s keeps the label %s, if it exists: %v", entry.ID, kube.OwnerLabel, err))
				err = nil
			}
		}
		if live == nil || live.GetLabels()[kube.OwnerLabel] != r.config.Name {
			return false, err
		}
		_, err = client.MergePatch(ctx, entry.ID, "", map[string]any{"metadata": map[string]any{
			"resourceVersion": live.GetResourceVersion(), "labels": map[string]any{kube.OwnerLabel: nil},
		}})
		return apierrors.IsConflict(err) || kube.IsObjectNotFound(err), err
	})
}
