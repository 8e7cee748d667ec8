package plan

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

// deployment has one source, and is named after its namespace.
type deployment struct {
	*kubetest.Space
	planner *Planner
}

func newDeployment(s *kubetest.Space) deployment {
	p := newPlanner()
	p.Client, p.Deployment = s.Client, s.Namespace
	return deployment{s, p}
}

func (d deployment) plan(manifests ...string) (*Plan, error) {
	source := &desired.Source{Name: "app", Selected: true}
	for _, manifest := range manifests {
		source.Objects = append(source.Objects, &object.Object{Unstructured: d.Parse(manifest), Source: "app"})
	}
	return d.planner.Plan(d.Context(), &desired.Set{Sources: []*desired.Source{source}})
}

// deploy creates the objects and records them, as a run does.
func (d deployment) deploy(manifests ...string) {
	d.Helper()
	plan, err := d.plan(manifests...)
	d.Must(err)
	for _, step := range plan.Steps {
		live, err := d.Client.Apply(d.Context(), step.Send, kube.ApplyOptions{})
		d.Must(err)
		d.planner.MarkApplied(step, live)
	}
	plan.Record(d.planner.Inventory)
}

// summarize gives one line for each object.
func summarize(plan *Plan) []string {
	var lines []string
	for _, step := range plan.Steps {
		line := fmt.Sprintf("%s %s", step.Action, step.Entry.Name)
		switch {
		case step.Status != "":
			line = fmt.Sprintf("%s %s", step.Status, step.Entry.Name)
		case !step.Verified:
			line += " unverified"
		case step.Drift:
			line += " for drift"
		case step.Unowned:
			line += " unowned"
		}
		if changes := describe(step.Fields); step.Status == "" && len(changes) > 0 {
			line += "; " + strings.Join(changes, "; ")
		}
		lines = append(lines, line)
	}
	for _, removal := range plan.Removals {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s; %s", removal.Action, removal.Name, removal.Reason), "; "))
	}
	for _, id := range plan.Gone {
		lines = append(lines, "forget "+id.Name)
	}
	return lines
}

func configMap(name, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}", name, rest)
}

