// Package sandbox limits what a config that nobody has reviewed can read, and so print: the files of
// one folder, and nothing of the environment, the stored logins or the keys.
//
// The sandbox travels in the context, as a deadline does, since every reader of a file or a credential has to honour it.
package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrDenied is in the error about anything that a sandbox keeps out of reach.
var ErrDenied = errors.New("which diff uses only with --trust")

// Sandbox is nil where nothing is limited.
type Sandbox struct {
	// Roots are the folders and files that may be read, with their links resolved.
	Roots []string
}

type contextKey struct{}

// New returns a sandbox in which only the roots may be read.
func New(roots ...string) *Sandbox {
	box := &Sandbox{}
	for _, root := range roots {
		box.Roots = append(box.Roots, resolve(root))
	}
	return box
}

// Enter returns a context that is limited to the sandbox.
func (s *Sandbox) Enter(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns nil outside a sandbox.
func From(ctx context.Context) *Sandbox {
	box, _ := ctx.Value(contextKey{}).(*Sandbox)
	return box
}

// Denied is the error about one thing, such as "it needs a login".
func Denied(what string) error { return deniedError(what) }

type deniedError string

func (e deniedError) Error() string { return string(e) + ", " + ErrDenied.Error() }
func (deniedError) Unwrap() error   { return ErrDenied }

// Check refuses a path that leads out of the roots, or into git's own folder, whose config may hold a token.
// The path need not exist.
func (s *Sandbox) Check(path string) error {
	if s == nil {
		return nil
	}
	path = resolve(path)
	for _, root := range s.Roots {
		rel, err := filepath.Rel(root, path)
		if err == nil && filepath.IsLocal(rel) && !IsInGitDir(rel) {
			return nil
		}
	}
	return Denied("it leads outside the repository's files")
}

// IsInGitDir reports whether a relative path is git's own folder, or in it.
func IsInGitDir(path string) bool {
	return slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(path)), "/"), ".git")
}

// CheckTree is Check for a folder that is read whole, through its links. It returns the path that it refuses.
func (s *Sandbox) CheckTree(dir string) (refused string, _ error) {
	if s == nil {
		return "", nil
	}
	return s.checkTree(dir, map[string]bool{})
}

func (s *Sandbox) checkTree(path string, visited map[string]bool) (string, error) {
	if err := s.Check(path); err != nil {
		return path, err
	}
	resolved := resolve(path)
	if visited[resolved] {
		return "", nil
	}
	visited[resolved] = true
	entries, _ := os.ReadDir(path) // a file has none, and its reader reports a folder that cannot be read
	for _, entry := range entries {
		// Git's own folder is the caller's to leave out: a chart may be at the top of a repository.
		if entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 && !IsInGitDir(entry.Name()) {
			if refused, err := s.checkTree(filepath.Join(path, entry.Name()), visited); err != nil {
				return refused, err
			}
		}
	}
	return "", nil
}

// resolve follows the links in as much of a path as exists. It does not clean the path first, since link/.. is not the link's folder.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		wd, _ := os.Getwd() // without it no relative path can be opened
		path = wd + string(filepath.Separator) + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if dir == "" {
		return path
	}
	return filepath.Join(resolve(dir), name)
}
