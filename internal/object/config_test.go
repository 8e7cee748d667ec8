package object

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestConfigRefsAreWhatContainersRead(t *testing.T) {
	for pod, want := range map[string]string{
		`containers: [{env: [{valueFrom: {configMapKeyRef: {name: a}}}, {value: x}, {valueFrom: {secretKeyRef: {name: a}}}]}]`: "ConfigMap/shop/a Secret/shop/a",
		`initContainers: [{envFrom: [{secretRef: {name: b}}, {configMapRef: {name: a, optional: true}}]}]`:                     "ConfigMap/shop/a? Secret/shop/b",
		`volumes: [{configMap: {name: a}}, {secret: {secretName: b}}, {emptyDir: {}}]`:                                         "ConfigMap/shop/a Secret/shop/b",
		`volumes: [{projected: {sources: [{configMap: {name: a}}, {secret: {name: b}}]}}]`:                                     "ConfigMap/shop/a Secret/shop/b",
		`volumes: [{configMap: {name: a}}, {configMap: {name: a, optional: true}}]`:                                            "ConfigMap/shop/a",
		`imagePullSecrets: [{name: registry}]`:                                                                                 "",
		`containers: text, volumes: [{secret: [7]}]`:                                                                           "",
	} {
		workload := &unstructured.Unstructured{}
		text := fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop}, spec: {template: {spec: {%s}}}}", pod)
		if err := yaml.Unmarshal([]byte(text), &workload.Object); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, ref := range ConfigRefs(workload) {
			got = append(got, ref.String()+map[bool]string{true: "?"}[ref.Optional])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", pod, got, want)
		}
	}
}
