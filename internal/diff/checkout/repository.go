// Package checkout copies a commit of a local git repository to a folder. It needs no git program, and writes nothing to the repository.
package checkout

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// Repository is a working tree with its history.
type Repository struct {
	// Root is the top of the working tree.
	Root   string
	gitDir string
	git    *git.Repository
}

// Find opens the repository that holds a folder, which must be an absolute path. A link in a repository does not lead to another one.
func Find(dir string) (*Repository, error) {
	root := ""
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, git.GitDirName)); err != nil {
			continue
		}
		root = at
		if resolved, _ := filepath.EvalSymlinks(at); resolved == at {
			break
		}
	}
	if root == "" {
		return nil, fmt.Errorf("%s is in no git repository; run diff in a clone, or name its config with -c", dir)
	}
	return open(root, filepath.Join(root, git.GitDirName))
}

func open(root, gitDir string) (*Repository, error) {
	// In a linked worktree and in a submodule, .git is a file.
	gitDir = pathIn(gitDir, root, "gitdir: ", gitDir)
	commonDir := pathIn(filepath.Join(gitDir, "commondir"), gitDir, "", gitDir)
	files := dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(commonDir))
	repository, err := git.Open(readOnly{filesystem.NewStorageWithOptions(files, cache.NewObjectLRUDefault(), filesystem.Options{AlternatesFS: osfs.New("/")})}, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot read the git repository in %s: %w", root, err)
	}
	return &Repository{Root: root, gitDir: gitDir, git: repository}, nil
}

// pathIn returns the path that a file holds after a prefix, or fallback if there is no such file.
func pathIn(file, relativeTo, prefix, fallback string) string {
	data, err := limited.Settings.ReadFile(file)
	path, found := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	switch {
	case err != nil || !found:
		return fallback
	case filepath.IsAbs(path):
		return path
	default:
		return filepath.Join(relativeTo, path)
	}
}

// readOnly hides the extensions that do not concern a reader. go-git refuses them, and GitHub's checkout sets the first.
type readOnly struct{ *filesystem.Storage }

func (s readOnly) Config() (*gitconfig.Config, error) {
	config, err := s.Storage.Config()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"worktreeConfig", "relativeWorktrees", "partialClone", "preciousObjects"} {
		config.Raw.Section("extensions").RemoveOption(name)
	}
	return config, nil
}

var (
	revisionSyntax = regexp.MustCompile(`^([^~^:{} ]+)((?:~\d*|\^[012]?)*)$`)
	commitPrefix   = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)
)

// Resolve returns the commit of a branch, a tag or a hash, which ~N and ^ may follow.
func (r *Repository) Resolve(revision string) (commit string, _ error) {
	parts := revisionSyntax.FindStringSubmatch(revision)
	if parts == nil || strings.Contains(revision, "..") {
		return "", fmt.Errorf("the base %q is no branch, tag or commit; write one such as origin/main or HEAD~1", revision)
	}
	// go-git would take the branch "db" for the start of a hash.
	start, found := r.commitOfRef(parts[1])
	if !found && !commitPrefix.MatchString(start) {
		return "", r.missing(revision)
	}
	hash, err := r.git.ResolveRevision(plumbing.Revision(start + parts[2]))
	switch {
	case errors.Is(err, plumbing.ErrReferenceNotFound), errors.Is(err, plumbing.ErrObjectNotFound), errors.Is(err, io.EOF):
		return "", r.missing(revision)
	case err != nil:
		return "", fmt.Errorf("the base %q: %w", revision, err)
	}
	return hash.String(), nil
}

// commitOfRef returns the name itself if it is no ref.
func (r *Repository) commitOfRef(name string) (string, bool) {
	for _, rule := range plumbing.RefRevParseRules {
		if ref, err := storer.ResolveReference(r.git.Storer, plumbing.ReferenceName(fmt.Sprintf(rule, name))); err == nil && !ref.Hash().IsZero() {
			return ref.Hash().String(), true
		}
	}
	return name, false
}

func (r *Repository) missing(revision string) error {
	if _, found := r.commitOfRef("origin/" + revision); found {
		return fmt.Errorf("the base %q is not in this repository; did you mean origin/%[1]s?", revision)
	}
	if shallow, _ := r.git.Storer.Shallow(); len(shallow) > 0 {
		return fmt.Errorf("the base %q is not in this shallow clone; fetch it with git fetch, or give actions/checkout fetch-depth: 0", revision)
	}
	return fmt.Errorf("the base %q is not in this repository; check its name, or fetch it with git fetch (for actions/checkout, fetch-depth: 0)", revision)
}

// Refs returns the short names of the branches and tags.
func (r *Repository) Refs() (names []string, _ error) {
	refs, err := r.git.References()
	if err != nil {
		return nil, err
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		names = append(names, ref.Name().Short())
		return nil
	})
	slices.Sort(names)
	return names, err
}
