package impact

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"
)

// usageOf returns what a quota charges for a pod, under every name that a quota can have for it.
func usageOf(pod *corev1.Pod) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	usage := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
		usage[name], usage["requests."+name] = amount, amount
	}
	for name, amount := range podresource.PodLimits(pod, podresource.PodResourcesOptions{}) {
		if !strings.Contains(string(name), "/") { // only the requests of an extended resource count
			usage["limits."+name] = amount
		}
	}
	return usage
}

// podResourcesIn leaves out of a quota's limits what is not charged for pods, such as the number of Services.
func podResourcesIn(hard corev1.ResourceList) (names []corev1.ResourceName) {
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		plain := strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "limits.")
		isExtended := plain != string(name) && strings.Contains(plain, "/")
		if isExtended || strings.HasPrefix(plain, corev1.ResourceHugePagesPrefix) || slices.Contains([]string{"pods", "count/pods", "cpu", "memory", "ephemeral-storage"}, plain) {
			names = append(names, name)
		}
	}
	return names
}

// times multiplies a usage by a number of pods.
func times(usage corev1.ResourceList, pods int) corev1.ResourceList {
	product := corev1.ResourceList{}
	for name, amount := range usage {
		amount = amount.DeepCopy()
		amount.Mul(int64(pods))
		product[name] = amount
	}
	return product
}

// withDefaults fills in a pod's resources as the server does: requests from limits, and then both from the LimitRanges.
func withDefaults(pod *corev1.Pod, ranges []corev1.LimitRange) *corev1.Pod {
	fill := func(list *corev1.ResourceList, defaults ...corev1.ResourceList) {
		for _, from := range defaults {
			*list = quota.Add(*list, quota.Mask(from, quota.Difference(quota.ResourceNames(from), quota.ResourceNames(*list))))
		}
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			resources := &containers[i].Resources
			fill(&resources.Requests, resources.Limits)
			for _, limitRange := range ranges {
				for _, limit := range limitRange.Spec.Limits {
					if limit.Type == corev1.LimitTypeContainer {
						fill(&resources.Limits, limit.Default, limit.Max)
						fill(&resources.Requests, limit.DefaultRequest, limit.Default, limit.Max, limit.Min)
					}
				}
			}
		}
	}
	return pod
}

// unspecified returns the limited resources that a quota requires of every container, and that one of the pod's lacks.
func unspecified(pod *corev1.Pod, hard corev1.ResourceList) (names []string) {
	if podresource.IsPodLevelResourcesSet(pod) {
		return nil
	}
	for _, name := range []corev1.ResourceName{"cpu", "limits.cpu", "limits.memory", "memory", "requests.cpu", "requests.memory"} {
		lacks := func(container corev1.Container) bool {
			_, has := usageOf(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}})[name]
			return !has
		}
		if _, limited := hard[name]; limited && slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), lacks) {
			names = append(names, string(name))
		}
	}
	return names
}

// inScope reports whether a quota counts a pod. It is false for a scope that is not known here.
func inScope(spec corev1.ResourceQuotaSpec, pod *corev1.Pod) bool {
	var selectors []corev1.ScopedResourceSelectorRequirement
	if spec.ScopeSelector != nil {
		selectors = slices.Clone(spec.ScopeSelector.MatchExpressions)
	}
	for _, scope := range spec.Scopes {
		selectors = append(selectors, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return !slices.ContainsFunc(selectors, func(selector corev1.ScopedResourceSelectorRequirement) bool { return !selects(selector, pod) })
}

func selects(selector corev1.ScopedResourceSelectorRequirement, pod *corev1.Pod) bool {
	switch scope := selector.ScopeName; scope {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) == (scope == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		isBestEffort := quota.IsZero(quota.Mask(usageOf(pod), []corev1.ResourceName{"cpu", "memory", "limits.cpu", "limits.memory"}))
		return isBestEffort == (scope == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		switch class := pod.Spec.PriorityClassName; selector.Operator {
		case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
			return (class != "") == (selector.Operator == corev1.ScopeSelectorOpExists)
		default:
			return slices.Contains(selector.Values, class) == (selector.Operator == corev1.ScopeSelectorOpIn)
		}
	default:
		return false
	}
}
