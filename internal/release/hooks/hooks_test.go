package hooks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/stacks/report"
)

type space = kubetest.Space

const (
	before    = "before-hook-creation"
	succeeded = "hook-succeeded"
	failed    = "hook-failed"
)

func core(kind, name, moreMetadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, %s}}", kind, name, moreMetadata)
}

func hook(s *space, manifest string, policies ...string) render.Hook {
	return render.Hook{Object: &object.Object{Unstructured: s.Parse(manifest)}, Events: []string{"pre-install"}, DeletePolicies: policies}
}

func run(s *space, hooks ...render.Hook) error {
	return Run(s.Context(), s.Client, hooks, Options{Deployment: "mine", Timeout: kubetest.Timeout})
}

// runBriefly lets the time run out, but not before a busy server has answered the first requests.
func runBriefly(s *space, hooks ...render.Hook) error {
	return Run(s.Within(5*time.Second), s.Client, hooks, Options{Deployment: "mine", Timeout: 10 * time.Minute})
}

// uid is empty for a hook whose object does not exist.
func uid(s *space, h render.Hook) string {
	if live := s.Get(h.Object.Unstructured); live != nil {
		return string(live.GetUID())
	}
	return ""
}

func TestForOrdersByWeightNameAndKind(t *testing.T) {
	s := &space{T: t}
	var all []render.Hook
	for _, kind := range []string{"Zebra", "Aardvark", "Job", "RoleBinding", "Role", "ServiceAccount"} {
		all = append(all, hook(s, core(kind, "b", "")))
	}
	all = append(all, hook(s, core("Job", "a", "")), hook(s, core("Job", "z", "")), hook(s, core("Job", "test", "")))
	all[7].Weight, all[8].Events = -1, []string{"test"}

	var got []string
	for _, h := range For(all, "pre-install") {
		got = append(got, h.Object.ID().String())
	}
	if want := "Job/z Job/a ServiceAccount/b Role/b RoleBinding/b Job/b Aardvark/b Zebra/b"; strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestRun(t *testing.T) {
	s := kubetest.Start(t)
	s.Case("hooks run in turn and are deleted after the whole event", wholeEvent)
	s.Case("by default a hook stays until it runs again", defaultPolicy)
	s.Case("a failure shows the log and follows the policies", failure)
	s.Case("a failed hook can run again whatever its policy", retryAfterFailure)
	s.Case("a Pod must succeed, and a timeout cleans up", podHooks)
	s.Case("what is not ours is left alone", foreignObjects)
	s.Case("a Helm release's old hook is replaced", helmLeftover)
	s.Case("what holds data is never deleted", dataIsKept)
	s.Case("a kept object that becomes a hook is not deleted by a later event", keptObjectOutlivesTwoEvents)
	s.Case("a deletion is waited for", deletionIsAwaited)
	s.Case("a kind that is not served is waited for", unknownKind)
	s.Case("a silent webhook is waited for", silentWebhook)
	s.Case("a hook runs once although its reply is lost", lostReplies)
	s.Case("cancellation deletes nothing", cancellation)
}

func wholeEvent(s *space) {
	var mu sync.Mutex
	var steps []string
	note := func(step string) { mu.Lock(); defer mu.Unlock(); steps = append(steps, step) }
	client := s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			note("delete " + path.Base(r.URL.Path))
		}
		return false
	})
	hooks := []render.Hook{
		hook(s, core("ServiceAccount", "account", ""), before, succeeded),
		hook(s, kubetest.Job("job", "", "ttlSecondsAfterFinished: 0"), before, succeeded),
		hook(s, "{apiVersion: v1, kind: ConfigMap, metadata: {name: last}}", succeeded),
	}
	s.Must(Run(s.Within(kubetest.Timeout), client, hooks, Options{Deployment: "mine", Progress: func(h render.Hook, status report.Status) {
		note(string(status) + " " + h.Object.GetKind())
	}}))
	got := strings.Join(slices.Compact(steps), ", ")
	if got != "planned ServiceAccount, done ServiceAccount, planned Job, done Job, planned ConfigMap, done ConfigMap, delete last, delete job, delete account" ||
		uid(s, hooks[0])+uid(s, hooks[1]) != "" {
		s.Errorf("got %s", got)
	}
}

