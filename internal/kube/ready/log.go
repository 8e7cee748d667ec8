package ready

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/redact"
)

const (
	// maxLogLines are shown in an error, and maxTestLogLines for a test.
	maxLogLines, maxTestLogLines = 10, 200
	// More lines are read than shown, so that a secret of many lines, such as a private key, is seen whole.
	extraLogLines = 190
	maxLogBytes   = 4 << 20
	// logTimeout keeps a node that does not answer from using up the time for events.
	logTimeout = 2 * time.Second
)

// Log returns the end of what the containers of a Pod, or of a Job's latest pod, have printed. It leaves out what may not be read.
func Log(ctx context.Context, client *kube.Client, live *unstructured.Unstructured, mask *redact.Mask) string {
	ctx, cancel := CleanupContext(ctx, describeTimeout)
	defer cancel()
	pods, _ := podsOf(ctx, client, live)
	if len(pods) == 0 {
		return ""
	}
	pod := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	w := &Waiter{client: client, opts: Options{Mask: mask}}
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	var log strings.Builder
	for _, c := range containers {
		for _, line := range w.readLog(ctx, &pod, corev1.PodLogOptions{Container: c.Name}, maxTestLogLines) {
			if len(containers) > 1 {
				log.WriteString(c.Name + ": ")
			}
			log.WriteString(w.oneLine(line) + "\n")
		}
	}
	return log.String()
}

// readLog returns the last lines of a container's log, masked, or nil if it cannot be read.
func (w *Waiter) readLog(ctx context.Context, pod *corev1.Pod, which corev1.PodLogOptions, shown int) []string {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	which.TailLines, which.LimitBytes = new(int64(shown+extraLogLines)), new(int64(maxLogBytes))
	log, err := w.client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &which).DoRaw(ctx)
	if err != nil {
		return nil
	}
	lines := slices.Collect(strings.Lines(w.mask(string(log))))
	if len(log) >= maxLogBytes {
		lines = lines[:len(lines)-1] // the server may have cut it inside a secret
	}
	return lines[max(0, len(lines)-shown):]
}
