package stacks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// secretName is a secret that these tests use as an object's name, so that it would turn up in every error.
const secretName = "correct-horse"

// errorCase is a deployment with one source, "app", in a namespace of the same name as the deployment.
type errorCase struct {
	*testing.T
	namespace string
}

func newErrorCase(t *testing.T) errorCase { return errorCase{t, cluster.Namespace(t)} }

func (c errorCase) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// load returns a config for the manifests, in which SECRET stands for an expression that gives secretName.
func (c errorCase) load(manifests ...string) *config.Config {
	c.Helper()
	dir := testserver.WriteFiles(c.T, c.TempDir(), map[string]string{
		"cluster.yaml": fmt.Sprintf("{apiVersion: kdeploy/v1, name: %s, sources: [{name: app, namespace: %[1]s, files: app.yaml, substitute: true}]}", c.namespace),
		"app.yaml":     strings.ReplaceAll("---\n"+strings.Join(manifests, "\n---\n"), "SECRET", `"${{ secret.NAME }}"`),
	})
	cfg, err := config.Load(c.Context(), []string{filepath.Join(dir, "cluster.yaml")}, config.LoadOptions{
		LookupEnv: func(name string) (string, bool) { return secretName, name == "NAME" },
	})
	c.must(err)
	return cfg
}

func (c errorCase) up(cfg *config.Config, confirm func(*report.Report) bool) error {
	_, err := stacks.Up(c.Context(), cfg, stacks.Options{Kubeconfig: cluster.Kubeconfig(), Confirm: confirm})
	return err
}

// expect checks that err is of the given kinds and no others, has the text, and shows no secret.
func (c errorCase) expect(err error, text string, kinds ...error) {
	c.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		c.Fatalf("got %v, want an error with %q", err, text)
	}
	for kind, hasDetails := range map[error]bool{
		stacks.ErrLocked:        errors.As(err, new(*stacks.LockedError)),
		stacks.ErrConsentNeeded: errors.As(err, new(*stacks.ConsentError)),
		stacks.ErrNotReady:      errors.As(err, new(*stacks.NotReadyError)),
		stacks.ErrNotConfirmed:  errors.Is(err, stacks.ErrNotConfirmed), // it has no type of its own
	} {
		if want := slices.Contains(kinds, kind); errors.Is(err, kind) != want || hasDetails != want {
			c.Errorf("for %q errors.Is says %t and errors.As %t, want %t; the error is: %v", kind, errors.Is(err, kind), hasDetails, want, err)
		}
	}
	for _, one := range errorTree(err) {
		fields, marshalErr := json.Marshal(one)
		c.must(marshalErr)
		if shown := fmt.Sprintf("%v %#[1]v %s", one, fields); strings.Contains(shown, secretName) {
			c.Errorf("a %T shows the secret: %s", one, shown)
		}
	}
}

