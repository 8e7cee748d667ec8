package impact

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
)

// demand is how one workload's pods come and go in a run.
type demand struct {
	Change
	// candidate is nil for a workload that only loses pods.
	candidate *candidate
	// started is the number of pods like newPod that are created, and stopped that of pods like oldPod that are deleted.
	started, stopped int
	// surge is the number of pods that run beyond the replicas for a while.
	surge              int
	oldPod, newPod     *corev1.Pod
	oldUsage, newUsage corev1.ResourceList
}

// demandsIn returns those of a namespace's workloads that the run writes. Ranges are its live LimitRanges.
func (c *checker) demandsIn(namespace string, candidates []*candidate, ranges []corev1.LimitRange) (demands []demand) {
	written := c.written("LimitRange", namespace)
	for _, change := range c.Changes {
		if id := change.ID; !change.writes() || id.Namespace != namespace || id.PodSpecKeys() == nil {
			continue
		}
		d := demandOf(change, ranges, afterRun(ranges, written))
		if i := slices.IndexFunc(candidates, func(w *candidate) bool { return w.After == change.After }); i >= 0 {
			d.candidate = candidates[i]
		}
		// What admission adds to a new pod, such as a sidecar, it has added to the old ones too.
		if d.candidate != nil && d.candidate.admitted != nil && len(written) == 0 {
			admitted := usageOf(d.candidate.admitted)
			d.oldUsage, d.newUsage = quota.Add(d.oldUsage, quota.Subtract(admitted, d.newUsage)), admitted
			d.newPod.Spec.InitContainers, d.newPod.Spec.Containers = d.candidate.admitted.Spec.InitContainers, d.candidate.admitted.Spec.Containers
		}
		demands = append(demands, d)
	}
	return demands
}

func demandOf(c Change, rangesBefore, rangesAfter []corev1.LimitRange) demand {
	after := workloadOf(c.After.Unstructured)
	d := demand{Change: c, started: after.replicas, oldPod: &corev1.Pod{}, newPod: withDefaults(kube.PodOf(c.After.Unstructured), rangesAfter)}
	switch {
	case after.id.Kind == "CronJob", after.id.RunsOnce() && c.Before != nil && !c.writesPods():
		d.started = 0
	case c.Before != nil:
		existing := workloadOf(c.Before.Unstructured).existing
		kept := min(existing, after.replicas)
		if restarted, _ := restartOf(c, nil); c.Replaced {
			kept = 0
		} else if restarted > 0 {
			kept = max(kept-restarted, 0)
			d.surge, _ = after.rolloutLimits()
		}
		d.oldPod, d.started, d.stopped = withDefaults(kube.PodOf(c.Before.Unstructured), rangesBefore), after.replicas-kept, existing-kept
		d.surge = min(d.surge, d.started, d.stopped)
	}
	d.oldUsage, d.newUsage = usageOf(d.oldPod), usageOf(d.newPod)
	return d
}

// growth returns how much more the workload takes of a quota once it has rolled out, and at most on the way.
func (d demand) growth(spec corev1.ResourceQuotaSpec) (atEnd, atPeak corev1.ResourceList) {
	var oldUsage, newUsage corev1.ResourceList
	if inScope(spec, d.oldPod) {
		oldUsage = d.oldUsage
	}
	if inScope(spec, d.newPod) {
		newUsage = d.newUsage
	}
	after := func(started, stopped int) corev1.ResourceList {
		return quota.Subtract(times(newUsage, started), times(oldUsage, stopped))
	}
	// The peak is at the rollout's first step if the pods shrink, and at its last if they grow.
	surplus := d.started - d.stopped + d.surge
	first, last := after(max(surplus, 0), max(-surplus, 0)), after(d.started, d.stopped-d.surge)
	if d.surge == 0 {
		return last, last
	}
	return after(d.started, d.stopped), quota.Max(first, last)
}
