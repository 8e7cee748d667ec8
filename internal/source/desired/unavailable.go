package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// A source outside --only that cannot be fetched does not stop the run. Its objects are unknown, so
// the run assumes the worst: it still declares all that the inventory lists for it, and may declare anything else.

// isUnknown is also true for a source that is waiting.
func (s *Source) isUnknown() bool { return s.fetchErr != nil || s.Waiting }

// HasUnknownSources reports whether a source is not rendered, and so may declare any object.
func (s *Set) HasUnknownSources() bool { return slices.ContainsFunc(s.Sources, (*Source).isUnknown) }

// Unavailable returns the names of such sources, of those that are waiting for the whole run, and of the handed-over ones that
// cannot be read, which come with the cause. If there are any, nothing may be pruned.
func (s *Set) Unavailable() []string {
	var names []string
	for _, source := range s.Sources {
		if source.isUnknown() && !s.Selects(source.Name) {
			names = append(names, source.Name)
		} else if source.HandedOver != nil && source.HandedOver.loadErr != nil {
			cause := s.mask.Message(fault.List(source.HandedOver.loadErr)[0].Message)
			names = append(names, fmt.Sprintf("%s (%s)", source.Name, sandbox.WithoutStandIns(cause)))
		}
	}
	return names
}

// tolerateFetchError returns err, unless the run can do without the source.
func (s *Source) tolerateFetchError(ctx context.Context, err error) error {
	if _, failed := errors.AsType[*fetch.Error](err); !failed || s.Selected || ctx.Err() != nil {
		return err
	}
	s.fetchErr = err
	return nil
}

// unavailableOwner returns the unavailable source that declared an object when it was last deployed, or nil.
func (b *builder) unavailableOwner(id object.ID) *Source {
	if b.live == nil {
		return nil
	}
	entry := b.live.Inventory.Objects[id]
	if source := b.Source(entry.Source); source != nil && source.isUnknown() && !entry.Implicit {
		return source
	}
	return nil
}

// coverUnavailable does from the inventory what the unavailable sources' objects would have done.
func (b *builder) coverUnavailable(ctx context.Context) error {
	if b.late != "" || !b.HasUnknownSources() {
		return nil
	}
	for _, source := range b.Sources {
		if source.fetchErr != nil {
			b.Warnings = append(b.Warnings, fmt.Sprintf("%s: %v; the run goes on without this source, and prunes nothing", source.Name, source.fetchErr))
		} else if source.Blocker != nil && source.Blocker.LacksSecrets && !source.Selected {
			b.Warnings = append(b.Warnings, source.NotRendered()+"; the run goes on without this source, and prunes nothing")
		}
	}
	if b.live == nil {
		return nil
	}
	var errs []error
	for _, o := range b.Objects() {
		if owner := b.unavailableOwner(o.ID()); owner != nil && owner.fetchErr != nil && b.Selects(o.Source) {
			errs = append(errs, fault.WithSource(o.Source, fmt.Errorf(
				"%s belongs to source %q, which may still declare it; run again when that can be fetched: %w", o.ID(), owner.Name, owner.fetchErr)))
		}
	}
	defer b.collectSecrets()
	for _, entry := range b.live.Inventory.Entries() {
		// A source's depth, which orders deletions, may come from a CRD or a Namespace of an unavailable one.
		if source := b.Source(entry.Source); source != nil {
			source.Depth = max(source.Depth, entry.Depth)
		}
		if !entry.IsSecret() || b.unavailableOwner(entry.ID) == nil {
			continue
		}
		live, err := b.live.Client.Get(ctx, entry.ID, "", kube.FullObject)
		if live != nil {
			b.addLookedUpSecret(live)
		} else if err != nil && !apierrors.IsForbidden(err) {
			errs = append(errs, fmt.Errorf("read %s, to mask its values: %w", entry.ID, err))
		}
	}
	return fault.Join(errs...)
}
