package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// ErrPlanDiffers is among the errors of a run that would not do what its saved plan says.
var ErrPlanDiffers = errors.New("the saved plan does not hold")

func (r *Run) planTarget() saved.Target {
	target := saved.Target{Deployment: r.config.Name, Environment: r.config.Environment, RollbackTo: r.rollbackTo()}
	if !r.noCluster {
		target.Cluster, target.Server = r.session.Inventory.Cluster, r.cluster.Server
	}
	return target
}

func (r *Run) digests() saved.Digests {
	d := saved.Digests{Mask: r.mask}
	if r.session != nil && r.session.Store.HasKey() {
		d.Keyed = r.session.Store.Digest
	}
	return d
}

// deferred names the sources that are planned at their turn, and those of them that have no plan until then.
func (r *Run) deferred() (all, unplanned []string) {
	add := func(name string, waitsFor []string, planned bool) {
		if len(waitsFor) > 0 {
			all = append(all, name)
		}
		if len(waitsFor) > 0 && !planned {
			unplanned = append(unplanned, name)
		}
	}
	for _, s := range r.sources {
		add(s.Name, s.waitsFor, !s.Held && !r.noCluster)
	}
	for _, s := range r.selectedStacks() {
		if !s.done && !s.isReference() {
			add(s.config.Name, s.waitsFor, s.plan != nil)
		}
	}
	return all, unplanned
}

func (r *Run) savePlan() error {
	if r.opts.SavePlan == "" {
		return nil
	}
	p, items := &saved.Plan{Target: r.planTarget(), Only: r.opts.Desired.Only, Upgrade: r.opts.Desired.Upgrade, Consent: r.opts.Consent}, r.items()
	p.Deferred, p.Unplanned = r.deferred()
	if err := p.CheckDeferred(items); err != nil {
		return err
	}
	p.Add(items, r.digests())
	return p.Write(r.opts.SavePlan)
}

// readPlan takes over the flags of the preview, whose result has been reviewed.
func (r *Run) readPlan() (err error) {
	if r.opts.Plan == "" {
		return nil
	}
	if r.saved, err = saved.Read(r.opts.Plan); err != nil {
		return err
	}
	if len(r.opts.Desired.Only) == 0 {
		r.opts.Desired.Only = r.saved.Only
	}
	r.opts.Consent, r.opts.Desired.Upgrade = r.saved.Consent, r.saved.Upgrade
	return nil
}

// mayDelete lets a plan that is made in mid-run delete only what the saved one does. Until then a difference is refused.
func (r *Run) mayDelete(id object.ID) bool {
	return r.saved == nil || !r.changing || r.saved.Deletes(id)
}

// checkSaved fails unless the run is about to do what the saved plan says.
func (r *Run) checkSaved() error {
	if r.saved == nil || r.set == nil {
		return nil
	}
	if err := r.saved.CheckTarget(r.planTarget()); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrPlanDiffers, r.opts.Plan, err)
	}
	items, digests := r.items(), r.digests()
	errs := []error{r.saved.CheckDeferred(items)}
	if r.changing {
		// The cluster has been made, so what had a plan is done, and the rest was deferred.
		items = slices.DeleteFunc(items, func(item saved.Item) bool { return r.saved.Has(item.Subject) })
		errs = append(errs, new(saved.Plan).Compare(items, digests, func(name string) bool { return slices.Contains(r.saved.Deferred, name) }))
	} else {
		errs = append(errs, r.saved.Compare(items, digests, func(name string) bool { return slices.Contains(r.saved.Unplanned, name) }))
	}
	deferred, _ := r.deferred()
	for _, name := range deferred {
		if !slices.Contains(r.saved.Deferred, name) {
			errs = append(errs, fault.WithSource(name, errors.New("it is deferred now, and was not in the plan")))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return errors.Join(err, fmt.Errorf("%w, so none of %s was applied; preview and review it again", ErrPlanDiffers, r.opts.Plan))
	}
	return nil
}