func defaultPolicy(s *space) {
	h := hook(s, core("ConfigMap", "a", "labels: {app: a, "+kube.OwnerLabel+": mine}"))
	s.Must(run(s, h))
	first := s.Get(h.Object.Unstructured)
	if got := fmt.Sprint(first.GetLabels()); got != "map[app:a kdeploy.io/hook-of:mine]" || h.Object.GetLabels()[kube.HookLabel] != "" {
		s.Errorf("live labels %s, planned labels %v", got, h.Object.GetLabels())
	}
	s.Must(run(s, h))
	if second := uid(s, h); second == "" || second == string(first.GetUID()) {
		s.Errorf("not replaced: %q", second)
	}
}

func failure(s *space) {
	hooks := []render.Hook{
		hook(s, core("ConfigMap", "on-success", ""), succeeded),
		hook(s, core("ConfigMap", "on-failure", ""), failed),
		hook(s, kubetest.Job("bad", "fail", "backoffLimit: 0"), failed),
		hook(s, core("ConfigMap", "later", "")),
	}
	firstLine, _, _ := strings.Cut(localcluster.PodLog, "\n")
	s.Says(run(s, hooks...), "hook Job/"+s.Namespace+"/bad failed: BackoffLimitExceeded", firstLine)
	for i, want := range []bool{false, true, false, false} {
		if exists := uid(s, hooks[i]) != ""; exists != want {
			s.Errorf("%s exists: %t", hooks[i].Object.ID(), exists)
		}
	}
}

func retryAfterFailure(s *space) {
	bad := hook(s, kubetest.Job("migrate", "fail", "backoffLimit: 0"), succeeded)
	s.Says(run(s, bad), "/migrate failed")
	if uid(s, bad) == "" {
		s.Error("the failed Job was deleted")
	}
	s.Must(run(s, hook(s, kubetest.Job("migrate", "", ""), succeeded)))
}

func podHooks(s *space) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {kdeploy.test/fate: %q}}, spec: {restartPolicy: %s, containers: [{name: main, image: app}]}}"
	s.Must(run(s, hook(s, fmt.Sprintf(pod, "", "Never"))))
	s.Says(run(s, hook(s, fmt.Sprintf(pod, "fail", "Never"), failed)), "/p failed: phase Failed; Error, exit code 1")
	endless := hook(s, fmt.Sprintf(pod, "", "Always"), failed)
	s.Says(runBriefly(s, endless), "/p not finished after 10m")
	if uid(s, endless) != "" {
		s.Error("the Pod is still there")
	}
}

func foreignObjects(s *space) {
	const annotated = "annotations: {helm.sh/hook: pre-install}, "
	for name, test := range map[string]struct{ metadata, policy, says string }{
		"plain":        {"", before, "exists and is not a hook"},
		"our-regular":  {"labels: {" + kube.OwnerLabel + ": mine}", before, "exists and is not a hook"},
		"their-hook":   {annotated + "labels: {" + kube.HookLabel + ": theirs}", before, `belongs to deployment "theirs"`},
		"their-object": {annotated + "labels: {" + kube.OwnerLabel + ": theirs}", before, `belongs to deployment "theirs"`},
		"helms":        {annotated, failed, "left by another tool"},
	} {
		existing := s.Create(core("Secret", name, test.metadata))
		h := hook(s, core("Secret", name, ""), test.policy, succeeded, failed)
		s.Says(run(s, h), "hook Secret/"+s.Namespace+"/"+name, test.says)
		if uid(s, h) != string(existing.GetUID()) {
			s.Errorf("%s was deleted", name)
		}
	}

	// The successor of a hook's object is not that object.
	h := hook(s, core("Secret", "swapped", ""), succeeded)
	r, successor := runner{client: s.Client}, ""
	s.Must(Run(s.Context(), s.Client, []render.Hook{h}, Options{Deployment: "mine", Progress: func(_ render.Hook, status report.Status) {
		if status == report.Done {
			s.Must(r.delete(s.Context(), s.Get(h.Object.Unstructured)))
			successor = string(s.Create(core("Secret", "swapped", "")).GetUID())
		}
	}}))
	if uid(s, h) != successor {
		s.Error("the successor was deleted")
	}
}

func helmLeftover(s *space) {
	old := s.Create(core("ConfigMap", "a", "annotations: {helm.sh/hook: pre-install}"))
	h := hook(s, core("ConfigMap", "a", ""))
	s.Must(run(s, h))
	if now := uid(s, h); now == "" || now == string(old.GetUID()) {
		s.Errorf("not replaced: %q", now)
	}
}

