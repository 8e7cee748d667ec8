package desired

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/transform"
)

// A workload that restarts before its ConfigMap or Secret is written reads the old one, and does not restart again.
// So its source waits until the other source is applied. If that one has to come later, the object alone is written ahead.

// ConfigOrder says how a source's workloads come after the config of other sources, under restart-on-config.
type ConfigOrder struct {
	// After names the selected sources that are applied first.
	After []string
	// Ahead holds, by their source, the objects that this source writes before its own.
	Ahead map[string][]object.ID
}

// WritesFirst reports whether the run writes an object before the workloads of the source.
func (s *Source) WritesFirst(o *object.Object) bool {
	return o.Source == s.Name || slices.Contains(s.ConfigOrder.After, o.Source) || slices.Contains(s.ConfigOrder.Ahead[o.Source], o.ID())
}

// Configs returns the ConfigMaps and Secrets whose data the sources declare. The cluster fills in a token Secret.
func (s *Set) Configs() map[object.ID]*object.Object {
	configs := map[object.ID]*object.Object{}
	for _, o := range s.Objects() {
		if _, isToken := object.TokenAccount(o.Unstructured); o.ID().IsConfig() && !isToken {
			configs[o.ID()] = o
		}
	}
	return configs
}

// configOrderer adds the edges of restart-on-config to the graph of all others.
type configOrderer struct {
	*builder
	all *graph.Graph
	// added has only the new edges.
	added graph.Graph
}

// orderConfigs adds the edges that are certain first, so that a guess never takes their place.
func (b *builder) orderConfigs(ctx context.Context, all *graph.Graph) error {
	readers := slices.DeleteFunc(slices.Clone(b.work), func(source *Source) bool { return !source.Selected || !b.restartsOnConfig(source) })
	if b.late != "" || b.live == nil || len(readers) == 0 {
		return nil
	}
	o, configs := &configOrderer{builder: b, all: all}, b.Configs()
	later, unknown := map[*Source][]*object.Object{}, map[*Source][]object.ID{}
	for _, reader := range readers {
		refs, err := b.configRefs(ctx, reader)
		if err != nil {
			return err
		}
		for _, ref := range refs {
			if declared := configs[ref.ID]; declared != nil {
				if !o.follow(reader, declared.Source) {
					later[reader] = append(later[reader], declared)
				}
			} else if owner := b.likelyOwner(ref.ID); owner != nil {
				o.follow(reader, owner.Name)
			} else {
				unknown[reader] = append(unknown[reader], ref.ID)
			}
		}
	}
	if err := o.guess(ctx, readers, unknown); err != nil {
		return err
	}
	for reader, objects := range later {
		reader.ConfigOrder.Ahead = map[string][]object.ID{}
		for _, declared := range objects {
			// What a deferred source declares is not known before its turn.
			if !o.added.Reaches(declared.Source, func(name string) bool { return b.Source(name).mayBeDeferred() }) {
				reader.ConfigOrder.Ahead[declared.Source] = append(reader.ConfigOrder.Ahead[declared.Source], declared.ID())
			}
		}
	}
	return nil
}

// follow puts the reader after a source. It returns false if that would close a cycle.
func (o *configOrderer) follow(reader *Source, name string) bool {
	if name == reader.Name || !o.Selects(name) {
		return true
	}
	reader.ConfigOrder.After = withEdge(o.all, reader, reader.ConfigOrder.After, name)
	return slices.Contains(reader.ConfigOrder.After, name) && o.added.Add(reader.Name, name) == nil
}

// guess covers what only the rendering of a waiting source will show. Unknown holds what each reader reads and no source is known to have.
func (o *configOrderer) guess(ctx context.Context, readers []*Source, unknown map[*Source][]object.ID) error {
	waiting := slices.DeleteFunc(slices.Clone(o.work), func(source *Source) bool { return !source.Waiting || !source.Selected })
	if len(waiting) == 0 {
		return nil
	}
	// Where two guesses exclude each other, the source that is later in the config follows.
	for _, reader := range slices.Backward(readers) {
		mayBeDeclared, err := o.mayBeDeclared(ctx, unknown[reader])
		if err != nil {
			return err
		}
		for _, source := range waiting {
			if mayBeDeclared {
				o.follow(reader, source.Name)
			}
		}
	}
	for _, reader := range slices.Backward(readers) {
		for _, source := range o.work {
			if reader.Waiting && (source.Waiting || slices.ContainsFunc(source.Objects, func(o *object.Object) bool { return o.ID().IsConfig() })) {
				o.follow(reader, source.Name)
			}
		}
	}
	return nil
}

// mayBeDeclared is false if all the objects exist and are somebody else's.
func (b *builder) mayBeDeclared(ctx context.Context, ids []object.ID) (bool, error) {
	for _, id := range ids {
		live, err := b.live.Client.Get(ctx, id, "v1", kube.Metadata)
		switch {
		case apierrors.IsForbidden(err):
		case err != nil:
			return false, fmt.Errorf("read %s: %w", id, err)
		case live == nil || live.GetLabels()[kube.OwnerLabel] == b.config.Name:
			return true, nil
		}
	}
	return false, nil
}

// likelyOwner returns the unrendered source whose sketch has the object, or else the one that has deployed it, or nil.
func (b *builder) likelyOwner(id object.ID) *Source {
	for _, source := range b.work {
		if slices.ContainsFunc(source.sketch, func(o *object.Object) bool { return source.inNamespace(o.ID()) == id }) {
			return source
		}
	}
	return b.unavailableOwner(id)
}

// inNamespace completes an ID from the source's sketch.
func (s *Source) inNamespace(id object.ID) object.ID {
	id.Namespace = cmp.Or(id.Namespace, s.Config.Namespace)
	return id
}

func (s *Source) mayBeDeferred() bool { return s.Waiting || s.LooksUp && len(s.DependsOn()) > 0 }

func (b *builder) restartsOnConfig(source *Source) bool {
	if source.Waiting {
		return slices.ContainsFunc(slices.Concat(b.config.Transforms, source.Config.Transforms), func(t config.Transform) bool { return t.Name == transform.RestartOnConfig })
	}
	return slices.ContainsFunc(source.Objects, func(o *object.Object) bool { return o.RestartsOnConfig })
}

// configRefs takes the sketch and the deployed workloads of a source that is not rendered yet.
func (b *builder) configRefs(ctx context.Context, source *Source) (refs []object.ConfigRef, _ error) {
	for _, o := range source.Objects {
		if o.RestartsOnConfig {
			refs = append(refs, object.ConfigRefs(o.Unstructured)...)
		}
	}
	if !source.Waiting {
		return refs, nil
	}
	for _, o := range source.sketch {
		for _, ref := range object.ConfigRefs(o.Unstructured) {
			if o.ID().RollsOut() {
				refs = append(refs, object.ConfigRef{ID: source.inNamespace(ref.ID)})
			}
		}
	}
	for _, entry := range inventory.Select(b.live.Inventory.Objects, func(e inventory.Entry) bool { return e.Source == source.Name && e.RollsOut() }) {
		live, err := b.live.Client.Get(ctx, entry.ID, "", kube.FullObject)
		if live != nil {
			refs = append(refs, object.ConfigRefs(live)...)
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("read %s, to find its ConfigMaps and Secrets: %w", entry.ID, err)
		}
	}
	return refs, nil
}
