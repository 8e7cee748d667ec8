package rollout

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// Letting go has three steps. Helm's record is written, if there is one. Then one write to the state turns the objects
// into departures, which no run prunes. Then each loses its label and its field manager. Any later run can finish that.

// parting is what the deployment lets go of in one source, by handover or by forget.
type parting struct {
	source  string
	entries []inventory.Entry
	// releases are keys in the inventory.
	releases []string
	// hooks may have left objects. Those of the stored releases need not be among them.
	hooks []object.ID
	// helm is nil unless Helm gets a record.
	helm *helmRecord
	// handover is nil for a source that the state is to forget.
	handover *inventory.Handover
}

// helmRecord is a release as Helm is to store it.
type helmRecord struct {
	release *helmrelease.Release
	// members are the objects in its manifest.
	members map[object.ID]bool
}

// helmRecordOf fails for a record that is too large.
func helmRecordOf(ctx context.Context, u *sourceUnit) (*helmRecord, error) {
	var owned []*object.Object
	for _, step := range u.steps {
		if !step.Unowned {
			owned = append(owned, step.Object)
		}
	}
	stored, members, err := u.HelmRelease(ctx, owned)
	record := &helmRecord{release: stored, members: map[object.ID]bool{}}
	for _, o := range members {
		record.members[o.ID()] = true
	}
	return record, err
}

// part takes the first two steps. Other units may be running. Parted is true once the inventory in memory has the departures, even with an error.
func (d *Deployment) part(ctx context.Context, p *Plan, partings ...*parting) (parted bool, _ error) {
	var departures []inventory.Departure
	for _, one := range partings {
		prepared, err := d.prepareParting(ctx, p, one)
		if err != nil {
			return false, fault.WithSource(one.source, err)
		}
		departures = append(departures, prepared...)
	}
	for _, one := range partings {
		if one.helm == nil {
			continue
		}
		if err := d.session.RetryWrite(ctx, func() error { return helmstore.Write(ctx, d.session.Client, one.helm.release) }); err != nil {
			return false, fault.WithSource(one.source, err)
		}
	}
	d.session.WithInventory(func(inv *inventory.Inventory) {
		inv.Departures = slices.Concat(inv.Departures, departures)
		inv.Sealed = inv.Sealed || slices.ContainsFunc(departures, func(departure inventory.Departure) bool { return d.Mask.Contains(departure.String()) })
		for _, one := range partings {
			one.removeFrom(inv, d.session.Store.Digest)
			inv.Sealed = inv.Sealed || one.handover != nil && slices.ContainsFunc(one.handover.Namespaces, d.Mask.Contains)
		}
	})
	if err := d.session.Save(ctx); err != nil {
		return true, err
	}
	for _, one := range partings {
		for _, key := range one.releases {
			if err := d.releases.Remove(ctx, key); err != nil {
				return true, err
			}
		}
	}
	return true, nil
}

// prepareParting finishes the source's resizes, and returns its departures.
func (d *Deployment) prepareParting(ctx context.Context, p *Plan, one *parting) (departures []inventory.Departure, _ error) {
	for _, entry := range one.entries {
		if _, err := d.finishRecreation(ctx, entry, p.timeoutOf(one.source)); err != nil {
			return nil, err
		}
		departure := inventory.Departure{ID: entry.ID, UID: entry.UID, Source: one.source}
		if one.helm != nil && one.helm.members[entry.ID] {
			departure.HelmRelease = one.helm.release.Namespace + "/" + one.helm.release.Name
		}
		departures = append(departures, departure)
	}
	for _, key := range one.releases {
		left, err := d.leftByHooks(ctx, one, key)
		if err != nil {
			return nil, err
		}
		for _, id := range slices.SortedFunc(maps.Keys(left), object.ID.Compare) {
			departures = append(departures, inventory.Departure{ID: id, UID: left[id], Source: one.source})
		}
	}
	return departures, nil
}

