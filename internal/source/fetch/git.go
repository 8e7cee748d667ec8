package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// Git returns a folder that holds the repository at the URL's ref, until Close. Resolve adds its submodules.
func (f *Fetcher) Git(ctx context.Context, url GitURL, auth config.Auth) (string, error) {
	in := input{Kind: "git", URL: Redact(url.Repo), Ref: url.Ref}
	archive, err := f.get(ctx, in, f.gitDownload(url.Repo, auth))
	if err != nil {
		return "", err
	}
	return f.checkouts.do(in, func() (string, error) {
		dir, err := f.tempDir()
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err == nil {
			err = unpackTree(archive, dir)
		}
		if err == nil {
			err = f.noteSubmodules(dir, dir, url.Repo, auth)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", in, err)
		}
		return dir, nil
	})
}

func (f *Fetcher) gitDownload(url string, auth config.Auth) download {
	return func(ctx context.Context, p pin) (got pin, data []byte, err error) {
		if path, ok := strings.CutPrefix(url, "file://"); ok {
			if sandbox.From(ctx) != nil {
				return p, nil, sandbox.Denied("it is a local repository")
			}
			return readLocalRepo(ctx, path, p)
		}
		ref := p.Ref
		if f.options.PastPins {
			ref = cmp.Or(p.Commit, ref)
		}
		if p.Commit = strings.ToLower(ref); plumbing.IsHash(p.Commit) {
			if data, ok := f.cachedTree(p); ok {
				return p, data, nil
			}
		}
		err = withCredentialHelper(ctx, url, auth, func(auth config.Auth) (err error) {
			got, data, err = f.fetchRepo(ctx, url, ref, p, auth)
			return err
		})
		return got, data, gitError(err)
	}
}

func (f *Fetcher) cachedTree(p pin) ([]byte, bool) {
	data, err := f.cache.read(p)
	return data, err == nil && !lacksGitlinks(data)
}

// readLocalRepo opens the repository directly, because go-git's file transport needs the git binary.
func readLocalRepo(ctx context.Context, path string, p pin) (pin, []byte, error) {
	repo, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return p, nil, err
	}
	commit, err := repo.ResolveRevision(plumbing.Revision(cmp.Or(p.Ref, "HEAD")))
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return p, nil, noSuchRef(p.Ref)
	} else if err != nil {
		return p, nil, err
	}
	p.Commit = commit.String()
	data, err := packTree(ctx, repo, *commit)
	return p, data, err
}

func (f *Fetcher) fetchRepo(ctx context.Context, url, ref string, p pin, auth config.Auth) (pin, []byte, error) {
	remote, err := f.openRemote(ctx, url, auth)
	if err != nil {
		return p, nil, err
	}
	defer func() { _ = remote.session.Close() }()
	wanted, commit, err := remote.resolve(ref)
	if err != nil {
		return p, nil, err
	}
	p.Commit = commit.String()
	if data, ok := f.cachedTree(p); ok {
		return p, data, nil
	}
	dir, err := f.tempDir()
	if err != nil {
		return p, nil, err
	}
	repo, err := git.PlainInit(dir, true)
	if err != nil {
		return p, nil, err
	}
	if err := remote.fetch(ctx, wanted, repo.Storer); err != nil {
		return p, nil, err
	}
	data, err := packTree(ctx, repo, commit)
	return p, data, err
}

func noSuchRef(ref string) error {
	if ref == "" {
		return errors.New("the repository has no default branch; add ?ref=")
	}
	return fmt.Errorf("the repository has no branch or tag %q; a commit needs all 40 digits", ref)
}
