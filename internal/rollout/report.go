package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// reportBuilder fills in the report of a plan.
type reportBuilder struct {
	*report.Report
	mask *redact.Mask
	done *progress
	// notStarted is the status of whatever has none yet.
	notStarted report.Status
}

// newReport returns a report that only says which deployment it is of.
func (d *Deployment) newReport() *report.Report {
	r := report.New(d.Config.Name)
	r.Environment, r.Configs = d.Config.Environment, configsOf(d.Config)
	r.Cluster = report.Cluster{Context: d.cluster.Context, Server: d.Mask.Text(d.cluster.Server)}
	return r
}

// report describes a plan, as far as it has got. That of a late plan has only its changes, their impact and its hooks.
func (d *Deployment) report(p *Plan, done *progress) *report.Report {
	b := reportBuilder{d.newReport(), d.Mask, done, report.Planned}
	if b.RollbackTo = p.rollbackTo; done.over {
		b.notStarted = report.Skipped
	}
	for _, u := range p.selectedProjects() {
		resources := 0
		// The plan that follows the making of the cluster does not show those changes again.
		if u.plan != nil && (done.over || !u.applied) {
			resources = b.addProject(u.plan)
		}
		b.addSource(u.name, resources, u.plannedOutcome())
	}
	steps := p.objects.Steps
	for _, u := range p.sources {
		b.addSource(u.name, len(u.Objects), u.plannedOutcome())
		b.Sources[len(b.Sources)-1].Handover = b.handoverOf(u)
		if u.Release != nil {
			name, version, previous := u.Release.Versions()
			b.Sources[len(b.Sources)-1].Chart = report.Chart{Name: b.mask.Text(name), Version: b.mask.Text(version), Previous: b.mask.Text(previous)}
		}
		steps = append(slices.Clip(steps), u.draft...)
	}
	b.addSteps(steps, generatedSecretsOf(p))
	b.addRemovals(p.objects.Removals)
	b.addImpact(p)
	for _, hook := range p.hookRuns() {
		b.Hooks = append(b.Hooks, report.Hook{Object: b.masked(hook.Object), Event: hook.event, Status: cmp.Or(done.hook(hook), b.notStarted)})
	}
	for _, s := range p.removedStacks {
		if s.plan != nil {
			b.addProject(s.plan)
		}
	}
	if p.stage == latePlan {
		b.Sources = b.Sources[:0]
		return b.Report
	}
	positions := map[string]int{}
	for i, source := range p.config.Sources {
		positions[source.Name] = i
	}
	slices.SortStableFunc(b.Sources, func(x, y report.Source) int { return positions[x.Name] - positions[y.Name] })
	b.Warnings = d.events.warningsFrom(0)
	if d.Desired.Tests != desired.NoTests && p.command == commandUp {
		b.addTests(p)
	}
	b.addExtras(p, steps)
	b.addStacks(p)
	return b.Report
}

func (b reportBuilder) addSource(name string, objects int, planned outcome) {
	result, concluded := b.done.outcome(name)
	if !concluded {
		result = planned
	}
	if result.status == report.Planned {
		result.status = b.notStarted
	}
	b.Sources = append(b.Sources, report.Source{
		Name: name, Objects: objects, Status: result.status, Message: b.mask.Text(result.message), Notes: b.mask.Text(result.notes),
	})
}

// addTests leaves out the objects that only serve a test, such as its ConfigMap.
func (b reportBuilder) addTests(p *Plan) {
	b.Tests = []report.Test{}
	for _, u := range p.sources {
		event := u.tests()
		for _, hook := range event.Hooks {
			if run := hookRunOf(u.name, event, hook); hook.Object.ID().RunsOnce() {
				b.Tests = append(b.Tests, report.Test{Object: b.masked(run.Object), Status: cmp.Or(b.done.hook(run), b.notStarted), Log: b.done.log(run)})
			}
		}
	}
}

// addExtras leaves out those that the run removes, which are among its changes.
func (b reportBuilder) addExtras(p *Plan, steps []*plan.Step) {
	for _, step := range steps {
		for _, extra := range step.Extras {
			b.Extras = append(b.Extras, report.Extra{Object: b.nameOf(step.Entry), Path: extra.Path, Value: extra.Old, By: b.mask.Text(extra.By)})
		}
	}
	for _, left := range p.objects.LeftBehind {
		if p.selects(left.Source) && !p.objects.Deletes(left.ID) {
			name := b.masked(nameOf(inventory.Entry{ID: left.ID, Version: left.Version, Source: left.Source}))
			b.Extras = append(b.Extras, report.Extra{Object: name, By: "the Helm release " + b.mask.Text(left.Release)})
		}
	}
}

