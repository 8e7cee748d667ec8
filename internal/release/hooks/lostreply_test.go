package hooks

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

func lostReplies(s *space) {
	const expiring = "ttlSecondsAfterFinished: 0"
	reset := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	badGateway := func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) }
	cutOff := func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusCreated)
		_ = http.NewResponseController(w).Flush()
		reset(w)
	}
	for _, c := range []struct {
		name, moreSpec string
		// reply is what the client gets for its first POST.
		reply                       func(http.ResponseWriter)
		neverArrives, historyIsLost bool
		wantErr                     string
	}{
		{name: "reset", reply: reset},
		{name: "bad-gateway", reply: badGateway},
		{name: "cut-off", reply: cutOff},
		{name: "never-arrives", reply: reset, neverArrives: true},
		{name: "come-and-gone", moreSpec: expiring, reply: reset},
		{name: "expiring-never-arrives", moreSpec: expiring, reply: badGateway, neverArrives: true},
		{name: "unknowable", moreSpec: expiring, reply: reset, historyIsLost: true, wantErr: "check whether it ran"},
	} {
		h := hook(s, kubetest.Job(c.name, "", c.moreSpec))
		var posts, created atomic.Int32
		kubeconfig, stop, err := s.Cluster.Proxy(func(server http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case c.historyIsLost && r.URL.Query().Has("watch"):
					w.WriteHeader(http.StatusGone)
					return
				case r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/jobs"):
					server.ServeHTTP(w, r)
					return
				}
				first, answer := posts.Add(1) == 1, httptest.NewRecorder()
				if !first || !c.neverArrives {
					server.ServeHTTP(answer, r)
				}
				if answer.Code == http.StatusCreated {
					created.Add(1)
				}
				if first {
					s.Eventually(func() bool { return c.moreSpec != expiring || uid(s, h) == "" })
					c.reply(w)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(w)
			})
		})
		s.Must(err)
		err = Run(s.Within(kubetest.Timeout), s.Connect(kubeconfig), []render.Hook{h}, Options{Deployment: "mine"})
		stop()
		if c.wantErr != "" {
			s.Says(err, c.wantErr)
		} else if err != nil {
			s.Errorf("%s: %v", c.name, err)
		}
		if created.Load() != 1 {
			s.Errorf("%s: the Job was created %d times", c.name, created.Load())
		}
	}
}
