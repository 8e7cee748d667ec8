package impact

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Timeout bounds the requests that only serve a forecast, so that a silent webhook does not hold up a run.
const Timeout = 20 * time.Second

// Run is what a run is going to do.
type Run struct {
	// Changes have the objects as the server stores them.
	Changes []Change
	// Hooks are the objects of the hooks that are due. Their pods run one after another, so they are not added up for a quota.
	Hooks []Change
	// MayCreate reports whether the run may create a ServiceAccount or a class that is missing so far.
	MayCreate func(object.ID) bool
}

type checker struct {
	Run
	client *kube.Client
	// writes has the objects that the run creates or changes, under IDs without a name.
	writes map[object.ID][]Change
}

// candidate is a workload whose pods admission has yet to judge.
type candidate struct {
	Change
	isHook bool
	// admitted is the pod as admission leaves it. It is nil unless the dry run has succeeded.
	admitted *corev1.Pod
	refusal  string
	// unchecked is why there is no verdict.
	unchecked error
}

// Check returns the pods that admission refuses and those that exceed a quota, and warnings about what it could not check. Neither is masked.
// It makes no request unless the changes start pods, or concern a quota or Pod Security.
func Check(ctx context.Context, client *kube.Client, run Run) (impacts []report.Impact, warnings []string) {
	c := &checker{run, client, map[object.ID][]Change{}}
	for _, change := range run.Changes {
		if id := change.ID; change.writes() {
			id.Name = ""
			c.writes[id] = append(c.writes[id], change)
		}
	}
	policies := changedPodSecurity(c.Changes)
	var candidates []*candidate
	var group errgroup.Group
	group.SetLimit(c.client.Parallel)
	for i, change := range slices.Concat(c.Changes, c.Hooks) {
		if change.After == nil || change.ID.PodSpecKeys() == nil || workloadOf(change.After.Unstructured).replicas == 0 {
			continue
		}
		if _, newPolicy := policies[change.ID.Namespace]; newPolicy && !change.ID.RunsOnce() || change.writesPods() {
			w := &candidate{Change: change, isHook: i >= len(c.Changes)}
			candidates = append(candidates, w)
			group.Go(func() error {
				c.admit(ctx, w, policies)
				return nil
			})
		}
	}
	_ = group.Wait() // each candidate has its own outcome
	overQuota, quotaErr := c.checkQuotas(ctx, candidates)
	for _, w := range candidates {
		if w.refusal != "" {
			after := workloadOf(w.After.Unstructured)
			impacts = append(impacts, w.impact(report.PodsRefused, after.known(after.replicas), w.refusal))
		}
		if w.unchecked != nil && len(warnings) == 0 {
			warnings = append(warnings, Unchecked("whether admission accepts the new pods", "create pods", w.unchecked))
		}
	}
	if quotaErr != nil {
		warnings = append(warnings, Unchecked("whether the new pods fit a quota", "list resourcequotas and pods", quotaErr))
	}
	return append(impacts, overQuota...), warnings
}

// writesPods reports whether the change brings a template, or pods, that admission has not seen.
func (c Change) writesPods() bool {
	if c.Before == nil || c.Replaced {
		return true
	}
	if c.Before == c.After {
		return false
	}
	restarted, _ := restartOf(c, nil)
	return restarted > 0 || len(templateChanges(c)) > 0 || workloadOf(c.After.Unstructured).replicas > workloadOf(c.Before.Unstructured).replicas
}

// Unchecked is the warning about a question that has no answer. For a missing permission it has the same words whatever the object.
func Unchecked(question, permission string, err error) string {
	if kube.IsRBACForbidden(err) {
		return fmt.Sprintf("could not check %s, since these credentials may not %s; see docs/ci.md for the Role", question, permission)
	}
	return fmt.Sprintf("could not check %s: %v", question, err)
}

// written returns the objects of a core kind that the run creates or changes in a namespace.
func (c *checker) written(kind, namespace string) []Change {
	return c.writes[object.ID{Kind: kind, Namespace: namespace}]
}

func (c Change) writes() bool { return c.After != nil && c.After != c.Before }

func (c *checker) createsNamespace(name string) bool {
	return slices.ContainsFunc(c.written("Namespace", ""), func(change Change) bool { return change.Before == nil && change.ID.Name == name })
}
