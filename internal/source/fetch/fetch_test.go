package fetch

import (
	"context"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

var (
	open      = testserver.Login{}
	login     = testserver.Login{Username: "robot", Password: "hunter2"}
	anonymous = config.Auth{}
	loggedIn  = config.Auth{Username: "robot", Password: "hunter2"}
)

// project gives the runs of a test one lock file and one cache, and hides the developer's logins.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T) project {
	dir := t.TempDir()
	for name, value := range map[string]string{
		"HOME": dir, "XDG_CONFIG_HOME": dir, "GIT_CONFIG_GLOBAL": filepath.Join(dir, "gitconfig"), "GIT_CONFIG_NOSYSTEM": "1",
		"DOCKER_CONFIG": filepath.Join(dir, "docker"), "HELM_REGISTRY_CONFIG": filepath.Join(dir, "registry.json"),
		"HELM_REPOSITORY_CONFIG": filepath.Join(dir, "repositories.yaml"), "SSH_AUTH_SOCK": "", "SSH_KNOWN_HOSTS": filepath.Join(dir, ".ssh", "known_hosts"),
	} {
		t.Setenv(name, value)
	}
	return project{t, dir}
}

func (p project) run(options Options) *Fetcher {
	p.Helper()
	options.CacheDir, options.LockFile = filepath.Join(p.dir, "cache"), filepath.Join(p.dir, "cluster.lock")
	f, err := New(options)
	p.ok(err)
	f.sshConfigs = func() []string { return []string{filepath.Join(p.dir, ".ssh", "config")} }
	p.Cleanup(func() { p.ok(f.Close()) })
	return f
}

func (p project) pin(use func(*Fetcher) error) {
	p.Helper()
	f := p.run(Options{Pin: true})
	p.ok(use(f))
	_, err := f.WriteLock(false)
	p.ok(err)
}

func (p project) write(files map[string]string) { testserver.WriteFiles(p, p.dir, files) }

func (p project) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) fails(err error, want string) {
	p.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		p.Fatalf("got %v\nwant an error with %q and no password", err, want)
	}
}

func (p project) fileIs(f *Fetcher, url string, auth config.Auth, want string) error {
	p.Helper()
	data, err := f.File(p.Context(), url, auth)
	if err == nil && string(data) != want {
		p.Errorf("got %q, want %q", data, want)
	}
	return err
}

func serveFile(t *testing.T, login testserver.Login, content string) *testserver.Files {
	return testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{"a.yaml": content, "b.yaml": content}), login)
}

