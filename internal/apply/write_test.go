package apply

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestOnlyIfAbsentLeavesThePlannedBodyAlone(t *testing.T) {
	planned := &unstructured.Unstructured{}
	planned.SetName("web")
	if sent := onlyIfAbsent(planned); sent.GetName() != "web" || sent.GetResourceVersion() != "1" || planned.GetResourceVersion() != "" {
		t.Errorf("sent %v, and the plan now has %v", sent, planned)
	}
}

// planned is one source's plan, ready to be written.
type planned struct {
	*kubetest.Space
	writer *Writer
	steps  []*plan.Step
}

// planFor plans with the administrator's client, and writes through client.
func planFor(s *kubetest.Space, client *kube.Client, given consent.Set, manifests ...string) planned {
	s.Helper()
	p, err := tryPlan(s, client, newPlanner(s, given), manifests...)
	s.Must(err)
	return p
}

func newPlanner(s *kubetest.Space, given consent.Set) *plan.Planner {
	return &plan.Planner{
		Client: s.Client, Deployment: "shop", Inventory: inventory.New(), StateFound: true, Consent: given, Mask: &redact.Mask{}, Writing: true,
		Digest: func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) },
	}
}

func tryPlan(s *kubetest.Space, client *kube.Client, planner *plan.Planner, manifests ...string) (planned, error) {
	s.Helper()
	source := &desired.Source{Name: "app", Selected: true}
	for _, manifest := range manifests {
		source.Objects = append(source.Objects, &object.Object{Unstructured: s.Parse(manifest), Source: "app"})
	}
	p, err := planner.Plan(s.Context(), &desired.Set{Sources: []*desired.Source{source}})
	if err != nil {
		return planned{}, err
	}
	return planned{s, NewWriter(client, planner, Recreator{}, p.Steps), p.Steps}, nil
}

func (p planned) batch() *Batch {
	var ids []object.ID
	for _, step := range p.steps {
		ids = append(ids, step.Entry.ID)
	}
	return p.writer.Batch(p.Within(kubetest.Timeout), ids, Options{Progress: func(int, int, string) {}})
}

func (p planned) expectStatuses(want ...report.Status) {
	p.Helper()
	var got []report.Status
	for _, step := range p.steps {
		got = append(got, step.Status)
	}
	if !slices.Equal(got, want) {
		p.Errorf("got the statuses %q, want %q", got, want)
	}
}

// recordWrites returns a client, and a function that lists the names that it has written to.
func recordWrites(s *kubetest.Space) (*kube.Client, func() []string) {
	var mu sync.Mutex
	var names []string
	client := s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if r.Method != http.MethodGet {
			names = append(names, path.Base(r.URL.Path))
		}
		return false
	})
	return client, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(names)
	}
}

func configMap(name, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}", name, rest)
}

func expectData(s *kubetest.Space, name, want string) {
	s.Helper()
	if got := fmt.Sprint(s.Get(s.Parse(configMap(name, ""))).Object["data"]); got != want {
		s.Errorf("%s holds %s, want %s", name, got, want)
	}
}

func TestWritesToACluster(t *testing.T) {
	const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: binding},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}`
	web := kubetest.Deployment("web", "", "")
	cluster := kubetest.Start(t)
	testGuards(cluster)
	testChangesInPlace(cluster)

	cluster.Case("an object is written after the earlier waves, and only once", func(s *kubetest.Space) {
		client, written := recordWrites(s)
		p := planFor(s, client, 0, web, binding, configMap("settings", ""))
		batch := p.batch()
		s.Must(batch.Apply(s.Context(), p.steps[0].Entry.ID))
		s.Must(batch.ApplyAll())
		s.Must(p.batch().ApplyAll())
		if got, want := written(), []string{"settings", "binding", "web"}; !slices.Equal(got, want) {
			s.Errorf("wrote %q, want %q", got, want)
		}
		p.expectStatuses(report.Done, report.Done, report.Done)
		if got, want := p.steps[0].Entry.UID, s.Get(s.Parse(web)).GetUID(); got != want {
			s.Errorf("recorded the UID %q, want %q", got, want)
		}
	})

	cluster.Case("an object that stays the same is not written", func(s *kubetest.Space) {
		s.Must(planFor(s, s.Client, 0, configMap("same", ""), configMap("changed", "data: {a: old}")).batch().ApplyAll())
		client, written := recordWrites(s)
		s.Must(planFor(s, client, 0, configMap("same", ""), configMap("changed", "data: {a: new}")).batch().ApplyAll())
		if got := written(); !slices.Equal(got, []string{"changed"}) {
			s.Errorf("wrote %q, want only changed", got)
		}
		expectData(s, "changed", "map[a:new]")
	})

	cluster.Case("a failure lets its own wave finish, and skips the later ones", func(s *kubetest.Space) {
		client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
			fails := path.Base(r.URL.Path) == "bad"
			if fails {
				w.WriteHeader(http.StatusTeapot) // an error that is not retried
			}
			return fails
		})
		p := planFor(s, client, 0, configMap("bad", ""), configMap("good", ""), web)
		batch := p.batch()
		if err := batch.Apply(s.Context(), p.steps[2].Entry.ID); !errors.Is(err, errSkipped) {
			s.Errorf("got %v for the Deployment, want it skipped", err)
		}
		s.Says(batch.ApplyAll(), "app: ConfigMap/"+s.Namespace+"/bad: ")
		p.expectStatuses(report.Failed, report.Done, "")
		if s.Get(s.Parse(web)) != nil {
			s.Error("the Deployment was created")
		}
	})

	cluster.Case("a create does not take over an object that appeared since the plan", func(s *kubetest.Space) {
		p := planFor(s, s.Client, 0, configMap("settings", "data: {ours: a}"))
		s.Create(configMap("settings", "data: {theirs: b}"))
		s.Says(p.batch().ApplyAll(), "it exists and is not this deployment's; set Options.Adopt")
		p.expectStatuses(report.Failed)
		expectData(s, "settings", "map[theirs:b]")
	})

	cluster.Case("after an adoption, a field that leaves the manifest leaves the cluster", func(s *kubetest.Space) {
		s.Create(configMap("settings", "data: {a: one, b: two}"))
		p := planFor(s, s.Client, consent.Adopt, configMap("settings", "data: {a: one, b: two}"))
		s.Must(p.batch().ApplyAll())
		if p.steps[0].Entry.Adopting {
			s.Error("the adoption is recorded as unfinished")
		}
		s.Must(planFor(s, s.Client, 0, configMap("settings", "data: {a: one}")).batch().ApplyAll())
		expectData(s, "settings", "map[a:one]")
	})

	cluster.Case("a replacement deletes the object and makes it again", func(s *kubetest.Space) {
		s.Must(planFor(s, s.Client, 0, configMap("settings", "immutable: true, data: {a: old}")).batch().ApplyAll())
		s.Must(planFor(s, s.Client, 0, configMap("settings", "immutable: true, data: {a: new}")).batch().ApplyAll())
		expectData(s, "settings", "map[a:new]")
	})
}
