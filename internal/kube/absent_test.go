package kube_test

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

func removedKinds(s *kubetest.Space) {
	// The catalog of s.Client dates from before these, like that of a server that has just started.
	s.Create(strings.ReplaceAll(kubetest.CRD("Person"), "persons", "people"))
	s.Create(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com},
		spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100}}`)
	check := func(kind string) error { return s.Client.CheckKindRemoved(s.Context(), schema.ParseGroupKind(kind)) }
	s.Says(check("Person.example.com"), "the CRD people.example.com exists")
	s.Says(check("Sample.metrics.example.com"), "the APIService v1.metrics.example.com exists")
	s.Must(check("Widget.example.com"))

	limited := s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Set("Impersonate-User", "ci")
		return false
	})
	s.Says(limited.CheckKindRemoved(s.Context(), schema.ParseGroupKind("Widget.example.com")), "its CRD cannot be looked for", "forbidden")
	s.Must(limited.CheckKindRemoved(s.Context(), schema.ParseGroupKind("PodSecurityPolicy.policy")))
}
