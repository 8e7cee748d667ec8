package ready

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

type (
	space   = kubetest.Space
	objects = []*unstructured.Unstructured
)

const (
	widget   = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}}"
	synced   = "status: {conditions: [{type: Synced, status: 'True'}]}"
	expiring = "backoffLimit: 0, ttlSecondsAfterFinished: 0"
)

func TestWait(t *testing.T) {
	s := kubetest.Start(t)
	s.Create(kubetest.CRD("Widget"))
	s.Case("ready objects cost no request", readyObjectsAreFree)
	s.Case("one watch serves a resource in a namespace", oneWatchEach)
	s.Case("a Job that has come and gone counts by how it ended", goneJobs)
	s.Case("a failed Job fails at once with its log", failedJob)
	s.Case("a Job's log outlives its pods", logOutlivesPods)
	s.Case("a secret is masked before a log is cut", logIsMaskedFirst)
	s.Case("a token Secret is ready once it is filled", tokenSecrets)
	s.Case("a panic while watching is an error", panicWhileWatching)
	s.Case("a timeout says why", timeoutSaysWhy)
	s.Case("a timeout shows why the watch failed", timeoutShowsTheServersError)
	s.Case("a timeout names a few of many", timeoutIsCapped)
	s.Case("only a wait for readiness returns a NotReadyError, one for each object", notReadyErrors)
	s.Case("only a new progress deadline fails", progressDeadline)
	s.Case("an object's past does not count", pastDoesNotCount)
	s.Case("a deleted object fails", deletedObject)
	s.Case("a claim is fine only if its class waits for a consumer", claims)
	s.Case("a namespace's Role is enough", namespaceRole)
	s.Case("cancellation is returned as it is", cancellation)
	s.Case("a window passes, and is only for changed workloads without a probe", windowPasses)
	s.Case("a restart begins the window again, and too late a one fails", restartInWindow)
	s.Case("without list on pods a window goes by the replicas", windowWithoutPods)
	s.Case("a changed resource waits for its controller's answer", controllerAnswers)
	s.Case("only a kind with a status waits for an answer", silentController)
	s.Case("pods that Pod Security refuses fail at once, unless that is over", podSecurity)
	s.Case("a restart of the API server is survived", restart)
}

func wait(ctx context.Context, client *kube.Client, all objects, opts Options) ([]Note, error) {
	w := NewWaiter(ctx, client, all, opts)
	err := w.UntilReady(ctx)
	return w.Notes(), err
}

func waitFor(s *space, client *kube.Client, all ...*unstructured.Unstructured) error {
	_, err := wait(s.Within(kubetest.Timeout), client, all, Options{Conditions: []config.Condition{{Kind: "Widget", Condition: "Synced"}}})
	return err
}

// timeOut lets a wait for the objects as they are now run out.
func timeOut(s *space, all ...*unstructured.Unstructured) error {
	for i := range all {
		all[i] = s.Get(all[i])
	}
	_, err := wait(s.Within(300*time.Millisecond), s.Client, all, Options{Timeout: 10 * time.Minute, Conditions: []config.Condition{{Kind: "Widget", Condition: "Synced"}}})
	return err
}

func awaitReason(s *space, live *unstructured.Unstructured, reason string) {
	s.Eventually(func() bool {
		pod := worstPod(s.Context(), s.Client, live)
		return pod != nil && strings.HasPrefix(problemOf(pod).reason, reason) && observed(s.Get(live))
	})
}

func logLines() string {
	return "  last log lines of container main:\n    " + strings.ReplaceAll(strings.TrimSpace(localcluster.PodLog), "\n", "\n    ")
}

