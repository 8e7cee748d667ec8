package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// A source with handover is like any other until it has been installed. From then on it has no objects.
// The state says when that is. Where it does not, the cluster does.

// HandedOver describes a source that another tool has.
type HandedOver struct {
	// Recorded is false if only the cluster has shown it.
	Recorded bool
	// Namespaces are set unless it is recorded.
	Namespaces []string
	// Entries and Releases are what the deployment still has of the source. A run lets go of them, and deletes none.
	Entries  []inventory.Entry
	Releases []string
	// loadErr is set if the source's files cannot be read, so that any object may have moved into them.
	loadErr error
}

// markRecordedHandovers comes before the sources are loaded.
func (b *builder) markRecordedHandovers(context.Context) error {
	for _, source := range b.work {
		if b.live == nil || source.Config.Handover == "" {
			continue
		}
		if handover, recorded := b.live.Inventory.Handovers[source.Name]; recorded && !handover.LeftConfig {
			source.HandedOver = &HandedOver{Recorded: true}
		}
	}
	return nil
}

// loadHandedOver finds the objects that have moved into the source's files from another source, so that they are not pruned.
// Nothing of the source is applied, so none of its errors stops the run. They only postpone the pruning.
func (b *builder) loadHandedOver(ctx context.Context, env render.Env, source *Source) error {
	// Only the names count, so no live value is kept. The build is not cached, since a chart's values may hold secrets.
	env.Lookup, env.Temporary = nil, true
	err := b.loadWithOutputs(ctx, env, source)
	if err == nil && source.Waiting && source.sketch == nil && len(source.Config.Outputs) == 0 {
		err = errors.New("it needs the outputs of " + strings.Join(source.Uses.Pending, ", "))
	}
	if source.Config.Kind() != config.ChartSource {
		source.HandedOver.loadErr = err
	}
	for _, o := range slices.Concat(source.Objects, source.sketch) {
		id := o.ID()
		id.Namespace = b.namespaceFor(source, id)
		if entry, listed := b.live.Inventory.Objects[id]; listed {
			source.HandedOver.Entries = append(source.HandedOver.Entries, entry)
		}
	}
	if source.dropContent(); len(source.Config.Outputs) == 0 {
		source.Uses, source.Waiting, source.Blocker = output.Use{}, false, nil
	}
	return ctx.Err()
}

func (s *Source) dropContent() {
	s.Objects, s.sketch, s.Hooks, s.Tests, s.Conditions = nil, nil, nil, nil, nil
	s.Release, s.chart, s.kustomization, s.chartOutput, s.LooksUp, s.unreadSecrets = nil, nil, nil, nil, false, nil
}

// skipHandedOver keeps such sources out of the later stages.
func (b *builder) skipHandedOver(context.Context) error {
	b.work = slices.DeleteFunc(slices.Clone(b.work), func(source *Source) bool { return source.HandedOver != nil })
	return nil
}

// findHandovers looks in the cluster for the sources whose handover the state lacks. It follows the transforms, which can drop objects.
func (b *builder) findHandovers(ctx context.Context) error {
	err := b.eachSource(func(source *Source) error {
		if b.live == nil || source.Config.Handover == "" || source.HandedOver != nil || !source.Selected || source.isUnknown() {
			return nil
		}
		lives, err := b.readMetadata(ctx, source.Objects)
		if err != nil {
			return err
		}
		seen := sight(source.Objects, lives, b.live.Inventory, b.config.Name)
		isTheirs := seen == theirs
		if seen == absent {
			isTheirs, err = b.isOnlyInHelm(ctx, source) // a later version of the chart may have renamed every object
		}
		if isTheirs {
			b.markHandedOver(source, lives)
		}
		return err
	})
	return cmp.Or(err, b.skipHandedOver(ctx))
}

// isOnlyInHelm reports whether Helm has the release of a source with handover, and the state has not.
func (b *builder) isOnlyInHelm(ctx context.Context, source *Source) (bool, error) {
	if b.live == nil || source.Config.Handover == "" || source.Release == nil {
		return false, nil
	}
	if _, recorded := b.live.Inventory.Releases[source.Release.Key()]; recorded {
		return false, nil
	}
	return helmstore.Exists(ctx, b.live.Client, source.Config.Namespace, source.Release.Name())
}

