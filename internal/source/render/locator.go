package render

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// locator finds the paths of one source, on the disk or in git repositories, and names them for messages.
type locator struct {
	env   Env
	auth  hostAuth
	repos map[string]string // URL by checkout
}

// folder is the path of a folder or a file, and the checkout that it must stay in, if any.
type folder struct{ dir, repo string }

func newLocator(env Env, src config.Source) *locator {
	return &locator{env: env, auth: hostAuth{auth: env.auth(src)}, repos: map[string]string{}}
}

func (l *locator) displayPath(at folder, names ...string) string {
	location := filepath.Join(append([]string{at.dir}, names...)...)
	if rel, ok := relativeTo(at.repo, location); ok && at.repo != "" {
		return strings.TrimSuffix(l.repos[at.repo]+"//"+filepath.ToSlash(rel), "//.")
	}
	return l.env.displayPath(location)
}

// checkOut fetches a repository, and enters the URL's folder. The result has a repo if the fetch has succeeded.
func (l *locator) checkOut(ctx context.Context, repo fetch.GitURL) (folder, error) {
	dir, err := l.env.Fetcher.Git(ctx, repo, l.auth.forURL(repo.Repo))
	if err != nil {
		return folder{}, err
	}
	l.repos[dir] = fetch.Redact(repo.Repo)
	return l.enter(ctx, folder{dir: dir, repo: dir}, repo.Path)
}

// enter resolves a path in a folder, and keeps a repository from reaching local files.
func (l *locator) enter(ctx context.Context, from folder, name string) (folder, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(from.dir, name)
	}
	shown := l.displayPath(folder{name, from.repo})
	resolved, err := l.resolve(ctx, from, name)
	if err != nil {
		return from, fileError(shown, err)
	}
	if _, inside := relativeTo(from.repo, resolved); from.repo != "" && !inside {
		return from, fmt.Errorf("%s: a path leads out of the repository", l.displayPath(from))
	}
	return folder{resolved, from.repo}, nil
}

// resolve follows links and, in a repository, submodules.
func (l *locator) resolve(ctx context.Context, from folder, name string) (string, error) {
	if from.repo != "" {
		return l.env.Fetcher.Resolve(ctx, name)
	}
	if err := sandbox.From(ctx).Check(name); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}
