package session

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

func TestAStalledSaveHoldsNobodyUp(t *testing.T) {
	s := kubetest.Start(t)
	stalled, resumed := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled); <-resumed })
	kubeconfig, _, err := s.Cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/secrets") {
				stall()
			}
			server.ServeHTTP(w, r)
		})
	})
	s.Must(err)
	session, err := Open(t.Context(), &config.Config{Name: "shop"}, Options{Kubeconfig: kubeconfig})
	s.Must(err)
	ctx, _, err := session.Lock(t.Context(), func(string) {})
	s.Must(err)
	saved := make(chan error)
	go func() { saved <- session.Save(ctx) }()
	<-stalled

	session.WithInventory(func(inv *inventory.Inventory) { inv.Stacks["src-app"] = "digest" })
	if err := session.Save(s.Within(50 * time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the second save returned %v", err)
	}
	close(resumed)
	s.Must(errors.Join(<-saved, session.Save(ctx)))
	if data, _, _ := session.Store.Read(ctx, inventoryName); !strings.Contains(string(data), "src-app") {
		t.Errorf("stored %s", data)
	}
	s.Must(session.Close(ctx))
}