func serveFunc(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnInputIsFetchedOnceARunAndRunsShareTheCache(t *testing.T) {
	p, content := newProject(t), strings.Repeat("one", 100_000)
	server := serveFile(t, open, content)
	var group sync.WaitGroup
	for range 4 {
		f := p.run(Options{Pin: true})
		for range 4 {
			group.Go(func() {
				if err := p.fileIs(f, server.URL+"/a.yaml", anonymous, content); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	p.ok(p.fileIs(p.run(Options{Offline: true}), server.URL+"/a.yaml", anonymous, content))
	if got := server.Requests("/a.yaml"); got != 4 {
		t.Errorf("%d requests from 4 runs", got)
	}
}

func TestALockFileHoldsInputsToTheirContent(t *testing.T) {
	p, server := newProject(t), serveFile(t, open, "one")
	url := server.URL + "/a.yaml"
	p.pin(func(f *Fetcher) error { return p.fileIs(f, url, anonymous, "one") })
	p.ok(p.fileIs(p.run(Options{}), url, anonymous, "one"))
	p.fails(p.fileIs(p.run(Options{}), server.URL+"/b.yaml", anonymous, ""), "not in cluster.lock; run `kdeploy pin`")

	testserver.WriteFiles(t, server.Dir, map[string]string{"a.yaml": "two"})
	p.fails(p.fileIs(p.run(Options{}), url, anonymous, ""), "changed since it was pinned")
	p.ok(p.fileIs(p.run(Options{Offline: true}), url, anonymous, "one"))

	p.pin(func(f *Fetcher) error { return p.fileIs(f, url, anonymous, "two") })
	p.pin(func(f *Fetcher) error { return p.fileIs(f, server.URL+"/b.yaml", anonymous, "one") })
	p.ok(p.fileIs(p.run(Options{}), url, anonymous, "two"))
}

func TestOfflineRefusesAMissingOrDamagedEntry(t *testing.T) {
	p, server := newProject(t), serveFile(t, open, "one")
	url := server.URL + "/a.yaml"
	p.fails(p.fileIs(p.run(Options{Offline: true}), url, anonymous, ""), "not in the cache")
	p.pin(func(f *Fetcher) error { return p.fileIs(f, url, anonymous, "one") })
	entries, err := filepath.Glob(filepath.Join(p.dir, "cache", "*", "*"))
	p.ok(err)
	for _, entry := range entries {
		p.ok(os.Truncate(entry, 20))
	}
	p.fails(p.fileIs(p.run(Options{Offline: true}), url, anonymous, ""), "not in the cache")
	p.ok(p.fileIs(p.run(Options{}), url, anonymous, "one"))
	p.ok(p.fileIs(p.run(Options{Offline: true}), url, anonymous, "one"))
	if got := server.Requests("/a.yaml"); got != 2 {
		t.Errorf("%d requests from 2 online runs", got)
	}
}

func TestCredentialsAndContentStayOutOfLockCacheAndErrors(t *testing.T) {
	p, server := newProject(t), serveFile(t, login, "password: hunter2")
	base := "http://robot:hunter2@" + server.Host
	p.fails(p.fileIs(p.run(Options{}), server.URL+"/a.yaml", anonymous, ""), "HTTP 401")
	p.fails(p.fileIs(p.run(Options{}), base+"/gone.yaml?token=hunter2", anonymous, ""), "HTTP 404")
	p.fails(p.fileIs(p.run(Options{}), "http://robot:hunter2/x@"+server.Host+"/a.yaml", anonymous, ""), "not a valid URL")
	p.pin(func(f *Fetcher) error {
		return errors.Join(p.fileIs(f, base+"/a.yaml?token=hunter2", anonymous, "password: hunter2"), p.fileIs(f, server.URL+"/b.yaml", loggedIn, "password: hunter2"))
	})
	p.ok(filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(path+string(data), "hunter2") {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
	server.Close()
	p.fails(p.fileIs(p.run(Options{Pin: true}), base+"/a.yaml?token=hunter2", anonymous, ""), "connection refused")
	f := p.run(Options{})
	p.ok(p.fileIs(f, base+"/a.yaml?token=hunter2", anonymous, "password: hunter2"))
	p.fails(errors.New(strings.Join(f.Warnings(), "")), "connection refused")
}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	p := newProject(t)
	var calls atomic.Int32
	url := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		switch n := calls.Add(1); {
		case r.URL.Path == "/gone":
			w.WriteHeader(http.StatusNotFound)
		case n == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case n == 2:
			w.Header().Set("Content-Length", "100")
			_, _ = w.Write([]byte("cut"))
		default:
			_, _ = w.Write([]byte("whole"))
		}
	})
	p.ok(p.fileIs(p.run(Options{}), url, anonymous, "whole"))
	p.fails(p.fileIs(p.run(Options{}), url+"/gone", anonymous, ""), "HTTP 404")
	if calls.Load() != 4 {
		t.Errorf("%d requests, want 4", calls.Load())
	}
}

func TestAHugeReplyIsRefusedAndAStalledOneCanBeCancelled(t *testing.T) {
	p := newProject(t)
	huge := serveFunc(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9000000000") })
	p.fails(p.fileIs(p.run(Options{}), huge, anonymous, ""), "larger than the limit")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stalled := serveFunc(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	if _, err := p.run(Options{}).File(ctx, stalled, anonymous); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestARedirectToAnotherHostDropsThePassword(t *testing.T) {
	p := newProject(t)
	echo := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(r.Header.Get("Authorization") + r.Referer()))
	})
	first := serveFunc(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, echo, http.StatusFound) })
	p.ok(p.fileIs(p.run(Options{}), first+"?token=hunter2", loggedIn, ""))
}

func TestCAFileIsTrusted(t *testing.T) {
	p := newProject(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("one")) }))
	defer server.Close()
	p.write(map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	p.fails(p.fileIs(p.run(Options{}), server.URL, anonymous, ""), "set `auth.caFile`")
	p.ok(p.fileIs(p.run(Options{}), server.URL, config.Auth{CAFile: filepath.Join(p.dir, "ca.pem")}, "one"))
}

