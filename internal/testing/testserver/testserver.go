// Package testserver runs the servers that remote sources come from, on
// loopback, for the length of a test.
package testserver

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Login makes a server ask for basic auth. The zero value leaves it open.
type Login struct{ Username, Password string }

// Server is what all the servers have in common.
type Server struct {
	*httptest.Server
	// Host is the address and port.
	Host string

	mu       sync.Mutex
	requests map[string]int
}

func serve(t testing.TB, login Login, handler http.Handler) *Server {
	s := &Server{requests: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests[r.URL.Path]++
		s.mu.Unlock()
		if username, password, _ := r.BasicAuth(); login != (Login{}) && login != (Login{username, password}) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	s.Host = strings.TrimPrefix(s.URL, "http://")
	t.Cleanup(s.Close)
	return s
}

// Requests returns how often a path, such as /index.yaml, was asked for.
func (s *Server) Requests(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[path]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
