package ready

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

// These are cases of TestWait.

const shortSettle = 300 * time.Millisecond

// readyAfterChange returns a Waiter that has seen the objects ready, all of which count as changed.
func readyAfterChange(s *space, client *kube.Client, opts Options, all objects) *Waiter {
	opts.Changed = map[object.ID]bool{}
	for _, live := range all {
		opts.Changed[object.IDOf(live)] = true
	}
	w := NewWaiter(s.Context(), client, all, opts)
	s.Must(w.UntilReady(s.Within(kubetest.Timeout)))
	return w
}

func windowPasses(s *space) {
	plain := s.Create(kubetest.Deployment("plain", "", ""))
	s.Must(readyAfterChange(s, s.Client, Options{Settle: shortSettle}, objects{plain}).UntilSettled(s.Context(), 0))

	// With a window of an hour, each of these would run into the context's deadline.
	s.Must(readyAfterChange(s, s.Client, Options{Settle: time.Hour, Conditions: []config.Condition{{Kind: "Deployment", Name: "plain", Ready: "true"}}}, objects{
		plain,
		s.Create(strings.Replace(kubetest.Deployment("probed", "", ""), "image: app", "image: app, readinessProbe: {tcpSocket: {port: 80}}", 1)),
		s.Create(strings.Replace(kubetest.Deployment("none", "", ""), "replicas: 2", "replicas: 0", 1)),
		s.Create(kubetest.Deployment("paused", "", "paused: true")),
		s.Create(kubetest.Job("job", "", "")),
	}).UntilSettled(s.Within(kubetest.Timeout), time.Hour))
	s.Must(readyAfterChange(s, s.Client, Options{Settle: time.Hour, SkipWindows: true}, objects{plain}).UntilSettled(s.Within(kubetest.Timeout), time.Hour))
	unchanged := NewWaiter(s.Context(), s.Client, objects{s.Get(plain)}, Options{Settle: time.Hour})
	s.Must(unchanged.UntilReady(s.Context()))
	s.Must(unchanged.UntilSettled(s.Within(kubetest.Timeout), time.Hour))
}

