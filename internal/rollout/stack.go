package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/programs"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// objectsPerStack limits the cost of a small change, since an update registers every member of its stack.
	objectsPerStack = 500
	// The API server is the limit, so more shards gain next to nothing; docs/performance.md has the measurements.
	crdsPerShard = 250
	maxShards    = 4
)

// stack is one of the deployment's own Pulumi stacks: a CRD shard, a source, a part of a very large source, or the outputs.
type stack struct {
	name string
	// source is nil for a shard.
	source  *desired.Source
	members []member
	// outputs are set for the stack of the deployment's outputs, which has nothing else.
	outputs map[string]engine.Output

	// retained and digest are set by markStale.
	retained []object.ID
	digest   string

	ran  bool
	took time.Duration
}

// member is an object in a stack.
type member struct {
	entry *inventory.Entry
	// action is the planned one. The step's own can change while it is applied.
	action report.Action
	// digest covers the manifest.
	digest string
	// step is nil for a CRD of a source that --only leaves out.
	step *plan.Step
	// secret is true if the manifest may hold one of the run's known secrets.
	secret bool
}

func (r *Run) stacks() []*stack {
	var all []*stack
	for _, s := range r.shards {
		all = append(all, s.stack)
	}
	for _, s := range r.sources {
		all = append(all, s.stacks...)
	}
	if r.outputsStack != nil {
		all = append(all, r.outputsStack)
	}
	return all
}

func memberFor(step *plan.Step) member {
	return member{entry: &step.Entry, action: step.Action, digest: step.Digest(), step: step}
}

// planStacks gives each object but the CRDs a stack, and notes that in its inventory entry.
func (s *source) planStacks() {
	r := s.run
	var members []member
	for _, step := range s.steps {
		if !step.Unowned && !step.Entry.IsCRD() {
			m := memberFor(step)
			m.secret = r.writing && s.Release == nil && step.Manifest() != nil && r.mask.MayHold(step.Manifest().Object)
			members = append(members, m)
		}
	}
	s.stacks = nil
	for i := range max(1, ceilDiv(len(members), objectsPerStack)) {
		name := state.SourceStackPrefix + s.Name
		if i > 0 {
			name += fmt.Sprint(".", i+1) // no source has a dot in its name
		}
		s.stacks = append(s.stacks, &stack{name: name, source: s.Source})
	}
	distribute(members, s.stacks, objectsPerStack)
}

