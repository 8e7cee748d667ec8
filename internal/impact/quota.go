package impact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// A dry run does not charge a quota, so each pod may fit where all of them do not. The pods are added up here.
// What a run deletes goes only after its pods are ready, so a deleted workload frees nothing and a deleted quota still holds.

// checkQuotas looks at the namespaces that get new pods, or another quota. It also refuses the candidates that lack what such a quota requires.
func (c *checker) checkQuotas(ctx context.Context, candidates []*candidate) ([]report.Impact, error) {
	byNamespace := map[string][]*candidate{}
	for _, change := range c.Changes {
		if change.writes() && change.ID.Is("", "ResourceQuota") {
			byNamespace[change.ID.Namespace] = nil
		}
	}
	for _, w := range candidates {
		if !w.isHook && w.writesPods() {
			byNamespace[w.ID.Namespace] = append(byNamespace[w.ID.Namespace], w)
		}
	}
	impacts, errs := make([][]report.Impact, len(byNamespace)), make([]error, len(byNamespace))
	var group errgroup.Group
	for i, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		group.Go(func() error {
			impacts[i], errs[i] = c.checkNamespace(ctx, namespace, byNamespace[namespace])
			return nil
		})
	}
	_ = group.Wait() // the errors are kept in order
	return slices.Concat(impacts...), cmp.Or(errs...)
}

func (c *checker) checkNamespace(ctx context.Context, namespace string, candidates []*candidate) (impacts []report.Impact, err error) {
	core, isNew := c.client.Typed.CoreV1(), c.createsNamespace(namespace)
	live := &corev1.ResourceQuotaList{}
	if !isNew {
		if live, err = core.ResourceQuotas(namespace).List(ctx, metav1.ListOptions{}); err != nil {
			return nil, err
		}
	}
	written := c.written("ResourceQuota", namespace)
	quotas := slices.DeleteFunc(afterRun(live.Items, written), func(q corev1.ResourceQuota) bool { return len(podResourcesIn(q.Spec.Hard)) == 0 })
	if len(quotas) == 0 {
		return nil, nil
	}
	var ranges []corev1.LimitRange
	// Without the permission, the defaults still show in the dry runs.
	if list, err := core.LimitRanges(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		ranges = list.Items
	}
	demands := c.demandsIn(namespace, candidates, ranges)
	for _, q := range quotas {
		at := slices.IndexFunc(written, func(change Change) bool { return change.ID.Name == q.Name })
		if at >= 0 {
			refuseUnspecified(q, demands)
		}
		// The controller has not counted what a quota is only about to limit.
		if !isNew && slices.ContainsFunc(podResourcesIn(q.Spec.Hard), func(name corev1.ResourceName) bool { _, has := q.Status.Used[name]; return !has }) {
			if q.Status.Used, err = c.usedBy(ctx, q); err != nil {
				return impacts, err
			}
		}
		over, reason := exceeding(q, demands)
		if len(over) == 0 && reason != "" && at >= 0 {
			over = []report.Impact{written[at].impact(report.Quota, 0, reason)}
		}
		impacts = append(impacts, over...)
	}
	return impacts, nil
}

// afterRun returns the live objects of one kind, with the run's writes in their place.
func afterRun[T any, P interface {
	*T
	GetName() string
}](live []T, written []Change) []T {
	all := slices.Clone(live)
	for _, change := range written {
		var after T
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(change.After.Object, &after) // it has been validated
		all = append(slices.DeleteFunc(all, func(old T) bool { return P(&old).GetName() == change.ID.Name }), after)
	}
	return all
}

func (c *checker) usedBy(ctx context.Context, q corev1.ResourceQuota) (used corev1.ResourceList, _ error) {
	pods, err := c.client.Typed.CoreV1().Pods(q.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if inScope(q.Spec, &pod) {
			used = quota.Add(used, usageOf(&pod))
		}
	}
	return used, nil
}

// refuseUnspecified does for a quota that is not in force yet what the dry run does for the others.
func refuseUnspecified(q corev1.ResourceQuota, demands []demand) {
	for _, d := range demands {
		if names := unspecified(d.newPod, q.Spec.Hard); d.candidate != nil && d.candidate.refusal == "" && len(names) > 0 && inScope(q.Spec, d.newPod) {
			d.candidate.refusal = fmt.Sprintf("failed quota: %s: must specify %s", q.Name, list(names))
		}
	}
}

// exceeding names the workloads whose new pods do not fit a quota together. The reason is empty if all pods fit.
func exceeding(q corev1.ResourceQuota, demands []demand) (impacts []report.Impact, reason string) {
	settled, peak := q.Status.Used, q.Status.Used
	for _, d := range demands {
		atEnd, atPeak := d.growth(q.Spec)
		settled, peak = quota.Add(settled, atEnd), quota.Add(peak, atPeak)
	}
	total, onlyAtPeak := settled, false
	names := exceeded(q.Spec.Hard, settled)
	if len(names) == 0 {
		total, onlyAtPeak, names = peak, true, exceeded(q.Spec.Hard, peak)
	}
	if len(names) == 0 {
		return nil, ""
	}
	var amounts []string
	for _, name := range names {
		needed, hard := total[name], q.Spec.Hard[name]
		amounts = append(amounts, fmt.Sprintf("%s would be %s of %s", name, &needed, &hard))
	}
	if reason = fmt.Sprintf("%s in the ResourceQuota %s", list(amounts), q.Name); onlyAtPeak {
		reason = "with the rollout's surge, " + reason
	}
	for _, d := range demands {
		needs := d.newUsage
		if onlyAtPeak {
			_, needs = d.growth(q.Spec)
		}
		if d.started > 0 && inScope(q.Spec, d.newPod) && slices.ContainsFunc(names, func(name corev1.ResourceName) bool { return needs.Name(name, "").Sign() > 0 }) {
			impacts = append(impacts, d.impact(report.Quota, d.started, reason))
		}
	}
	return impacts, reason
}

func exceeded(hard, used corev1.ResourceList) []corev1.ResourceName {
	return slices.DeleteFunc(podResourcesIn(hard), func(name corev1.ResourceName) bool { return used.Name(name, "").Cmp(hard[name]) <= 0 })
}
