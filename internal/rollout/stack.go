package rollout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/programs"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// objectsPerStack limits the cost of a small change, since an update registers every member of its stack.
const objectsPerStack = 500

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
}

func (s *stack) isShard() bool { return s.source == nil && s.outputs == nil }

// member is an object in a stack.
type member struct {
	entry *inventory.Entry
	// action is the planned one. The step's own can change while it is applied.
	action report.Action
	// digest covers the manifest.
	digest string
	// step is nil for a CRD of a source that --only leaves out.
	step *plan.Step
	// secret is true if the manifest may hold one of the run's known secrets. markStale sets it.
	secret bool
	// alias stands in for an identity that holds a secret. markStale sets it.
	alias *object.ID
}

// listedID is the object's identity in its stack.
func (m member) listedID() object.ID { return *cmp.Or(m.alias, &m.entry.ID) }

func (p *Plan) stacks() []*stack {
	var all []*stack
	for _, u := range p.shards {
		all = append(all, u.stack)
	}
	for _, u := range p.sources {
		all = append(all, u.stacks...)
	}
	if p.outputsStack != nil {
		all = append(all, p.outputsStack)
	}
	return all
}

func memberFor(step *plan.Step) member {
	return member{entry: &step.Entry, action: step.Action, digest: step.Digest(), step: step}
}

// sourceStacks gives each of a source's objects a stack, and notes that in its inventory entry. CRDs go to shards instead.
func sourceStacks(source *desired.Source, steps []*plan.Step) (stacks []*stack) {
	var members []member
	for _, step := range steps {
		if !step.Unowned && !step.Entry.IsCRD() {
			members = append(members, memberFor(step))
		}
	}
	for i := range max(1, ceilDiv(len(members), objectsPerStack)) {
		name := state.SourceStackPrefix + source.Name
		if i > 0 {
			name += fmt.Sprint(".", i+1) // no source has a dot in its name
		}
		stacks = append(stacks, &stack{name: name, source: source})
	}
	distribute(members, stacks, objectsPerStack)
	return stacks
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
func (d *Deployment) markStale(stacks []*stack) (stale []*stack) {
	for _, s := range stacks {
		s.findSecrets(d.Mask)
	}
	d.session.WithInventory(func(inv *inventory.Inventory) { stale = markStale(inv, d.session.Store, stacks) })
	return stale
}

// findSecrets looks once. It skips a chart, all of whose objects count as secret. So do those of a kustomization with charts.
func (s *stack) findSecrets(mask *redact.Mask) {
	if s.source == nil || s.source.Config.Kind() == config.ChartSource || s.digest != "" {
		return
	}
	for i, m := range s.members {
		s.members[i].secret = s.source.Release != nil || mask.MayHold(m.step.Manifest().Object)
	}
}

func markStale(inv *inventory.Inventory, store *state.Store, stacks []*stack) []*stack {
	members := map[object.ID]bool{}
	for _, s := range stacks {
		for i, m := range s.members {
			if members[m.entry.ID] = true; m.entry.SecretID.Any() && s.source != nil {
				s.members[i].alias = new(m.entry.SecretID.Alias(m.entry.ID, store.Digest))
			}
		}
	}
	// An object that has left the config stays in its stack for as long as it stays in the inventory.
	retained := map[string][]object.ID{}
	for id, entry := range inv.Objects {
		if !members[id] {
			retained[entry.Stack] = append(retained[entry.Stack], entry.SecretID.Alias(id, store.Digest))
		}
	}
	var stale []*stack
	for _, s := range stacks {
		s.retained = retained[s.name]
		slices.SortFunc(s.retained, object.ID.Compare)
		s.digest = store.Digest(fmt.Appendf(s.describe(), "%q", store.Protection()))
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
		text = fmt.Append(text, s.source.Config.Kind() == config.ChartSource, s.source.Config.Kind() == config.KustomizeSource)
	}
	if s.outputs != nil {
		data, _ := json.Marshal(storedOutputs(s.outputs)) // a value that has no JSON fails the update
		text = append(text, data...)
	}
	for _, m := range s.members {
		text = fmt.Append(text, m.digest, m.secret, m.entry.Keep)
		if m.alias != nil {
			text = fmt.Append(text, *m.alias)
		}
	}
	return text
}

// storedOutputs has each output with an integer that Pulumi would round twice: with its digits as text, and as JSON for kdeploy.
func storedOutputs(outputs map[string]engine.Output) map[string]engine.Output {
	stored := maps.Clone(outputs)
	for name, given := range outputs {
		if value, changed := output.ForPulumi(given.Value); changed {
			exact, _ := json.Marshal(given.Value) // a value that has no JSON fails the update
			stored[name] = engine.Output{Value: value, Secret: given.Secret}
			stored[output.ExactPrefix+name] = engine.Output{Value: string(exact), Secret: given.Secret}
		}
	}
	return stored
}

func (s *stack) program() engine.Program {
	if s.outputs != nil {
		return engine.Program{Outputs: storedOutputs(s.outputs)}
	}
	if s.isShard() {
		digests := make(map[string]string, len(s.members))
		for _, m := range s.members {
			digests[m.entry.Name] = m.digest
		}
		return engine.Program{CRDs: digests}
	}
	objects := make([]programs.Object, len(s.members))
	for i, m := range s.members {
		objects[i] = programs.Object{Manifest: underAlias(m.step.Manifest(), m.listedID()), Secret: m.secret, Keep: m.entry.Keep}
	}
	return engine.Program{Source: s.source.Name, Chart: s.source.Config.Chart, Kustomize: s.source.Config.Kustomize, Objects: objects}
}

// underAlias returns a manifest with the identity that its stack lists, since Pulumi never encrypts that.
func underAlias(manifest *unstructured.Unstructured, alias object.ID) *unstructured.Unstructured {
	if object.IDOf(manifest) == alias {
		return manifest
	}
	renamed := manifest.DeepCopy()
	renamed.SetName(alias.Name)
	renamed.SetNamespace(alias.Namespace)
	return renamed
}

// unusedStacks names the stored stacks whose shards and sources no longer exist.
func unusedStacks(p *Plan, inv *inventory.Inventory) (unused []string) {
	inUse := map[string]bool{state.OutputsStack: p.only != nil || p.command == commandUp && len(p.config.Outputs) > 0}
	for _, s := range p.stacks() {
		inUse[s.name] = true
	}
	deployed := inv.Sources()
	for _, name := range slices.Sorted(maps.Keys(inv.Stacks)) {
		// The stacks that the run has not looked at stay.
		unseen := p.command == commandRollback || p.only != nil && len(p.shards) == 0
		if part, isSource := strings.CutPrefix(name, state.SourceStackPrefix); isSource {
			source, _, _ := strings.Cut(part, ".")
			unseen = slices.Contains(deployed, source) && (p.undo.revision > 0 || !p.selects(source))
		}
		if !inUse[name] && !unseen {
			unused = append(unused, name)
		}
	}
	return unused
}
