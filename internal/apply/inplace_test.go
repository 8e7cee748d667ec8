package apply

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// workload has no pods, except as a DaemonSet, whose pods fit no node.
func workload(kind, spec, pod, container string) string {
	if kind != "DaemonSet" {
		spec = "replicas: 0, " + spec
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {no-such: node}, containers: [{name: c, image: c, %s}], %s}}, %s}}`, kind, container, pod, spec)
}

func service(spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, " + spec + "}}"
}

func crdWith(kind, spec string, schemas ...string) string {
	var versions []string
	for i, schema := range schemas {
		versions = append(versions, fmt.Sprintf(`{name: v%d, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object,
			properties: {status: {type: object, properties: {phase: {type: string}}}, spec: {type: object, %s}}}}}`, i+1, i == len(schemas)-1, schema))
	}
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.com},
		spec: {group: example.com, scope: Namespaced, names: {plural: %[1]ss, kind: %s}, versions: [%s], %s}}`, strings.ToLower(kind), kind, strings.Join(versions, ", "), spec)
}

func custom(kind, version, spec string) string {
	return fmt.Sprintf("{apiVersion: example.com/%s, kind: %s, metadata: {name: web}, spec: {%s}}", version, kind, spec)
}

func patchAs(s *kubetest.Space, manager, manifest, patch string, subresource ...string) {
	s.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	s.Must(err)
	u := s.Parse(manifest)
	_, err = s.Resource(u).Patch(s.Context(), u.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager}, subresource...)
	s.Must(err)
}

// describeChanges leaves out the long path to a pod's spec.
func describeChanges(fields []report.Field) string {
	var lines []string
	for _, field := range fields {
		before, _ := json.Marshal(field.Old)
		after, _ := json.Marshal(field.New)
		if !strings.HasPrefix(field.Path, "metadata.") {
			lines = append(lines, fmt.Sprintf("%s: %s -> %s", strings.TrimPrefix(field.Path, "spec.template.spec."), before, after))
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "; "), `"`, "")
}

func changesBetween(before, after *unstructured.Unstructured) string {
	var fields []report.Field
	for _, change := range fieldpath.Diff(map[string]any{"spec": before.Object["spec"], "data": before.Object["data"], "binaryData": before.Object["binaryData"]},
		map[string]any{"spec": after.Object["spec"], "data": after.Object["data"], "binaryData": after.Object["binaryData"]}) {
		fields = append(fields, report.Field{Path: change.Path.String(), Old: change.Old, New: change.New})
	}
	return describeChanges(fields)
}