// leftByHooks returns the objects that a release's hooks may have left, with their UIDs where those can be listed.
// An earlier revision may have had hooks of other names.
func (d *Deployment) leftByHooks(ctx context.Context, one *parting, key string) (map[object.ID]types.UID, error) {
	stored, err := d.releases.HookObjects(ctx, release.Uninstall{Key: key, Release: inventory.Release{Source: one.source}}, d.Mask)
	if err != nil {
		return nil, err
	}
	left, places := map[object.ID]types.UID{}, map[kube.Query]bool{}
	for _, id := range slices.Concat(stored, one.hooks) {
		if _, served := d.session.Client.Catalog().Kind(id.GroupKind()); served {
			left[id] = ""
			places[kube.Query{Kind: id.GroupKind().WithVersion(""), Namespace: id.Namespace, Labels: kube.HookLabel, Detail: kube.Metadata}] = true
		}
	}
	for query := range places {
		listed, err := d.session.Client.List(ctx, query)
		if err != nil && !kube.IsRBACForbidden(err) && !kube.IsUnknownKind(err) {
			return nil, fmt.Errorf("list the objects of the kind %s that hooks have left: %w", query.Kind.Kind, err)
		}
		for _, live := range listed {
			// Another deployment's label means that the release has moved: to this one if it hands it over, and perhaps away if it forgets it.
			isOurs := live.GetLabels()[kube.HookLabel] == d.Config.Name || one.handover != nil
			if of := hooks.ReleaseOf(live); of == key && isOurs {
				left[object.IDOf(live)] = live.GetUID()
			} else if of != "" {
				delete(left, object.IDOf(live))
			}
		}
	}
	for _, entry := range one.entries {
		delete(left, entry.ID)
	}
	return left, nil
}

func (one *parting) removeFrom(inv *inventory.Inventory, digest func([]byte) string) {
	var contents []string
	for _, entry := range one.entries {
		delete(inv.Objects, entry.ID)
		contents = append(contents, digest(handedOverObject(entry.ID)))
	}
	for _, key := range one.releases {
		delete(inv.Releases, key)
		contents = append(contents, digest(handedOverRelease(key)))
	}
	if one.handover != nil {
		handover := *one.handover
		handover.Contents = union(inv.Handovers[one.source].Contents, contents)
		inv.Handovers = with(inv.Handovers, one.source, handover)
	} else {
		delete(inv.Handovers, one.source)
		maps.DeleteFunc(inv.Projects, func(_, source string) bool { return source == one.source })
	}
	inv.LeftBehind = one.withoutLeftBehind(inv.LeftBehind, inv)
}

// withoutLeftBehind drops what the source's adopted Helm release had left. The source may have been renamed since it adopted that.
func (one *parting) withoutLeftBehind(all []inventory.LeftBehind, inv *inventory.Inventory) []inventory.LeftBehind {
	return slices.DeleteFunc(slices.Clone(all), func(left inventory.LeftBehind) bool {
		isOfRelease := slices.ContainsFunc(one.releases, func(key string) bool { return path.Base(key) == left.Release })
		return left.Source == one.source || isOfRelease && !slices.Contains(inv.Sources(), left.Source)
	})
}

// finishDepartures takes the last step for the selected sources. It skips an object that the inventory lists again.
func (d *Deployment) finishDepartures(ctx context.Context, selects func(source string) bool) error {
	var first, last []inventory.Departure
	d.session.WithInventory(func(inv *inventory.Inventory) {
		for _, departure := range inv.Departures {
			// If the run is killed and the state is lost too, only the first kind shows that the source was handed over.
			switch _, listed := inv.Objects[departure.ID]; {
			case listed || !selects(departure.Source):
			case departure.MayOutlastUninstall():
				last = append(last, departure)
			default:
				first = append(first, departure)
			}
		}
	})
	for _, departures := range [][]inventory.Departure{first, last} {
		if err := inParallel(d.session.Client.Parallel, departures, func(departure inventory.Departure) error {
			if err := d.disown(ctx, departure); err != nil {
				return fmt.Errorf("let go of %s: %w; run the command again", departure.ID, err)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	d.session.WithInventory(func(inv *inventory.Inventory) {
		inv.Departures = slices.DeleteFunc(slices.Clone(inv.Departures), func(departure inventory.Departure) bool { return selects(departure.Source) })
	})
	return nil
}

// inParallel works on every item, and returns the first error.
func inParallel[T any](limit int, items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return fault.CatchPanic(func() error { return work(item) }) })
	}
	return group.Wait()
}
