package fetch

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestGitURLsHaveKustomizesSyntax(t *testing.T) {
	for location, want := range map[string]GitURL{
		"https://example.com/a/b/c.git//x/y?ref=v1&timeout=9": {"https://example.com/a/b/c.git", "x/y", "v1", true},
		"https://example.com/a/b.git/x?version=v1":            {"https://example.com/a/b.git", "x", "v1", true},
		"https://example.com/a/b/x?ref=feature/z":             {"https://example.com/a/b", "x", "feature/z", false},
		"github.com/a/b.github.io/x/y":                        {"https://github.com/a/b.github.io", "x/y", "", true},
		"git::https://example.com/o/p/_git/r/x":               {"https://example.com/o/p/_git/r", "x", "", true},
		"git@example.com:a/b.git//x":                          {"git@example.com:a/b.git", "x", "", true},
		"ssh://git@example.com:2222/a/b/x":                    {"ssh://git@example.com:2222/a/b", "x", "", true},
		"file:///srv/a/b//x":                                  {"file:///srv/a/b", "x", "", true},
		"file:///srv/a/b":                                     {"file:///srv/a/b", "", "", true},
		"../base":                                             {},
		"/srv/a.git":                                          {},
	} {
		if got, ok := ParseGitURL(location); got != want || ok != (want != GitURL{}) {
			t.Errorf("%s: got %+v", location, got)
		}
	}
}

func (p project) repoHas(f *Fetcher, url GitURL, auth config.Auth, want string) error {
	p.Helper()
	dir, err := f.Git(p.Context(), url, auth)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(dir, "base", "a.yaml"))
	if err == nil && string(data) != want {
		p.Errorf("%+v has %q, want %q", url, data, want)
	}
	return err
}

func TestEveryKindOfRefIsFetchedWithoutGitOnPath(t *testing.T) {
	server := testserver.NewGit(t, login)
	first := server.Commit(t, "repo", map[string]string{"base/a.yaml": "one"})
	server.Run(t, "repo", "tag", "light")
	server.Run(t, "repo", "tag", "--message=Release", "annotated")
	server.Run(t, "repo", "branch", "release/1")
	server.Commit(t, "repo", map[string]string{"base/a.yaml": "two"})
	t.Setenv("PATH", "")
	for _, repo := range []string{server.RepoURL("repo"), "file://" + filepath.Join(server.Dir, "repo.git")} {
		p := newProject(t)
		for ref, want := range map[string]string{"": "two", "main": "two", "light": "one", "annotated": "one", "release/1": "one", first: "one"} {
			p.ok(p.repoHas(p.run(Options{}), GitURL{Repo: repo, Ref: ref}, loggedIn, want))
		}
		p.fails(p.repoHas(p.run(Options{}), GitURL{Repo: repo, Ref: "nope"}, loggedIn, ""), `no branch or tag "nope"`)
	}
	p := newProject(t)
	server.Run(t, "repo", "config", "uploadpack.allowReachableSHA1InWant", "true")
	withPassword := "http://robot:hunter2@" + server.Host
	p.ok(p.repoHas(p.run(Options{}), GitURL{Repo: withPassword + "/repo.git", Ref: first}, anonymous, "one"))
	p.fails(p.repoHas(p.run(Options{}), GitURL{Repo: withPassword + "/gone.git"}, anonymous, ""), "no such git repository")
	p.fails(p.repoHas(p.run(Options{}), GitURL{Repo: server.RepoURL("repo")}, anonymous, ""), "HTTP 401")
	server.Close()
	p.fails(p.repoHas(p.run(Options{}), GitURL{Repo: withPassword + "/repo.git"}, anonymous, ""), "connection refused")
}

func TestGitsCredentialHelperIsAsked(t *testing.T) {
	p, server := newProject(t), testserver.NewGit(t, login)
	server.Commit(t, "repo", map[string]string{"base/a.yaml": "one"})
	p.write(map[string]string{"gitconfig": "[credential]\nhelper = store\n", ".git-credentials": "http://robot:hunter2@" + server.Host + "\n"})
	p.ok(p.repoHas(p.run(Options{}), GitURL{Repo: server.RepoURL("repo")}, anonymous, "one"))
}

func TestAPinnedBranchThatMovedIsAnError(t *testing.T) {
	p, server := newProject(t), testserver.NewGit(t, open)
	commit := server.Commit(t, "repo", map[string]string{"base/a.yaml": "one"})
	url := GitURL{Repo: server.RepoURL("repo"), Ref: "main"}
	p.pin(func(f *Fetcher) error { return p.repoHas(f, url, anonymous, "one") })
	if lock, _ := os.ReadFile(filepath.Join(p.dir, "cluster.lock")); !strings.Contains(string(lock), commit) {
		t.Errorf("the lock lacks %s:\n%s", commit, lock)
	}
	server.Commit(t, "repo", map[string]string{"base/a.yaml": "two"})
	p.fails(p.repoHas(p.run(Options{}), url, anonymous, ""), "changed since it was pinned")
	server.Close()

	f := p.run(Options{Offline: true})
	p.ok(p.repoHas(f, url, anonymous, "one"))
	dir, err := f.Git(t.Context(), url, anonymous)
	p.ok(err)
	p.ok(f.Close())
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("Close left %s", dir)
	}
}

func TestATreeCannotWriteOutsideItsFolder(t *testing.T) {
	for _, name := range []string{"../escaped", "link/escaped"} {
		p := newProject(t)
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		link := &zip.FileHeader{Name: "link"}
		link.SetMode(fs.ModeSymlink)
		for _, header := range []*zip.FileHeader{link, {Name: name}} {
			to, err := archive.CreateHeader(header)
			p.ok(err)
			_, err = to.Write([]byte(".."))
			p.ok(err)
		}
		p.ok(archive.Close())
		p.ok(os.Mkdir(filepath.Join(p.dir, "checkout"), 0o700))
		p.fails(unpackTree(packed.Bytes(), filepath.Join(p.dir, "checkout")), "escapes")
		if _, err := os.Stat(filepath.Join(p.dir, "escaped")); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}
