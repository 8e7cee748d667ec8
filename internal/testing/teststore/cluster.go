package teststore

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// Cluster is the local cluster that a package's tests share.
type Cluster struct {
	*localcluster.Cluster
	Admin kubernetes.Interface
}

// Run is the body of a TestMain: it starts the cluster, runs the tests, and returns the exit code.
func (c *Cluster) Run(m *testing.M) int {
	var err error
	if c.Cluster, err = localcluster.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	c.Admin = kubernetes.NewForConfigOrDie(c.RESTConfig())
	code := m.Run()
	if err := c.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

// NewName returns a DNS label that nothing has yet.
func NewName() string { return "t-" + strings.ToLower(rand.Text()[:10]) }

// Namespace creates an empty namespace.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: NewName()}}
	_, err := c.Admin.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	check(t, err)
	return namespace.Name
}

// Through returns an administrator's client whose requests pass through handle.
func (c *Cluster) Through(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) kubernetes.Interface {
	t.Helper()
	kubeconfig, stop, err := c.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) })
	})
	check(t, err)
	t.Cleanup(stop)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	config.QPS = -1
	return kubernetes.NewForConfigOrDie(config)
}

// Limited returns the client of a user whose only right is a Role with these verbs on one resource.
func (c *Cluster) Limited(t testing.TB, namespace, group, resource string, verbs ...string) kubernetes.Interface {
	t.Helper()
	meta := metav1.ObjectMeta{Name: NewName()}
	_, err := c.Admin.RbacV1().Roles(namespace).Create(t.Context(), &rbacv1.Role{
		ObjectMeta: meta,
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}},
	}, metav1.CreateOptions{})
	check(t, err)
	_, err = c.Admin.RbacV1().RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: meta.Name}},
	}, metav1.CreateOptions{})
	check(t, err)

	config := c.RESTConfig()
	config.Impersonate.UserName = meta.Name
	client := kubernetes.NewForConfigOrDie(config)
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Group: group, Resource: resource, Verb: verbs[0]},
	}}
	check(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		answer, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	}))
	return client
}
