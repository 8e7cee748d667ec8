package ready

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
)

// AllReady reports whether the objects are ready now, without waiting.
func AllReady(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, conditions []config.Condition) bool {
	w := NewWaiter(ctx, client, objects, Options{Conditions: conditions})
	return len(w.those(isPending)) == 0
}

// Explain says which objects are not ready now and why, as the error after a timeout does. It returns "" if all are ready.
// A workload without a probe is not ready if it has restarted within Options.Settle, since a crash loop is up now and then.
func Explain(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, opts Options) string {
	w := NewWaiter(ctx, client, objects, opts)
	w.forEach(w.those(func(t *target) bool {
		return opts.Settle > 0 && t.status.Ready && t.status.Note == "" && lacksProbe(t.live) && !w.rules.optOut(t.id)
	}), func(t *target) { w.findRecentRestart(ctx, t) })

	pending := w.those(isPending)
	texts := w.explainAll(ctx, pending[:min(len(pending), maxDescribed)], "")
	if more := len(pending) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("%d more are not ready, such as %s", more, pending[len(texts)].id))
	}
	return strings.Join(texts, "\n")
}

func (w *Waiter) findRecentRestart(ctx context.Context, t *target) {
	pods, _ := w.currentPods(ctx, t) // what may not be read is left out
	for _, pod := range pods {
		problem := restartIn(&pod, func(c corev1.ContainerStatus) bool {
			return c.RestartCount > 0 && c.State.Running != nil && time.Since(c.State.Running.StartedAt.Time) < w.opts.Settle
		})
		if problem.severity == crashing {
			t.status = Status{Reason: fmt.Sprintf("has restarted within the last %s", FormatDuration(w.opts.Settle))}
			t.noteCrash(w.reportPod(ctx, &pod, problem))
			return
		}
	}
}
