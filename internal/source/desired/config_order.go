package desired

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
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

// orderConfigs takes the graph of all other edges, and adds to it. Known references go first, so that a guess never takes their place.
func (b *builder) orderConfigs(ctx context.Context, all *graph.Graph) error {
	readers := slices.DeleteFunc(slices.Clone(b.work), func(source *Source) bool { return !source.Selected || !b.restartsOnConfig(source) })
	if b.late != "" || b.live == nil || len(readers) == 0 {
		return nil
	}
	configs, onlyConfigs := b.Configs(), &graph.Graph{}
	follow := func(reader *Source, name string) bool {
		if name != reader.Name && b.Selects(name) {
			reader.ConfigOrder.After = withEdge(all, reader, reader.ConfigOrder.After, name)
		}
		follows := slices.Contains(reader.ConfigOrder.After, name)
		if follows {
			onlyConfigs.Add(reader.Name, name)
		}
		return follows
	}
	later, undeclared := map[*Source][]*object.Object{}, map[*Source][]object.ID{}
	for _, reader := range readers {
		refs, err := b.configRefs(ctx, reader)
		if err != nil {
			return err
		}
		for _, ref := range refs {
			if o := configs[ref.ID]; o != nil {
				if !follow(reader, o.Source) && o.Source != reader.Name && b.Selects(o.Source) {
					later[reader] = append(later[reader], o)
				}
			} else if owner := b.unavailableOwner(ref.ID); owner != nil {
				follow(reader, owner.Name)
			} else {
				undeclared[reader] = append(undeclared[reader], ref.ID)
			}
		}
	}
	// Among sources of which nothing is known, the later one in the config follows the earlier.
	for _, reader := range slices.Backward(readers) {
		for _, other := range b.work {
			mayHave, err := b.mayHaveConfigOf(ctx, other, reader, undeclared[reader])
			if err != nil {
				return err
			}
			if mayHave {
				follow(reader, other.Name)
			}
		}
	}
	for reader, objects := range later {
		reader.ConfigOrder.Ahead = map[string][]object.ID{}
		for _, o := range objects {
			// What a deferred source declares is not known before its turn.
			if !onlyConfigs.Reaches(o.Source, func(name string) bool { return b.Source(name).mayBeDeferred() }) {
				reader.ConfigOrder.Ahead[o.Source] = append(reader.ConfigOrder.Ahead[o.Source], o.ID())
			}
		}
	}
	return nil
}

func (s *Source) mayBeDeferred() bool { return s.Waiting || s.LooksUp && len(s.DependsOn()) > 0 }

func (b *builder) restartsOnConfig(source *Source) bool {
	if source.Waiting {
		return slices.ContainsFunc(slices.Concat(b.config.Transforms, source.Config.Transforms), func(t config.Transform) bool { return t.Name == transform.RestartOnConfig })
	}
	return slices.ContainsFunc(source.Objects, func(o *object.Object) bool { return o.RestartsOnConfig })
}

// configRefs takes the deployed workloads for a source that is not rendered yet.
func (b *builder) configRefs(ctx context.Context, source *Source) (refs []object.ConfigRef, _ error) {
	for _, o := range source.Objects {
		if o.RestartsOnConfig {
			refs = append(refs, object.ConfigRefs(o.Unstructured)...)
		}
	}
	if !source.Waiting {
		return refs, nil
	}
	for _, entry := range b.live.Inventory.Entries() {
		if entry.Source != source.Name || !entry.RollsOut() {
			continue
		}
		live, err := b.live.Client.Get(ctx, entry.ID, "", kube.FullObject)
		if live != nil {
			refs = append(refs, object.ConfigRefs(live)...)
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("read %s, to find its ConfigMaps and Secrets: %w", entry.ID, err)
		}
	}
	return refs, nil
}

// mayHaveConfigOf reports whether a source may turn out to declare what the reader reads, once both are rendered.
// Undeclared is what the reader reads and no rendered source has.
func (b *builder) mayHaveConfigOf(ctx context.Context, source, reader *Source, undeclared []object.ID) (bool, error) {
	if reader.Waiting {
		return source.Waiting || slices.ContainsFunc(source.Objects, func(o *object.Object) bool { return o.ID().IsConfig() }), nil
	}
	if !source.Waiting || !source.Selected {
		return false, nil
	}
	for _, id := range undeclared {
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
