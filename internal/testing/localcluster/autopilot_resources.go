package localcluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mebibyte = 1 << 20

	cpu     = corev1.ResourceCPU
	memory  = corev1.ResourceMemory
	storage = corev1.ResourceEphemeralStorage
)

// adjustResources is idempotent, as it must be: a workload's pods pass through it again.
func adjustResources(pod *corev1.PodSpec, daemon, bursting bool) {
	if len(pod.Containers) == 0 {
		return // validation refuses it
	}
	defaults := map[corev1.ResourceName]string{cpu: "500m", memory: "2Gi", storage: "1Gi"}
	if daemon {
		defaults = map[corev1.ResourceName]string{cpu: "50m", memory: "100Mi", storage: "100Mi"}
	}
	for _, container := range allContainers(pod) {
		defaultRequests(&container.Resources, defaults)
	}
	if !daemon { // a DaemonSet's defaults are below the minimums
		raiseRequests(pod, bursting)
	}
	for _, container := range allContainers(pod) {
		requests, limits := container.Resources.Requests, container.Resources.Limits
		for name := range defaults {
			limit, declared := limits[name]
			if name == storage || !bursting || declared && limit.Cmp(requests[name]) < 0 {
				limits[name] = requests[name]
			}
		}
	}
}

func defaultRequests(resources *corev1.ResourceRequirements, defaults map[corev1.ResourceName]string) {
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	if resources.Limits == nil {
		resources.Limits = corev1.ResourceList{}
	}
	for name, fallback := range defaults {
		if _, declared := resources.Requests[name]; declared {
			continue
		}
		request, declared := resources.Limits[name]
		if !declared {
			request = resource.MustParse(fallback)
		}
		resources.Requests[name] = request
	}
}

// raiseRequests raises the first container's requests until the pod meets Autopilot's minimums, and its ratio
// of vCPU to GiB is between 1:1 and 1:6.5.
func raiseRequests(pod *corev1.PodSpec, bursting bool) {
	var millis, bytes int64
	for _, container := range pod.Containers {
		millis += container.Resources.Requests.Cpu().MilliValue()
		bytes += container.Resources.Requests.Memory().Value()
	}
	leastMillis, leastBytes, step := int64(250), int64(512*mebibyte), int64(250)
	if bursting {
		leastMillis, leastBytes, step = 50, 52*mebibyte, 1
	}
	const mostBytesPerCPU = 6.5 * 1024 * mebibyte
	wantMillis := divideUp(max(millis, leastMillis, divideUp(bytes*1000, mostBytesPerCPU)), step) * step
	wantBytes := max(bytes, leastBytes, divideUp(wantMillis*1024, 1000)*mebibyte)

	first := pod.Containers[0].Resources.Requests
	if wantMillis > millis {
		first[cpu] = *resource.NewMilliQuantity(first.Cpu().MilliValue()+wantMillis-millis, resource.DecimalSI)
	}
	if wantBytes > bytes {
		first[memory] = *resource.NewQuantity(first.Memory().Value()+wantBytes-bytes, resource.BinarySI)
	}
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