func TestPlansAgainstACluster(t *testing.T) {
	one, two := configMap("web", "data: {a: one}"), configMap("web", "data: {a: two}")
	binding := func(role, annotations string) []string {
		return []string{`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web, annotations: {` + annotations + `}},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ` + role + `}}`}
	}
	claim := func(mode string) []string {
		return []string{`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: web},
			spec: {storageClassName: none, accessModes: [` + mode + `], resources: {requests: {storage: 1Gi}}}}`}
	}
	editedBy := func(manager, patch string) func(deployment) {
		return func(d deployment) {
			_, err := d.Resource(d.Parse(one)).Patch(d.Context(), "web", "application/merge-patch+json", []byte(patch), metav1.PatchOptions{FieldManager: manager})
			d.Must(err)
		}
	}
	deleted := func(d deployment) {
		d.Must(d.Resource(d.Parse(one)).Delete(d.Context(), "web", metav1.DeleteOptions{}))
	}
	createdByOthers := func(d deployment) { d.Create(one) }
	const edit = `{"data": {"a": "edited"}}`

	cluster := kubetest.Start(t)
	for _, tc := range []struct {
		name     string
		deployed []string
		// meanwhile happens between the last run and this plan.
		meanwhile func(deployment)
		wanted    []string
		consent   consent.Set
		// want has NS in place of the namespace.
		want    []string
		wantErr string
		needs   consent.Set
	}{
		{name: "a missing object is created", wanted: []string{one}, want: []string{"create web"}},
		{name: "an unchanged object stays the same", deployed: []string{one}, wanted: []string{one}, want: []string{"same web"}},
		{name: "a changed manifest is an update", deployed: []string{one}, wanted: []string{two}, want: []string{"update web; data.a: one -> two"}},
		{
			name: "a new manifest with the same result is no update", deployed: []string{one},
			wanted: []string{configMap("web", "data: {a: one}, binaryData: {}")}, want: []string{"same web"},
		},
		{
			name: "a manual edit is drift", deployed: []string{one}, meanwhile: editedBy("kubectl-edit", edit),
			wanted: []string{one}, want: []string{"update web for drift; data.a: edited -> one"},
		},
		{name: "a deleted object is drift", deployed: []string{one}, meanwhile: deleted, wanted: []string{one}, want: []string{"create web for drift"}},
		{
			name: "a field that others add is no drift", deployed: []string{one}, meanwhile: editedBy("operator", `{"data": {"b": "added"}}`),
			wanted: []string{one}, want: []string{"same web"},
		},
		{
			name: "an object that only lost its label is still ours", deployed: []string{one}, meanwhile: editedBy("kubectl-label", `{"metadata": {"labels": null}}`),
			wanted: []string{one}, want: []string{`update web for drift; metadata.labels["kdeploy.io/deployment"]: <nil> -> NS`},
		},
		{
			name: "a controller's edit is a conflict", deployed: []string{one}, meanwhile: editedBy("operator", edit),
			wanted: []string{one}, want: []string{"failed web"}, wantErr: `app: ConfigMap/NS/web: data.a is managed by "operator"`, needs: consent.ForceConflicts,
		},
		{
			name: "--force-conflicts undoes it", deployed: []string{one}, meanwhile: editedBy("operator", edit), consent: consent.ForceConflicts,
			wanted: []string{one}, want: []string{"update web for drift; data.a: edited -> one"},
		},
		{
			name: "an object of others is refused, and the rest is still planned", meanwhile: createdByOthers, wanted: []string{one, configMap("other", "")},
			want: []string{"failed web", "create other"}, wantErr: "it exists and is not this deployment's", needs: consent.Adopt,
		},
		{
			name: "an object that another deployment took is refused", deployed: []string{one},
			meanwhile: editedBy("kdeploy", `{"metadata": {"labels": {"kdeploy.io/deployment": "blog"}}}`),
			wanted:    []string{one}, want: []string{"failed web"}, wantErr: `it belongs to the deployment "blog"`, needs: consent.Adopt,
		},
		{
			name: "--adopt takes an object and its fields", meanwhile: createdByOthers, wanted: []string{two}, consent: consent.Adopt,
			want: []string{`adopt web; data.a: one -> two; metadata.labels["kdeploy.io/deployment"]: <nil> -> NS`},
		},
		{name: "a Namespace of others is used without owning it", wanted: []string{"{apiVersion: v1, kind: Namespace, metadata: {name: default}}"}, want: []string{"same default unowned"}},
		{
			name: "an immutable ConfigMap is replaced without a flag", deployed: []string{configMap("web", "immutable: true, data: {a: one}")},
			wanted: []string{two}, want: []string{"replace web; data.a: one -> two; immutable: true -> <nil>"},
		},
		{
			name: "replacing another kind needs consent", deployed: binding("view", ""), wanted: binding("edit", ""),
			want: []string{"failed web"}, wantErr: "cannot be changed in place: roleRef", needs: consent.AllowReplace,
		},
		{
			name: "--allow-replace gives it", deployed: binding("view", ""), wanted: binding("edit", ""), consent: consent.AllowReplace,
			want: []string{"replace web; roleRef.name: view -> edit"},
		},
		{
			name: "replacing a claim needs --delete-data too", deployed: claim("ReadWriteOnce"), wanted: claim("ReadWriteMany"), consent: consent.AllowReplace,
			want: []string{"failed web"}, wantErr: "delete it with its data", needs: consent.AllowReplace | consent.DeleteData,
		},
		{
			name: "a kept object is never replaced", deployed: binding("view", "helm.sh/resource-policy: keep"), wanted: binding("edit", ""),
			consent: consent.AllowReplace | consent.DeleteData, want: []string{"failed web"}, wantErr: "it is marked to be kept",
		},
		{
			name: "a bad value is an error and no replacement", deployed: []string{one}, wanted: []string{configMap("web", "data: {bad key: one}")},
			want: []string{"failed web"}, wantErr: `Invalid value: "bad key"`,
		},
		{
			name: "a kind that nothing installs is an error", wanted: []string{"{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}}"},
			want: []string{"failed web"}, wantErr: "the cluster does not serve Widget in example.com/v1",
		},
		{name: "an object that left the config is deleted", deployed: []string{one}, want: []string{"delete web"}},
		{name: "one that is gone already is forgotten", deployed: []string{one}, meanwhile: deleted, want: []string{"forget web"}},
		{
			name: "a lost state is rebuilt from labels, and nothing is pruned", deployed: []string{one, configMap("old", "")},
			meanwhile: func(d deployment) { d.planner.Inventory, d.planner.StateFound = inventory.New(), false },
			wanted:    []string{one}, want: []string{"same web", "keep old; the state was rebuilt, so it is left for the next run"},
		},
	} {
		cluster.Case(tc.name, func(s *kubetest.Space) {
			d := newDeployment(s)
			d.deploy(tc.deployed...)
			if tc.meanwhile != nil {
				tc.meanwhile(d)
			}
			before, err := d.planner.Inventory.Encode()
			s.Must(err)
			d.planner.Consent, d.planner.Writing = tc.consent, true
			d.planner.Client = s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
					s.Errorf("planning wrote to the cluster: %s %s", r.Method, r.URL)
				}
				return false
			})

			plan, err := d.plan(tc.wanted...)
			withNS := strings.NewReplacer(s.Namespace, "NS").Replace
			if plan == nil || (err == nil) != (tc.wantErr == "") || !strings.Contains(withNS(textOf(err)), tc.wantErr) {
				s.Fatalf("got the error %v, want %q", err, tc.wantErr)
			}
			expect(s.T, "plan", withNS(strings.Join(summarize(plan), "\n")), strings.Join(tc.want, "\n"))
			expect(s.T, "needs", needsOf(err), tc.needs)
			after, err := d.planner.Inventory.Encode()
			s.Must(err)
			expect(s.T, "inventory afterwards", string(after), string(before))
		})
	}

	cluster.Case("only an object that may have changed costs a dry run", func(s *kubetest.Space) {
		d := newDeployment(s)
		d.deploy(one, configMap("other", ""))
		var dryRuns atomic.Int32
		d.planner.Client = s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("dryRun") {
				dryRuns.Add(1)
			}
			return false
		})
		_, err := d.plan(two, configMap("other", ""))
		s.Must(err)
		expect(s.T, "dry runs", dryRuns.Load(), 1)
	})

	cluster.Case("a panic while objects are planned reaches the caller, where it becomes an error", func(s *kubetest.Space) {
		d := newDeployment(s)
		d.planner.Digest = func([]byte) string { panic("out of digests") }
		s.Says(fault.CatchPanic(func() error {
			_, err := d.plan(one, configMap("other", ""))
			return err
		}), "internal error: out of digests")
	})

	cluster.Case("a failed check of the new object is no reason to delete the old one", func(s *kubetest.Space) {
		d := newDeployment(s)
		d.deploy(configMap("web", "immutable: true, data: {a: one}"))
		d.planner.Client = s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusTeapot) // an error that is not retried
			}
			return r.Method == http.MethodPost
		})
		_, err := d.plan(two)
		s.Says(err, "status code 418")
	})

	cluster.Case("an object that is swapped during its dry run is not taken for ours", func(s *kubetest.Space) {
		d := newDeployment(s)
		d.deploy(one)
		swap := sync.OnceFunc(func() {
			deleted(d)
			d.Create(configMap("web", ""))
		})
		d.planner.Client = s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPatch {
				swap()
			}
			return false
		})
		_, err := d.plan(two)
		expect(s.T, "needs", needsOf(err), consent.Adopt)
	})

	cluster.Case("a headless Service is found although its manifest is recorded as applied", func(s *kubetest.Space) {
		const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], %s}}"
		d := newDeployment(s)
		d.deploy(fmt.Sprintf(service, "clusterIP: None"))
		plan, _ := d.plan(fmt.Sprintf(service, ""))
		d.planner.MarkApplied(plan.Steps[0], plan.Steps[0].Live)
		plan.Record(d.planner.Inventory)
		_, err := d.plan(fmt.Sprintf(service, ""))
		expect(s.T, "needs", needsOf(err), consent.AllowReplace)
	})

	cluster.Case("an ignored field is not removed to make way for a change", func(s *kubetest.Space) {
		d := newDeployment(s)
		d.deploy(configMap("web", ""))
		editedBy("kubectl-edit", edit)(d)
		o := &object.Object{Unstructured: d.Parse(configMap("web", "binaryData: {a: Yg==}")), Source: "app", Ignored: marks("ignore", "data")}
		_, err := d.planner.Plan(s.Context(), &desired.Set{Sources: []*desired.Source{{Name: "app", Selected: true, Objects: []*object.Object{o}}}})
		s.Says(err, `the change takes removing data.a, which the transform "ignore" leaves alone`)
	})
}
