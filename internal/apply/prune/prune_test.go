package prune

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// recorder notes the turn of each object and hook. It finds every object gone already, so Run needs no client.
type recorder struct {
	failAt string

	mu    sync.Mutex
	turns []string
}

func (r *recorder) note(turn string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turns = append(r.turns, turn)
	if turn == r.failAt {
		return errors.New("refused")
	}
	return nil
}

func (r *recorder) RecheckRemoval(_ context.Context, _ *plan.Plan, removal *plan.Removal) error {
	removal.Live = nil
	return r.note(removal.String())
}

func (r *recorder) run(ctx context.Context, p *plan.Plan) error {
	hooks := func(source string, event release.Event) error {
		if len(event.Hooks) == 0 {
			return nil
		}
		return r.note(event.Name + " " + source)
	}
	opts := Options{
		Timeout:         func(string) time.Duration { return time.Minute },
		Progress:        func(int, int, string) {},
		BeforeUninstall: func(_ context.Context, u release.Uninstall) error { return hooks(u.Source, u.PreDelete) },
		AfterUninstall:  func(_ context.Context, u release.Uninstall) error { return hooks(u.Source, u.PostDelete) },
	}
	return Run(ctx, nil, r, p, opts)
}

// removal deletes an object that is named after its source. The source "app" needs "operator".
func removal(source, kind string) *plan.Removal {
	group := map[string]string{
		"CustomResourceDefinition": "apiextensions.k8s.io", "Deployment": "apps", "RoleBinding": "rbac.authorization.k8s.io",
		"ValidatingWebhookConfiguration": "admissionregistration.k8s.io", "Widget": "example.com",
	}[kind]
	entry := inventory.Entry{ID: object.ID{Group: group, Kind: kind, Name: source}, Source: source, Depth: depthOf(source)}
	return &plan.Removal{Entry: entry, Live: &unstructured.Unstructured{}, Action: report.Delete}
}

func depthOf(source string) int { return slices.Index([]string{"operator", "app"}, source) }

func uninstall(source string, events ...string) release.Uninstall {
	event := func(name string) release.Event {
		if !slices.Contains(events, name) {
			return release.Event{}
		}
		return release.Event{Name: name, Hooks: make([]render.Hook, 1)}
	}
	return release.Uninstall{Release: inventory.Release{Source: source, Depth: depthOf(source)}, PreDelete: event("pre-delete"), PostDelete: event("post-delete")}
}

