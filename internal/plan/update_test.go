package plan

import (
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
)

func TestWhatAnUpdateSends(t *testing.T) {
	replicasOwnedBy := func(managers ...string) string {
		entries := ""
		for _, manager := range managers {
			entries += `{manager: ` + manager + `, fieldsV1: {"f:spec": {"f:replicas": {}}}},`
		}
		return "metadata: {managedFields: [" + entries + "]}, "
	}
	selector := func(expressions string) string {
		return "webhooks: [{name: hook, namespaceSelector: {matchExpressions: [" + expressions + "]}}]"
	}
	const deployment, account, webhook = "Deployment.apps", "ServiceAccount", "ValidatingWebhookConfiguration.admissionregistration.k8s.io"
	for _, tc := range []struct {
		name, kind        string
		ignored, adjusted string
		// applied is the manifest of the last run, and stored is what the server made of it.
		applied, stored      string
		manifest, live, want string
		// conditional says that the body has the live resourceVersion.
		conditional bool
		hidden      []string
	}{
		{
			name: "without marks it is the manifest", kind: deployment,
			manifest: "spec: {replicas: 1}", live: "spec: {replicas: 5, paused: true}", want: "spec: {replicas: 1}",
		},
		{
			name: "an ignored field that only another manager owns is left out", kind: deployment, ignored: "spec.replicas",
			manifest: "spec: {replicas: 1, paused: true}", live: replicasOwnedBy("autoscaler") + "spec: {replicas: 5}",
			want: "spec: {paused: true}", conditional: true, hidden: []string{"spec.replicas: 5 -> 1 (ignore)"},
		},
		{
			name: "an ignored field that we own has its live value, or the server would reset it", kind: deployment, ignored: "spec.replicas",
			manifest: "spec: {replicas: 1}", live: replicasOwnedBy("kdeploy", "autoscaler") + "spec: {replicas: 5}",
			want: "spec: {replicas: 5}", conditional: true, hidden: []string{"spec.replicas: 5 -> 1 (ignore)"},
		},
		{
			name: "an ignored field that left the manifest is still sent", kind: deployment, ignored: "spec.replicas",
			manifest: "spec: {paused: true}", live: replicasOwnedBy("kdeploy") + "spec: {replicas: 5}",
			want: "spec: {paused: true, replicas: 5}", conditional: true,
		},
		{
			name: "an ignored field is set only at creation", kind: deployment, ignored: "spec.replicas",
			manifest: "spec: {replicas: 1, paused: true}", live: "spec: {}",
			want: "spec: {paused: true}", conditional: true, hidden: []string{"spec.replicas: <nil> -> 1 (ignore)"},
		},
		{
			name: "ignored fields follow list items by name, and a new item keeps its own", kind: "Pod", ignored: "containers[*].image",
			manifest:    "containers: [{name: new, image: n1}, {name: app, image: a1}]",
			live:        "containers: [{name: app, image: a2}, {name: sidecar, image: s1}]",
			want:        "containers: [{name: new, image: n1}, {name: app, image: a2}]",
			conditional: true, hidden: []string{"containers[name=app].image: a2 -> a1 (ignore)"},
		},
		{
			name: "what admission adjusted is accepted", kind: "Pod", adjusted: "cpu", applied: "cpu: 10m", stored: "cpu: 50m",
			manifest: "cpu: 10m", live: "cpu: 50m", want: "cpu: 50m", conditional: true, hidden: []string{"cpu: 50m -> 10m (autopilot)"},
		},
		{
			name: "a newly declared value replaces an adjusted one", kind: "Pod", adjusted: "cpu", applied: "cpu: 10m", stored: "cpu: 50m",
			manifest: "cpu: 20m", live: "cpu: 50m", want: "cpu: 20m",
		},
		{
			name: "a later edit of an adjusted field is drift", kind: "Pod", adjusted: "cpu", applied: "cpu: 10m", stored: "cpu: 50m",
			manifest: "cpu: 10m", live: "cpu: 90m", want: "cpu: 10m",
		},
		{
			name: "a shared list keeps what the platform added, in the live order", kind: account,
			manifest: "imagePullSecrets: [{name: ours}, {name: new}]", live: "imagePullSecrets: [{name: theirs}, {name: ours}]",
			want: "imagePullSecrets: [{name: theirs}, {name: ours}, {name: new}]", conditional: true,
		},
		{
			name: "a shared list loses an item that we no longer declare", kind: account,
			applied: "imagePullSecrets: [{name: old}]", stored: "imagePullSecrets: [{name: old}]",
			live: "imagePullSecrets: [{name: old}, {name: theirs}]", want: "imagePullSecrets: [{name: theirs}]", conditional: true,
		},
		{
			name: "a shared list without additions is in the declared order", kind: account,
			manifest: "imagePullSecrets: [{name: a}, {name: b}]", live: "imagePullSecrets: [{name: b}, {name: a}]",
			want: "imagePullSecrets: [{name: a}, {name: b}]",
		},
		{
			name: "an edit of our own selector is undone, and an addition is kept", kind: webhook,
			applied: selector("{key: team, values: [a]}"), stored: selector("{key: team, values: [a]}"),
			manifest: selector("{key: team, values: [a]}"), live: selector("{key: team, values: [b]}, {key: aks}"),
			want: selector("{key: aks}, {key: team, values: [a]}"), conditional: true,
		},
		{
			name: "the same list in another kind is not shared", kind: "Pod",
			manifest: "imagePullSecrets: [{name: ours}]", live: "imagePullSecrets: [{name: theirs}, {name: ours}]",
			want: "imagePullSecrets: [{name: ours}]",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPlanner()
			declare := func(fields string) *Step {
				return stepFor(t, p, &object.Object{
					Unstructured: objectOf(t, tc.kind, fields), Ignored: marks("ignore", tc.ignored), Adjusted: marks("autopilot", tc.adjusted),
				})
			}
			last, step, live := declare(tc.applied), declare(tc.manifest), objectOf(t, tc.kind, tc.live)
			p.MarkApplied(last, objectOf(t, tc.kind, tc.stored))
			step.Entry = last.Entry
			live.SetResourceVersion("7")

			send, hidden := p.updateBody(step, live)
			expect(t, "body", content(send), mapOf(t, tc.want))
			expect(t, "labels", send.GetLabels(), map[string]string{"kdeploy.io/deployment": "shop"})
			expect(t, "has the live resourceVersion", send.GetResourceVersion() == "7", tc.conditional)
			expect(t, "hidden", describe(hidden), tc.hidden)
			expect(t, "manifest afterwards", step.manifest, declare(tc.manifest).manifest)
		})
	}
}
