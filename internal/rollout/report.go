package rollout

import (
	"cmp"
	"time"

	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// report describes the run as it stands. Once the run is over, whatever it did not start counts as skipped.
func (r *Run) report(over bool) *report.Report {
	notStarted := report.Planned
	if over {
		notStarted = report.Skipped
	}
	result := report.New(r.config.Name)
	result.Warnings, result.LastRun = append(result.Warnings, r.warnings...), r.lastRun
	for _, s := range r.sources {
		source := report.Source{Name: s.Name, Status: s.status, Objects: len(s.Objects), Message: r.mask.Text(s.message), Notes: r.mask.Text(s.notes)}
		if source.Status == report.Planned {
			source.Status = notStarted
		}
		result.Sources = append(result.Sources, source)
	}
	if r.plan == nil {
		return result
	}

	add := func(change report.Change) {
		count(&result.Summary, change.Action)
		if change.Action != report.Same {
			change.Status, change.Reason = cmp.Or(change.Status, notStarted), r.mask.Text(change.Reason)
			result.Changes = append(result.Changes, change)
		}
	}
	for _, step := range r.plan.Steps {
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
		add(change)
		if len(step.Hidden) > 0 {
			result.Hidden = append(result.Hidden, report.Hidden{Object: change.Object, Fields: step.Hidden})
		}
	}
	for _, removal := range r.plan.Removals {
		if !removal.Implicit {
			verified := removal.Live != nil || removal.Status == report.Done
			add(report.Change{Action: removal.Action, Status: removal.Status, Verified: verified, Object: nameOf(removal.Entry), Reason: removal.Reason})
		}
	}
	for _, hook := range r.hooks {
		result.Hooks = append(result.Hooks, report.Hook{Object: hook.Object, Event: hook.Event, Status: cmp.Or(hook.Status, notStarted)})
	}
	for _, s := range r.stacks() {
		result.Stacks = append(result.Stacks, report.Stack{Name: s.name, Objects: len(s.members), Ran: s.ran, Seconds: s.took.Round(time.Millisecond).Seconds()})
	}
	return result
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