// planShards does the same for the CRDs of all sources.
func (r *Run) planShards() {
	r.shards = nil
	var crds []member
	for _, s := range r.sources {
		for _, step := range s.steps {
			if !step.Unowned && step.Entry.IsCRD() {
				crds = append(crds, memberFor(step))
			}
		}
	}
	leaves := func(removal *plan.Removal) bool { return removal.IsCRD() }
	if len(crds) == 0 && !slices.ContainsFunc(r.plan.Removals, leaves) {
		return
	}
	// The CRDs of a source that is held or outside --only stay members as they were last applied, and nothing is written to them.
	selected := map[object.ID]bool{}
	for _, m := range crds {
		selected[m.entry.ID] = true
	}
	for id, entry := range r.plan.Owned {
		if id.IsCRD() && !selected[id] && !r.set.Settles(entry.Source) && entry.UID != "" {
			crds = append(crds, member{entry: &entry, action: report.Same, digest: entry.ManifestDigest})
		}
	}
	if len(crds) == 0 {
		return
	}
	stacks := make([]*stack, min(cmp.Or(r.config.CRDs.Shards, min(ceilDiv(len(crds), crdsPerShard), maxShards)), len(crds)))
	for i := range stacks {
		stacks[i] = &stack{name: fmt.Sprint(state.ShardPrefix, i)}
	}
	distribute(crds, stacks, ceilDiv(len(crds), len(stacks)))
	for _, s := range stacks {
		node := &shard{run: r, stack: s}
		for _, m := range s.members {
			if m.step == nil {
				r.plan.Owned[m.entry.ID] = *m.entry
				continue
			}
			node.crds, node.timeout = append(node.crds, desired.DefinitionOf(m.step.Object)), max(node.timeout, r.set.Source(m.entry.Source).Timeout)
		}
		r.shards = append(r.shards, node)
	}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// distribute leaves each member in the stack that its entry names, while that has room, and puts the
// others into the emptiest. So adding an object updates one stack.
func distribute(members []member, stacks []*stack, capacity int) {
	byID := func(a, b member) int { return a.entry.Compare(b.entry.ID) }
	slices.SortFunc(members, byID)
	var unplaced []member
	for _, m := range members {
		i := slices.IndexFunc(stacks, func(s *stack) bool { return s.name == m.entry.Stack })
		if i >= 0 && len(stacks[i].members) < capacity {
			stacks[i].members = append(stacks[i].members, m)
		} else {
			unplaced = append(unplaced, m)
		}
	}
	for _, m := range unplaced {
		emptiest := slices.MinFunc(stacks, func(a, b *stack) int { return len(a.members) - len(b.members) })
		emptiest.members, m.entry.Stack = append(emptiest.members, m), emptiest.name
	}
	for _, s := range stacks {
		slices.SortFunc(s.members, byID)
	}
}

// markStale works out what each stack should list, and returns those whose stored checkpoint differs.
// It clears their digests in the inventory, so that they stay stale if the run is killed.
func (r *Run) markStale(stacks []*stack) []*stack {
	inv := r.session.Inventory
	members := map[object.ID]bool{}
	for _, s := range stacks {
		for _, m := range s.members {
			members[m.entry.ID] = true
		}
	}
	// An object that has left the config stays in its stack for as long as it stays in the inventory.
	retained := map[string][]object.ID{}
	for id, entry := range inv.Objects {
		if !members[id] {
			retained[entry.Stack] = append(retained[entry.Stack], id)
		}
	}
	var stale []*stack
	for _, s := range stacks {
		s.retained = retained[s.name]
		slices.SortFunc(s.retained, object.ID.Compare)
		s.digest = r.session.Store.Digest(fmt.Appendf(s.describe(), "%q", r.session.Store.Protection()))
		if inv.Stacks[s.name] != s.digest {
			inv.Stacks[s.name], stale = "", append(stale, s)
		}
	}
	return stale
}

// describe spells out everything that decides what the stack's checkpoint holds.
func (s *stack) describe() []byte {
	text := fmt.Appendf(nil, "%#v", s.retained)
	if s.source != nil {
		text = fmt.Append(text, s.source.Config.Chart != "", s.source.Config.Kustomize != "")
	}
	if s.outputs != nil {
		data, _ := json.Marshal(s.outputs) // a value that has no JSON fails the update
		text = append(text, data...)
	}
	for _, m := range s.members {
		text = fmt.Append(text, m.digest, m.secret, m.entry.Keep)
	}
	return text
}

func (s *stack) program() engine.Program {
	if s.outputs != nil {
		return engine.Program{Outputs: s.outputs}
	}
	if s.source == nil {
		digests := make(map[string]string, len(s.members))
		for _, m := range s.members {
			digests[m.entry.Name] = m.digest
		}
		return engine.Program{CRDs: digests}
	}
	objects := make([]programs.Object, len(s.members))
	for i, m := range s.members {
		objects[i] = programs.Object{Manifest: m.step.Manifest(), Secret: m.secret, Keep: m.entry.Keep}
	}
	return engine.Program{Source: s.source.Name, Chart: s.source.Config.Chart, Kustomize: s.source.Config.Kustomize, Objects: objects}
}

// removeUnusedStacks removes the stacks of shards and sources that no longer exist.
func (r *Run) removeUnusedStacks(ctx context.Context) error {
	inv, only := r.session.Inventory, r.opts.Desired.Only
	inUse := map[string]bool{state.OutputsStack: len(only) > 0 || r.set != nil && len(r.config.Outputs) > 0}
	for _, s := range r.stacks() {
		inUse[s.name] = true
	}
	deployed := inv.Sources()
	for name := range inv.Stacks {
		// With --only, the stacks that the run has not looked at stay.
		unseen := len(r.shards) == 0
		if part, isSource := strings.CutPrefix(name, state.SourceStackPrefix); isSource {
			source, _, _ := strings.Cut(part, ".")
			unseen = slices.Contains(deployed, source) && !slices.Contains(only, source)
		}
		if inUse[name] || len(only) > 0 && unseen || r.target != nil && !strings.HasPrefix(name, state.SourceStackPrefix) {
			continue
		}
		if err := r.session.Store.RemoveStack(ctx, name); err != nil {
			return err
		}
		delete(inv.Stacks, name)
	}
	return nil
}
