package impact

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func parse(t *testing.T, text string) *object.Object {
	t.Helper()
	if text == "" {
		return nil
	}
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return &object.Object{Unstructured: u}
}

// changeOf takes a manifest in which «old|new» marks what changes.
func changeOf(t *testing.T, text string) Change {
	t.Helper()
	var before, after strings.Builder
	for part := range strings.SplitSeq(text, "»") {
		same, change, _ := strings.Cut(part, "«")
		old, current, _ := strings.Cut(change, "|")
		before.WriteString(same + old)
		after.WriteString(same + current)
	}
	c := NewChange(report.Object{}, parse(t, before.String()), parse(t, after.String()))
	c.Name.Name = c.ID.Name
	return c
}

func workloadText(kind, spec, metadata, pod string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {template: {metadata: {%s}, spec: {%s}}, %s}}", kind, metadata, pod, spec)
}

// withStatus makes a workload a live one.
func withStatus(text, status string) string {
	return strings.Replace(text, "metadata: {name: web}", "metadata: {name: web, resourceVersion: '1'}, status: {"+status+"}", 1)
}

func expect(t *testing.T, impacts []report.Impact, want string) {
	t.Helper()
	var lines []string
	for _, found := range impacts {
		lines = append(lines, fmt.Sprintf("%s %d: %s", found.Type, found.Pods, found.Reason))
	}
	if got := strings.Join(lines, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

const (
	samePod  = "containers: [{name: web, image: a}]"
	newImage = "containers: [{name: web, image: «a|b»}]"
)

func TestTheReasonOfARestart(t *testing.T) {
	for _, test := range []struct{ metadata, pod, want string }{
		{"", samePod, ""},
		{"«|annotations: {}, creationTimestamp: null»", "containers: [{name: web, «|env: [], args: null,» resources: {limits: {cpu: «1|1000m»}}}]", ""},
		{"", newImage, "a change of image"},
		{"", "containers: [{name: web, «|futureField: 1»}]", "a change of futureField"},
		{"", "containers: [{name: web, image: «a|b», args: [«a|b»]}, {name: side, image: «a|b»}], «|hostPID: true»", "a change of image, args and hostPID"},
		{"", "containers: [{name: web}, «|{name: side}»]", "a change of containers"},
		{"", "«|hostPID: true, hostIPC: true, hostNetwork: true, hostname: a, nodeName: b»", "a change of hostIPC, hostNetwork, hostPID and 2 more"},
		{"labels: {helm.sh/chart: «a|b»}", samePod, "only the version label helm.sh/chart changes"},
		{"«|labels: {helm.sh/chart: b, app.kubernetes.io/version: b}»", samePod, "only the version labels app.kubernetes.io/version and helm.sh/chart change"},
		{"labels: {helm.sh/chart: «a|b»}", newImage, "a change of image"},
		{"labels: {helm.sh/chart: «a|b», team: «a|b»}", samePod, "a change of the label team"},
		{"annotations: {checksum/config: «a|b»}", samePod, "a change of the annotation checksum/config"},
		{"«|annotations: {kdeploy.io/config-digest: b}»", samePod, "a change of the transform restart-on-config"},
		{"annotations: {kdeploy.io/config-digest: «a|b»}", samePod, "a change of its config in an earlier run"},
	} {
		if test.want != "" {
			test.want = "restart 1: " + test.want
		}
		expect(t, Of([]Change{changeOf(t, workloadText("Deployment", "", test.metadata, test.pod))}), test.want)
	}
}

func TestWhichPodsRestartAndWhetherAnyStaysReady(t *testing.T) {
	const image = ": a change of image"
	for name, test := range map[string]struct{ kind, spec, status, pod, want string }{
		"a rolling update":      {"Deployment", "replicas: 3", "", newImage, "restart 3" + image},
		"only more replicas":    {"Deployment", "replicas: «1|3»", "", samePod, ""},
		"also more replicas":    {"Deployment", "replicas: «2|3»", "", newImage, "restart 2" + image},
		"from zero":             {"Deployment", "replicas: «0|3»", "", newImage, ""},
		"to zero":               {"Deployment", "replicas: «3|0»", "", newImage, ""},
		"paused":                {"Deployment", "«|paused: true»", "", newImage, ""},
		"resumed":               {"Deployment", "replicas: 2, «paused: true|»", "updatedReplicas: 0", samePod, "restart 2: a rollout that was held back goes on"},
		"resumed, and current":  {"Deployment", "replicas: 2, «paused: true|»", "updatedReplicas: 2", samePod, ""},
		"resumed, as rendered":  {"Deployment", "replicas: 2, «paused: true|»", "", samePod, ""},
		"Recreate":              {"Deployment", "replicas: 2, strategy: {type: Recreate}", "", newImage, "restart 2" + image + "; downtime 2: the strategy Recreate stops all pods first"},
		"Recreate, unchanged":   {"Deployment", "«|strategy: {type: Recreate}»", "", samePod, ""},
		"all unavailable":       {"Deployment", "replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 100%}}", "", newImage, "restart 2" + image + "; downtime 2: maxUnavailable lets all pods stop at once"},
		"one without a surge":   {"Deployment", "strategy: {rollingUpdate: {maxSurge: 0}}", "", newImage, "restart 1" + image + "; downtime 1: its only pod stops before the new one is ready"},
		"a StatefulSet of one":  {"StatefulSet", "", "", newImage, "restart 1" + image + "; downtime 1: its only pod stops before the new one is ready"},
		"a StatefulSet of two":  {"StatefulSet", "replicas: 2", "", newImage, "restart 2" + image},
		"OnDelete":              {"StatefulSet", "updateStrategy: {type: OnDelete}", "", newImage, ""},
		"a partition":           {"StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", "", newImage, "restart 1" + image},
		"a partition above all": {"StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 5}}", "", newImage, ""},
		"a lower partition":     {"StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: «2|0»}}", "updatedReplicas: 1", samePod, "restart 2: a rollout that was held back goes on"},
		"a DaemonSet":           {"DaemonSet", "", "desiredNumberScheduled: 3", newImage, "restart 3" + image},
		"one on no node":        {"DaemonSet", "", "desiredNumberScheduled: 0", newImage, ""},
		"one that is rendered":  {"DaemonSet", "", "", newImage, "restart 0" + image},
		"a ReplicaSet":          {"ReplicaSet", "", "", newImage, ""},
	} {
		t.Run(name, func(t *testing.T) {
			text := workloadText(test.kind, test.spec, "", test.pod)
			if test.status != "" {
				text = withStatus(text, test.status)
			}
			expect(t, Of([]Change{changeOf(t, text)}), test.want)
		})
	}
}

func TestAReplacementStopsAllPodsButAJobOnlyRunsAgain(t *testing.T) {
	replaced := func(text string) []report.Impact {
		c := changeOf(t, text)
		c.Replaced = true
		return Of([]Change{c})
	}
	expect(t, replaced(workloadText("StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}", "", samePod)),
		"restart 2: it is replaced; downtime 2: it is deleted before it is created again")
	expect(t, replaced(strings.Replace(workloadText("Job", "", "", newImage), "apps/v1", "batch/v1", 1)), "")
}

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {changed: «a|b», same: a}}"

func TestWhichPodsKeepOldConfig(t *testing.T) {
	const envFrom = "containers: [{name: web, envFrom: [{configMapRef: {name: settings}}]}]"
	env := func(key string) string {
		return "containers: [{name: web, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: " + key + "}}}]}]"
	}
	mount := func(how, items string) string {
		return "containers: [{name: web, volumeMounts: [{name: v, " + how + "}]}], volumes: [{name: v, projected: {sources: [{configMap: {name: settings, items: [" + items + "]}}]}}]"
	}
	const created, deleted = "«|{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}»", "«{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}|»"
	for name, test := range map[string]struct {
		config, pod string
		isStale     bool
	}{
		"envFrom":                  {settings, envFrom, true},
		"a variable":               {settings, env("changed"), true},
		"another key":              {settings, env("same"), false},
		"a volume":                 {settings, mount("", ""), false},
		"an immutable volume":      {strings.Replace(settings, " data:", " immutable: true, data:", 1), mount("", ""), true},
		"a subPath":                {settings, mount("subPath: changed", ""), true},
		"another subPath":          {settings, mount("subPath: same", ""), false},
		"an item's folder":         {settings, mount("subPath: etc", "{key: changed, path: etc/a}"), true},
		"another item":             {settings, mount("subPath: changed", "{key: same, path: changed}, {key: changed, path: b}"), false},
		"a subPathExpr":            {settings, mount("subPathExpr: $(A)", ""), true},
		"only labels":              {"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {a: «a|b»}}}", envFrom, false},
		"another namespace":        {strings.Replace(settings, "name:", "namespace: other, name:", 1), envFrom, false},
		"a Secret of that name":    {strings.Replace(settings, "ConfigMap", "Secret", 1), envFrom, false},
		"a new one that is needed": {created, envFrom, false},
		"a new optional one":       {created, strings.Replace(envFrom, "settings", "settings, optional: true", 1), true},
		"a deleted one":            {deleted, envFrom, true},
	} {
		t.Run(name, func(t *testing.T) {
			want := ""
			if test.isStale {
				want = "stale-config 2: its pods keep the old ConfigMap/settings"
			}
			expect(t, Of([]Change{changeOf(t, test.config), changeOf(t, workloadText("Deployment", "replicas: 2", "", test.pod))}), want)
		})
	}
}

func TestPodsThatRestartGetTheNewConfig(t *testing.T) {
	const pod = "containers: [{name: web, image: %s, envFrom: [{configMapRef: {name: settings}}]}]"
	with := func(workload Change) []report.Impact { return Of([]Change{changeOf(t, settings), workload}) }
	expect(t, with(changeOf(t, workloadText("Deployment", "", "", fmt.Sprintf(pod, "«a|b»")))), "restart 1: a change of image")
	expect(t, with(changeOf(t, workloadText("StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", "", fmt.Sprintf(pod, "«a|b»")))),
		"restart 1: a change of image; stale-config 2: its pods keep the old ConfigMap/settings")

	const forConfig = "restart 1: a change of ConfigMap/settings"
	expect(t, with(changeOf(t, workloadText("Deployment", "", "annotations: {kdeploy.io/config-digest: «a|b»}", fmt.Sprintf(pod, "a")))), forConfig)
	rendered := changeOf(t, workloadText("Deployment", "", "", fmt.Sprintf(pod, "«a|b»")))
	rendered.Before.RestartsOnConfig, rendered.After.RestartsOnConfig = true, true
	rendered.After.Ignored = []object.Mark{{Path: fieldpath.MustParse("spec.template.spec.containers[*].image")}}
	expect(t, with(rendered), forConfig)
}
