package fetch

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestASubmodulesURLAndWhoGetsThePassword(t *testing.T) {
	for _, tc := range []struct {
		parent, url, want string
		password          bool
	}{
		{"https://example.com/team/app.git", "../lib.git", "https://example.com/team/lib.git", true},
		{"https://example.com/team/app", "./lib", "https://example.com/team/app/lib", true},
		{"https://example.com/team/app.git", "https://example.com/other/lib", "https://example.com/other/lib", true},
		{"https://example.com/team/app.git", "http://example.com/other/lib", "http://example.com/other/lib", false},
		{"https://example.com/team/app.git", "https://example.org/team/lib", "https://example.org/team/lib", false},
		{"git@example.com:team/app.git", "../../other/lib.git", "git@example.com:other/lib.git", false},
		{"file:///srv/app", "../lib", "file:///srv/lib", false},
		{"https://example.com/team/app.git", "/srv/lib", "", false},
		{"https://example.com/team/app.git", "file:///srv/lib", "", false},
	} {
		got := newSubmodule(tc.parent, loggedIn, tc.url, "")
		if got.err != nil {
			got.url = ""
		}
		if got.url != tc.want || hasCredentials(got.auth) != tc.password {
			t.Errorf("%s in %s: got %+v", tc.url, tc.parent, got)
		}
	}
}

func TestATreeCachedWithoutItsSubmodulesIsFetchedAgain(t *testing.T) {
	p, git := newProject(t), testserver.NewGit(t, open)
	git.Commit(t, "app", map[string]string{"base/a.yaml": "one"})
	commit := git.AddSubmodule(t, "app", "lib", "../lib.git", git.Commit(t, "lib", map[string]string{"b.yaml": "two"}))
	var released bytes.Buffer
	archive := zip.NewWriter(&released)
	p.ok(archive.AddFS(os.DirFS(testserver.WriteFiles(t, t.TempDir(), map[string]string{".gitmodules": "", "a.yaml": ""}))))
	p.ok(archive.Close())
	url := GitURL{Repo: git.RepoURL("app"), Ref: commit}
	p.ok(p.run(Options{}).cache.write(pin{input: input{Kind: "git", URL: url.Repo, Ref: commit}, Commit: commit}, released.Bytes()))

	for _, step := range []struct {
		offline bool
		file    string
	}{{true, "a.yaml"}, {false, "lib/b.yaml"}, {true, "lib/b.yaml"}} {
		f := p.run(Options{Offline: step.offline})
		dir, err := f.Git(t.Context(), url, anonymous)
		p.ok(err)
		_, err = f.Resolve(t.Context(), filepath.Join(dir, step.file))
		p.ok(err)
	}
}
