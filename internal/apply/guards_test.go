package apply

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func remove(s *kubetest.Space, manifest string) {
	s.Helper()
	u := s.Parse(manifest)
	s.Must(s.Resource(u).Delete(s.Context(), u.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// failFirstApply answers the first apply with 502. If arrives is set the server gets it all the same, and meanwhile runs before the answer.
func failFirstApply(s *kubetest.Space, arrives bool, meanwhile func()) (client *kube.Client, creations *atomic.Int32) {
	var failed atomic.Bool
	creations = &atomic.Int32{}
	kubeconfig, stop, err := s.Cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPatch {
				server.ServeHTTP(w, r)
				return
			}
			first, reply := !failed.Swap(true), httptest.NewRecorder()
			r.Header.Del("Accept-Encoding")
			if arrives || !first {
				server.ServeHTTP(reply, r)
			}
			if reply.Code == http.StatusCreated {
				creations.Add(1)
			}
			if first {
				meanwhile()
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.Code)
			_, _ = w.Write(reply.Body.Bytes())
		})
	})
	s.Must(err)
	s.Cleanup(stop)
	return s.Connect(kubeconfig), creations
}

func testGuards(cluster *kubetest.Space) {
	theirs := configMap("settings", "data: {theirs: b}")
	for name, manifests := range map[string][2]string{
		"an update":     {"data: {a: old}", "data: {a: new}"},
		"a replacement": {"immutable: true, data: {a: old}", "immutable: true, data: {a: new}"},
	} {
		cluster.Case(name+" spares an object that has taken the planned one's name", func(s *kubetest.Space) {
			s.Must(planFor(s, s.Client, 0, configMap("settings", manifests[0])).batch().ApplyAll())
			p := planFor(s, s.Client, 0, configMap("settings", manifests[1]))
			remove(s, theirs)
			created := s.Create(theirs)
			s.Says(p.batch().ApplyAll(), "it exists and is not this deployment's; set Options.Adopt")
			if live := s.Get(created); live.GetResourceVersion() != created.GetResourceVersion() {
				s.Errorf("it was written to: %v", live)
			}
		})
	}

	cluster.Case("so does a handover", func(s *kubetest.Space) {
		web := workload("Deployment", "", "", "")
		s.Must(planFor(s, s.Client, 0, web).batch().ApplyAll())
		p := planFor(s, s.Client, 0, workload("Deployment", "strategy: {type: Recreate}", "", ""))
		remove(s, web)
		created := s.Create(web)
		s.Says(p.batch().ApplyAll(), "set Options.Adopt")
		if managers := s.Get(created).GetManagedFields(); slices.ContainsFunc(managers, plan.IsOurApply) {
			s.Errorf("its managers are %v", managers)
		}
	})

	cluster.Case("the end of an adoption leaves the managers of such an object alone", func(s *kubetest.Space) {
		adopted := s.Create(theirs)
		remove(s, theirs)
		created := s.Create(theirs)
		s.Says(NewWriter(s.Client, nil, Recreator{}, nil).dropFormerManagers(s.Context(), adopted, nil), "the object has been modified")
		if live := s.Get(created); live.GetResourceVersion() != created.GetResourceVersion() {
			s.Errorf("it was written to: %v", live)
		}
	})

	cluster.Case("an object that is deleted before its update is created", func(s *kubetest.Space) {
		s.Must(planFor(s, s.Client, 0, configMap("settings", "data: {a: old}")).batch().ApplyAll())
		p := planFor(s, s.Client, 0, configMap("settings", "data: {a: new}"))
		remove(s, theirs)
		s.Must(p.batch().ApplyAll())
		expectData(s, "settings", "map[a:new]")
		if p.steps[0].Action != report.Create {
			s.Errorf("it is reported as %s", p.steps[0].Action)
		}
	})

	for _, unattended := range []bool{false, true} {
		cluster.Case(fmt.Sprint("an update becomes a replacement only if nobody confirms plans: ", unattended), func(s *kubetest.Space) {
			s.Must(planFor(s, s.Client, 0, configMap("settings", "data: {a: old}")).batch().ApplyAll())
			planner := newPlanner(s, 0)
			planner.Unattended = unattended
			p, err := tryPlan(s, s.Client, planner, configMap("settings", "data: {a: new}"))
			s.Must(err)
			p.steps[0].Deferred = true // as where a webhook is down during the plan
			s.Patch(s.Parse(theirs), "immutable: true")
			if err := p.batch().ApplyAll(); unattended {
				s.Must(err)
				expectData(s, "settings", "map[a:new]")
			} else {
				s.Says(err, "the plan did not show this replacement; run again to confirm it")
				expectData(s, "settings", "map[a:old]")
			}
		})
	}

	for _, tc := range []struct {
		name, spec       string
		arrives, removed bool
	}{
		{name: "a Job whose reply is lost", arrives: true},
		{name: "a Job whose request is lost"},
		{name: "an expiring Job whose reply is lost", spec: "ttlSecondsAfterFinished: 0", arrives: true},
		{name: "an expiring Job that is gone by then", spec: "ttlSecondsAfterFinished: 0", arrives: true, removed: true},
		{name: "a Job that cannot have expired yet, and whose request is lost", spec: "ttlSecondsAfterFinished: 600"},
	} {
		cluster.Case(tc.name+" is created once", func(s *kubetest.Space) {
			job := kubetest.Job("migrate", "", "suspend: true, "+tc.spec)
			client, creations := failFirstApply(s, tc.arrives, func() {
				if tc.removed {
					remove(s, job)
				}
			})
			p := planFor(s, client, 0, job)
			s.Must(p.batch().ApplyAll())
			if uid := p.steps[0].Entry.UID; uid == "" || !tc.removed && uid != s.Get(s.Parse(job)).GetUID() {
				s.Error("its UID is not recorded")
			}
			if creations.Load() != 1 {
				s.Errorf("it was created %d times", creations.Load())
			}
		})
	}

	cluster.Case("a replacement waits for the room that it leaves in a quota", func(s *kubetest.Space) {
		s.Must(planFor(s, s.Client, 0, configMap("a", "immutable: true, data: {a: a}")).batch().ApplyAll())
		var refused atomic.Bool
		client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPatch || refused.Swap(true) {
				return false
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403, "reason": "Forbidden",
				"message": "configmaps \"a\" is forbidden: exceeded quota: one"}`)
			return true
		})
		p := planFor(s, client, 0, configMap("a", "immutable: true, data: {a: b}"))
		s.Must(p.batch().ApplyAll())
		if live := s.Get(s.Parse(configMap("a", ""))); live == nil || !refused.Load() {
			s.Errorf("refused %t, and the cluster has %v", refused.Load(), live)
		}
	})

	cluster.Case("a 404 that is not about the object does not make it absent", func(s *kubetest.Space) {
		live := s.Create(theirs)
		client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
			http.NotFound(w, r)
			return true
		})
		_, err := client.Get(s.Context(), object.IDOf(live), "", kube.Metadata)
		s.Says(err, "could not find the requested resource")
		s.Says(client.Delete(s.Context(), object.IDOf(live), live.GetUID()), "could not find the requested resource")
	})
}
