package transform

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

func autoscaler(apiVersion, kind, namespace, ref string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: scaler, namespace: %s}, spec: {scaleTargetRef: %s}}`, apiVersion, kind, namespace, ref)
}

func TestIgnoreYieldsPathsWithoutEditingEvenIfUndeclared(t *testing.T) {
	all := objects(t, web)
	const ignore = `{name: ignore, paths: ['spec.template.spec.containers[*].resources.limits.ephemeral-storage', 'metadata.annotations["a.b/c"]']}`
	result := run(t, "["+ignore+","+ignore+"]", all)
	equal(t, result.Matched, []bool{true, true})
	equal(t, all[0].Object, objects(t, web)[0].Object)
	marked(t, all[0].Ignored, "ignore spec.template.spec.containers[*].resources.limits.ephemeral-storage", `ignore metadata.annotations["a.b/c"]`)
}

func TestHPAYieldsReplicasOnlyOfTargets(t *testing.T) {
	const hpa, ref = "HorizontalPodAutoscaler", "{apiVersion: apps/v1, kind: Deployment, name: web}"
	for document, want := range map[string]bool{
		autoscaler("autoscaling/v2", hpa, "shop", ref):                                                   true,
		autoscaler("keda.sh/v1alpha1", "ScaledObject", "shop", "{name: web}"):                            true,
		autoscaler("autoscaling/v2", hpa, "other", ref):                                                  false,
		autoscaler("autoscaling/v2", hpa, "shop", "{apiVersion: apps/v1, kind: StatefulSet, name: web}"): false,
		autoscaler("autoscaling/v2", hpa, "shop", "web"):                                                 false,
		autoscaler("example.com/v1", "ScaledObject", "shop", ref):                                        false,
	} {
		own := objects(t, web)
		if _, err := Apply([]config.Transform{{Name: "hpa"}}, own, Env{All: objects(t, document)}); err != nil {
			t.Fatal(err)
		}
		if got := len(own[0].Ignored) > 0; got != want {
			t.Errorf("%s: yielded %v", document, own[0].Ignored)
		}
	}
}

func TestHPAYieldsToALiveAutoscaler(t *testing.T) {
	all := objects(t, web)
	if _, err := Apply([]config.Transform{{Name: "hpa"}}, all, Env{Autoscaled: []object.ID{all[0].ID()}}); err != nil {
		t.Fatal(err)
	}
	marked(t, all[0].Ignored, "hpa spec.replicas")
	equal(t, all[0].Object, objects(t, web)[0].Object)
}

func TestHPADoesNotYieldToAnExcludedAutoscaler(t *testing.T) {
	all := objects(t, web, autoscaler("keda.sh/v1alpha1", "ScaledObject", "shop", "{name: web}"))
	run(t, `[{name: hpa}, {name: exclude, match: {kind: ScaledObject}}]`, all)
	marked(t, all[0].Ignored)
}

func TestCABundleYieldsWhatInjectorsWrite(t *testing.T) {
	webhooks := []string{"ca-bundle webhooks[*].clientConfig.caBundle", "ca-bundle webhooks[*].failurePolicy"}
	const crd = `apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition`
	for fields, want := range map[string][]string{
		`apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration`:   webhooks,
		`apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration`: webhooks,
		`apiVersion: apiregistration.k8s.io/v1, kind: APIService`:                           {"ca-bundle spec.caBundle"},
		crd + `, spec: {conversion: {strategy: Webhook}}`:                                   {"ca-bundle spec.conversion.webhook.clientConfig.caBundle"},
		crd:                            nil,
		`apiVersion: v1, kind: Secret`: nil,
	} {
		all := objects(t, fmt.Sprintf("{%s, metadata: {name: a}}", fields))
		run(t, `[{name: ca-bundle}]`, all)
		marked(t, all[0].Ignored, want...)
	}
}

func TestAutopilotMarksWhatAdmissionWritesOnEveryWorkload(t *testing.T) {
	const (
		declared = `{containers: [{name: app, image: "a:1"}], initContainers: [{name: init}]}`
		admitted = `{containers: [{name: app, image: "a:2", resources: {limits: {cpu: 1}}, securityContext: {}}],
  initContainers: [{name: init, resources: {}, securityContext: {}}], tolerations: [{key: k}], securityContext: {}}`
		annotations = `{autopilot.gke.io/resource-adjustment: x, autopilot.gke.io/warden-version: x}`
		template    = "{template: {spec: %s}}"
	)
	for kind, spec := range map[string]string{
		"v1, kind: Pod": "%s", "v1, kind: ReplicationController": template, "batch/v1, kind: Job": template,
		"apps/v1, kind: Deployment": template, "apps/v1, kind: StatefulSet": template,
		"apps/v1, kind: DaemonSet": template, "apps/v1, kind: ReplicaSet": template,
		"batch/v1, kind: CronJob": "{jobTemplate: {spec: " + template + "}}",
	} {
		format := "{apiVersion: " + kind + ", metadata: {name: a, annotations: %s}, spec: " + spec + "}"
		all := objects(t, fmt.Sprintf(format, "{}", declared))
		equal(t, run(t, `[{name: autopilot}]`, all).Warnings, nil)
		marks := slices.Concat(all[0].Hidden, all[0].Adjusted)
		var left []any
		for _, change := range fieldpath.Diff(all[0].Object, objects(t, fmt.Sprintf(format, annotations, admitted))[0].Object) {
			if !slices.ContainsFunc(marks, func(m object.Mark) bool { return m.Path.Covers(change.Path) }) {
				left = append(left, change.New)
			}
		}
		equal(t, left, []any{"a:2"})
	}
}

func TestAutopilotMarksWebhookSelectorsAndNoOtherKind(t *testing.T) {
	all := objects(t,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}}`,
		`{apiVersion: example.com/v1, kind: Deployment, metadata: {name: a}}`)
	run(t, `[{name: autopilot}]`, all)
	marked(t, all[0].Adjusted, "autopilot webhooks[*].namespaceSelector")
	marked(t, slices.Concat(all[1].Adjusted, all[1].Hidden))
}

