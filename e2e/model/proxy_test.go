package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
)

type writeKind string

const (
	objectWrite writeKind = "write"
	deletion    writeKind = "deletion"
	stateWrite  writeKind = "write to the state"
)

type effect string

const (
	refusal    effect = "403"
	lostReply  effect = "lost reply"
	interrupt  effect = "SIGINT"
	killBefore effect = "kill -9 before"
	killAfter  effect = "kill -9 after"
)

// fault hits one write of a command. The zero value hits none.
type fault struct {
	effect effect
	kind   writeKind
	// index counts the writes of that kind that pass first.
	index int
}

func (f fault) String() string { return fmt.Sprintf("%s at %s %d", f.effect, f.kind, f.index) }

// write is a request that would change an object. Dry runs, the lock and the state are left out.
type write struct {
	kind    writeKind
	key     key
	version string
	// orphans marks a deletion that leaves the object's pods.
	orphans bool
	// status is the API server's answer, or 0 if the request did not reach it.
	status int
}

func (w write) landed() bool  { return w.status/100 == 2 }
func (w write) created() bool { return w.status == http.StatusCreated }
func (w write) deleted() bool { return w.kind == deletion && w.landed() }

var kindOfResource = map[string]string{
	"configmaps": "ConfigMap", "secrets": "Secret", "jobs": "Job", "pods": "Pod", "persistentvolumeclaims": "PersistentVolumeClaim",
	"widgets": "Widget", "customresourcedefinitions": "CustomResourceDefinition", "namespaces": "Namespace",
	"statefulsets": "StatefulSet", "deployments": "Deployment",
}

// parseWrite returns false for a request that changes neither an object nor the state.
func parseWrite(r *http.Request, body []byte) (write, bool) {
	switch url := r.URL.Path; {
	case r.Method == http.MethodGet, r.URL.Query().Has("dryRun"), bytes.Contains(body, []byte(`"dryRun"`)),
		strings.Contains(url, "/leases"), strings.HasSuffix(url, "reviews"):
		return write{}, false
	case strings.Contains(url, "/namespaces/"+stateNamespace+"/"):
		return write{kind: stateWrite}, true
	}
	var sent struct {
		Metadata struct {
			Name   string
			Labels map[string]string
		}
	}
	_ = json.Unmarshal(body, &sent) // a deletion or a JSON patch has no metadata
	collection, name := path.Dir(r.URL.Path), path.Base(r.URL.Path)
	if r.Method == http.MethodPost {
		collection, name = r.URL.Path, sent.Metadata.Name
	}
	w := write{kind: objectWrite, key: keyOf(kindOfResource[path.Base(collection)], name), version: sent.Metadata.Labels["version"]}
	if bytes.Contains(body, []byte("sh.helm.release.v1.operator.")) || strings.Contains(name, "sh.helm.release.v1.operator.") {
		w.key = helmRecordKey
	}
	if r.Method == http.MethodDelete {
		w.kind, w.orphans = deletion, bytes.Contains(body, []byte(`"Orphan"`))
	}
	return w, true
}

// keyOf drops the API group from a CRD's name.
func keyOf(kind, name string) key {
	name, _, _ = strings.Cut(name, ".")
	return key(kind + "/" + name)
}

// recorder stands between one command and the API server. It records the writes, and carries out the fault.
type recorder struct {
	fault fault

	// mu is held for the whole of a write, so writes has the order in which the server saw them.
	mu      sync.Mutex
	process *os.Process
	writes  []write
	passed  int
	// hit says that the fault has happened.
	hit bool
	// closed refuses further writes, as those that a killed process had already sent.
	closed bool
}

func (rec *recorder) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client is gone
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request, isWrite := parseWrite(r, body)
	if !isWrite {
		server.ServeHTTP(w, r)
		return
	}
	reply := rec.forward(request, func() *httptest.ResponseRecorder {
		// The server's answer is awaited even if the client gives up, or the record could miss a write.
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r.WithContext(context.WithoutCancel(r.Context())))
		return reply
	})
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // the client may be gone
}

func (rec *recorder) forward(request write, send func() *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.closed {
		return emptyReply(http.StatusForbidden)
	}
	var due effect
	if request.kind == rec.fault.kind {
		if rec.passed == rec.fault.index {
			due, rec.hit = rec.fault.effect, true
		}
		rec.passed++
	}
	if due == interrupt {
		_ = rec.process.Signal(syscall.SIGINT) // it may have ended
	}
	reply := emptyReply(http.StatusForbidden)
	if due != refusal && due != killBefore {
		reply = send()
		request.status = reply.Code
	}
	if request.kind != stateWrite {
		rec.writes = append(rec.writes, request)
	}
	switch due {
	case lostReply:
		return emptyReply(http.StatusBadGateway)
	case killBefore, killAfter:
		_ = rec.process.Kill() // it may have ended
		rec.closed = true
	}
	return reply
}

func emptyReply(status int) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	reply.WriteHeader(status)
	return reply
}

// close returns once no write is under way.
func (rec *recorder) close() (writes []write, hit bool) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.closed = true
	return rec.writes, rec.hit
}