// expectConsents compares the exported fields of every ConsentError in err.
func (c errorCase) expectConsents(err error, want ...stacks.ConsentError) {
	c.Helper()
	var got []stacks.ConsentError
	for _, one := range errorTree(err) {
		if e, ok := one.(*stacks.ConsentError); ok { //nolint:errorlint // errorTree has unwrapped it
			got = append(got, stacks.ConsentError{
				Source: e.Source, Object: e.Object, Adopt: e.Adopt, ForceConflicts: e.ForceConflicts, AllowReplace: e.AllowReplace, DeleteData: e.DeleteData,
			})
		}
	}
	if !slices.Equal(got, want) {
		c.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

// errorTree lists err and every error that Unwrap leads to.
func errorTree(err error) []error {
	all := []error{err}
	if cause := errors.Unwrap(err); cause != nil {
		all = append(all, errorTree(cause)...)
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, cause := range joined.Unwrap() {
			all = append(all, errorTree(cause)...)
		}
	}
	return all
}

func TestCallersCanTellErrorsApart(t *testing.T) {
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: SECRET}, data: {a: ours}}"

	t.Run("a second run is locked out, and the first is then not confirmed", func(t *testing.T) {
		c := newErrorCase(t)
		c.must(c.up(c.load(settings, "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}"), nil))
		var second error
		first := c.up(c.load(settings), func(*report.Report) bool {
			second = c.up(c.load(settings), nil)
			return false
		})
		c.expect(first, "not confirmed; nothing was changed", stacks.ErrNotConfirmed)
		c.expect(second, "is locked by", stacks.ErrLocked)
		if locked, ok := errors.AsType[*stacks.LockedError](second); ok && !strings.Contains(locked.Holder, fmt.Sprintf("(pid %d) since ", os.Getpid())) {
			t.Errorf("the holder %q is not this process", locked.Holder)
		}
	})

	t.Run("an object of others needs Adopt", func(t *testing.T) {
		c := newErrorCase(t)
		theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: secretName}}
		_, err := cluster.Admin.CoreV1().ConfigMaps(c.namespace).Create(t.Context(), theirs, metav1.CreateOptions{})
		c.must(err)
		err = c.up(c.load(settings), nil)
		c.expect(err, "/[secret]: it exists and is not this deployment's", stacks.ErrConsentNeeded)
		c.expectConsents(err, stacks.ConsentError{Source: "app", Object: "ConfigMap/" + c.namespace + "/[secret]", Adopt: true})
	})

	t.Run("each refused change says which options it needs", func(t *testing.T) {
		c := newErrorCase(t)
		objects := func(role, accessMode string) *config.Config {
			return c.load(settings,
				`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: SECRET},
				  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: `+role+`}}`,
				`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: SECRET},
				  spec: {storageClassName: none, accessModes: [`+accessMode+`], resources: {requests: {storage: 1Gi}}}}`)
		}
		deployed := objects("view", "ReadWriteOnce")
		deployed.Wait = new(false) // nothing binds the claim
		c.must(c.up(deployed, nil))
		_, err := cluster.Admin.CoreV1().ConfigMaps(c.namespace).Patch(t.Context(), secretName,
			types.MergePatchType, []byte(`{"data": {"a": "theirs"}}`), metav1.PatchOptions{FieldManager: "operator"})
		c.must(err)

		err = c.up(objects("edit", "ReadWriteMany"), nil)
		c.expect(err, `data.a is managed by "operator"`, stacks.ErrConsentNeeded)
		name := "/" + c.namespace + "/[secret]"
		c.expectConsents(err,
			stacks.ConsentError{Source: "app", Object: "ConfigMap" + name, ForceConflicts: true},
			stacks.ConsentError{Source: "app", Object: "RoleBinding" + name, AllowReplace: true},
			stacks.ConsentError{Source: "app", Object: "PersistentVolumeClaim" + name, AllowReplace: true, DeleteData: true})
	})

	t.Run("a Deployment whose image cannot be pulled is not ready", func(t *testing.T) {
		c := newErrorCase(t)
		cfg := c.load(kubetest.Deployment("SECRET", "image-pull", ""))
		// The timeout covers the write too. Doing that first keeps a slow machine from ending the run before the wait.
		cfg.Wait = new(false)
		c.must(c.up(cfg, nil))
		cfg.Wait, cfg.Timeout = nil, 2*time.Second
		err := c.up(cfg, nil)
		c.expect(err, "/[secret] not ready after", stacks.ErrNotReady)
		if e, ok := errors.AsType[*stacks.NotReadyError](err); ok && (e.Source != "app" || e.Object != "Deployment/"+c.namespace+"/[secret]") {
			t.Errorf("got the source %q and the object %q", e.Source, e.Object)
		}
	})

	t.Run("a value that the server refuses is of none of these kinds", func(t *testing.T) {
		c := newErrorCase(t)
		err := c.up(c.load("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: SECRET, ports: [{port: 80}]}}"), nil)
		c.expect(err, `Unsupported value: "[secret]"`)
	})
}