// unlessInHelm returns a source's error, unless only Helm has the source. It then marks that as handed over: the new
// owner may have changed what the chart looks up, and nothing would be applied. If the check fails too, the source's error says more.
func (b *builder) unlessInHelm(ctx context.Context, source *Source, failure error) error {
	if failure == nil {
		return nil
	}
	if isTheirs, _ := b.isOnlyInHelm(ctx, source); !isTheirs {
		return failure
	}
	// An interrupted handover may have left the deployment's label on the objects in Helm's record.
	var objects []*object.Object
	if inHelm, _ := helmstore.Find(ctx, b.live.Client, source.Config.Namespace, source.Release.Name()); inHelm != nil {
		objects, _ = inHelm.Objects(ctx)
	}
	source.Objects = append(objects, source.Objects...)
	b.placeInNamespace(source)
	lives, err := b.readMetadata(ctx, source.Objects)
	if err != nil {
		return failure
	}
	b.markHandedOver(source, lives)
	return nil
}

// sighting is what the cluster shows of a source.
type sighting int

const (
	absent sighting = iota
	// ours is a source that this deployment manages, or has begun to install.
	ours
	theirs
)

// sight takes the live objects by their IDs. An object that outlasts an uninstall counts only in a source that has no others.
func sight(objects []*object.Object, lives map[object.ID]*unstructured.Unstructured, inv *inventory.Inventory, deployment string) sighting {
	telling := slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool {
		return o.ID().MayOutlastUninstall() || object.HasKeepPolicy(o.Unstructured)
	})
	if len(telling) == 0 {
		telling = slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return o.ID().IsNamespace() })
	}
	if len(telling) == 0 {
		telling = objects
	}
	var managed, labelled, foreign bool
	for _, o := range telling {
		live, entry := lives[o.ID()], inv.Objects[o.ID()]
		switch {
		case live == nil:
		case entry.Adopting:
			managed = true
		case kube.TakenOverBy(live) != "" && live.GetLabels()[kube.OwnerLabel] == deployment:
			return theirs
		case live.GetLabels()[kube.OwnerLabel] != deployment && live.GetUID() != entry.UID:
			foreign = true
		case entry.Source != "": // an entry that was rebuilt from its label has none
			managed = true
		default:
			labelled = true
		}
	}
	switch {
	case foreign && !managed:
		return theirs
	case managed || labelled:
		return ours
	default:
		return absent
	}
}

// markHandedOver also lists the objects that only their label makes the deployment's, as after a lost state.
func (b *builder) markHandedOver(source *Source, lives map[object.ID]*unstructured.Unstructured) {
	inv, entries := b.live.Inventory, map[object.ID]inventory.Entry{}
	for id, live := range lives {
		if live.GetLabels()[kube.OwnerLabel] == b.config.Name {
			entries[id] = inventory.Entry{ID: id, UID: live.GetUID()}
		}
	}
	for id, entry := range inv.Objects {
		if entry.Source == source.Name || lives[id] != nil {
			entries[id] = entry
		}
	}
	remains := &HandedOver{Namespaces: source.namespaces(), Entries: inventory.Sorted(entries)}
	for _, key := range slices.Sorted(maps.Keys(inv.Releases)) {
		if inv.Releases[key].Source == source.Name || source.Release != nil && source.Release.Key() == key {
			remains.Releases = append(remains.Releases, key)
		}
	}
	source.HandedOver = remains
	source.dropContent()
}

// readMetadata leaves out the objects that are missing or being deleted. Those that cannot be read so far are left for the plan to report.
func (b *builder) readMetadata(ctx context.Context, objects []*object.Object) (map[object.ID]*unstructured.Unstructured, error) {
	var group errgroup.Group
	group.SetLimit(b.live.Client.Parallel)
	read := make([]*unstructured.Unstructured, len(objects))
	for i, o := range objects {
		if _, served := b.live.Client.Catalog().Kind(o.ID().GroupKind()); !served {
			continue
		}
		group.Go(func() error {
			err := fault.CatchPanic(func() (err error) {
				read[i], err = b.live.Client.Get(ctx, o.ID(), "", kube.Metadata)
				return err
			})
			if err == nil || apierrors.IsForbidden(err) || kube.IsWebhookDown(err) || kube.IsUnknownKind(err) {
				return nil
			}
			return fmt.Errorf("read %s, to tell whether the source is installed: %w", o.ID(), err)
		})
	}
	err := group.Wait()
	lives := map[object.ID]*unstructured.Unstructured{}
	for i, live := range read {
		if live != nil && live.GetDeletionTimestamp() == nil {
			lives[objects[i].ID()] = live
		}
	}
	return lives, err
}

// HelmRelease describes a rendered chart as Helm would store it, given the objects that the deployment owns of it.
// Members are those that belong in Helm's manifest.
func (s *Source) HelmRelease(ctx context.Context, owned []*object.Object) (_ *helmrelease.Release, members []*object.Object, _ error) {
	members = s.chart.FromTemplates(owned)
	stored, err := s.chart.HelmRelease(ctx, s.chartOutput.Rendering, members, s.Hooks)
	if err == nil {
		err = helmstore.CheckSize(stored)
	}
	return stored, members, err
}
