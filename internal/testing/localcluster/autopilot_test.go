package localcluster

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func testAutopilot(t *testing.T, c *Cluster) {
	must(t, c.InstallAutopilot(t.Context()))
	const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      containers:
        - name: redis
          image: redis
          resources: {requests: {ephemeral-storage: 50Mi}, limits: {ephemeral-storage: 2Gi}}
`
	for mode, want := range map[string]string{"true": "50Mi 50Mi", "create": "50Mi 2Gi", "false": "2Gi 2Gi"} {
		namespace := "autopilot-" + mode
		mustKubectl(t, c, autopilotNamespace(namespace, mode), "create", "-f-")
		apply := []string{"apply", "--server-side", "-n", namespace, "-f-", "-o=jsonpath={.spec.template..limits.ephemeral-storage}"}
		created := mustKubectl(t, c, deployment, apply...)
		updated := mustKubectl(t, c, deployment, append(apply, "--dry-run=server")...)
		if got := created + " " + updated; got != want {
			t.Errorf("mode %s: got the limits %s on create and update, want %s", mode, got, want)
		}
	}
	mustKubectl(t, c, "", "create", "job", "once", "--image=app", "-n", "autopilot-true")
	eventually(t, c, "1 kubernetes.io/arch RuntimeDefault stand-in", "get", "job/once", "-n", "autopilot-true",
		`-o=jsonpath={.status.succeeded} {..tolerations[*].key} {..seccompProfile.type} {..annotations.autopilot\.gke\.io/warden-version}`)
}

func testAutopilotRefusals(t *testing.T, c *Cluster) {
	must(t, c.InstallAutopilot(t.Context()))
	mustKubectl(t, c, autopilotNamespace("strict", "true"), "create", "-f-")
	eventually(t, c, "serviceaccount/default\n", "get", "serviceaccounts", "-n", "strict", "-o=name")
	for reason, spec := range map[string]string{
		"hostPID is not":  "{hostPID: true, containers: [{name: a, image: a}]}",
		"a is privileged": "{containers: [{name: a, image: a, securityContext: {privileged: true}}]}",
		"hostPath volume": "{containers: [{name: a, image: a}], volumes: [{name: v, hostPath: {path: /etc}}]}",
	} {
		wantDenied(t, c, "apiVersion: v1\nkind: Pod\nmetadata: {name: p, namespace: strict}\nspec: "+spec, reason)
	}

	kubeconfig, stop, err := c.Proxy(Warden)
	must(t, err)
	defer stop()
	for _, namespace := range []string{"kube-system", "gke-gmp-system"} {
		_, err := kubectl(t.Context(), c, "", "--kubeconfig", kubeconfig, "create", "configmap", "lock", "-n", namespace, "--dry-run=server")
		want := fmt.Sprintf(`cannot create resource "configmaps" in API group "" in the namespace %q: GKE Warden authz [denied by managed-namespaces-limitation]`, namespace)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	mustKubectl(t, c, "", "--kubeconfig", kubeconfig, "get", "configmaps", "-n", "kube-system")
	mustKubectl(t, c, "", "--kubeconfig", kubeconfig, "create", "configmap", "lock", "-n", "strict")
}

func autopilotNamespace(name, mode string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {%s: %q}}", name, AutopilotLabel, mode)
}

func TestAutopilotSettlesResourcesInOnePass(t *testing.T) {
	for _, test := range []struct {
		name, declared   string
		daemon, bursting bool
		want             string // cpu, memory and storage: requests, then limits
	}{
		{"defaults", "{}", false, true, "500m 2Gi 1Gi, 0 0 1Gi"},
		{"a DaemonSet's defaults", "{}", true, false, "50m 100Mi 100Mi, 50m 100Mi 100Mi"},
		{"minimums", "{requests: {cpu: 1m, memory: 1Mi}}", false, true, "50m 52Mi 1Gi, 0 0 1Gi"},
		{"minimums without bursting", "{requests: {cpu: 1m, memory: 1Mi}}", false, false, "250m 512Mi 1Gi, 250m 512Mi 1Gi"},
		{"rounding", "{requests: {cpu: 300m, memory: 1Gi}, limits: {cpu: 2}}", false, false, "500m 1Gi 1Gi, 500m 1Gi 1Gi"},
		{"too little memory", "{requests: {cpu: 2, memory: 1Gi}, limits: {cpu: 4}}", false, true, "2 2Gi 1Gi, 4 0 1Gi"},
		{"too little CPU", "{limits: {cpu: 1, memory: 13Gi}}", false, true, "2 13Gi 1Gi, 2 13Gi 1Gi"},
	} {
		pod := &corev1.PodSpec{Containers: make([]corev1.Container, 1)}
		resources := &pod.Containers[0].Resources
		must(t, yaml.Unmarshal([]byte(test.declared), resources))
		for pass := range 2 {
			adjustResources(pod, test.daemon, test.bursting)
			requests, limits := resources.Requests, resources.Limits
			got := fmt.Sprintf("%s %s %s, %s %s %s", requests.Cpu(), requests.Memory(), requests.StorageEphemeral(),
				limits.Cpu(), limits.Memory(), limits.StorageEphemeral())
			if got != test.want {
				t.Errorf("%s, pass %d: got %s, want %s", test.name, pass, got, test.want)
			}
		}
	}
}
