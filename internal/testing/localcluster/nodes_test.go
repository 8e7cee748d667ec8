package localcluster

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

func testFates(t *testing.T, c *Cluster) {
	const status = `-o=jsonpath={.status.phase} {.status.conditions[?(@.type=="Ready")].status} ` +
		`{.status.containerStatuses[0].state..reason}{.status.containerStatuses[0].state..exitCode}`
	for i, test := range []struct{ fate, restart, want string }{
		{"", "Always", "Running True "},
		{"", "Never", "Succeeded False Completed0"},
		{"", "OnFailure", "Succeeded False Completed0"},
		{"image-pull", "Always", "Pending False ImagePullBackOff"},
		{"fail", "Never", "Failed False Error1"},
		{"fail", "Always", "Running False CrashLoopBackOff"},
		{"hang", "Never", "Running False "},
	} {
		name := fmt.Sprintf("fate-%d", i)
		args := []string{"run", name, "--image=app", "--restart=" + test.restart}
		if test.fate != "" {
			args = append(args, "--labels="+FateLabel+"="+test.fate)
		}
		mustKubectl(t, c, "", args...)
		eventually(t, c, test.want, "get", "pod", name, status)
	}
	if got := mustKubectl(t, c, "", "logs", "fate-4"); got != PodLog {
		t.Errorf("got the log %q, want %q", got, PodLog)
	}
}

// testReusedNames replaces many pods at once, so that the simulated kubelets lag behind.
func testReusedNames(t *testing.T, c *Cluster) {
	const count = 150
	ctx, pods := t.Context(), c.client.CoreV1().Pods("default")
	create := func(name, fate string) error {
		_, err := pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{FateLabel: fate}},
			Spec: corev1.PodSpec{
				NodeName: node(0).Name, RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{{Name: "app", Image: "app"}},
			},
		}, metav1.CreateOptions{})
		return err
	}
	var replacements errgroup.Group
	for i := range count {
		replacements.Go(func() error {
			// Every other pod is removed by force, and the rest by their kubelet.
			name, grace := fmt.Sprintf("reused-%d", i), int64(i%2*30)
			if err := create(name, "fail"); err != nil {
				return err
			}
			if err := pods.Delete(ctx, name, metav1.DeleteOptions{GracePeriodSeconds: &grace}); err != nil {
				return err
			}
			return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, awaitTimeout, true, func(context.Context) (bool, error) {
				err := create(name, "hang")
				if apierrors.IsAlreadyExists(err) {
					return false, nil
				}
				return true, err
			})
		})
	}
	must(t, replacements.Wait())

	phases := map[corev1.PodPhase]int{}
	must(t, c.await(ctx, "the successors to start", func(ctx context.Context) error {
		successors, err := pods.List(ctx, metav1.ListOptions{LabelSelector: FateLabel + "=hang"})
		if err != nil {
			return err
		}
		clear(phases)
		for _, pod := range successors.Items {
			if strings.HasPrefix(pod.Name, "reused-") {
				phases[pod.Status.Phase]++
			}
		}
		if pending := phases[corev1.PodPending]; pending > 0 {
			return fmt.Errorf("%d are pending", pending)
		}
		return nil
	}))
	if phases[corev1.PodRunning] != count {
		t.Errorf("got %v, want %d running", phases, count)
	}
}

func testClaims(t *testing.T, c *Cluster) {
	const claim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
`
	const consumer = `
apiVersion: v1
kind: Pod
metadata: {name: consumer}
spec:
  containers: [{name: app, image: app}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`
	mustKubectl(t, c, claim, "create", "-f-")
	eventually(t, c, "WaitForFirstConsumer", "get", "events", "--field-selector=involvedObject.name=data", "-o=jsonpath={.items[0].reason}")
	mustKubectl(t, c, consumer, "create", "-f-")
	eventually(t, c, "Running Bound", "get", "pod/consumer", "pvc/data", "-o=jsonpath={.items[*].status.phase}")
	mustKubectl(t, c, "", "delete", "pod/consumer", "pvc/data")
	eventually(t, c, "", "get", "pv", "-o=name")
}
