package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestPinnedInputsComeFromTheCacheWhileTheirServersAreDown(t *testing.T) {
	p := newProject(t)
	repo, registry, git, files := testserver.NewChartRepo(t, open), testserver.NewRegistry(t, open), testserver.NewGit(t, open), serveFile(t, open, "one")
	repo.PushChart(t, webChart(t, "1.0.0", "first"))
	oci := registry.PushChart(t, webChart(t, "1.0.0", "first"))
	git.Commit(t, "repo", map[string]string{"base/a.yaml": "one"})
	all := func(f *Fetcher) error {
		return errors.Join(p.chartIs(f, ChartRef{repo.URL, "web", "^1"}, anonymous, "1.0.0"), p.chartIs(f, ChartRef{Name: oci}, plainHTTP, "1.0.0"),
			p.repoHas(f, GitURL{Repo: git.RepoURL("repo"), Ref: "main"}, anonymous, "one"), p.fileIs(f, files.URL+"/a.yaml", anonymous, "one"))
	}
	p.pin(all)
	for _, server := range []*testserver.Server{repo.Server, registry.Server, git.Server, files.Server} {
		server.Close()
	}
	f := p.run(Options{})
	p.ok(all(f))
	if got := strings.Join(f.Warnings(), "\n"); strings.Count(got, "connection refused; using the cached copy, which matches cluster.lock") != 4 {
		t.Errorf("the warnings are:\n%s", got)
	}
}

func TestTheCacheStandsInOnlyForAPinWhoseServerIsDown(t *testing.T) {
	p := newProject(t)
	var status, calls atomic.Int32
	status.Store(http.StatusOK)
	url := serveFunc(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(int(status.Load()))
		_, _ = io.WriteString(w, "one")
	})
	use := func(f *Fetcher) error { return p.fileIs(f, url, anonymous, "one") }
	p.pin(use)
	status.Store(http.StatusBadGateway)
	p.ok(use(p.run(Options{})))
	if calls.Load() != 2 {
		t.Errorf("%d requests from 2 runs", calls.Load())
	}
	p.fails(use(p.run(Options{Pin: true})), "HTTP 502")
	status.Store(http.StatusForbidden)
	p.fails(use(p.run(Options{})), "HTTP 403")
	status.Store(http.StatusBadGateway)
	p.ok(os.Remove(filepath.Join(p.dir, "cluster.lock")))
	p.fails(use(p.run(Options{})), "HTTP 502")
}

func TestAnIndexIsAskedForAgainAfterAPassingFailure(t *testing.T) {
	p, repo := newProject(t), testserver.NewChartRepo(t, open)
	repo.PushChart(t, webChart(t, "1.0.0", "first"))
	var calls atomic.Int32
	url := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		repo.Config.Handler.ServeHTTP(w, r)
	})
	p.ok(p.chartIs(p.run(Options{}), ChartRef{Repo: url, Name: "web"}, anonymous, "1.0.0"))
}

func TestAnUnreadableCacheIsNotCalledEmpty(t *testing.T) {
	p := newProject(t)
	p.write(map[string]string{"cache": "a file"})
	p.fails(p.fileIs(p.run(Options{Offline: true}), "http://127.0.0.1/a.yaml", anonymous, ""), "cannot read the cache")
}

func TestWithNothingToPinNoLockFileIsWritten(t *testing.T) {
	p := newProject(t)
	p.pin(func(*Fetcher) error { return nil })
	if _, err := os.Stat(filepath.Join(p.dir, "cluster.lock")); err == nil {
		t.Error("cluster.lock was written")
	}
}

func TestAPanicInADownloadIsEveryCallersError(t *testing.T) {
	p := newProject(t)
	f := p.run(Options{})
	for range 2 {
		_, err := f.get(t.Context(), input{URL: "a"}, func(context.Context, pin) (pin, []byte, error) { panic("oops") })
		p.fails(err, "internal error: oops")
	}
}