func testChangesInPlace(cluster *kubetest.Space) {
	const (
		text      = "{type: string}"
		http      = "ports: [{name: http, port: 80}]"
		fromField = "env: [{name: A, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}]"
		toField   = "containers[name=c].env[name=A].value: a -> null; containers[name=c].env[name=A].valueFrom: null -> {fieldRef:{apiVersion:v1,fieldPath:metadata.name}}"
	)
	deployment := func(spec, pod, container string) string { return workload("Deployment", spec, pod, container) }
	cluster.Create(crdWith("Store", "", `properties: {id: `+text+`, bucket: `+text+`, region: `+text+`, path: `+text+`, note: `+text+`, size: {type: integer}},
		x-kubernetes-validations: [{rule: "!has(self.path) || !has(self.bucket) && !has(self.region)"}, {rule: "!has(oldSelf.id) || has(self.id)"},
		{rule: "!has(oldSelf.size) || self.size >= oldSelf.size", message: it can only grow}]`))
	cluster.Create(crdWith("Login", "", "properties: {token: "+text+", user: "+text+"}, oneOf: [{required: [token]}, {required: [user]}]"))
	cluster.Create(crdWith("Gadget", "", "properties: {size: "+text+", old: "+text+"}", "properties: {size: "+text+", old: "+text+", mode: {type: string, default: auto}}"))
	const part = "{type: object, properties: {name: " + text + ", size: " + text + "}}"
	cluster.Create(crdWith("Pool", "", `properties: {part: `+part+`, spare: `+part+`, note: `+text+`, free: {type: object, x-kubernetes-preserve-unknown-fields: true},
		preset: {type: object, properties: {mode: {type: string, default: auto}}}, zones: {type: array, default: [all], x-kubernetes-list-type: set, items: `+text+`},
		members: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: `+text+`, part: `+part+`}}}},
		x-kubernetes-validations: [{rule: "!has(self.spare) || has(self.spare.size) || has(self.note)"}]`))
	pool := func(spec string) string { return custom("Pool", "v1", spec) }
	webhook := "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}}"

	for _, tc := range []struct {
		name string
		// before is deployed by kdeploy, or with adopt by another tool. Then manager, by default kubectl, sends patch.
		before, manager, patch, subresource string
		adopt                               bool
		after                               string
		consent                             consent.Set
		// want is what the plan shows, and what happens.
		want, wantErr string
		// patched says that a patch changes the spec ahead of the apply.
		patched bool
	}{
		{
			name: "a default excludes the Recreate strategy", before: deployment("", "", ""), after: deployment("strategy: {type: Recreate}", "", ""),
			patch: "spec: {minReadySeconds: 3, template: {metadata: {annotations: {restarted: now}}}}",
			want:  "spec.strategy.rollingUpdate: {maxSurge:25%,maxUnavailable:25%} -> null; spec.strategy.type: RollingUpdate -> Recreate",
		},
		{
			name: "other changes go along", before: deployment("paused: true", "", "args: [a], env: [{name: A}, {name: B}], ports: [{containerPort: 80}]"),
			after: deployment("strategy: {type: Recreate}", "", "args: [b], env: [{name: B}, {name: C}], ports: [{containerPort: 80, name: http}]"),
			want: "spec.paused: true -> null; spec.strategy.rollingUpdate: {maxSurge:25%,maxUnavailable:25%} -> null; spec.strategy.type: RollingUpdate -> Recreate; " +
				"containers[name=c].args[0]: a -> b; containers[name=c].env[name=A]: {name:A} -> null; containers[name=c].env[name=C]: null -> {name:C}; " +
				"containers[name=c].ports[0].name: null -> http",
		},
		{
			name: "a StatefulSet goes to OnDelete", before: workload("StatefulSet", "", "", ""), after: workload("StatefulSet", "updateStrategy: {type: OnDelete}", "", ""),
			want: "spec.updateStrategy.rollingUpdate: {partition:0} -> null; spec.updateStrategy.type: RollingUpdate -> OnDelete",
		},
		{
			name: "a DaemonSet goes to OnDelete", before: workload("DaemonSet", "", "", ""), after: workload("DaemonSet", "updateStrategy: {type: OnDelete}", "", ""),
			want: "spec.updateStrategy.type: RollingUpdate -> OnDelete",
		},
		{
			name: "a patched port is repaired", before: service(http), patch: "spec: {ports: [{name: http, port: 81, targetPort: 80}]}", after: service(http),
			want: "spec.ports[name=http].port: 81 -> 80",
		},
		{
			name: "a controller's port needs consent", before: service(http), manager: "operator", patch: "spec: {ports: [{name: http, port: 81, targetPort: 80}]}", after: service(http),
			wantErr: `the change takes removing spec.ports[name=http], which is managed by "operator"; undo the change, or set Options.ForceConflicts`,
		},
		{
			name: "--force-conflicts gives it", before: service(http), manager: "operator", patch: "spec: {ports: [{name: http, port: 81, targetPort: 80}]}", after: service(http),
			consent: consent.ForceConflicts, want: "spec.ports[name=http].port: 81 -> 80",
		},
		{
			name: "a NodePort becomes a ClusterIP", adopt: true, before: service("type: NodePort, externalTrafficPolicy: Local, ports: [{name: http, port: 80, nodePort: 30080}]"),
			after: service("type: ClusterIP, " + http), want: "spec.externalTrafficPolicy: Local -> null; spec.ports[name=http].nodePort: 30080 -> null; spec.type: NodePort -> ClusterIP",
		},
		{name: "value becomes valueFrom on adoption", adopt: true, before: deployment("", "", "env: [{name: A, value: a}, {name: B, value: b}]"), after: deployment("", "", fromField), want: toField},
		{
			name: "also where nobody owns a field", adopt: true, before: deployment("", "", "env: [{name: A, value: a}, {name: B, value: b}]"),
			patch: "metadata: {managedFields: [{}]}", after: deployment("", "", fromField), want: toField,
		},
		{
			name: "a variable that the live object has twice is adopted", adopt: true, before: deployment("", "", "env: [{name: A, value: a}, {name: A, value: b}]"),
			after: deployment("strategy: {type: Recreate}", "", "env: [{name: A, value: b}]"),
			want: "spec.strategy.rollingUpdate: {maxSurge:25%,maxUnavailable:25%} -> null; spec.strategy.type: RollingUpdate -> Recreate; " +
				"containers[name=c].env: [{name:A,value:a},{name:A,value:b}] -> [{name:A,value:b}]",
		},
		{
			name: "a probe and a volume change their types at once", adopt: true,
			before: deployment("", "volumes: [{name: v, emptyDir: {}}]", "livenessProbe: {periodSeconds: 7, httpGet: {port: 80}}, volumeMounts: [{name: v, mountPath: /v}]"),
			after:  deployment("", "volumes: [{name: v, secret: {secretName: s}}]", "livenessProbe: {exec: {command: [ok]}}, volumeMounts: [{name: v, mountPath: /v}]"),
			want: "containers[name=c].livenessProbe.exec: null -> {command:[ok]}; containers[name=c].livenessProbe.httpGet: {path:/,port:80,scheme:HTTP} -> null; " +
				"volumes[name=v].emptyDir: {} -> null; volumes[name=v].secret: null -> {defaultMode:420,secretName:s}",
		},
		{
			name: "a key moves to binaryData", adopt: true, before: configMap("web", "data: {a: a, b: b}"), after: configMap("web", "binaryData: {b: Yg==}"),
			want: "binaryData: null -> {b:Yg==}; data.b: b -> null",
		},
		{
			name: "a request outgrows one of two limits", adopt: true, before: deployment("", "", "resources: {limits: {cpu: 1, memory: 1Gi}}"),
			after: deployment("", "", "resources: {requests: {cpu: 2}}"),
			want:  "containers[name=c].resources.limits.cpu: 1 -> null; containers[name=c].resources.requests: null -> {cpu:2}",
		},
		{
			name: "a patched session affinity is undone", before: service("sessionAffinity: None, " + http), patch: "spec: {sessionAffinity: ClientIP}",
			after: service("sessionAffinity: None, " + http),
			want:  "spec.sessionAffinity: ClientIP -> None; spec.sessionAffinityConfig: {clientIP:{timeoutSeconds:10800}} -> null",
		},
		{
			name: "a Service becomes an ExternalName", adopt: true, before: service("ipFamilyPolicy: SingleStack, clusterIP: 10.96.0.78, " + http),
			after: service("type: ExternalName, externalName: db.example.com, " + http),
			want: "spec.clusterIP: 10.96.0.78 -> null; spec.clusterIPs: [10.96.0.78] -> null; spec.externalName: null -> db.example.com; spec.internalTrafficPolicy: Cluster -> null; " +
				"spec.ipFamilies: [IPv4] -> null; spec.ipFamilyPolicy: SingleStack -> null; spec.type: ClusterIP -> ExternalName",
		},
		{
			name: "a port gets another number on adoption", adopt: true, before: deployment("", "", "ports: [{name: dns, containerPort: 53}, {name: http, containerPort: 80}]"),
			after: deployment("", "", "ports: [{name: http, containerPort: 8080}]"), want: "containers[name=c].ports[name=http].containerPort: 80 -> 8080",
		},
		{
			name: "a CRD stops converting", adopt: true, before: crdWith("Converted", webhook, ""), after: crdWith("Converted", "conversion: {strategy: None}", ""),
			want: "spec.conversion.strategy: Webhook -> None; spec.conversion.webhook: {clientConfig:{url:https://127.0.0.1:1},conversionReviewVersions:[v1]} -> null",
		},
		{
			name: "a CEL rule excludes two fields, and others must or may stay", before: custom("Store", "v1", ""), patch: "spec: {id: a, bucket: b, note: c, region: d}",
			after: custom("Store", "v1", "path: p"), want: "spec.bucket: b -> null; spec.path: null -> p; spec.region: d -> null",
		},
		{name: "oneOf excludes a field", adopt: true, before: custom("Login", "v1", "token: t"), after: custom("Login", "v1", "user: u"), want: "spec.token: t -> null; spec.user: null -> u"},
		{
			name: "a custom resource moves to a version with a new default", before: custom("Gadget", "v1", "size: s, old: o"),
			manager: "operator", patch: "status: {phase: up}", subresource: "status",
			after: custom("Gadget", "v2", "size: m"), want: "spec.old: o -> null; spec.size: s -> m",
		},
		{
			name: "a controller's field needs consent in that move too", before: custom("Gadget", "v1", "size: s"), manager: "operator", patch: "spec: {size: l}",
			after: custom("Gadget", "v2", "size: m, mode: manual"), wantErr: `spec.size is managed by "operator"`,
		},
		{name: "a spec is emptied", before: custom("Store", "v1", "note: a"), after: custom("Store", "v1", ""), want: "spec.note: a -> null"},
		{name: "a map is emptied beside another change", before: pool("note: a, part: {size: s}"), after: pool("note: b, part: {}"), want: "spec.note: a -> b; spec.part.size: s -> null", patched: true},
		{name: "a map without a schema is emptied", before: pool("free: {a: {b: c}}"), after: pool("free: {a: {}}"), want: "spec.free.a.b: c -> null"},
		{name: "or set to null", before: pool("free: {a: {b: c}}"), after: pool("free: {a: null}"), want: "spec.free.a: {b:c} -> null"},
		{name: "a null that the schema refuses removes it", before: pool("note: a, part: {size: s}"), after: pool("note: a, part: null"), want: "spec.part: {size:s} -> null"},
		{name: "an emptied map gets its default", before: pool("preset: {mode: manual}"), after: pool("preset: {}"), want: "spec.preset.mode: manual -> auto"},
		{name: "or keeps it", before: pool("preset: {mode: auto}"), after: pool("preset: {}")},
		{name: "an emptied list does not", before: pool("zones: [a]"), after: pool("note: a, zones: []"), want: "spec.note: null -> a; spec.zones: [a] -> []", patched: true},
		{
			name: "a map in a list is emptied", before: pool("members: [{name: a, part: {size: s}}, {name: b, part: {size: m}}]"),
			after: pool("members: [{name: a, part: {size: s}}, {name: b, part: {}}]"), want: "spec.members[name=b].part.size: m -> null",
		},
		{
			name: "a map that holds another manager's key is not", before: pool("part: {size: s}"), manager: "operator", patch: "spec: {part: {name: p}}",
			after: pool("part: {}"), want: "spec.part.size: s -> null",
		},
		{
			name: "a rule forbids emptying a map first", before: pool("spare: {size: s}"), after: pool("note: a, spare: {}"), consent: consent.AllowReplace,
			wantErr: "leave it out of the manifest for one run",
		},
		{
			name: "a rule about the old value takes a replacement", before: custom("Store", "v1", "size: 2"), patch: "spec: {note: c}", after: custom("Store", "v1", "size: 1"),
			wantErr: "cannot be changed in place: spec (it can only grow); undo the change, or set Options.AllowReplace",
		},
		{
			name: "so does an immutable field beside a leftover", before: workload("StatefulSet", "", "", ""),
			after: workload("StatefulSet", "serviceName: other, updateStrategy: {type: OnDelete}", "", ""), wantErr: "set Options.AllowReplace",
		},
		{
			name: "a bad value is the manifest's fault", before: deployment("", "", ""), after: deployment("strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}", "", ""),
			wantErr: `Deployment.apps "web" is invalid: spec.strategy.rollingUpdate: Forbidden`,
		},

		{
			name: "a pinned node port hides no bad value", before: service("type: NodePort, ports: [{port: 80, nodePort: 30091}]"),
			after: service("type: NodePort, sessionAffinity: Foo, ports: [{port: 80, nodePort: 30091}]"), consent: consent.AllowReplace,
			wantErr: `spec.sessionAffinity: Unsupported value: "Foo"`,
		},
		{
			name: "its own node port does not keep a Service from being replaced", before: service("type: NodePort, clusterIP: 10.96.0.75, ports: [{port: 80, nodePort: 30094}]"),
			after: service("type: NodePort, clusterIP: 10.96.0.76, ports: [{port: 80, nodePort: 30094}]"), wantErr: "set Options.AllowReplace",
		},
		{
			name: "clusterIP: None leaves", before: service("clusterIP: None, " + http), after: service(http),
			wantErr: "cannot be changed in place: spec.clusterIP (a headless Service cannot get an address); undo the change, or set Options.AllowReplace",
		},
		{name: "an address that leaves is kept", before: service("clusterIP: 10.96.0.77, " + http), after: service(http)},
		{
			name: "an IP family policy leaves", before: service("ipFamilyPolicy: PreferDualStack, " + http), after: service(http),
			want: "spec.ipFamilyPolicy: PreferDualStack -> SingleStack",
		},
		{
			name: "a service account leaves", before: deployment("", "serviceAccountName: a", ""), after: deployment("", "", ""),
			want: "serviceAccount: a -> null; serviceAccountName: a -> null",
		},
		{
			name: "a service account changes under its old key", before: deployment("", "serviceAccount: a", ""), after: deployment("", "serviceAccount: b", ""),
			want: "serviceAccount: a -> b; serviceAccountName: a -> b",
		},
	} {
		cluster.Case(tc.name, func(s *kubetest.Space) {
			if u := s.Parse(tc.before); tc.adopt {
				_, err := s.Resource(u).Create(s.Context(), u, metav1.CreateOptions{FieldManager: "helm"})
				s.Must(err)
			} else {
				s.Resource(u)
				s.Must(planFor(s, s.Client, 0, tc.before).batch().ApplyAll())
			}
			if tc.patch != "" {
				patchAs(s, cmp.Or(tc.manager, "kubectl-patch"), tc.before, tc.patch, strings.Fields(tc.subresource)...)
			}
			before := s.Get(s.Parse(tc.after))
			if tc.adopt {
				tc.consent |= consent.Adopt
			}
			p, err := tryPlan(s, s.Client, newPlanner(s, tc.consent), tc.after)
			if tc.wantErr != "" {
				s.Says(err, tc.wantErr)
				return
			}
			s.Must(err)
			if step := p.steps[0]; describeChanges(step.Fields) != tc.want || !step.Verified || step.Action == report.Replace {
				s.Errorf("planned %s, verified %t:\n got %s\nwant %s", step.Action, step.Verified, describeChanges(step.Fields), tc.want)
			}
			s.Must(p.batch().ApplyAll())
			after := s.Get(s.Parse(tc.after))
			if got := changesBetween(before, after); got != tc.want || after.GetUID() != before.GetUID() {
				s.Errorf("the UID went from %s to %s, and:\n got %s\nwant %s", before.GetUID(), after.GetUID(), got, tc.want)
			}
			if after.GetGeneration() > before.GetGeneration()+1 && !tc.patched {
				s.Errorf("the spec was written %d times", after.GetGeneration()-before.GetGeneration())
			}
			if slices.ContainsFunc(after.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kube.Manager && !plan.IsOurApply(e) }) {
				s.Error("kdeploy owns fields that its next apply cannot remove")
			}
			if again := planFor(s, s.Client, 0, tc.after).steps[0]; again.Writes() {
				s.Errorf("the next plan has %s: %s", again.Action, describeChanges(again.Fields))
			}
		})
	}

	cluster.Case("a map that was emptied goes when it leaves the manifest", func(s *kubetest.Space) {
		for _, spec := range []string{"note: a, part: {size: s}, preset: {mode: manual}", "note: a, part: {}, preset: {}", "note: a"} {
			s.Must(planFor(s, s.Client, 0, pool(spec)).batch().ApplyAll())
		}
		if spec := fmt.Sprint(s.Get(s.Parse(pool(""))).Object["spec"]); spec != "map[note:a zones:[all]]" {
			s.Errorf("its spec is %s", spec)
		}
	})

	cluster.Case("another Service's node port is no reason to replace", func(s *kubetest.Space) {
		taken := service("type: NodePort, ports: [{port: 80, nodePort: 30093}]")
		s.Create(strings.Replace(taken, "name: web", "name: other", 1))
		s.Must(planFor(s, s.Client, 0, service("type: NodePort, ports: [{port: 80, nodePort: 30092}]")).batch().ApplyAll())
		_, err := tryPlan(s, s.Client, newPlanner(s, consent.AllowReplace), taken)
		s.Says(err, "provided port is already allocated")
	})

	cluster.Case("with consent, a headless Service is replaced by one with an address", func(s *kubetest.Space) {
		s.Must(planFor(s, s.Client, 0, service("clusterIP: None, "+http)).batch().ApplyAll())
		s.Must(planFor(s, s.Client, consent.AllowReplace, service(http)).batch().ApplyAll())
		if address, _, _ := unstructured.NestedString(s.Get(s.Parse(service(""))).Object, "spec", "clusterIP"); !strings.HasPrefix(address, "10.96.") {
			s.Errorf("its address is %q", address)
		}
	})

	cluster.Case("a null among data, labels and annotations is an empty value", func(s *kubetest.Space) {
		const metadata = "metadata: {name: web, labels: {l: null}, annotations: {a: null}}"
		for manifest, paths := range map[string][]string{
			"{apiVersion: v1, kind: Secret, " + metadata + ", data: {password: null}, stringData: {user: null}}": {"data.password", "data.user", "metadata.labels.l"},
			"{apiVersion: v1, kind: ConfigMap, " + metadata + ", data: {a: null}, binaryData: {b: null}}":        {"data.a", "binaryData.b", "metadata.annotations.a"},
			"{apiVersion: example.com/v1, kind: Store, " + metadata + "}":                                        {"metadata.labels.l", "metadata.annotations.a"},
			strings.Replace(deployment("", "", ""), "{labels:", "{annotations: {a: null}, labels:", 1):           {"spec.template.metadata.annotations.a"},
		} {
			s.Must(planFor(s, s.Client, 0, manifest).batch().ApplyAll())
			live := s.Get(s.Parse(manifest))
			for _, path := range paths {
				if value, _, _ := unstructured.NestedFieldNoCopy(live.Object, strings.Split(path, ".")...); value != "" {
					s.Errorf("%s: %s is %v", live.GetKind(), path, value)
				}
			}
			if planFor(s, s.Client, 0, manifest).steps[0].Writes() {
				s.Errorf("%s is written again", live.GetKind())
			}
		}
	})
}
