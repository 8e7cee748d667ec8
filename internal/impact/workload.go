package impact

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kdeploy/kdeploy/internal/object"
)

// keepsPods reports whether the object is a workload whose pods are meant to go on running, unlike a Job's.
func keepsPods(id object.ID, u *unstructured.Unstructured) bool {
	if id.Is("", "Pod") {
		policy, _, _ := unstructured.NestedString(u.Object, "spec", "restartPolicy")
		return policy == "" || policy == "Always"
	}
	return id.PodSpecKeys() != nil && id.Group != "batch"
}

// workload has what decides how pods are replaced, for every kind.
type workload struct {
	id object.ID
	// replicas is the number of pods that should run at a time. It is 1 where isCounted is false.
	replicas int
	// isCounted is false for a DaemonSet that no controller has seen.
	isCounted bool
	// existing is the number of pods that there are.
	existing int
	// updated is the number of pods that have the current template.
	updated  int
	paused   bool
	strategy strategy
}

type strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		Partition      int                 `json:"partition"`
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

func workloadOf(u *unstructured.Unstructured) workload {
	var fields struct {
		Spec struct {
			Replicas       *int     `json:"replicas"`
			Parallelism    *int     `json:"parallelism"`
			Completions    *int     `json:"completions"`
			Suspend        bool     `json:"suspend"`
			Paused         bool     `json:"paused"`
			Strategy       strategy `json:"strategy"`
			UpdateStrategy strategy `json:"updateStrategy"`
		} `json:"spec"`
		Status struct {
			Replicas               int  `json:"replicas"`
			CurrentNumberScheduled int  `json:"currentNumberScheduled"`
			UpdatedReplicas        int  `json:"updatedReplicas"`
			DesiredNumberScheduled *int `json:"desiredNumberScheduled"`
			UpdatedNumberScheduled int  `json:"updatedNumberScheduled"`
		} `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &fields) // validation reports what does not decode
	spec, status := fields.Spec, fields.Status
	w := workload{
		id: object.IDOf(u), replicas: 1, isCounted: true, updated: status.UpdatedReplicas + status.UpdatedNumberScheduled,
		paused: spec.Paused, strategy: cmp.Or(spec.Strategy, spec.UpdateStrategy),
	}
	switch {
	case w.id.Kind == "DaemonSet" && status.DesiredNumberScheduled == nil:
		w.isCounted = false
	case w.id.Kind == "DaemonSet":
		w.replicas = *status.DesiredNumberScheduled
	case spec.Replicas != nil:
		w.replicas = *spec.Replicas
	case spec.Suspend:
		w.replicas = 0
	case spec.Parallelism != nil:
		w.replicas = min(*spec.Parallelism, *cmp.Or(spec.Completions, spec.Parallelism))
	}
	active, _, _ := unstructured.NestedInt64(u.Object, "status", "active") // a CronJob has a list there
	if w.existing = status.Replicas + status.CurrentNumberScheduled + int(active); w.id.Kind == "Pod" {
		w.existing = 1
	}
	if u.GetResourceVersion() == "" {
		w.updated = w.replicas // a rendered workload has no status
	}
	return w
}

// known returns a number of its pods for a report, where 0 is an unknown one.
func (w workload) known(pods int) int {
	if !w.isCounted {
		return 0
	}
	return pods
}

// rolled returns how many of the running pods the controller replaces when they lack the current template.
func (w workload) rolled(running int) int {
	if !w.id.RollsOut() || w.paused || w.strategy.Type == "OnDelete" {
		return 0
	}
	return max(running-w.strategy.RollingUpdate.Partition, 0)
}

// rolloutLimits returns by how many pods a rollout may exceed the replicas, and fall short of them. It rounds as the controllers do.
func (w workload) rolloutLimits() (surge, unavailable int) {
	if w.strategy.Type == "Recreate" {
		return 0, w.replicas
	}
	defaultSurge, defaultUnavailable := intstr.FromInt32(0), intstr.FromInt32(1)
	isDeployment := w.id.Kind == "Deployment"
	if isDeployment {
		defaultSurge, defaultUnavailable = intstr.FromString("25%"), intstr.FromString("25%")
	}
	limits := w.strategy.RollingUpdate
	surge, _ = intstr.GetScaledValueFromIntOrPercent(cmp.Or(limits.MaxSurge, &defaultSurge), w.replicas, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(cmp.Or(limits.MaxUnavailable, &defaultUnavailable), w.replicas, w.id.Kind == "DaemonSet")
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return min(surge, w.replicas), unavailable
}
