// Package kubetest gives each of a package's tests a namespace on one local cluster.
package kubetest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// Timeout limits waits that are expected to end by themselves.
const Timeout = 2 * time.Minute

// Space is one test's namespace, with an administrator's client.
type Space struct {
	*testing.T
	Cluster   *localcluster.Cluster
	Client    *kube.Client
	Namespace string
}

// Start starts a cluster that lasts as long as the test.
func Start(t *testing.T) *Space {
	cluster, err := localcluster.Start(t.Context())
	s := &Space{T: t, Cluster: cluster}
	s.Must(err)
	t.Cleanup(func() { s.Must(cluster.Stop()) })
	s.Client = s.Connect(cluster.Kubeconfig())
	return s
}

// Case runs a subtest in a new namespace.
func (s *Space) Case(name string, test func(*Space)) {
	s.Run(name, func(t *testing.T) {
		sub := &Space{T: t, Cluster: s.Cluster, Client: s.Client}
		sub.Namespace = sub.Create("{apiVersion: v1, kind: Namespace, metadata: {generateName: test-}}").GetName()
		test(sub)
	})
}

// Must ends the test on an error.
func (s *Space) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Says checks that err holds every one of the texts.
func (s *Space) Says(err error, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			s.Fatalf("want an error with %q, got: %v", text, err)
		}
	}
}

// Within returns a context with a deadline.
func (s *Space) Within(limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), limit)
	s.Cleanup(cancel)
	return ctx
}

// Connect returns a client for a kubeconfig.
func (s *Space) Connect(kubeconfig string) *kube.Client {
	client, err := kube.Connect(s.Context(), kube.Options{Kubeconfig: kubeconfig})
	s.Must(err)
	return client
}

// Spy returns a client whose requests, except discovery, go to intercept first. If that returns true it has
// answered the request, and the API server does not get it.
func (s *Space) Spy(intercept func(http.ResponseWriter, *http.Request) bool) *kube.Client {
	kubeconfig, stop, err := s.Cluster.Proxy(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if discovery := strings.Count(r.URL.Path, "/") < 3; discovery || !intercept(w, r) {
				next.ServeHTTP(w, r)
			}
		})
	})
	s.Must(err)
	s.Cleanup(stop)
	return s.Connect(kubeconfig)
}

// Parse reads one object, and puts it in the namespace unless its kind is cluster-wide.
func (s *Space) Parse(manifest string) *unstructured.Unstructured {
	s.Helper()
	u := &unstructured.Unstructured{}
	s.Must(yaml.Unmarshal([]byte(manifest), u))
	if s.Client != nil {
		if kind, known := s.Client.Catalog().Kind(u.GroupVersionKind().GroupKind()); kind.Namespaced || !known {
			u.SetNamespace(s.Namespace)
		}
	}
	return u
}

// Resource returns the client for an object's kind, once that is served.
func (s *Space) Resource(u *unstructured.Unstructured) (resource dynamic.ResourceInterface) {
	s.Helper()
	s.Eventually(func() bool {
		var err error
		resource, err = s.Client.Resource(s.Context(), u.GroupVersionKind(), u.GetNamespace())
		return err == nil
	})
	return resource
}

// Create returns the server's reply.
func (s *Space) Create(manifest string) *unstructured.Unstructured {
	s.Helper()
	u := s.Parse(manifest)
	live, err := s.Resource(u).Create(s.Context(), u, metav1.CreateOptions{})
	s.Must(err)
	return live
}

// Patch merges YAML into an object, and returns the server's reply.
func (s *Space) Patch(u *unstructured.Unstructured, patch string, subresource ...string) *unstructured.Unstructured {
	s.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	s.Must(err)
	live, err := s.Resource(u).Patch(s.Context(), u.GetName(), "application/merge-patch+json", body, metav1.PatchOptions{}, subresource...)
	s.Must(err)
	return live
}

// Get returns nil for an object that does not exist.
func (s *Space) Get(u *unstructured.Unstructured) *unstructured.Unstructured {
	s.Helper()
	live, err := s.Resource(u).Get(s.Context(), u.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.Must(err)
	return live
}

// Eventually waits for a condition.
func (s *Space) Eventually(holds func() bool) {
	s.Helper()
	s.Must(wait.PollUntilContextTimeout(s.Context(), 50*time.Millisecond, Timeout, true,
		func(context.Context) (bool, error) { return holds(), nil }))
}

// Deployment is a manifest with two replicas whose pods have fate as their localcluster.FateLabel.
func Deployment(name, fate, moreSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: 2, selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s, kdeploy.test/fate: %q}}, spec: {containers: [{name: main, image: app}]}}, %s}}`, name, fate, moreSpec)
}

// Job is a manifest whose pods have fate as their localcluster.FateLabel.
func Job(name, fate, moreSpec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {
		template: {metadata: {labels: {kdeploy.test/fate: %q}}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}, %s}}`, name, fate, moreSpec)
}

// CRD is the manifest of a namespaced kind in example.com/v1 that takes any field.
func CRD(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.com},
		spec: {group: example.com, scope: Namespaced, names: {plural: %[1]ss, kind: %s}, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind)
}
