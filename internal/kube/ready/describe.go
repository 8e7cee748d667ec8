package ready

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

const (
	describeTimeout = 5 * time.Second
	maxDescribed    = 10
	maxEvents       = 4
	maxLineLength   = 500
)

// AfterTimeout formats a timeout for a message: "after 10m", or "in time" if it is not known.
func AfterTimeout(timeout time.Duration) string {
	if timeout <= 0 {
		return "in time"
	}
	return "after " + FormatDuration(timeout)
}

// FormatDuration spells a duration as a user would type it.
func FormatDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// CleanupContext returns a short context for the work that follows a failure. It ignores
// ctx's deadline, but ends if ctx is cancelled.
func CleanupContext(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return grace, func() { stop(); cancel() }
}

// describe returns one error for each target, with its events and the state and log of its worst pod.
func (w *Waiter) describe(ctx context.Context, targets []*target, summary string) error {
	var errs []error
	for i, message := range w.explainAll(ctx, targets[:min(len(targets), maxDescribed)], " "+summary) {
		if t := targets[i]; w.goal == goalReady {
			errs = append(errs, &NotReadyError{ID: t.id, Failed: t.status.Failed, message: message})
		} else {
			errs = append(errs, errors.New(message))
		}
	}
	if more := len(targets) - len(errs); more > 0 {
		errs = append(errs, fmt.Errorf("%d more %s, such as %s", more, summary, targets[len(errs)].id))
	}
	return fault.Join(errs...)
}

// explainAll returns a text for each target. Summary follows the object's name.
func (w *Waiter) explainAll(ctx context.Context, targets []*target, summary string) []string {
	ctx, cancel := CleanupContext(ctx, describeTimeout)
	defer cancel()
	texts := make([]string, len(targets))
	w.forEach(targets, func(t *target) { texts[slices.Index(targets, t)] = w.explainOne(ctx, t, summary) })
	return texts
}

func (w *Waiter) explainOne(ctx context.Context, t *target, summary string) string {
	headline := fmt.Sprintf("%s%s: %s", t.id, summary, t.status.Reason)
	// Logs are read first, because a failed Job may be about to lose its pods.
	pod := t.lastCrash
	if t.cause.severity == incurable {
		pod = t.cause
	} else if worst := worstPod(ctx, w.client, t.live); worst != nil {
		if now := w.reportPod(ctx, worst, problemOf(worst)); len(now.log) > 0 || len(pod.log) == 0 {
			pod = now
		}
	}
	events := eventsOf(ctx, w.client, t.id, t.live.GetUID())
	if headline += t.because(pod); pod.reason != "" && !isPod(t.id) {
		events = append(events, eventsOf(ctx, w.client, pod.id, pod.uid)...)
	}

	lines := []string{w.oneLine(headline)}
	detail := func(format string, args ...any) { lines = append(lines, "  "+w.oneLine(fmt.Sprintf(format, args...))) }
	if t.watchErr != nil {
		detail("this may be out of date, because watching it failed: %v", t.watchErr)
	}
	// A quota or a policy that refuses pods shows only here: there is no pod to look at.
	if c := findCondition(t.live, "ReplicaFailure"); c.isTrue() {
		detail("%s", explain(c.reason, c.message))
	}
	if pod.message != "" {
		detail("%s", pod.message)
	}
	for _, e := range latest(events, len(pod.log) > 0) {
		if pod.message == "" || e.Message != pod.message { // the scheduler says the same in both
			detail("event: %s/%s: %s", e.InvolvedObject.Kind, e.InvolvedObject.Name, explain(e.Reason, e.Message))
		}
	}
	if len(pod.log) > 0 {
		detail("last log lines of container %s:", pod.container)
		for _, line := range pod.log {
			detail("  %s", line)
		}
	}
	return strings.Join(lines, "\n")
}

// because words a pod's problem so that it can follow the target's own reason.
func (t *target) because(pod podReport) string {
	switch {
	case pod.reason == "":
		return ""
	case isPod(t.id) || pod.id.Name == "":
		return "; " + pod.reason
	}
	return fmt.Sprintf("; pod %s: %s", pod.id.Name, pod.reason)
}

// eventsOf returns an object's events, or nil if they cannot be listed. An empty UID matches any object of that name.
func eventsOf(ctx context.Context, client *kube.Client, id object.ID, uid types.UID) []corev1.Event {
	about := fields.Set{"involvedObject.kind": id.Kind, "involvedObject.name": id.Name}
	if uid != "" {
		about["involvedObject.uid"] = string(uid)
	}
	list, err := client.Typed.CoreV1().Events(id.Namespace).List(ctx, metav1.ListOptions{FieldSelector: about.AsSelector().String()})
	if err != nil {
		return nil
	}
	return list.Items
}

// latest returns the last few warnings or, if there is neither a warning nor a log, the last few events.
func latest(events []corev1.Event, hasLog bool) []corev1.Event {
	routine := func(e corev1.Event) bool { return e.Type != corev1.EventTypeWarning }
	if warnings := slices.DeleteFunc(slices.Clone(events), routine); len(warnings) > 0 || hasLog {
		events = warnings
	}
	slices.SortStableFunc(events, byTime)
	return events[max(0, len(events)-maxEvents):]
}

func byTime(a, b corev1.Event) int {
	when := func(e corev1.Event) time.Time {
		switch {
		case e.Series != nil:
			return e.Series.LastObservedTime.Time
		case !e.LastTimestamp.IsZero():
			return e.LastTimestamp.Time
		}
		return e.EventTime.Time
	}
	return when(a).Compare(when(b))
}

// outcomeInEvents reads from the Job controller's events how the latest Job of that name ended.
func outcomeInEvents(events []corev1.Event) Status {
	slices.SortStableFunc(events, byTime)
	for _, e := range slices.Backward(events) {
		if e.InvolvedObject.UID != events[len(events)-1].InvolvedObject.UID {
			continue
		}
		switch e.Reason {
		case "Completed":
			return Status{Ready: true}
		case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "MaxFailedIndexesExceeded", "FailedIndexes":
			return Status{Failed: true, Reason: explain(e.Reason, e.Message)}
		}
	}
	return Status{}
}

func (w *Waiter) mask(text string) string {
	if w.opts.Mask == nil {
		return text
	}
	return w.opts.Mask.Text(text)
}

// oneLine truncates text from the cluster and replaces its control characters, so that it is safe to print.
// It masks first, because a secret cannot be recognised after either change.
func (w *Waiter) oneLine(s string) string {
	runes := []rune(strings.TrimRightFunc(w.mask(s), unicode.IsSpace))
	if len(runes) > maxLineLength {
		runes = append(runes[:maxLineLength], '…')
	}
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}
