package testserver

import (
	"io"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Git serves repositories through git's own HTTP backend.
type Git struct {
	*Server
	// Dir holds a work tree for each repository.
	Dir     string
	program string
}

// NewGit starts a server with no repositories. It skips the test if git is not installed.
func NewGit(t testing.TB, login Login) *Git {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed, so there is no git server")
	}
	dir := t.TempDir()
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"},
	}
	return &Git{serve(t, login, backend), dir, program}
}

// RepoURL returns the address of a repository, which ends in .git.
func (g *Git) RepoURL(repo string) string { return g.URL + "/" + repo + ".git" }

// Commit writes files to the main branch of a repository, which it creates if
// need be, and returns the commit.
func (g *Git) Commit(t testing.TB, repo string, files map[string]string) string {
	t.Helper()
	WriteFiles(t, filepath.Join(g.Dir, repo+".git"), files)
	g.Run(t, repo, "init", "--quiet", "--initial-branch=main")
	g.Run(t, repo, "add", "--all")
	g.Run(t, repo, "commit", "--quiet", "--message=Change")
	return g.Run(t, repo, "rev-parse", "HEAD")
}

// Run runs git in a repository, for instance to tag it, and returns its output.
func (g *Git) Run(t testing.TB, repo string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), g.program, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir = filepath.Join(g.Dir, repo+".git")
	// Nothing is inherited: in a git hook, GIT_DIR would point at the developer's repository.
	command.Env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

// AddSubmodule commits a submodule at a path, and returns the new commit.
func (g *Git) AddSubmodule(t testing.TB, repo, path, url, commit string) string {
	t.Helper()
	g.Run(t, repo, "config", "--file=.gitmodules", "submodule."+path+".path", path)
	g.Run(t, repo, "config", "--file=.gitmodules", "submodule."+path+".url", url)
	g.Run(t, repo, "update-index", "--add", "--cacheinfo", "160000,"+commit+","+path, ".gitmodules")
	g.Run(t, repo, "commit", "--quiet", "--message=Add a submodule")
	return g.Run(t, repo, "rev-parse", "HEAD")
}