func TestOnlyPinNeedsACacheFolder(t *testing.T) {
	p, server := newProject(t), serveFile(t, open, "one")
	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	f, err := New(Options{})
	p.ok(err)
	p.ok(p.fileIs(f, server.URL+"/a.yaml", anonymous, "one"))
	f, err = New(Options{Pin: true})
	p.ok(err)
	p.fails(p.fileIs(f, server.URL+"/a.yaml", anonymous, "one"), "cannot cache it")
}

func TestVersion1LockFilesAreReadAndWrittenAlike(t *testing.T) {
	p := newProject(t)
	fixture, err := os.ReadFile("testdata/v1.lock")
	p.ok(err)
	p.write(map[string]string{"cluster.lock": strings.ReplaceAll(string(fixture), "\n", "\r\n")})
	f := p.run(Options{})
	chart := ChartRef{Repo: "https://charts.example.com/", Name: "web", Version: "1.10"}
	if got := f.locked[chart.input()].Version; got != "1.10.3" {
		t.Errorf("the chart's version is %q", got)
	}
	if _, ok := f.locked[input{Kind: "file", URL: Redact("https://example.com/crds.yaml?v=1")}]; !ok {
		t.Errorf("no pin for %s", Redact("https://example.com/crds.yaml?v=1"))
	}
	for in, entry := range f.locked {
		f.fetched[in] = entry.pin
	}
	_, err = f.WriteLock(false)
	p.ok(err)
	if written, _ := os.ReadFile(f.options.LockFile); string(written) != string(fixture) {
		t.Errorf("wrote\n%s", written)
	}
}

func TestAnUnreadableLockFileIsNeverTakenForNone(t *testing.T) {
	p := newProject(t)
	for content, want := range map[string]string{
		"":                             "damaged",
		"<<<<<<< HEAD\nversion: 1\n":   "damaged",
		"version: 1\ninputs: [{}]\n":   "no digest",
		"version: 2\ninputs: {a: b}\n": "upgrade kdeploy",
	} {
		p.write(map[string]string{"cluster.lock": content})
		_, err := New(Options{LockFile: filepath.Join(p.dir, "cluster.lock")})
		p.fails(err, want)
	}
}

func TestRedactKeepsOnlyTheAddress(t *testing.T) {
	for address, want := range map[string]string{
		"https://token@example.com/a":          "https://example.com/a",
		"https://u:p@ss@example.com:8443/a#x":  "https://example.com:8443/a",
		"https://u:p/x@example.com/a":          "https://example.com/a",
		"https://u:/px@example.com/a":          "https://example.com/a",
		"https://example.com:8443/pkg@1/a":     "https://example.com:8443/pkg@1/a",
		"http://[::1]:80/pkg@1":                "http://[::1]:80/pkg@1",
		"oci://example.com:5000/c@sha256:abcd": "oci://example.com:5000/c@sha256:abcd",
		"git@example.com:team/repo.git":        "git@example.com:team/repo.git",
		"@stable":                              "@stable",
	} {
		if got := Redact(address); got != want {
			t.Errorf("Redact(%q) = %q, want %q", address, got, want)
		}
	}
}
