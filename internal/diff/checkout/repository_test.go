package checkout

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestRevisionsResolveAsInGit(t *testing.T) {
	git := testserver.NewGit(t, testserver.Login{})
	first := git.Commit(t, "app", map[string]string{"a": "1"})
	git.Run(t, "app", "tag", "--annotate", "--message=One", "v1.0")
	second := git.Commit(t, "app", map[string]string{"a": "2"})
	git.Run(t, "app", "branch", second[:2], first)
	git.Run(t, "app", "update-ref", "refs/remotes/origin/next", first)
	git.Run(t, "app", "gc", "--quiet")
	repository, err := Find(filepath.Join(git.Dir, "app.git", "missing"))
	if err != nil {
		t.Fatal(err)
	}
	for revision, want := range map[string]string{
		"HEAD": second, "main~1": first, "HEAD^": first, "HEAD^1": first, "v1.0": first, "origin/next": first, first[:7]: first, second: second, second[:2]: first,
		"next": "did you mean origin/next?", "HEAD~2": "is not in this repository", first[:3]: "is not in this repository", "config": "is not in this repository",
		"HEAD@{1}": "is no branch, tag or commit", "main...HEAD": "is no branch, tag or commit",
	} {
		if commit, err := repository.Resolve(revision); !strings.Contains(fmt.Sprint(commit, err), want) {
			t.Errorf("%s: got %q and %v, want %q", revision, commit, err, want)
		}
	}
}

func TestFilesAreExportedAsGitChecksThemOut(t *testing.T) {
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 5\n", sha256.Sum256([]byte("large")))
	tests := map[string]struct{ base, head, working, want string }{
		"changed":            {"a\n", "b\n", "c\n", "a\n"},
		"converted":          {"a\n", "b\n", "b\r\n", "a\r\n"},
		"committed as CRLF":  {"a\n", "a\r\n", "a\r\n", "a\n"},
		"binary":             {"\x00\n", "\x00\n", "\x00\r\n", "\x00\n"},
		"in LFS":             {pointer, pointer, "large", "large"},
		"in LFS and changed": {pointer, pointer, "other", pointer},
	}
	base, head, working := map[string]string{}, map[string]string{}, map[string]string{}
	for name, test := range tests {
		base[name], head[name], working[name] = test.base, test.head, test.working
	}
	git, exported := testserver.NewGit(t, testserver.Login{}), t.TempDir()
	commit := git.Commit(t, "app", base)
	git.Commit(t, "app", head)
	repository, err := Find(testserver.WriteFiles(t, filepath.Join(git.Dir, "app.git"), working))
	if err == nil {
		_, err = repository.Export(t.Context(), commit, exported)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range tests {
		if got, err := os.ReadFile(filepath.Join(exported, name)); string(got) != test.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
}
