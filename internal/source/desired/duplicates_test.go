package desired

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
)

func TestTheLastOfTwoItemsWithOneKeyIsUsed(t *testing.T) {
	const services = `---
{apiVersion: v1, kind: Service, metadata: {name: ours}, spec: {selector: {app: web}, ports: [{port: 1, targetPort: http}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: db}, ports: [{port: 1, targetPort: http}]}}
`
	for _, tc := range []struct{ name, pod, want, warning, targetPort string }{
		{
			name: "a variable", pod: "containers: [{env: [{name: A, value: a}, {name: B}, {name: A, value: b}, {name: A, value: c}]}]",
			want: "{containers:[{env:[{name:B},{name:A,value:c}]}]}", warning: "env has A",
		},
		{
			name: "a variable that others refer to", pod: "initContainers: [{env: [{name: A, value: a}, {name: B, value: $(A)$$(A)}, {name: A, value: $(A)b}, {name: C, value: $(A)}]}]",
			want: "{initContainers:[{env:[{name:B,value:a$$(A)},{name:A,value:ab},{name:C,value:$(A)}]}]}", warning: "env has A",
		},
		{
			name: "a port, with the default protocol", pod: "containers: [{ports: [{containerPort: 53, name: http}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]}]",
			want: "{containers:[{ports:[{containerPort:53,protocol:UDP},{containerPort:53,name:http,protocol:TCP}]}]}", warning: "ports has 53/TCP",
		},
		{
			name: "a port with two names", pod: "containers: [{livenessProbe: {httpGet: {port: http}}, ports: [{containerPort: 80, name: http}, {containerPort: 80, name: metrics}]}]",
			want: "{containers:[{livenessProbe:{httpGet:{port:80}},ports:[{containerPort:80,name:metrics}]}]}", warning: "ports has 80/TCP", targetPort: "80",
		},
		{name: "a pull secret", pod: "imagePullSecrets: [{name: a}, {name: a}]", want: "{imagePullSecrets:[{name:a}]}", warning: "imagePullSecrets has a"},
		{
			name: "a host alias", pod: "hostAliases: [{ip: 127.0.0.1, hostnames: [a]}, {ip: 127.0.0.1, hostnames: [b]}]",
			want: "{hostAliases:[{hostnames:[a,b],ip:127.0.0.1}]}", warning: "hostAliases has 127.0.0.1",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set := mustBuild(t, []source{{name: "app", objects: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
 spec: {template: {metadata: {labels: {app: web}}, spec: {` + tc.pod + "}}}}\n" + services}})
			text := func(value any) string {
				encoded, _ := json.Marshal(value)
				return strings.ReplaceAll(string(encoded), `"`, "")
			}
			objects := set.Objects()
			targetPort := func(i int) string {
				return text(mapAt(listAt(mapAt(objects[i].Object, "spec"), "ports")[0])["targetPort"])
			}
			expectLines(t, []string{text(mapAt(objects[0].Object, "spec", "template", "spec")), targetPort(1), targetPort(2)}, []string{tc.want, cmp.Or(tc.targetPort, "http"), "http"})
			expectLines(t, set.Warnings, []string{"app: app.yaml:1: Deployment/default/web: " + tc.warning + " more than once; the last one is used"})
		})
	}
}
