package kube_test

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

func brokenReplies(s *kubetest.Space) {
	live := s.Create("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	var asked sync.Map
	client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
		if _, before := asked.LoadOrStore(r.URL.Path, true); before {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": `)
		s.Must(http.NewResponseController(w).Flush())
		panic(http.ErrAbortHandler)
	})
	got, err := client.Get(s.Context(), object.IDOf(live), "v1", kube.FullObject)
	s.Must(err)
	list, err := client.Typed.CoreV1().ConfigMaps(s.Namespace).List(s.Context(), metav1.ListOptions{FieldSelector: "metadata.name=a"})
	s.Must(err)
	if got.GetUID() != live.GetUID() || len(list.Items) != 1 {
		s.Errorf("got %v and %v", got, list)
	}
}

func lastErrorAtADeadline(s *kubetest.Space) {
	for _, hangsLater := range []bool{false, true} {
		var requests atomic.Int32
		client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
			if requests.Add(1) > 1 && hangsLater {
				<-r.Context().Done()
			}
			kubetest.Refuse(w, http.StatusInternalServerError, "etcdserver: no leader")
			return true
		})
		_, err := client.Get(s.Within(time.Second), object.ID{Kind: "ConfigMap", Namespace: s.Namespace, Name: "a"}, "v1", kube.FullObject)
		s.Says(err, "etcdserver: no leader")
	}
}
