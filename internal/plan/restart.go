package plan

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/transform"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Under restart-on-config a workload's pod template has a digest of its ConfigMaps and Secrets, as they are when the workload is written.
// The digest is added to the manifest only, and not to the source's object. So it is no change of a chart, and runs no hook.

// restart is what a step's workload gets from that transform.
type restart struct {
	// digest is the annotation's value. It is empty for a workload that reads nothing of the config.
	digest string
	// causes are the objects that the running pods have not seen as they will be.
	causes []object.ID
}

// restartPlanner plans the restarts of one plan.
type restartPlanner struct {
	*Planner
	set      *desired.Set
	plan     *Plan
	declared map[object.ID]*object.Object
	// live holds what has been read, and nil for what does not exist or may not be read.
	live map[object.ID]*unstructured.Unstructured
}

// planRestarts comes after the removals, and before the manifests are prepared.
func (p *Planner) planRestarts(ctx context.Context, set *desired.Set, plan *Plan) error {
	workloads := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *Step) bool { return !step.Object.RestartsOnConfig })
	if len(workloads) == 0 {
		return nil
	}
	r := &restartPlanner{p, set, plan, set.Configs(), map[object.ID]*unstructured.Unstructured{}}
	for _, step := range plan.Steps {
		if step.Entry.IsConfig() {
			r.live[step.Entry.ID] = step.Live
		}
	}
	for _, step := range workloads {
		refs := object.ConfigRefs(step.Object.Unstructured)
		for _, ref := range refs {
			if o := r.declared[ref.ID]; o != nil && set.Source(step.Entry.Source).WritesFirst(o) {
				step.Follows = append(step.Follows, ref.ID)
			}
		}
		if set.Undo != nil {
			continue // it restores the annotation like any field
		}
		if err := r.planWorkload(ctx, step, refs); err != nil {
			return fault.WithSource(step.Entry.Source, fmt.Errorf("%s: %s: %w", step.Entry.ID, transform.RestartOnConfig, err))
		}
	}
	return nil
}

func (r *restartPlanner) planWorkload(ctx context.Context, step *Step, refs []object.ConfigRef) error {
	annotation := object.ConfigDigestOf(step.Live)
	running, wanted := parseConfigDigest(annotation), configDigest{key: r.configKey()}
	if alias := step.Entry.ConfigAlias; alias.Annotation == annotation {
		running = parseConfigDigest(alias.Digest)
	}
	hasOtherKey := annotation != "" && running.key != wanted.key
	var causes []object.ID
	var undeclared []object.ConfigRef
	for _, ref := range refs {
		data, err := r.dataAtWrite(ctx, step, ref.ID)
		if err != nil {
			return err
		}
		if data == nil {
			undeclared = append(undeclared, ref)
			continue
		}
		part := r.configPart(ref.ID, data)
		wanted.parts = append(wanted.parts, part)
		seen := slices.Contains(running.parts, part)
		if hasOtherKey {
			if seen, err = r.wasLiveAtLastWrite(ctx, step, ref.ID, data); err != nil {
				return err
			}
		}
		if !seen {
			causes = append(causes, ref.ID)
		}
	}
	if unmatched := len(running.parts) - (len(wanted.parts) - len(causes)); unmatched > 0 {
		gone, err := r.goneAtWrite(ctx, step, undeclared, len(causes) == 0)
		if err != nil {
			return err
		}
		causes = append(causes, gone...)
	}
	step.restart = &restart{digest: annotation, causes: causes}
	switch {
	case len(causes) > 0:
		step.restart.digest = wanted.String()
	case hasOtherKey:
		step.Entry.ConfigAlias = inventory.ConfigAlias{Annotation: annotation, Digest: wanted.String()}
	}
	return nil
}

// dataAtWrite returns what a ConfigMap or Secret holds when the workload is written. It returns nil for one that is not the deployment's then.
func (r *restartPlanner) dataAtWrite(ctx context.Context, step *Step, id object.ID) (configData, error) {
	declared := r.declared[id]
	entry, listed := r.plan.Owned[id]
	switch {
	case slices.Contains(step.Follows, id), declared != nil && r.isDeployed(declared, entry):
		return configDataOf(declared.Unstructured, declared.Ignored), nil
	case declared == nil && (!listed || r.plan.Deletes(id)):
		return nil, nil
	}
	owner := entry.Source
	if declared != nil {
		owner = declared.Source
	}
	if r.set.Selects(owner) && (declared != nil || r.set.IsWaiting(owner)) && !slices.Contains(r.set.Source(step.Entry.Source).ConfigOrder.After, owner) {
		r.plan.Warnings = append(r.plan.Warnings, fmt.Sprintf("%s: %s reads %s, which the source %s can write only later, so a change of it restarts the workload in the next run; "+
			"to have that in one run, move it to a source that can come first", step.Entry.Source, step.Entry.ID, id, owner))
	}
	live, err := r.read(ctx, id)
	if err != nil || !r.isOurs(live, entry) {
		return nil, err
	}
	return r.appliedData(live)
}