func dataIsKept(s *space) {
	for _, manifest := range []string{
		kubetest.CRD("Kept"),
		core("Namespace", s.Namespace, ""),
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Mi}, hostPath: {path: /data}}}",
	} {
		h := hook(s, manifest, before, succeeded)
		s.Must(run(s, h))
		first := uid(s, h)
		s.Must(run(s, h))
		if live := s.Get(h.Object.Unstructured); live == nil || string(live.GetUID()) != first || live.GetDeletionTimestamp() != nil {
			s.Errorf("%s was deleted", h.Object.ID())
		}
	}
	upgraded := hook(s, strings.Replace(kubetest.CRD("Kept"), "names: {", "names: {shortNames: [kp], ", 1))
	s.Must(run(s, upgraded))
	if spec := fmt.Sprint(s.Get(upgraded.Object.Unstructured).Object["spec"]); !strings.Contains(spec, "shortNames:[kp]") {
		s.Errorf("the CRD was not upgraded: %s", spec)
	}
}

func keptObjectOutlivesTwoEvents(s *space) {
	kept := s.Create(core("ConfigMap", "a", "labels: {"+kube.OwnerLabel+": mine}"))
	h := hook(s, core("ConfigMap", "a", ""))
	for range 2 {
		s.Must(Run(s.Context(), s.Client, []render.Hook{h}, Options{Deployment: "mine", Yielded: map[types.UID]bool{kept.GetUID(): false}}))
		s.Patch(kept, `{"metadata": {"labels": {"`+kube.OwnerLabel+`": null}}}`)
	}
	if uid(s, h) != string(kept.GetUID()) {
		s.Error("it was deleted")
	}
}

// runWhile lifts an obstacle once the hook has met it and has come back for more.
func runWhile(s *space, h render.Hook, lift func()) error {
	requests, ended := make(chan struct{}, 1000), make(chan error, 1)
	client := s.Spy(func(http.ResponseWriter, *http.Request) bool { requests <- struct{}{}; return false })
	ctx := s.Within(kubetest.Timeout)
	go func() { ended <- Run(ctx, client, []render.Hook{h}, Options{Deployment: "mine"}) }()
	for range 3 {
		select {
		case <-requests:
		case err := <-ended:
			return errors.Join(errors.New("ended before the obstacle was lifted"), err)
		}
	}
	lift()
	return <-ended
}

func deletionIsAwaited(s *space) {
	held := hook(s, core("ConfigMap", "a", "finalizers: [example.com/hold]"), succeeded)
	s.Says(runBriefly(s, held), "/a could not be deleted (hook-succeeded)", "after 10m", "held by finalizer example.com/hold")
	s.Must(runWhile(s, hook(s, core("ConfigMap", "a", "")), func() { s.Patch(held.Object.Unstructured, "metadata: {finalizers: null}") }))
}

func unknownKind(s *space) {
	h := hook(s, "{apiVersion: example.com/v1, kind: Late, metadata: {name: a}}")
	s.Says(runBriefly(s, h), "after 10m", "does not serve Late in example.com/v1")
	s.Must(run(s, hook(s, kubetest.CRD("Late")), h))
}

func silentWebhook(s *space) {
	// A Service that does not exist has no address to call.
	webhook := s.Create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: silent},
		webhooks: [{name: silent.example.com, admissionReviewVersions: [v1], sideEffects: None, objectSelector: {matchLabels: {guarded: "yes"}},
		clientConfig: {service: {namespace: default, name: absent}}, rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}]}`)
	h := hook(s, core("ConfigMap", "a", "labels: {guarded: 'yes'}"))
	var err error
	s.Eventually(func() bool { err = runBriefly(s, h); return err != nil })
	s.Says(err, "after 10m", "silent.example.com")
	s.Must(runWhile(s, h, func() { s.Patch(webhook, "webhooks: []") }))
}

func cancellation(s *space) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	client := s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("watch") {
			cancel()
		}
		return false
	})
	h := hook(s, kubetest.Job("hangs", "hang", ""), failed)
	if err := Run(ctx, client, []render.Hook{h}, Options{Deployment: "mine"}); !errors.Is(err, context.Canceled) || uid(s, h) == "" {
		s.Errorf("got %v, and the Job's UID is %q", err, uid(s, h))
	}
}