func TestOrderOfDeletion(t *testing.T) {
	kept := removal("app", "Secret")
	kept.Action = report.Keep
	boundVolume := removal("app", "PersistentVolume")
	boundVolume.Last = true
	// Each turn of such a CRD but the last is for its undeclared instances.
	usedCRD := func() *plan.Removal {
		crd := removal("operator", "CustomResourceDefinition")
		crd.Undeclared = []*unstructured.Unstructured{{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}}
		return crd
	}
	const crdTurn = "CustomResourceDefinition/operator"
	for _, tc := range []struct {
		name       string
		removals   []*plan.Removal
		uninstalls []release.Uninstall
		failAt     string
		want       []string
		wantErr    string
	}{
		{
			name: "a source's waves run backwards",
			removals: []*plan.Removal{
				removal("app", "ConfigMap"), removal("app", "RoleBinding"), removal("app", "Deployment"),
				removal("app", "ValidatingWebhookConfiguration"), removal("app", "Widget"),
			},
			want: []string{"Widget/app", "ValidatingWebhookConfiguration/app", "Deployment/app", "RoleBinding/app", "ConfigMap/app"},
		},
		{
			name:     "a source goes before the one that it needs",
			removals: []*plan.Removal{removal("operator", "Deployment"), removal("app", "ConfigMap")},
			want:     []string{"ConfigMap/app", "Deployment/operator"},
		},
		{
			name:     "custom resources go before the workloads of every source",
			removals: []*plan.Removal{removal("app", "Deployment"), removal("operator", "Widget"), removal("app", "Widget")},
			want:     []string{"Widget/app", "Widget/operator", "Deployment/app"},
		},
		{
			name:     "CRDs and then Namespaces go last, whatever their source",
			removals: []*plan.Removal{removal("app", "Namespace"), removal("app", "CustomResourceDefinition"), removal("operator", "ConfigMap")},
			want:     []string{"ConfigMap/operator", "CustomResourceDefinition/app", "Namespace/app"},
		},
		{
			name:     "a volume waits for the Namespace of its claim",
			removals: []*plan.Removal{boundVolume, removal("app", "Namespace")},
			want:     []string{"Namespace/app", "PersistentVolume/app"},
		},
		{
			name:     "undeclared instances go after the declared ones, and before any workload",
			removals: []*plan.Removal{usedCRD(), removal("operator", "Deployment"), removal("app", "Deployment"), removal("operator", "Widget")},
			want:     []string{"Widget/operator", crdTurn, "Deployment/app", crdTurn, "Deployment/operator", crdTurn},
		},
		{
			name:       "undeclared instances wait for the pre-delete hook of their CRD's release",
			removals:   []*plan.Removal{usedCRD(), removal("operator", "Deployment")},
			uninstalls: []release.Uninstall{uninstall("operator", "pre-delete")},
			want:       []string{"pre-delete operator", crdTurn, "Deployment/operator", crdTurn},
		},
		{
			name:       "undeclared instances wait for the pre-delete hook of a release that uses their API",
			removals:   []*plan.Removal{usedCRD(), removal("app", "Widget"), removal("app", "Deployment")},
			uninstalls: []release.Uninstall{uninstall("app", "pre-delete")},
			want:       []string{"pre-delete app", "Widget/app", crdTurn, "Deployment/app", crdTurn, crdTurn},
		},
		{
			name:     "a kept object is left alone",
			removals: []*plan.Removal{kept, removal("app", "ConfigMap")},
			want:     []string{"ConfigMap/app"},
		},
		{
			name: "delete hooks surround their release's objects, and run while its Namespace exists",
			removals: []*plan.Removal{
				removal("app", "Namespace"), removal("operator", "Deployment"), removal("app", "ConfigMap"), removal("app", "Deployment"),
			},
			uninstalls: []release.Uninstall{uninstall("app", "pre-delete", "post-delete")},
			want:       []string{"pre-delete app", "Deployment/app", "ConfigMap/app", "post-delete app", "Deployment/operator", "Namespace/app"},
		},
		{
			name:       "only a release's own custom resources wait for its pre-delete hook",
			removals:   []*plan.Removal{removal("app", "Widget"), removal("operator", "Widget")},
			uninstalls: []release.Uninstall{uninstall("app", "pre-delete")},
			want:       []string{"Widget/operator", "pre-delete app", "Widget/app"},
		},
		{
			name:       "a post-delete hook does not delay custom resources",
			removals:   []*plan.Removal{removal("app", "Deployment"), removal("operator", "Widget")},
			uninstalls: []release.Uninstall{uninstall("operator", "post-delete")},
			want:       []string{"Widget/operator", "Deployment/app", "post-delete operator"},
		},
		{
			name:     "a controller stays while its custom resource cannot be deleted",
			removals: []*plan.Removal{removal("operator", "Deployment"), removal("app", "Widget")},
			failAt:   "Widget/app",
			want:     []string{"Widget/app"},
			wantErr:  "app: delete Widget/app: refused",
		},
		{
			name:       "a failed pre-delete hook leaves the release's objects",
			removals:   []*plan.Removal{removal("app", "Deployment")},
			uninstalls: []release.Uninstall{uninstall("app", "pre-delete", "post-delete")},
			failAt:     "pre-delete app",
			want:       []string{"pre-delete app"},
			wantErr:    "refused",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r, gotErr := &recorder{failAt: tc.failAt}, ""
			if err := r.run(t.Context(), &plan.Plan{Removals: tc.removals, Uninstalls: tc.uninstalls}); err != nil {
				gotErr = err.Error()
			}
			if !slices.Equal(r.turns, tc.want) || gotErr != tc.wantErr {
				t.Errorf("got %q and the error %q\nwant %q and the error %q", r.turns, gotErr, tc.want, tc.wantErr)
			}
		})
	}
}

func TestAFailureLetsItsOwnStageFinish(t *testing.T) {
	p := &plan.Plan{Removals: []*plan.Removal{removal("app", "ConfigMap"), removal("app", "Secret"), removal("app", "Namespace")}}
	if err := (&recorder{failAt: "ConfigMap/app"}).run(t.Context(), p); err == nil {
		t.Error("the failure is not returned")
	}
	got := []report.Status{p.Removals[0].Status, p.Removals[1].Status, p.Removals[2].Status}
	if want := []report.Status{report.Failed, report.Done, ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInterruptStopsTheLaterStagesAndFailsNoObject(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r, p := &recorder{failAt: "Deployment/app"}, &plan.Plan{Removals: []*plan.Removal{removal("app", "Deployment"), removal("app", "ConfigMap")}}
	if err := r.run(ctx, p); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	if slices.Contains(r.turns, "ConfigMap/app") || p.Removals[0].Status != "" {
		t.Errorf("got the turns %q, and the Deployment's status %q", r.turns, p.Removals[0].Status)
	}
}
