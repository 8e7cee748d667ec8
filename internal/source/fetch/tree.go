package fetch

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/kdeploy/kdeploy/internal/limited"
)

const (
	maxTreeBytes   = 1 << 30
	maxTreeEntries = 200_000
)

// packTree returns a commit's files as a zip archive, the form in which they are cached.
func packTree(ctx context.Context, repo *git.Repository, hash plumbing.Hash) ([]byte, error) {
	commit, err := repo.CommitObject(hash)
	if err != nil {
		return nil, fmt.Errorf("commit %s: %w", hash, err)
	}
	tree, err := commit.Tree()
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	archive.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		compressor.Reset(out)
		return compressor, nil
	})
	walker := gitobject.NewTreeWalker(tree, true, nil)
	defer walker.Close()
	var size int64
	gitlinks := map[string]string{}
	for entries := 1; ctx.Err() == nil; entries++ {
		name, entry, err := walker.Next()
		if errors.Is(err, io.EOF) {
			err = errors.Join(packGitlinks(archive, gitlinks), archive.Close())
			return packed.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		if entry.Mode == filemode.Submodule {
			gitlinks[name] = entry.Hash.String()
		}
		if entry.Mode.IsFile() {
			// The size comes first, because go-git loads a blob whole.
			fileSize, err := repo.Storer.EncodedObjectSize(entry.Hash)
			if err != nil {
				return nil, err
			}
			size += fileSize
		}
		if size > maxTreeBytes || entries > maxTreeEntries {
			return nil, fmt.Errorf("the repository is over the limit of %d MiB or %d files", maxTreeBytes>>20, maxTreeEntries)
		}
		if entry.Mode.IsFile() {
			blob, err := repo.BlobObject(entry.Hash)
			if err == nil {
				err = packFile(archive, name, entry.Mode == filemode.Symlink, blob)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return nil, ctx.Err()
}

func packFile(archive *zip.Writer, name string, isLink bool, blob *gitobject.Blob) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	if isLink {
		header.SetMode(fs.ModeSymlink)
	}
	to, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	from, err := blob.Reader()
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, from.Close())
}

// unpackTree writes through an os.Root, which refuses names and links that lead out of dir.
func unpackTree(packed []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range archive.File {
		if err := unpackFile(root, file); err != nil {
			return fmt.Errorf("cannot unpack %q: %w", file.Name, err)
		}
	}
	return nil
}

func unpackFile(root *os.Root, file *zip.File) error {
	from, err := file.Open()
	if err != nil {
		return err
	}
	data, err := limited.Size(maxTreeBytes).Read(from, int64(file.UncompressedSize64))
	if err := errors.Join(err, from.Close(), root.MkdirAll(filepath.Dir(file.Name), 0o700)); err != nil {
		return err
	}
	if file.Mode()&fs.ModeSymlink != 0 {
		return root.Symlink(string(data), file.Name)
	}
	return root.WriteFile(file.Name, data, 0o600)
}