const agent = `
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: kube-system}
spec:
  hostPID: true
  hostIPC: false
  initContainers: [{name: setup, securityContext: {privileged: true}}]
  containers:
    - name: agent
      volumeMounts: [{name: logs, readOnly: true}, {name: out}, {name: near, readOnly: true}]
  volumes:
    - {name: logs, hostPath: {path: /var/log}}
    - {name: out, hostPath: {path: /var/log/agent}}
    - {name: near, hostPath: {path: /var/logs}}
    - {name: scratch, emptyDir: {}}
`

func TestAutopilotNamesWhatItWillRefuse(t *testing.T) {
	var got []string
	for _, warning := range run(t, `[{name: autopilot}, {name: autopilot}]`, objects(t, agent)).Warnings {
		where, _, _ := strings.Cut(warning, ": GKE Autopilot refuses ")
		got = append(got, where)
	}
	equal(t, got, []string{
		"Pod/kube-system/agent: metadata.namespace",
		"Pod/kube-system/agent: spec.hostPID",
		"Pod/kube-system/agent: spec.initContainers[name=setup].securityContext.privileged",
		"Pod/kube-system/agent: spec.volumes[name=out].hostPath",
		"Pod/kube-system/agent: spec.volumes[name=near].hostPath",
	})
}

func TestAutopilotIsSilentAboutWhatLaterTransformsRemove(t *testing.T) {
	for _, later := range []string{
		`{name: exclude}`,
		`{name: patch, merge: {metadata: {namespace: agents}, spec: {hostPID: null, initContainers: null, volumes: null}}}`,
	} {
		equal(t, run(t, `[{name: autopilot}, `+later+`]`, objects(t, agent)).Warnings, nil)
	}
}

func TestRestartOnConfigMarksOnlyWorkloadsThatRollOut(t *testing.T) {
	for kind, want := range map[string]bool{
		"apps/v1, kind: Deployment": true, "apps/v1, kind: StatefulSet": true, "apps/v1, kind: DaemonSet": true,
		"batch/v1, kind: Job": false, "batch/v1, kind: CronJob": false, "v1, kind: Pod": false, "example.com/v1, kind: Deployment": false,
	} {
		all := objects(t, "{apiVersion: "+kind+", metadata: {name: web}}")
		if run(t, "[{name: restart-on-config}]", all); all[0].RestartsOnConfig != want {
			t.Errorf("%s: marked is not %v", kind, want)
		}
	}
}

func TestRestartOnConfigWarnsIfItsAnnotationIsIgnored(t *testing.T) {
	all := objects(t, web)
	result := run(t, "[{name: restart-on-config}, {name: ignore, paths: [spec.template.metadata.annotations]}]", all)
	if all[0].RestartsOnConfig || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "cannot restart Deployment/shop/web") {
		t.Errorf("marked: %v, warnings: %q", all[0].RestartsOnConfig, result.Warnings)
	}
}