func restartInWindow(s *space) {
	live := s.Create(kubetest.Deployment("app", "", ""))
	restart := func(count int) {
		pods, err := podsOf(s.Context(), s.Client, live)
		s.Must(err)
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/status/containerStatuses/0/restartCount", "value": %d},
			{"op": "add", "path": "/status/containerStatuses/0/lastState", "value": {"terminated": {"exitCode": 3}}}]`, count)
		_, err = s.Client.Typed.CoreV1().Pods(s.Namespace).Patch(s.Context(), pods[0].Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{}, "status")
		s.Must(err)
	}
	var told []string
	opts := Options{Settle: shortSettle, Timeout: time.Minute, Explain: func(text string) { told = append(told, text) }}

	w := readyAfterChange(s, s.Client, opts, objects{live})
	restart(1)
	s.Must(w.UntilSettled(s.Context(), kubetest.Timeout))
	if !slices.ContainsFunc(told, func(text string) bool {
		return strings.Contains(text, "container main has restarted (Error, exit code 3)") && strings.Contains(text, logLines())
	}) {
		s.Errorf("it has told %q", told)
	}

	// A restart from before the workload was ready does not count.
	s.Must(readyAfterChange(s, s.Client, opts, objects{s.Get(live)}).UntilSettled(s.Context(), 0))

	w = readyAfterChange(s, s.Client, opts, objects{s.Get(live)})
	restart(2)
	err := w.UntilSettled(s.Context(), 0)
	s.Says(err, "/app not ready after 1m: must run for 300ms without a restart; pod app-", logLines())
	if _, found := notReady(err)["app"]; !found {
		s.Errorf("it is no NotReadyError: %v", err)
	}
	if got := Explain(s.Context(), s.Client, objects{s.Get(live)}, Options{Settle: time.Hour}); !strings.Contains(got, "/app: has restarted within the last 1h; pod app-") {
		s.Errorf("got %q", got)
	}
}

func windowWithoutPods(s *space) {
	client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
		isPods := strings.HasSuffix(r.URL.Path, "/pods")
		if isPods {
			kubetest.Refuse(w, http.StatusForbidden, "pods is forbidden")
		}
		return isPods
	})
	live := s.Create(kubetest.Deployment("app", "", ""))
	w := readyAfterChange(s, client, Options{Settle: shortSettle}, objects{live})
	s.Must(w.UntilSettled(s.Context(), 0))
	if notes := w.Notes(); len(notes) != 1 || !strings.Contains(notes[0].Text, "allow list on pods") {
		s.Errorf("notes: %v", notes)
	}
	w = readyAfterChange(s, client, Options{Settle: shortSettle}, objects{s.Get(live)})
	s.Patch(live, "spec: {template: {metadata: {labels: {kdeploy.test/fate: fail}}}}")
	s.Says(w.UntilSettled(s.Context(), 0), "/app not ready in time: must run for 300ms without a restart")
}

func controllerAnswers(s *space) {
	live := s.Patch(s.Create(fmt.Sprintf(widget, "a")), "status: {conditions: [{type: Ready, status: 'True'}]}", "status")
	live = s.Patch(live, "spec: {size: 2}")
	w := readyAfterChange(s, s.Client, Options{Settle: time.Hour}, objects{live})
	s.Patch(live, "metadata: {annotations: {seen: yes-but-no-answer}}")
	s.Patch(live, "status: {conditions: [{type: Ready, status: 'False', reason: TooLarge}]}", "status")
	s.Must(w.UntilAnswered(s.Within(kubetest.Timeout)))
	s.Says(w.UntilReady(s.Within(shortSettle)), "/a not ready in time: TooLarge")
	if ids := w.Unanswered(); len(ids) > 0 {
		s.Errorf("unanswered: %v", ids)
	}
}

func silentController(s *space) {
	const subresource, anyField = "subresources: {status: {}}, ", "x-kubernetes-preserve-unknown-fields: true"
	s.Create(strings.Replace(kubetest.CRD("Setting"), subresource, "", 1))
	s.Create(strings.NewReplacer(subresource, "", anyField, "properties: {status: {type: object}}").Replace(kubetest.CRD("Application")))
	var all objects
	for _, kind := range []string{"Widget", "Setting", "Application"} {
		all = append(all, s.Create(strings.Replace(fmt.Sprintf(widget, "a"), "Widget", kind, 1)))
	}
	w := readyAfterChange(s, s.Client, Options{Settle: shortSettle}, all)
	s.Must(w.UntilAnswered(s.Context()))
	s.Must(w.UntilReady(s.Within(kubetest.Timeout)))
	if got := w.Unanswered(); !slices.Equal(got, []object.ID{object.IDOf(all[0]), object.IDOf(all[2])}) {
		s.Errorf("unanswered: %v", got)
	}
}

func podSecurity(s *space) {
	const privileged = "image: app, securityContext: {privileged: true}"
	namespace := s.Parse("{apiVersion: v1, kind: Namespace, metadata: {name: " + s.Namespace + "}}")
	s.Patch(namespace, "metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}")
	s.Eventually(func() bool {
		pod := s.Parse("{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: " + s.Namespace + "}, spec: {containers: [{name: main, " + privileged + "}]}}")
		return kube.IsAdmissionDenied(s.Client.CheckCreate(s.Context(), pod))
	})
	set := strings.NewReplacer("Deployment", "StatefulSet", "image: app", privileged+", volumeMounts: [{name: data, mountPath: /data}]").Replace(kubetest.Deployment("db", "",
		"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"))
	app := s.Create(strings.Replace(kubetest.Deployment("app", "", ""), "image: app", privileged, 1))
	for _, live := range (objects{app, s.Create(set), s.Create(strings.Replace(kubetest.Job("job", "", ""), "image: app", privileged, 1))}) {
		s.Says(waitFor(s, s.Client, live), live.GetName()+" failed: Pod Security refuses its pods", `violates PodSecurity "baseline:latest"`)
	}

	// The condition is still that of the earlier template while the new pods start.
	fixed := s.Patch(app, "spec: {template: {metadata: {labels: {kdeploy.test/fate: hang}}, spec: {containers: [{name: main, image: app}]}}}")
	_, err := wait(s.Within(pollInterval+time.Second), s.Client, objects{fixed}, Options{})
	s.Says(err, "/app not ready in time")
}
