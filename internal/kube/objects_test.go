package kube_test

import (
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

// Apply turns the server's field validation off, which is safe only while this holds.
func unknownFields(s *kubetest.Space) {
	s.Create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: lamps.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Lamp, plural: lamps}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {watts: {type: integer}}}}}}}]}}`)
	s.Create(`{apiVersion: example.com/v1, kind: Lamp, metadata: {name: existing}}`)
	for _, manifest := range []string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, typo: x}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, typo: x}}`,
		`{apiVersion: example.com/v1, kind: Lamp, metadata: {name: a}, spec: {typo: x}}`,
		`{apiVersion: example.com/v1, kind: Lamp, metadata: {name: a, typo: x}}`,
		`{apiVersion: example.com/v1, kind: Lamp, metadata: {name: existing}, spec: {typo: x}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: lamps.example.com}, spec: {typo: x}}`,
	} {
		_, err := s.Client.Apply(s.Context(), s.Parse(manifest), kube.ApplyOptions{})
		s.Says(err, "typo: field not declared in schema")
	}
}
