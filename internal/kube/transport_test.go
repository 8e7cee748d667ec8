package kube

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

// The API server answers like this for as long as a kind's conversion webhook is down.
func TestThrottlingOverADeadWebhookIsLeftToTheCaller(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 429,
			"message": "storage is (re)initializing: conversion webhook for example.com/v1, Kind=Widget failed"}`)
	}))
	defer server.Close()
	client, err := newClient(&rest.Config{Host: server.URL}, 1)
	if err != nil {
		t.Fatal(err)
	}
	err = client.raw.Get().AbsPath("/apis/example.com/v2/widgets").Do(t.Context()).Error()
	if !IsWebhookDown(err) || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

// fakeServer answers attempts with its statuses in turn, and then always with the last. Zero is a connection error.
type fakeServer struct {
	statuses   []int
	retryAfter string
	bodies     []string
}

func (s *fakeServer) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	status := s.statuses[min(len(s.bodies), len(s.statuses)-1)]
	s.bodies = append(s.bodies, string(body))
	if status == 0 {
		return nil, syscall.ECONNREFUSED
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {s.retryAfter}}, Body: http.NoBody}, nil
}

func TestTransportRetries(t *testing.T) {
	errLost := errors.New("the lock is lost")
	for name, c := range map[string]struct {
		server        fakeServer
		lockLostAfter int // attempts
		wantAttempts  int
		wantStatus    int
		wantErr       error
		wantElapsed   time.Duration // on synctest's clock; zero is any
	}{
		"a wrong address fails soon":    {server: fakeServer{statuses: []int{0}}, wantAttempts: 4, wantErr: syscall.ECONNREFUSED},
		"a restart is waited out":       {server: fakeServer{statuses: []int{503, 0, 0, 0, 0, 0, 200}}, wantAttempts: 7, wantStatus: 200},
		"a conflict is not retried":     {server: fakeServer{statuses: []int{409}}, wantAttempts: 1, wantStatus: 409},
		"Retry-After sets the delay":    {server: fakeServer{statuses: []int{429, 200}, retryAfter: "7"}, wantAttempts: 2, wantStatus: 200, wantElapsed: 7 * time.Second},
		"the timeout caps Retry-After":  {server: fakeServer{statuses: []int{429}, retryAfter: "3600"}, wantAttempts: 2, wantStatus: 429, wantElapsed: retryTimeout},
		"a lost lock stops the retries": {server: fakeServer{statuses: []int{503}}, lockLostAfter: 2, wantAttempts: 2, wantErr: errLost},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := &transport{next: &c.server, slots: make(chan struct{}, 1)}
				tr.fence.Store(new(func() error {
					if c.lockLostAfter > 0 && len(c.server.bodies) >= c.lockLostAfter {
						return errLost
					}
					return nil
				}))
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "/object", strings.NewReader("body"))
				if err != nil {
					t.Fatal(err)
				}
				start := time.Now()
				response, err := tr.RoundTrip(request)
				if !errors.Is(err, c.wantErr) {
					t.Fatalf("got %v, want %v", err, c.wantErr)
				}
				if err == nil {
					defer response.Body.Close()
					if response.StatusCode != c.wantStatus || response.Header.Get("Retry-After") != "" {
						t.Errorf("got status %d with headers %v", response.StatusCode, response.Header)
					}
				}
				if !slices.Equal(c.server.bodies, slices.Repeat([]string{"body"}, c.wantAttempts)) {
					t.Errorf("sent %q, want the body %d times", c.server.bodies, c.wantAttempts)
				}
				if elapsed := time.Since(start); c.wantElapsed != 0 && elapsed != c.wantElapsed {
					t.Errorf("took %s, want %s", elapsed, c.wantElapsed)
				}
			})
		})
	}
}
