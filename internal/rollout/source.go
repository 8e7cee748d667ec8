package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// sourceUnit is a selected source of Kubernetes objects.
type sourceUnit struct {
	unit
	*desired.Source
	// steps leave out the namespace that is created for the source.
	steps []*plan.Step
	// draft has the steps of a deferred source during a run. They are shown, and never applied.
	draft []*plan.Step
	// stacks are more than one only for a very large source.
	stacks []*stack
	// pre and post hold the hooks that are due.
	pre, post release.Event
	// yielded is for hooks.Options.
	yielded map[types.UID]bool
	// parting is set for a source with handover, once it is planned.
	parting *parting
	// finishesHandover is true if the source is another tool's already, and the deployment has yet to let go of some of it.
	finishesHandover bool
	// hasParted is set in the source's turn, once the state has it as handed over.
	hasParted bool
}

func sourceUnitsOf(set *desired.Set) (units []*sourceUnit) {
	for _, source := range set.Sources {
		if source.Selected && !source.Config.IsStack() {
			units = append(units, &sourceUnit{unit: unit{name: source.Name, source: source.Name}, Source: source})
		}
	}
	return units
}

// needs puts the changes to a cluster ahead of the changes to what runs on it.
func (u *sourceUnit) needs(p *Plan) []milestone {
	needs := finished(p.clusterSources)
	for _, id := range u.CRDs {
		needs = append(needs, milestone{crd: id})
	}
	needs = append(needs, finished(u.After)...)
	for _, name := range slices.Concat(u.AfterApply, u.ConfigOrder.After) {
		needs = append(needs, milestone{source: name, applied: true})
	}
	return needs
}

func (u *sourceUnit) provides() []milestone {
	return []milestone{{source: u.name}, {source: u.name, applied: true}}
}

func (u *sourceUnit) plannedOutcome() outcome {
	if u.isDeferred() {
		return u.deferredOutcome()
	}
	if u.HandedOver != nil {
		return outcome{status: report.HandedOver}
	}
	return outcome{status: report.Planned}
}

// step returns nil for an object that is not the source's.
func (u *sourceUnit) step(id object.ID) *plan.Step {
	if i := slices.IndexFunc(u.steps, func(step *plan.Step) bool { return step.Entry.ID == id }); i >= 0 {
		return u.steps[i]
	}
	return nil
}

func (u *sourceUnit) hasChanges() bool {
	return len(u.pre.Hooks)+len(u.post.Hooks) > 0 || slices.ContainsFunc(u.steps, (*plan.Step).Writes)
}

// liveObjects are those whose readiness counts. CRDs are left out: their shard waits for them.
func (u *sourceUnit) liveObjects() []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, step := range u.steps {
		if !step.Entry.IsCRD() && step.Live != nil {
			all = append(all, step.Live)
		}
	}
	return all
}

// secretsOf returns the values to mask when a later run executes the chart's delete hooks.
func secretsOf(cfg *config.Config, chart *desired.Source) []string {
	return slices.Concat(cfg.Secrets(), chart.Secrets)
}

// markUnfinishedJobs notes which of the chosen Jobs the source has yet to see succeed. Such a Job runs again if it expires.
func (u *sourceUnit) markUnfinishedJobs(chosen func(*plan.Step) bool) {
	for _, step := range u.steps {
		if step.Entry.IsJob() && step.Live != nil && chosen(step) {
			step.Entry.Unfinished = u.Wait && !object.HasSucceeded(step.Live)
		}
	}
}