func readyObjectsAreFree(s *space) {
	client := s.Spy(func(_ http.ResponseWriter, r *http.Request) bool { s.Errorf("requested %s", r.URL); return false })
	notes, err := wait(s.Context(), client, objects{
		s.Create("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
		s.Create("{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}"),
	}, Options{})
	s.Must(err)
	if want := (Note{object.ID{Kind: "Service", Namespace: s.Namespace, Name: "a"}, "has no load balancer address yet"}); !slices.Equal(notes, []Note{want}) {
		s.Errorf("notes: %v", notes)
	}
}

func oneWatchEach(s *space) {
	var requests atomic.Int32
	client := s.Spy(func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	all := objects{s.Create(kubetest.Deployment("a", "", "")), s.Create(kubetest.Deployment("b", "", "")), s.Create(kubetest.Job("c", "", ""))}
	var shown []string
	_, err := wait(s.Within(kubetest.Timeout), client, all, Options{Progress: func(done, total int, waitingFor string) {
		name, _, _ := strings.Cut(waitingFor, ":")
		shown = append(shown, fmt.Sprintf("%d/%d %s", done, total, name))
	}})
	s.Must(err)
	if requests.Load() != 2 || shown[0] != "0/3 Deployment/"+s.Namespace+"/a" || shown[len(shown)-1] != "3/3 " {
		s.Errorf("%d requests, progress %q", requests.Load(), shown)
	}
	for _, live := range all {
		if got := health(s.Get(live)); !got.Ready {
			s.Errorf("%s: %+v", live.GetName(), got)
		}
	}
}

func timeoutShowsTheServersError(s *space) {
	client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
		isWatch := r.URL.Query().Has("watch")
		if isWatch {
			kubetest.Refuse(w, http.StatusServiceUnavailable, "etcdserver: no leader")
		}
		return isWatch
	})
	_, err := wait(s.Within(time.Second), client, objects{s.Create(kubetest.Deployment("a", "", ""))}, Options{})
	s.Says(err, "/a not ready in time", "watching it failed: etcdserver: no leader")
}

func goneJobs(s *space) {
	goodManifest, badManifest := kubetest.Job("good", "", expiring), kubetest.Job("bad", "fail", expiring)
	good, bad := s.Create(goodManifest), s.Create(badManifest)
	s.Eventually(func() bool { return s.Get(good) == nil && s.Get(bad) == nil })

	forgetful := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
		version := r.URL.Query().Get("resourceVersion")
		expired := version == good.GetResourceVersion() || version == bad.GetResourceVersion()
		if expired {
			w.WriteHeader(http.StatusGone)
		}
		return expired
	})
	for _, client := range []*kube.Client{s.Client, forgetful} {
		s.Must(waitFor(s, client, good))
		s.Says(waitFor(s, client, bad), "/bad failed: BackoffLimitExceeded")
	}
	s.Must(waitFor(s, s.Client, s.Parse(goodManifest)))
	s.Says(waitFor(s, s.Client, s.Parse(badManifest)), "/bad failed: BackoffLimitExceeded")
	s.Says(waitFor(s, s.Client, s.Parse(kubetest.Job("never", "", ""))), "no event says how it ended")
}

func failedJob(s *space) {
	err := waitFor(s, s.Client, s.Create(kubetest.Deployment("slow", "hang", "")), s.Create(kubetest.Job("bad", "fail", "backoffLimit: 0")))
	s.Says(err, "Job/"+s.Namespace+"/bad failed: BackoffLimitExceeded", "; pod bad-", "Error, exit code 1", logLines())
	if strings.Contains(err.Error(), "slow") {
		s.Errorf("blames a bystander: %v", err)
	}
}

func logOutlivesPods(s *space) {
	job := s.Create(kubetest.Job("bad", "fail", "ttlSecondsAfterFinished: 0"))
	w := &Waiter{client: s.Client}
	t := &target{live: job}
	t.id.Group, t.id.Kind, t.id.Name = "batch", "Job", "bad"
	s.Eventually(func() bool { w.poll(s.Context(), []*target{t}); return len(t.lastCrash.log) > 0 })
	s.Patch(job, "spec: {activeDeadlineSeconds: 1}")
	s.Eventually(func() bool { return s.Get(job) == nil })
	s.Says(w.describe(s.Context(), []*target{t}, "failed"), logLines())
}

func logIsMaskedFirst(s *space) {
	const password = "correct-horse-battery-staple"
	key := "BEGIN KEY\n" + strings.Repeat("key-material\n", 2*maxLogLines) + "END KEY"
	log := strings.Split(key+"\n"+strings.Repeat("x", maxLineLength-20)+password, "\n")
	client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
		tail, err := strconv.Atoi(r.URL.Query().Get("tailLines"))
		if err == nil {
			_, _ = io.WriteString(w, strings.Join(log[max(0, len(log)-tail):], "\n"))
		}
		return err == nil
	})
	mask := &redact.Mask{}
	mask.Add(password, key)
	_, err := wait(s.Within(kubetest.Timeout), client, objects{s.Create(kubetest.Job("bad", "fail", "backoffLimit: 0"))}, Options{Mask: mask})
	s.Says(err, "main:\n    [secret]\n    xxx", "x[secret]")
	if strings.Contains(err.Error(), "correct") || strings.Contains(err.Error(), "key-material") {
		s.Errorf("shows part of a secret: %v", err)
	}
}

