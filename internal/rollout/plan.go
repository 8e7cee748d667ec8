package rollout

import (
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// The commands that make a revision.
const (
	commandUp       = "up"
	commandRollback = "rollback"
	commandDestroy  = "destroy"
	commandForget   = "forget"
	commandBaseline = "baseline"
)

// stage says when in a run a plan is made.
type stage int

const (
	// firstPlan comes before any change.
	firstPlan stage = iota
	// clusterPlan comes once the Pulumi projects have made the cluster.
	clusterPlan
	// latePlan is for one deferred unit, or for the deletions that had to wait for all of them.
	latePlan
)

// purpose is what a plan is made for.
type purpose struct {
	command string
	stage   stage
	// config is the request's. In a rollback it has the revision's sources.
	config *config.Config
	// only names the selected sources. It is nil if the run is not limited.
	only    []string
	consent consent.Set
	// writing is false in a preview.
	writing bool
	// unattended is true if nobody reviews the plan.
	unattended bool
	// mayDelete limits the deletions, unless it is nil.
	mayDelete func(inventory.Entry) bool
}

// Plan is what a run will do. It does not change once planning has returned it. Apply notes its results in a copy.
type Plan struct {
	purpose
	// set is nil if planning failed for more than a refusal.
	set *desired.Set
	// objects has the steps and the removals of all sources.
	objects *plan.Plan
	// planner made objects, and plans an object again if the cluster changes under the run.
	planner    *plan.Planner
	assessment assessment

	sources []*sourceUnit
	shards  []*shardUnit
	// projects include those that only leaves out, since their outputs are used.
	projects []*projectUnit
	// removedStacks are the projects' stacks that the config no longer has.
	removedStacks []*removedStack

	needs   *graph.Graph
	outputs *output.Table
	// outputsStack is set in Apply's copy, once every output is known.
	outputsStack *stack

	// clusterSources are the projects that the kubeconfig comes from.
	clusterSources []string
	// lacksCluster is true if the run has yet to make the kubeconfig. Every source is waiting then.
	lacksCluster bool
	// confirmed is true of a late plan that destroys no more than its draft, which was confirmed.
	confirmed bool

	// rollbackTo is the revision that a rollback or an undo returns to.
	rollbackTo int
	// undo is empty, except in the plan of an undo.
	undo undoRecord
}

func newPlan(why purpose) *Plan {
	return &Plan{purpose: why, objects: &plan.Plan{}, needs: &graph.Graph{}, outputs: &output.Table{}}
}

func (p *Plan) selects(source string) bool {
	return p.only == nil || slices.Contains(p.only, source)
}

// declares is false for a destroy and a forget, which have no objects to apply.
func (p *Plan) declares() bool { return p.command == commandUp || p.command == commandRollback }

// timeoutOf returns the default timeout for a source that has left the config.
func (p *Plan) timeoutOf(name string) time.Duration {
	for _, source := range p.config.Sources {
		if source.Name == name {
			return p.config.SourceTimeout(source)
		}
	}
	return p.config.SourceTimeout(config.Source{})
}

// project returns nil for a source of Kubernetes objects.
func (p *Plan) project(name string) *projectUnit {
	if i := slices.IndexFunc(p.projects, func(u *projectUnit) bool { return u.name == name }); i >= 0 {
		return p.projects[i]
	}
	return nil
}

func (p *Plan) selectedProjects() []*projectUnit {
	return slices.DeleteFunc(slices.Clone(p.projects), func(u *projectUnit) bool { return !p.selects(u.name) })
}

// units returns those that have yet to be applied.
func (p *Plan) units() (units []Unit) {
	for _, u := range p.shards {
		units = append(units, u)
	}
	for _, u := range p.selectedProjects() {
		if !u.applied {
			units = append(units, u)
		}
	}
	for _, u := range p.sources {
		units = append(units, u)
	}
	return units
}

// sourceState is planned for a name that is no selected source of Kubernetes objects.
func (p *Plan) sourceState(name string) unitState {
	if i := slices.IndexFunc(p.sources, func(u *sourceUnit) bool { return u.name == name }); i >= 0 {
		return p.sources[i].state
	}
	return planned
}

func (p *Plan) warnings() []string {
	if p.set == nil {
		return p.objects.Warnings
	}
	return slices.Concat(p.set.Warnings, p.objects.Warnings)
}

// workingCopy returns the copy in which Apply notes its results. The steps of deferred sources are drafts there.
func (p *Plan) workingCopy() *Plan {
	work := new(*p)
	work.objects, work.outputs = p.objects.Clone(), p.outputs.Clone()
	work.sources, work.projects, work.removedStacks = nil, nil, nil
	for _, u := range p.sources {
		source := new(*u)
		if source.isDeferred() {
			source.draft = work.objects.TakeDraft(source.name)
		}
		work.sources = append(work.sources, source)
	}
	work.distributeSteps()
	for _, u := range p.projects {
		project := new(*u)
		project.plan = u.plan.Clone()
		work.projects = append(work.projects, project)
	}
	for _, s := range p.removedStacks {
		removed := new(*s)
		removed.plan = s.plan.Clone()
		work.removedStacks = append(work.removedStacks, removed)
	}
	return work
}

// distributeSteps gives each source its steps, and each step a stack.
func (p *Plan) distributeSteps() {
	bySource := map[string][]*plan.Step{}
	for _, step := range p.objects.Steps {
		if !step.Entry.Implicit {
			bySource[step.Entry.Source] = append(bySource[step.Entry.Source], step)
		}
	}
	for _, u := range p.sources {
		if u.steps, u.stacks = bySource[u.name], nil; !u.isDeferred() && !u.isHandedOver() {
			u.stacks = sourceStacks(u.Source, u.steps)
		}
	}
	if p.declares() && p.stage != latePlan {
		p.shards = shardsOf(p)
	}
}