func (b reportBuilder) addStacks(p *Plan) {
	for _, s := range p.stacks() {
		took, ran := b.done.stackTime(s.name)
		b.Stacks = append(b.Stacks, report.Stack{Name: s.name, Objects: len(s.members), Ran: ran, Seconds: took.Round(time.Millisecond).Seconds()})
	}
	if p.outputsStack == nil {
		return
	}
	b.Outputs = map[string]any{}
	for name, output := range p.outputsStack.outputs {
		if b.Outputs[name] = output.Value; output.Secret {
			b.Outputs[name] = redact.Placeholder
		}
	}
}

func (b reportBuilder) add(change report.Change) {
	b.Summary.Add(change.Action)
	if change.Action != report.Same {
		change.Status, change.Reason = cmp.Or(change.Status, b.notStarted), b.mask.Message(change.Reason)
		b.Changes = append(b.Changes, change)
	}
}

func (b reportBuilder) addSteps(steps []*plan.Step, generated *generatedSecrets) {
	for _, step := range steps {
		if step.Entry.Implicit || step.Action == "" {
			continue
		}
		change := report.Change{
			Action: step.Action, Status: step.Status, Verified: step.Verified, Object: b.nameOf(step.Entry),
			Drift: step.Drift, Reason: step.Reason, Fields: step.Fields, Secrets: step.ChangedSecrets,
		}
		if (step.Action == report.Create || step.Action == report.Replace) && step.Manifest() != nil {
			change.Body = plan.Body(step.Manifest(), b.mask)
		}
		if step.Status == report.Done && !step.Verified {
			change.Verified, change.Reason = true, ""
		}
		b.add(generated.hideIn(change, step.Entry.ID))
		b.addClaims(step, change)
		if len(step.Hidden) > 0 {
			b.Hidden = append(b.Hidden, report.Hidden{Object: change.Object, Fields: generated.hideInFields(step.Hidden, step.Entry.ID)})
		}
	}
}

// addClaims adds the claims that grow with a StatefulSet, whose own change is given.
func (b reportBuilder) addClaims(step *plan.Step, of report.Change) {
	add := func(growth plan.Growth, status report.Status) {
		name := b.masked(nameOf(inventory.Entry{ID: growth.ID(), Version: "v1", Source: step.Entry.Source}))
		b.add(report.Change{Action: report.Update, Status: status, Verified: of.Verified, Object: name, Fields: []report.Field{growth.Field()}})
	}
	for _, growth := range step.Grown {
		add(growth, report.Done)
	}
	if step.Resize == nil {
		return
	}
	for _, growth := range step.Resize.Claims {
		if !slices.ContainsFunc(step.Grown, func(grown plan.Growth) bool { return grown.ID() == growth.ID() }) {
			add(growth, step.Status)
		}
	}
}

func (b reportBuilder) addRemovals(removals []*plan.Removal) {
	for _, removal := range removals {
		if !removal.Implicit {
			verified := removal.Live != nil || removal.Status == report.Done
			b.add(report.Change{Action: removal.Action, Status: removal.Status, Verified: verified, Object: b.nameOf(removal.Entry), Reason: removal.Reason})
		}
	}
}

// addProject returns the number of resources that the project has afterwards.
func (b reportBuilder) addProject(p *project.Plan) (resources int) {
	for _, planned := range p.Changes {
		change := planned.Change
		change.Object, change.Fields = b.masked(change.Object), slices.Clone(change.Fields)
		for i, field := range change.Fields {
			change.Fields[i] = report.Field{Path: b.mask.Text(field.Path), Old: b.mask.Value(field.Old), New: b.mask.Value(field.New)}
		}
		if b.add(change); change.Action != report.Delete {
			resources++
		}
	}
	return resources
}

// nameOf shows a name that merely equals a secret, as it does where SOPS has encrypted a whole manifest.
func (b reportBuilder) nameOf(entry inventory.Entry) report.Object {
	entry.ID = entry.SecretID.Hide(entry.ID, b.mask.Text)
	return nameOf(entry)
}

func (b reportBuilder) masked(o report.Object) report.Object {
	o.Namespace, o.Name = b.mask.Text(o.Namespace), b.mask.Text(o.Name)
	return o
}

func nameOf(entry inventory.Entry) report.Object {
	apiVersion := entry.GroupKind().WithVersion(entry.Version).GroupVersion().String()
	return report.Object{Source: entry.Source, APIVersion: apiVersion, Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}
}