func tokenSecrets(s *space) {
	const token = `{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
		metadata: {name: %s, annotations: {kubernetes.io/service-account.name: %[1]s}}}`
	s.Create("{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}")
	live := s.Create(fmt.Sprintf(token, "robot"))
	if health(live).Ready {
		s.Error("it is ready without a token")
	}
	s.Must(waitFor(s, s.Client, live))
	s.Says(waitFor(s, s.Client, s.Create(fmt.Sprintf(token, "nobody"))), "it was deleted", "ServiceAccount/"+s.Namespace+"/nobody")
}

func panicWhileWatching(s *space) {
	s.Says(waitFor(s, nil, s.Create(fmt.Sprintf(widget, "a"))), "cannot wait for Widget/", "internal error")
}

func timeoutSaysWhy(s *space) {
	pull, crash := s.Create(kubetest.Deployment("pull", "image-pull", "")), s.Create(kubetest.Deployment("crash", "fail", ""))
	huge := s.Create(strings.Replace(kubetest.Deployment("huge", "", ""), "image: app", "image: app, resources: {requests: {cpu: 9999}}", 1))
	refused := s.Create(strings.Replace(kubetest.Deployment("refused", "", ""), "containers:", "serviceAccountName: absent, containers:", 1))
	awaitReason(s, pull, "ImagePullBackOff")
	awaitReason(s, crash, "CrashLoopBackOff")
	awaitReason(s, huge, "Unschedulable")
	s.Eventually(func() bool { return findCondition(s.Get(refused), "ReplicaFailure").isTrue() })

	err := timeOut(s, pull, crash, huge, refused)
	s.Log(err)
	s.Says(err, "Deployment/"+s.Namespace+"/pull not ready after 10m: 0/2 replicas; pod pull-", ": ImagePullBackOff\n  Back-off pulling image",
		"CrashLoopBackOff (Error, exit code 1)", logLines(), "\n  event: Deployment/pull: ScalingReplicaSet",
		"Insufficient cpu", `serviceaccount "absent" not found`)
}

func timeoutIsCapped(s *space) {
	var all objects
	for i := range maxDescribed + 3 {
		all = append(all, s.Create(fmt.Sprintf(widget, fmt.Sprint("w", i))))
	}
	s.Says(timeOut(s, all...), "/w9 not ready after 10m: condition Synced is not reported\n3 more not ready after 10m, such as Widget/")
}

// notReady maps the name of each NotReadyError joined in err to whether its object failed.
func notReady(err error) map[string]bool {
	failed := map[string]bool{}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			if e, ok := errors.AsType[*NotReadyError](one); ok {
				failed[e.ID.Name] = e.Failed
			}
		}
	}
	return failed
}

func notReadyErrors(s *space) {
	err := timeOut(s, s.Create(fmt.Sprintf(widget, "a")), s.Create(fmt.Sprintf(widget, "b")))
	if got := notReady(err); !maps.Equal(got, map[string]bool{"a": false, "b": false}) {
		s.Errorf("after a timeout: %v from %v", got, err)
	}
	job := s.Create(kubetest.Job("bad", "fail", "backoffLimit: 0"))
	err = waitFor(s, s.Client, job)
	if got := notReady(err); !maps.Equal(got, map[string]bool{"bad": true}) {
		s.Errorf("after a failure: %v from %v", got, err)
	}

	err = WaitForCompletion(s.Within(kubetest.Timeout), s.Client, job, Options{})
	s.Says(err, "/bad failed")
	if errors.As(err, new(*NotReadyError)) {
		s.Errorf("WaitForCompletion returned a NotReadyError: %v", err)
	}
	cancelled, cancel := context.WithCancel(s.Context())
	cancel()
	_, err = wait(cancelled, s.Client, objects{s.Get(job)}, Options{})
	if !errors.Is(err, context.Canceled) || errors.As(err, new(*NotReadyError)) {
		s.Errorf("when cancelled: %v", err)
	}
}

