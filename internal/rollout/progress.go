package rollout

import (
	"sync"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// progress is how far the units, hooks and stacks of a plan have got. The zero value is that of a preview.
// It is safe for concurrent use.
type progress struct {
	// over says that whatever has not started counts as skipped.
	over bool

	mu       sync.Mutex
	outcomes map[string]outcome
	hooks    map[hookRun]report.Status
	logs     map[hookRun]string
	stacks   map[string]time.Duration
}

// outcome is a source's line in the report.
type outcome struct {
	status         report.Status
	message, notes string
}

type hookRun struct {
	report.Object
	event string
}

func (p *progress) setOutcome(source string, result outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outcomes = with(p.outcomes, source, result)
}

func (p *progress) outcome(source string) (result outcome, concluded bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	result, concluded = p.outcomes[source]
	return result, concluded
}

func (p *progress) setHook(hook hookRun, status report.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hooks = with(p.hooks, hook, status)
}

// hook is empty for a hook that has not ended.
func (p *progress) hook(hook hookRun) report.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hooks[hook]
}

func (p *progress) setLog(test hookRun, log string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logs = with(p.logs, test, log)
}

func (p *progress) log(test hookRun) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logs[test]
}

func (p *progress) addStackTime(stack string, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stacks = with(p.stacks, stack, p.stacks[stack]+took)
}

func (p *progress) stackTime(stack string) (took time.Duration, ran bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	took, ran = p.stacks[stack]
	return took, ran
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
