package stacks_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"pgregory.net/rapid"
)

// writeKind sorts a run's writes. A fault picks a kind first, so that the few deletions are hit as often as the rest.
type writeKind string

const (
	notAWrite   writeKind = ""
	objectWrite writeKind = "write of an object"
	deletion    writeKind = "deletion of an object"
	stateWrite  writeKind = "write to the state"
)

func isLock(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") }

func kindOfWrite(r *http.Request) writeKind {
	switch {
	case r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || isLock(r):
		return notAWrite
	case strings.Contains(r.URL.Path, "/namespaces/kdeploy-system/secrets"):
		return stateWrite
	case r.Method == http.MethodDelete:
		return deletion
	default:
		return objectWrite
	}
}

// fault makes one write of a run fail. The zero value fails none.
type fault struct {
	kind writeKind
	// index counts the writes of that kind that pass first.
	index int
	// lands says that the server still acts on the request.
	lands bool
	// kills says that nothing gets through afterwards, as after kill -9.
	kills bool
}

// drawFault can pick a write that the run never makes. Then that run is a clean one.
func drawFault(t *rapid.T, p project) fault {
	kind := rapid.SampledFrom([]writeKind{stateWrite, objectWrite, deletion}).Draw(t, "failing")
	writes := map[writeKind]int{
		objectWrite: len(p.objects),
		deletion:    3,
		// The data key, Pulumi's meta.yaml, the CRDs' checkpoint, the inventory twice, and each source's release and checkpoint.
		stateWrite: 5 + 2*len(p.config.Sources),
	}
	return fault{
		kind: kind, index: rapid.IntRange(0, writes[kind]-1).Draw(t, "index"),
		lands: rapid.Bool().Draw(t, "lands"), kills: rapid.IntRange(0, 2).Draw(t, "kills") < 2,
	}
}

func (f fault) String() string {
	return fmt.Sprintf("%s (lands: %t, kills: %t)", f.kind, f.lands, f.kills)
}

// faultyProxy carries the requests of one run.
type faultyProxy struct {
	fault
	// stopRun ends the run once it is killed, so that it does not wait for its timeouts.
	stopRun context.CancelFunc

	mu      sync.Mutex
	seen    int
	failed  bool
	pending sync.WaitGroup
}

func (p *faultyProxy) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	kind := kindOfWrite(r)
	p.mu.Lock()
	// The lock is still released, or every later run would wait for it to expire.
	killed := p.failed && p.kills && !isLock(r)
	fails := !killed && kind != notAWrite && kind == p.kind && p.seen == p.index
	if kind == p.kind {
		p.seen++
	}
	p.failed = p.failed || fails
	if kind != notAWrite && !killed {
		// A write that is under way at the kill still reaches the server, and wait waits for it.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		p.pending.Add(1)
		defer p.pending.Done()
	}
	p.mu.Unlock()

	if !fails && !killed {
		server.ServeHTTP(w, r)
		return
	}
	if fails && p.lands {
		server.ServeHTTP(httptest.NewRecorder(), r)
	}
	if fails && p.kills {
		p.stopRun()
	}
	w.WriteHeader(http.StatusTeapot) // an error that is not retried
}

// wait returns once no write is under way, and reports whether the fault happened.
func (p *faultyProxy) wait() (failed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending.Wait()
	return p.failed
}
