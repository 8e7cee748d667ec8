package stacks_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

var cluster teststore.Cluster

func TestMain(m *testing.M) {
	stacks.Reexec()
	// Defaults, which the command line can still replace.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "12", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(cluster.Run(m))
}

// fault is where a run's connection breaks: the first write or deletion of that
// kind fails, and with crash nothing after it gets through, as after kill -9.
type fault struct {
	method string
	// lands says that the server still acts on the request.
	lands, crash bool
	struck       atomic.Bool
}

func (f *fault) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	strikes := r.Method == f.method && strings.Contains(r.URL.Path, "/configmaps/") && !r.URL.Query().Has("dryRun") && !f.struck.Swap(true)
	// The lock is let go, or every step would wait for it to expire.
	dead := f.crash && f.struck.Load() && !strings.Contains(r.URL.Path, "/leases")
	if !strikes && !dead {
		server.ServeHTTP(w, r)
		return
	}
	if strikes && f.lands {
		server.ServeHTTP(unheard{http.Header{}}, r)
	}
	w.WriteHeader(http.StatusTeapot) // an error that is not retried
}

type unheard struct{ header http.Header }

func (u unheard) Header() http.Header          { return u.header }
func (unheard) Write(data []byte) (int, error) { return len(data), nil }
func (unheard) WriteHeader(int)                {}

func TestNothingWantedIsDeletedAndNothingUnwantedIsForgotten(t *testing.T) {
	var current atomic.Pointer[fault]
	kubeconfig, stop, err := cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().serve(w, r, server) })
	})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()

	rapid.Check(t, func(rt *rapid.T) {
		w := world{T: rt, ctx: t.Context(), namespace: cluster.Namespace(t), dir: t.TempDir()}
		for step := range 6 {
			cfg, wanted := w.drawConfig()
			opts, trouble := stacks.Options{Kubeconfig: kubeconfig}, &fault{}
			if last := step == 5; !last {
				trouble = &fault{
					method: rapid.SampledFrom([]string{"", http.MethodPatch, http.MethodDelete}).Draw(rt, "failing"),
					lands:  rapid.Bool().Draw(rt, "lands"), crash: rapid.Bool().Draw(rt, "crash"),
				}
				if rapid.Bool().Draw(rt, "only") {
					opts.Only = []string{rapid.SampledFrom(cfg.Sources).Draw(rt, "source").Name}
				}
			}
			current.Store(trouble)
			before, owners := w.live(), w.inventory(cfg)
			result, err := stacks.Up(w.ctx, cfg, opts)
			if err != nil && !trouble.struck.Load() {
				rt.Fatalf("up failed by itself: %v", err)
			}

			after, inventory := w.live(), w.inventory(cfg)
			for name, uid := range before {
				outside := len(opts.Only) > 0 && owners[name] != opts.Only[0]
				failedToApply := slices.ContainsFunc(result.Changes, func(c report.Change) bool { return c.Action != report.Delete && c.Status != report.Done })
				if (wanted[name] || outside || failedToApply) && after[name] != uid {
					rt.Fatalf("%s was deleted", name)
				}
			}
			for name := range after {
				if _, known := inventory[name]; !known {
					rt.Fatalf("%s exists and is not in the inventory", name)
				}
			}
			if got, want := slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(wanted)); err == nil && opts.Only == nil && !slices.Equal(got, want) {
				rt.Fatalf("the cluster has %v, and the config %v", got, want)
			}
		}
	})
}

type world struct {
	*rapid.T
	ctx            context.Context
	namespace, dir string
}

func (w world) must(err error) {
	if err != nil {
		w.Fatal(err)
	}
}

// drawConfig spreads some of five ConfigMaps over up to three sources.
func (w world) drawConfig() (*config.Config, map[string]bool) {
	names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}), 1, 5, rapid.ID).Draw(w.T, "objects")
	wanted, texts := map[string]bool{}, map[string]string{}
	for _, name := range names {
		wanted[name] = true
		texts[rapid.SampledFrom([]string{"one", "two", "three"}).Draw(w.T, "source of "+name)] += fmt.Sprintf(
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {app: test}}, data: {v: '%d'}}\n", name, rapid.IntRange(0, 1).Draw(w.T, "value"))
	}
	cfg := &config.Config{Name: w.namespace, Dir: w.dir}
	for _, source := range slices.Sorted(maps.Keys(texts)) {
		w.must(os.WriteFile(filepath.Join(w.dir, source+".yaml"), []byte(texts[source]), 0o600))
		cfg.Sources = append(cfg.Sources, config.Source{Name: source, Namespace: w.namespace, Files: []string{source + ".yaml"}})
	}
	return cfg, wanted
}

func (w world) live() map[string]types.UID {
	list, err := cluster.Admin.CoreV1().ConfigMaps(w.namespace).List(w.ctx, metav1.ListOptions{LabelSelector: "app=test"})
	w.must(err)
	uids := map[string]types.UID{}
	for _, item := range list.Items {
		uids[item.Name] = item.UID
	}
	return uids
}

// inventory gives each stored object's source.
func (w world) inventory(cfg *config.Config) map[string]string {
	s, err := session.Open(w.ctx, cfg, cluster.Kubeconfig(), 0)
	w.must(err)
	w.must(s.Close(w.ctx))
	sources := map[string]string{}
	for id, entry := range s.Inventory.Objects {
		sources[id.Name] = entry.Source
	}
	return sources
}