// checkLate is checkSaved for the plan of a deferred source.
func (r *Run) checkLate(items func() []saved.Item) error {
	if r.saved == nil {
		return nil
	}
	if err := r.saved.CheckDeferred(items()); err != nil {
		return errors.Join(err, fmt.Errorf("%w; preview again, now that the source is no longer deferred", ErrPlanDiffers))
	}
	return nil
}

func (r *Run) items() (items []saved.Item) {
	for _, s := range r.selectedStacks() {
		if s.plan != nil && !s.done {
			items = append(items, projectItems(s.plan, s.options.Config)...)
		}
	}
	for _, s := range r.retired {
		if s.plan != nil {
			items = append(items, projectItems(s.plan, nil)...)
		}
	}
	if r.plan == nil {
		return items
	}
	for _, s := range r.sources {
		items = slices.Concat(items, r.stepItems(s.Source, s.steps), hookItems(s.Name, inputsOf(s.Source), s.pre, s.post))
	}
	for _, uninstall := range r.plan.Uninstalls {
		items = append(items, hookItems(uninstall.Source, "", uninstall.PreDelete, uninstall.PostDelete)...)
	}
	for _, removal := range r.plan.Removals {
		subject := saved.Subject{Source: removal.Source, ID: removal.ID, Action: string(removal.Action)}
		if removal.Live != nil {
			subject.UID = removal.Live.GetUID()
		}
		items = append(items, saved.Item{Subject: subject})
	}
	return items
}

// inputsOf is the digest of what a chart was rendered from.
func inputsOf(source *desired.Source) string {
	if source.Release == nil {
		return ""
	}
	if rendering, _ := source.Release.Content(); rendering != nil {
		return rendering.Inputs
	}
	return ""
}

func (r *Run) stepItems(source *desired.Source, steps []*plan.Step) (items []saved.Item) {
	for _, step := range steps {
		if step.Action == "" || step.Entry.Implicit {
			continue
		}
		item := saved.Item{
			Subject: saved.Subject{Source: source.Name, ID: step.Entry.ID, Action: string(step.Action), Verified: step.Verified},
			Origin:  step.Object.Origin, Declared: step.Manifest().Object, Generated: step.Object.Generated, Inputs: inputsOf(source),
		}
		// What a preview calls the same without a dry run, an up writes to be sure.
		if step.Action == report.Update && !step.Verified && len(step.Fields) == 0 && step.Entry.ManifestDigest == step.Digest() {
			item.Action = string(report.Same)
		}
		if step.Live != nil && step.Action != report.Create {
			item.UID = step.Live.GetUID()
			item.Replaced = func() []fieldpath.Change {
				if step.Entry.IsCRD() {
					return []fieldpath.Change{{Path: fieldpath.Path{}.Key("spec"), Old: step.Live.GetGeneration()}}
				}
				return append(r.planner.LocalChanges(step), step.Removes...)
			}
		}
		items = append(items, item)
	}
	return items
}

func hookItems(source, inputs string, events ...release.Event) (items []saved.Item) {
	for _, event := range events {
		for _, hook := range event.Hooks {
			items = append(items, saved.Item{
				Subject: saved.Subject{Source: source, ID: hook.Object.ID(), Action: event.Name, Hook: true},
				Origin:  hook.Object.Origin, Declared: hook.Object.Object, Generated: hook.Object.Generated, Inputs: inputs,
			})
		}
	}
	return items
}

func projectItems(p *project.Plan, config map[string]any) (items []saved.Item) {
	inputs, _ := json.Marshal(config) // the preview has encoded it before
	for _, change := range p.Changes {
		id := object.ID{Group: report.PulumiResource, Kind: change.Kind, Name: change.Name}
		declared := map[string]any{"inputs": change.Inputs}
		for _, field := range change.Fields {
			declared["old "+field.Path] = field.Old
		}
		items = append(items, saved.Item{
			Subject: saved.Subject{Source: change.Source, ID: id, Action: string(change.Action), Verified: true}, Declared: declared, Inputs: string(inputs),
		})
	}
	return items
}
