package checkout

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// Export writes a commit's files into an empty folder, as a checkout in this working tree would have them.
// It returns the submodules that are in use, and whose commit has not been fetched.
func (r *Repository) Export(ctx context.Context, commit, dir string) (missing []string, _ error) {
	to, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = to.Close() }()
	e := &exporter{to: to}
	err = e.commit(ctx, r, plumbing.NewHash(commit), ".")
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		err = fmt.Errorf("%w; a partial clone lacks the files of other commits, so clone without --filter", err)
	}
	return e.missing, err
}

type exporter struct {
	// to refuses names and links that lead out of the folder.
	to      *os.Root
	missing []string
}

// tree is a repository whose files are being written below prefix.
type tree struct {
	*Repository
	prefix string
}

func (e *exporter) commit(ctx context.Context, r *Repository, hash plumbing.Hash, prefix string) error {
	commit, err := r.git.CommitObject(hash)
	if err != nil {
		return err
	}
	return e.folder(ctx, tree{r, prefix}, commit.TreeHash, ".")
}

func (e *exporter) folder(ctx context.Context, from tree, hash plumbing.Hash, dir string) error {
	folder, err := from.git.TreeObject(hash)
	if err = errors.Join(err, ctx.Err(), e.to.MkdirAll(path.Join(from.prefix, dir), 0o700)); err != nil {
		return err
	}
	for _, entry := range folder.Entries {
		switch name := path.Join(dir, entry.Name); entry.Mode {
		case filemode.Dir:
			err = e.folder(ctx, from, entry.Hash, name)
		case filemode.Submodule:
			err = e.submodule(ctx, from, entry.Hash, name)
		default:
			if err = e.file(from, entry, name); err != nil {
				err = fmt.Errorf("%s: %w", path.Join(from.prefix, name), err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) submodule(ctx context.Context, from tree, commit plumbing.Hash, name string) error {
	root, target := filepath.Join(from.Root, name), path.Join(from.prefix, name)
	// The second place still has a submodule that the working tree has dropped.
	for _, gitDir := range []string{filepath.Join(root, git.GitDirName), filepath.Join(from.gitDir, "modules", name)} {
		if module, err := open(root, gitDir); err == nil && module.git.Storer.HasEncodedObject(commit) == nil {
			return e.commit(ctx, module, commit, target)
		}
	}
	// One that is not initialized is empty on both sides.
	if entries, err := os.ReadDir(root); err != nil || len(entries) > 0 {
		e.missing = append(e.missing, target)
	}
	return e.to.MkdirAll(target, 0o700)
}

func (e *exporter) file(from tree, entry object.TreeEntry, name string) error {
	target := path.Join(from.prefix, name)
	working := from.workingFile(name)
	// Most files are unchanged, and reading them is faster than unpacking them.
	if working != nil && entry.Mode != filemode.Symlink && plumbing.ComputeHash(plumbing.BlobObject, working) == entry.Hash {
		return e.to.WriteFile(target, working, 0o600)
	}
	data, err := from.blob(entry.Hash)
	switch {
	case err != nil:
		return err
	case entry.Mode == filemode.Symlink:
		return e.to.Symlink(string(data), target)
	case isLFSPointerTo(data, working):
		data = working
	case from.convertsLineEnds(name, working) && !bytes.ContainsAny(data, "\r\x00"):
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return e.to.WriteFile(target, data, 0o600)
}

// workingFile returns nil for anything but a readable file.
func (r *Repository) workingFile(name string) []byte {
	file := filepath.Join(r.Root, name)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := limited.Input.ReadFile(file)
	return data
}

func (r *Repository) blob(hash plumbing.Hash) ([]byte, error) {
	blob, err := r.git.BlobObject(hash)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return limited.Input.Read(reader, blob.Size)
}

func isLFSPointerTo(pointer, content []byte) bool {
	return bytes.HasPrefix(pointer, []byte("version https://git-lfs.")) && bytes.Contains(pointer, fmt.Appendf(nil, "oid sha256:%x", sha256.Sum256(content)))
}

// convertsLineEnds reports whether git has given a working file its CRLF, which HEAD does not have then.
// That covers core.autocrlf and .gitattributes, wherever they are set.
func (r *Repository) convertsLineEnds(name string, working []byte) bool {
	if !bytes.Contains(working, []byte("\r\n")) {
		return false
	}
	head, _ := r.commitOfRef("HEAD")
	commit, err := r.git.CommitObject(plumbing.NewHash(head))
	if err != nil {
		return false
	}
	file, err := commit.File(name)
	if err != nil {
		return false
	}
	committed, err := r.blob(file.Hash)
	return err == nil && !bytes.Contains(committed, []byte("\r"))
}
