package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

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
