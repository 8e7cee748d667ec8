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
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (d *Deployment) targetOf(p *Plan) saved.Target {
	target := saved.Target{Deployment: d.Config.Name, Environment: d.Config.Environment, RollbackTo: p.rollbackTo}
	if !p.lacksCluster {
		target.Cluster, target.Server = d.session.Inventory.Cluster, d.Mask.Text(d.cluster.Server)
	}
	return target
}

func (d *Deployment) digests() saved.Digests {
	digests := saved.Digests{Mask: d.Mask}
	if d.session != nil && d.session.Store.HasKey() {
		digests.Keyed = d.session.Store.Digest
	}
	return digests
}

// deferredSources names the sources in one of the states. A stackRef changes nothing, and does not count.
func deferredSources(p *Plan, states ...unitState) (names []string) {
	for _, u := range p.units() {
		project, isProject := u.(*projectUnit)
		if slices.Contains(states, u.common().state) && (!isProject || !project.isReference()) {
			names = append(names, u.common().source)
		}
	}
	return names
}

func (d *Deployment) save(p *Plan) error {
	file := &saved.Plan{
		Target: d.targetOf(p), Only: p.only, Upgrade: d.Desired.Upgrade, Consent: p.consent,
		Deferred: deferredSources(p, provisional, waiting), Unplanned: deferredSources(p, waiting),
	}
	items := itemsOf(p, d.Mask)
	if err := file.CheckDeferred(items); err != nil {
		return err
	}
	file.Add(items, d.digests())
	return file.Write(d.SavePlan)
}

// compareWithSaved fails unless the plan does what the saved plan in the file at path says.
func compareWithSaved(p *Plan, file *saved.Plan, path string, digests saved.Digests) error {
	items := itemsOf(p, digests.Mask)
	errs := []error{file.CheckDeferred(items)}
	switch p.stage {
	case latePlan:
		if errs[0] == nil {
			return nil
		}
		return fault.Join(errs[0], fmt.Errorf("%w; preview again, now that the source is no longer deferred", ErrPlanDiffers))
	case clusterPlan:
		// Whatever had a plan is done, and the rest was deferred.
		items = slices.DeleteFunc(items, func(item saved.Item) bool { return file.Has(item, digests) })
		errs = append(errs, new(saved.Plan).Compare(items, digests, func(name string) bool { return slices.Contains(file.Deferred, name) }))
	case firstPlan:
		errs = append(errs, file.Compare(items, digests, func(name string) bool { return slices.Contains(file.Unplanned, name) }))
	}
	for _, name := range deferredSources(p, provisional, waiting) {
		if !slices.Contains(file.Deferred, name) {
			errs = append(errs, fault.WithSource(name, errors.New("it is deferred now, and was not in the plan")))
		}
	}
	if err := fault.Join(errs...); err != nil {
		return fault.Join(err, fmt.Errorf("%w, so none of %s was applied; preview and review it again", ErrPlanDiffers, path))
	}
	return nil
}

func itemsOf(p *Plan, mask *redact.Mask) (items []saved.Item) {
	for _, u := range p.selectedProjects() {
		if u.plan != nil && !u.applied {
			items = append(items, projectItems(u.plan, u.options.Config)...)
		}
	}
	for _, s := range p.removedStacks {
		if s.plan != nil {
			items = append(items, projectItems(s.plan, nil)...)
		}
	}
	for _, u := range p.sources {
		items = slices.Concat(items, stepItems(p.planner, u), hookItems(u.name, inputsOf(u.Source), u.pre, u.post), handoverItems(u))
	}
	for _, uninstall := range p.objects.Uninstalls {
		items = append(items, hookItems(uninstall.Source, "", uninstall.PreDelete, uninstall.PostDelete)...)
	}
	for _, removal := range p.objects.Removals {
		subject := saved.Subject{Source: removal.Source, ID: removal.ID, Action: string(removal.Action)}
		if removal.Live != nil {
			subject.UID = removal.Live.GetUID()
		}
		items = append(items, saved.Item{Subject: subject, SecretID: removal.SecretID})
	}
	for i, item := range items {
		// Stored hooks and a project's resources do not say where their names came from.
		if item.Hook || item.Group == report.PulumiResource {
			items[i].SecretID = object.SecretIDOf(item.ID, mask.Contains)
		}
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

func stepItems(planner *plan.Planner, u *sourceUnit) (items []saved.Item) {
	for _, step := range u.steps {
		if step.Action == "" {
			continue
		}
		item := saved.Item{
			Subject: saved.Subject{Source: u.name, ID: step.Entry.ID, Action: string(step.Action), Verified: step.Verified},
			Origin:  step.Object.Origin, Declared: step.Manifest().Object, Generated: step.Object.Generated, Inputs: inputsOf(u.Source),
			SecretID: step.Entry.SecretID,
		}
		// The digest may depend on generated values, and on a data key that is not made yet. The items of the config pin what it covers.
		if object.ConfigDigestOf(step.Manifest()) != "" {
			item.Generated = append(slices.Clip(item.Generated), object.ConfigDigestPath())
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
				return append(planner.LocalChanges(step), step.Removes...)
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
	settings, _ := json.Marshal(config) // the preview has encoded it before
	for _, change := range p.Pinned() {
		id := object.ID{Group: report.PulumiResource, Kind: change.Kind, Name: change.Name}
		public, secret := change.Inputs()
		declared := map[string]any{"inputs": public}
		for _, field := range change.Fields {
			declared["old "+field.Path] = field.Old
		}
		items = append(items, saved.Item{
			Subject: saved.Subject{Source: change.Source, ID: id, Action: string(change.Action), Verified: true}, Declared: declared, Inputs: string(settings) + secret,
		})
	}
	return items
}