// isDeployed reports whether an object that the run does not write was last applied as it is declared now.
func (r *restartPlanner) isDeployed(declared *object.Object, entry inventory.Entry) bool {
	o := *declared
	o.Ignored = slices.Clone(o.Ignored) // prepareManifest edits them
	step := &Step{Object: &o, Entry: entry}
	return entry.ManifestDigest != "" && r.prepareManifest(step) == nil && step.digest == entry.ManifestDigest
}

// appliedData leaves out the keys that others have added. It is nil for a token Secret, as in desired.Set.Configs.
func (r *restartPlanner) appliedData(live *unstructured.Unstructured) (configData, error) {
	owned, err := fields.Owned(live, kube.Manager)
	if _, isToken := object.TokenAccount(live); err != nil || isToken {
		return nil, err
	}
	var ignored []object.Mark
	if declared := r.declared[object.IDOf(live)]; declared != nil {
		ignored = declared.Ignored
	}
	return configDataOf(owned, ignored), nil
}

// wasLiveAtLastWrite stands in for a digest that was made with another data key, as before the state was lost.
// The pods have seen the data if it is live already, and kdeploy has not written it since it wrote the workload.
func (r *restartPlanner) wasLiveAtLastWrite(ctx context.Context, step *Step, id object.ID, data configData) (bool, error) {
	live, err := r.read(ctx, id)
	if live == nil {
		return false, err
	}
	applied, err := r.appliedData(live)
	return reflect.DeepEqual(applied, data) && !lastApplied(live).After(lastApplied(step.Live)), err
}

func lastApplied(live *unstructured.Unstructured) time.Time {
	for _, entry := range live.GetManagedFields() {
		if IsOurApply(entry) && entry.Time != nil {
			return entry.Time.Time
		}
	}
	return time.Time{}
}

// goneAtWrite returns the optional objects that the pods are to do without. It has the plan delete those before the writes, or the new pods would
// still read them. An object that leaves the config restarts nothing otherwise: it stays as it is, or no new pod could start.
// With orEarlier it also returns those that are gone already, as after a run that was stopped.
func (r *restartPlanner) goneAtWrite(ctx context.Context, step *Step, undeclared []object.ConfigRef, orEarlier bool) (gone []object.ID, _ error) {
	for _, ref := range undeclared {
		i := slices.IndexFunc(r.plan.Removals, func(removal *Removal) bool { return removal.ID == ref.ID && removal.Action == report.Delete })
		switch {
		case !ref.Optional:
		case i >= 0 && !r.set.HasUnknownSources():
			r.plan.Removals[i].goFirst(step.Entry.String() + " is to restart without it")
			gone = append(gone, ref.ID)
		case i < 0 && orEarlier:
			live, err := r.Client.Get(ctx, ref.ID, "v1", kube.Metadata)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, fmt.Errorf("read %s: %w", ref.ID, err)
			}
			if live == nil && err == nil {
				gone = append(gone, ref.ID)
			}
		}
	}
	return gone, nil
}

func (r *restartPlanner) read(ctx context.Context, id object.ID) (*unstructured.Unstructured, error) {
	if live, isRead := r.live[id]; isRead {
		return live, nil
	}
	live, err := r.Client.Get(ctx, id, "v1", kube.FullObject)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("read %s: %w", id, err)
	}
	r.live[id] = live
	return live, nil
}

// addTo returns a workload's fields with the digest, in place of one that a revision has.
func (r *restart) addTo(workload map[string]any) map[string]any {
	if r.digest == "" {
		return fields.Without(workload, object.ConfigDigestPath())
	}
	return fields.Rewrite(workload, workload, object.ConfigDigestPath(), func(fieldpath.Path, any, any) any { return r.digest })
}

// explainRestart says in the step's reason why its pods restart.
func explainRestart(step *Step) {
	before, after := object.ConfigDigestOf(step.Live), object.ConfigDigestOf(step.manifest)
	switch {
	case step.Action != report.Update && step.Action != report.Adopt, before == after:
	case before == "":
		step.addReason("it restarts once, since " + transform.RestartOnConfig + " now covers it")
	case after == "":
		step.addReason("it restarts once, since " + transform.RestartOnConfig + " no longer covers it")
	case step.restart != nil && len(step.restart.causes) > 0:
		step.addReason("it restarts for a change of " + joinIDs(step.restart.causes))
	}
}
