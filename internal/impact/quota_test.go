package impact

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhatExceedsAQuota(t *testing.T) {
	cpu := func(amount string) string {
		return "containers: [{name: web, resources: {requests: {cpu: " + amount + "}}, image: «a|b»}]"
	}
	running := func(kind, spec, pod string) string {
		return withStatus(workloadText(kind, spec, "", pod), "replicas: 2")
	}
	const unchanged = "containers: [{name: web, resources: {requests: {cpu: 1}}}]"
	created := func(spec, pod string) string { return "«|" + workloadText("Deployment", spec, "", pod) + "»" }
	const surge = "with the rollout's surge, "
	over := func(pods int, when string, total, hard int) string {
		return fmt.Sprintf("quota %d: %srequests.cpu would be %d of %d in the ResourceQuota q", pods, when, total, hard)
	}
	// Two CPUs are in use.
	for name, test := range map[string]struct {
		quota     string
		workloads []string
		want      string
	}{
		"room for the surge":    {"hard: {requests.cpu: 3}", []string{running("Deployment", "replicas: 2", cpu("1"))}, ""},
		"no room for the surge": {"hard: {requests.cpu: 2}", []string{running("Deployment", "replicas: 2", cpu("1"))}, over(2, surge, 3, 2)},
		"Recreate":              {"hard: {requests.cpu: 2}", []string{running("Deployment", "replicas: 2, strategy: {type: Recreate}", cpu("1"))}, ""},
		"a StatefulSet":         {"hard: {requests.cpu: 2}", []string{running("StatefulSet", "replicas: 2", cpu("1"))}, ""},
		"larger pods":           {"hard: {requests.cpu: 3}", []string{running("StatefulSet", "replicas: 2", cpu("«1|2»"))}, over(2, "", 4, 3)},
		"larger, with a surge":  {"hard: {requests.cpu: 4}", []string{running("Deployment", "replicas: 2", cpu("«1|2»"))}, over(2, surge, 5, 4)},
		"more replicas":         {"hard: {requests.cpu: 4}", []string{running("Deployment", "replicas: «2|5»", unchanged)}, over(3, "", 5, 4)},
		"two that fit alone":    {"hard: {requests.cpu: 3}", []string{created("", unchanged), created("", unchanged)}, over(1, "", 4, 3) + "; " + over(1, "", 4, 3)},
		"room that is freed":    {"hard: {requests.cpu: 2}", []string{running("Deployment", "replicas: «2|1»", unchanged), created("", unchanged)}, ""},
		"requests from limits":  {"hard: {requests.cpu: 4}", []string{created("", "containers: [{name: a, resources: {limits: {cpu: 3}}}]")}, over(1, "", 5, 4)},
		"a LimitRange":          {"hard: {requests.cpu: 4}", []string{created("", "containers: [{name: a}]")}, over(1, "", 9, 4)},
		"an init container":     {"hard: {requests.cpu: 4}", []string{created("", unchanged+", initContainers: [{name: a, resources: {requests: {cpu: 3}}}]")}, over(1, "", 5, 4)},
		"the number of pods":    {"hard: {pods: 1, services: 0}", []string{created("replicas: 2", unchanged)}, "quota 2: pods would be 2 of 1 in the ResourceQuota q"},
		"another scope":         {"hard: {requests.cpu: 2}, scopes: [Terminating]", []string{created("", unchanged)}, ""},
		"its class": {
			"hard: {requests.cpu: 2}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}",
			[]string{created("", unchanged), created("", unchanged+", priorityClassName: high")}, over(1, "", 3, 2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := decode[corev1.ResourceQuota](t, "{metadata: {name: q}, status: {used: {requests.cpu: 2, services: 1}}, spec: {"+test.quota+"}}")
			ranges := decode[[]corev1.LimitRange](t, "[{spec: {limits: [{type: Container, default: {cpu: 7}}]}}]")
			var demands []demand
			for _, text := range test.workloads {
				demands = append(demands, demandOf(changeOf(t, text), ranges, ranges))
			}
			impacts, _ := exceeding(q, demands)
			expect(t, impacts, test.want)
		})
	}
}