func progressDeadline(s *space) {
	live := s.Create(kubetest.Deployment("app", "image-pull", ""))
	awaitReason(s, live, "ImagePullBackOff")
	live = s.Patch(live, "spec: {progressDeadlineSeconds: 1}")
	s.Says(waitFor(s, s.Client, live), "/app failed: 0/2 replicas, progress deadline exceeded; pod app-")
	s.Says(timeOut(s, live), "/app not ready after 10m")
	s.Must(waitFor(s, s.Client, s.Patch(live, "spec: {progressDeadlineSeconds: 600, template: {metadata: {labels: {kdeploy.test/fate: null}}}}")))
}

func pastDoesNotCount(s *space) {
	older, flipped := s.Create(fmt.Sprintf(widget, "older")), s.Create(fmt.Sprintf(widget, "flipped"))
	s.Patch(flipped, synced, "status")
	flipped = s.Patch(flipped, "status: {conditions: []}", "status")
	s.Patch(older, synced, "status")
	s.Must(s.Resource(flipped).Delete(s.Context(), "flipped", metav1.DeleteOptions{}))
	s.Says(waitFor(s, s.Client, older, flipped), "/flipped failed")
}

func deletedObject(s *space) {
	live := s.Create(kubetest.Job("hangs", "hang", ""))
	s.Must(s.Resource(live).Delete(s.Context(), "hangs", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	s.Says(waitFor(s, s.Client, live), "/hangs failed: it was deleted before it was ready")
}

func claims(s *space) {
	const class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: example.com/absent, volumeBindingMode: %s}"
	claim := func(name string) *unstructured.Unstructured {
		return s.Create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
			spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name))
	}
	s.Create(fmt.Sprintf(class, "lazy", "WaitForFirstConsumer"))
	s.Create(fmt.Sprintf(class, "eager", "Immediate"))
	s.Must(waitFor(s, s.Client, claim("lazy")))
	_, err := wait(s.Within(time.Second), s.Client, objects{claim("eager")}, Options{})
	s.Says(err, "/eager not ready in time: not bound")
	typo := claim("typo")
	// On a busy server the time can run out before the StorageClass has been looked up.
	s.Eventually(func() bool {
		err := timeOut(s, typo)
		s.Says(err, "/typo not ready after 10m: not bound")
		return strings.Contains(err.Error(), `"typo"`)
	})
	if got := Explain(s.Context(), s.Client, objects{typo}, Options{}); !strings.Contains(got, `there is no StorageClass "typo"`) {
		s.Errorf("got %q", got)
	}
}

func namespaceRole(s *space) {
	client := s.Spy(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Set("Impersonate-User", "ci")
		return false
	})
	s.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ci}, rules: [{apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}]}`)
	s.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ci}, roleRef: {kind: Role, name: ci}, subjects: [{kind: User, name: ci}]}`)
	s.Eventually(func() bool {
		_, err := client.Typed.AppsV1().Deployments(s.Namespace).List(s.Context(), metav1.ListOptions{})
		return err == nil
	})
	s.Must(waitFor(s, client, s.Create(kubetest.Deployment("app", "", ""))))
	s.Says(waitFor(s, client, s.Create(kubetest.Job("job", "", ""))), "cannot wait for Job/", "grant get, list and watch")
}

func cancellation(s *space) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	client := s.Spy(func(http.ResponseWriter, *http.Request) bool { cancel(); return false })
	if _, err := wait(ctx, client, objects{s.Create(kubetest.Job("hangs", "hang", ""))}, Options{}); !errors.Is(err, context.Canceled) {
		s.Errorf("got %v", err)
	}
}

func restart(s *space) {
	probe, live := s.Create(fmt.Sprintf(widget, "probe")), s.Create(fmt.Sprintf(widget, "a"))
	s.Patch(probe, synced, "status")
	watching, ended := make(chan struct{}), make(chan error, 1)
	ctx := s.Within(kubetest.Timeout)
	go func() {
		_, err := wait(ctx, s.Client, objects{probe, live}, Options{
			Conditions: []config.Condition{{Kind: "Widget", Condition: "Synced"}},
			Progress: func(done, _ int, _ string) {
				if done == 1 {
					close(watching)
				}
			},
		})
		ended <- err
	}()
	select {
	case <-watching:
	case err := <-ended:
		s.Fatalf("ended early: %v", err)
	}
	s.Must(s.Cluster.RestartAPIServer(ctx))
	s.Patch(live, synced, "status")
	s.Must(<-ended)
}
