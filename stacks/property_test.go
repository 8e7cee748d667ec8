package stacks_test

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"pgregory.net/rapid"

	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// faultyRuns come before each deployment's clean run.
const faultyRuns = 4

// Each deployment goes through random revisions, in runs that fail or are killed at a random write.
// Then a clean run must converge, and destroy must leave nothing.
func TestNothingWantedIsDeletedAndNothingUnwantedIsForgotten(t *testing.T) {
	var proxy atomic.Pointer[faultyProxy]
	kubeconfig, stop, err := cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy.Load().serve(w, r, server) })
	})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	restConfig := cluster.RESTConfig()
	restConfig.QPS = -1
	client := dynamic.NewForConfigOrDie(restConfig)

	happened := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		d := deployment{T: rt, ctx: t.Context(), id: cluster.Namespace(t), client: client, kubeconfig: kubeconfig, proxy: &proxy}
		dir := t.TempDir()
		for range faultyRuns {
			p := drawProject(rt, d.id, dir)
			if fault := drawFault(rt, p); d.up(p, p.drawOnly(rt), fault) {
				happened[fault.String()]++
			}
		}
		last := drawProject(rt, d.id, dir)
		d.up(last, nil, fault{})
		d.checkPreviewIsEmpty(last)
		d.checkDestroyLeavesNothing(last)
	})
	for _, fault := range slices.Sorted(maps.Keys(happened)) {
		t.Logf("runs that failed at a %s: %d", fault, happened[fault])
	}
}

// deployment is one case of the property. Its id is its name and its namespace.
type deployment struct {
	*rapid.T
	ctx    context.Context
	id     string
	client dynamic.Interface
	// kubeconfig leads through proxy.
	kubeconfig string
	proxy      *atomic.Pointer[faultyProxy]
}

type liveObject struct {
	uid     types.UID
	version string
}

// up runs one revision, checks the invariants, and reports whether the fault happened.
func (d deployment) up(p project, only []string, f fault) (failed bool) {
	ctx, cancel := context.WithCancel(d.ctx)
	defer cancel()
	proxy := &faultyProxy{fault: f, stopRun: cancel}
	d.proxy.Store(proxy)

	before, owners := d.live(), d.inventory(p)
	confirmed := map[string]report.Action{}
	result, err := stacks.Up(ctx, p.config, stacks.Options{Kubeconfig: d.kubeconfig, Only: only, Confirm: func(plan *report.Report) bool {
		for _, change := range plan.Changes {
			confirmed[change.Name] = change.Action
		}
		return true
	}})
	failed = proxy.wait()
	d.Logf("up: %+v, error: %v", result.Summary, err)
	if err != nil && !failed {
		d.Fatalf("up failed by itself: %v", err)
	}

	after, inventory := d.live(), d.inventory(p)
	failedToApply := slices.ContainsFunc(result.Changes, func(c report.Change) bool {
		return c.Action != report.Delete && c.Action != report.Keep && c.Status != report.Done
	})
	selected := func(source string) bool { return only == nil || slices.Contains(only, source) }
	for name, old := range before {
		object, wanted := p.objects[name]
		needsReplacement := object.immutable && object.version != old.version && selected(object.source)
		switch {
		case after[name].uid == old.uid:
		case wanted && !needsReplacement:
			d.Fatalf("%s is wanted and needs no replacement, and was deleted", name)
		case wanted && confirmed[name] != report.Replace:
			d.Fatalf("%s was replaced, and the confirmed plan did not say so", name)
		case wanted:
		case confirmed[name] != report.Delete:
			d.Fatalf("%s was deleted, and the confirmed plan did not say so", name)
		case !selected(owners[name]):
			d.Fatalf("%s was deleted, though its source %s is not in --only %v", name, owners[name], only)
		case failedToApply:
			d.Fatalf("%s was pruned, though not everything was applied", name)
		}
	}
	for name := range after {
		if _, known := inventory[name]; !known {
			d.Fatalf("%s exists and is not in the inventory", name)
		}
	}
	if err == nil {
		d.checkApplied(p, selected, after)
	}
	if got, want := slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(p.objects)); err == nil && only == nil && !slices.Equal(got, want) {
		d.Fatalf("the cluster has %v, and the config %v", got, want)
	}
	return failed
}

func (d deployment) checkApplied(p project, selected func(source string) bool, live map[string]liveObject) {
	for name, object := range p.objects {
		if selected(object.source) && live[name].version != object.version {
			d.Fatalf("up succeeded, and %s has version %q, want %q", name, live[name].version, object.version)
		}
	}
}

func (d deployment) checkPreviewIsEmpty(p project) {
	result, err := stacks.Preview(d.ctx, p.config, stacks.Options{Kubeconfig: cluster.Kubeconfig()})
	must(d.T, err)
	if result.HasChanges() || result.Summary != (report.Summary{Same: len(p.objects)}) {
		d.Fatalf("after a clean run, preview plans %+v", result.Changes)
	}
}

func (d deployment) checkDestroyLeavesNothing(p project) {
	_, err := stacks.Destroy(d.ctx, p.config, stacks.Options{Kubeconfig: cluster.Kubeconfig()})
	must(d.T, err)
	if live, inventory := d.live(), d.inventory(p); len(live)+len(inventory) > 0 {
		d.Fatalf("after destroy, the cluster has %v, and the inventory %v", live, inventory)
	}
}

// live returns the deployment's objects by name, without those that are being deleted.
func (d deployment) live() map[string]liveObject {
	objects := map[string]liveObject{}
	for _, template := range templates {
		list, err := d.client.Resource(template.groupVersionResource(d.id)).List(d.ctx, metav1.ListOptions{LabelSelector: "test=" + d.id})
		if apierrors.IsNotFound(err) && template.isInstance() {
			continue
		}
		must(d.T, err)
		for _, item := range list.Items {
			if item.GetDeletionTimestamp() == nil {
				objects[item.GetName()] = liveObject{item.GetUID(), item.GetLabels()["version"]}
			}
		}
	}
	return objects
}

// inventory returns each stored object's source.
func (d deployment) inventory(p project) map[string]string {
	s, err := session.Open(d.ctx, p.config, session.Options{Kubeconfig: cluster.Kubeconfig()})
	must(d.T, err)
	must(d.T, s.Close(d.ctx))
	sources := map[string]string{}
	for id, entry := range s.Inventory.Objects {
		sources[id.Name] = entry.Source
	}
	return sources
}
