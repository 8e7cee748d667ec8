package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// reportBuilder fills in a report of the run, or of a part of it.
type reportBuilder struct {
	*report.Report
	mask       *redact.Mask
	notStarted report.Status
}

// newReport returns an empty report. Once the run is over, whatever it did not start counts as skipped.
func (r *Run) newReport(over bool) reportBuilder {
	b := reportBuilder{report.New(r.config.Name), r.mask, report.Planned}
	b.Environment, b.Configs, b.RollbackTo = r.config.Environment, r.configs(), r.rollbackTo()
	b.Cluster = report.Cluster{Context: r.cluster.Context, Server: r.mask.Text(r.cluster.Server)}
	if over {
		b.notStarted = report.Skipped
	}
	return b
}

// report describes the run as it stands. Before it is over, that leaves out the changes of the projects that made the cluster.
func (r *Run) report(over bool) *report.Report {
	b := r.newReport(over)
	b.Warnings, b.LastRun = append(b.Warnings, r.warnings...), r.lastRun
	b.Revisions, b.Rollback = r.revisions, r.undone
	if r.revision != nil {
		b.Revision = r.revision.Number
	}
	if r.recorded != nil && len(r.revisions) == 1 {
		b.Summary, b.Revisions[0].Errors = r.revisions[0].Summary, r.recorded.Errors
		b.Changes, b.Hooks = append(b.Changes, r.recorded.Changes...), append(b.Hooks, r.recorded.Hooks...)
	}
	for _, s := range r.selectedStacks() {
		source := report.Source{Name: s.config.Name, Status: s.status, Message: s.message}
		if s.plan != nil && (over || !s.done) {
			source.Objects = b.addProject(s.plan)
		}
		b.addSource(source)
	}
	for _, s := range r.sources {
		b.addSource(report.Source{Name: s.Name, Status: s.status, Objects: len(s.Objects), Message: s.message, Notes: s.notes})
	}
	positions := map[string]int{}
	for i, source := range r.config.Sources {
		positions[source.Name] = i
	}
	slices.SortFunc(b.Sources, func(x, y report.Source) int { return positions[x.Name] - positions[y.Name] })

	if r.plan != nil {
		b.addSteps(r.plan.Steps)
		for _, s := range r.sources {
			b.addSteps(s.withheld)
		}
		b.addRemovals(r.plan.Removals)
		b.addHooks(r.hooks)
		b.Extras = append(b.Extras, r.extras()...)
		for _, s := range r.stacks() {
			b.Stacks = append(b.Stacks, report.Stack{Name: s.name, Objects: len(s.members), Ran: s.ran, Seconds: s.took.Round(time.Millisecond).Seconds()})
		}
	}
	for _, s := range r.retired {
		if s.plan != nil {
			b.addProject(s.plan)
		}
	}
	if r.outputsStack != nil {
		b.Outputs = map[string]any{}
		for name, output := range r.outputsStack.outputs {
			if b.Outputs[name] = output.Value; output.Secret {
				b.Outputs[name] = redact.Placeholder
			}
		}
	}
	return b.Report
}

func (b reportBuilder) addSource(source report.Source) {
	if source.Status == report.Planned {
		source.Status = b.notStarted
	}
	source.Message, source.Notes = b.mask.Text(source.Message), b.mask.Text(source.Notes)
	b.Sources = append(b.Sources, source)
}

func (b reportBuilder) add(change report.Change) {
	count(&b.Summary, change.Action)
	if change.Action != report.Same {
		change.Status, change.Reason = cmp.Or(change.Status, b.notStarted), b.mask.Text(change.Reason)
		b.Changes = append(b.Changes, change)
	}
}

func (b reportBuilder) addSteps(steps []*plan.Step) {
	for _, step := range steps {
		if step.Entry.Implicit || step.Action == "" {
			continue
		}
		change := report.Change{
			Action: step.Action, Status: step.Status, Verified: step.Verified, Object: nameOf(step.Entry),
			Drift: step.Drift, Reason: step.Reason, Fields: step.Fields,
		}
		if step.Status == report.Done && !step.Verified {
			change.Verified, change.Reason = true, ""
		}
		b.add(change)
		if len(step.Hidden) > 0 {
			b.Hidden = append(b.Hidden, report.Hidden{Object: change.Object, Fields: step.Hidden})
		}
	}
}

func (b reportBuilder) addRemovals(removals []*plan.Removal) {
	for _, removal := range removals {
		if !removal.Implicit {
			verified := removal.Live != nil || removal.Status == report.Done
			b.add(report.Change{Action: removal.Action, Status: removal.Status, Verified: verified, Object: nameOf(removal.Entry), Reason: removal.Reason})
		}
	}
}

func (b reportBuilder) addHooks(hooks []*report.Hook) {
	for _, hook := range hooks {
		b.Hooks = append(b.Hooks, report.Hook{Object: hook.Object, Event: hook.Event, Status: cmp.Or(hook.Status, b.notStarted)})
	}
}

// addProject returns the number of resources that the project has afterwards.
func (b reportBuilder) addProject(p *project.Plan) (resources int) {
	for _, planned := range p.Changes {
		change := planned.Change
		change.Fields = slices.Clone(change.Fields)
		for i, field := range change.Fields {
			change.Fields[i] = report.Field{Path: b.mask.Text(field.Path), Old: b.mask.Value(field.Old), New: b.mask.Value(field.New)}
		}
		if b.add(change); change.Action != report.Delete {
			resources++
		}
	}
	return resources
}

func nameOf(entry inventory.Entry) report.Object {
	apiVersion := entry.GroupKind().WithVersion(entry.Version).GroupVersion().String()
	return report.Object{Source: entry.Source, APIVersion: apiVersion, Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}
}

func count(summary *report.Summary, action report.Action) {
	switch action {
	case report.Create:
		summary.Create++
	case report.Update:
		summary.Update++
	case report.Replace:
		summary.Replace++
	case report.Delete:
		summary.Delete++
	case report.Adopt:
		summary.Adopt++
	case report.Keep:
		summary.Keep++
	case report.Same:
		summary.Same++
	}
}
