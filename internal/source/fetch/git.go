package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/kdeploy/kdeploy/config"
)

// Git returns a folder that holds the whole repository at the URL's ref, until Close.
func (f *Fetcher) Git(ctx context.Context, url GitURL, auth config.Auth) (string, error) {
	in := input{Kind: "git", URL: Redact(url.Repo), Ref: url.Ref}
	archive, err := f.get(ctx, in, func(ctx context.Context, p pin) (pin, []byte, error) {
		if path, ok := strings.CutPrefix(url.Repo, "file://"); ok {
			return readLocalRepo(ctx, path, p)
		}
		p, data, err := f.fetchRepo(ctx, url.Repo, p, auth)
		return p, data, gitError(err)
	})
	if err != nil {
		return "", err
	}
	return f.checkouts.do(in, func() (string, error) {
		dir, err := f.tempDir()
		if err == nil {
			err = unpackTree(archive, dir)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", in, err)
		}
		return filepath.EvalSymlinks(dir)
	})
}

// readLocalRepo opens the repository directly, because go-git's file transport needs the git binary.
func readLocalRepo(ctx context.Context, path string, p pin) (pin, []byte, error) {
	repo, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return p, nil, err
	}
	revision := plumbing.Revision(plumbing.HEAD)
	if p.Ref != "" {
		revision = plumbing.Revision(p.Ref)
	}
	commit, err := repo.ResolveRevision(revision)
	if err != nil {
		return p, nil, noSuchRef(p.Ref)
	}
	p.Commit = commit.String()
	data, err := packTree(ctx, repo, *commit)
	return p, data, err
}

func (f *Fetcher) fetchRepo(ctx context.Context, url string, p pin, auth config.Auth) (pin, []byte, error) {
	options := git.FetchOptions{Depth: 1, Tags: git.NoTags}
	var err error
	if auth.CAFile != "" {
		if options.CABundle, err = os.ReadFile(auth.CAFile); err != nil {
			return p, nil, fmt.Errorf("caFile: %w", err)
		}
	}
	if options.Auth, err = gitAuth(url, auth); err != nil {
		return p, nil, err
	}
	remote := &gitconfig.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{url}}
	source := strings.ToLower(p.Ref)
	if p.Commit = source; !plumbing.IsHash(source) {
		err = withCredentialHelper(ctx, url, &options, func() (err error) {
			source, p.Commit, err = resolveRef(ctx, remote, p.Ref, options)
			return err
		})
		if err != nil {
			return p, nil, err
		}
	}
	if data, ok := f.cache.read(p); ok {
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
	if _, err := repo.CreateRemote(&gitconfig.RemoteConfig{Name: remote.Name, URLs: []string{Redact(url)}}); err != nil {
		return p, nil, err
	}
	options.RemoteURL, options.RefSpecs = url, []gitconfig.RefSpec{gitconfig.RefSpec(source + ":refs/kdeploy/wanted")}
	err = withCredentialHelper(ctx, url, &options, func() error { return repo.FetchContext(ctx, &options) })
	if errors.Is(err, git.ErrExactSHA1NotSupported) {
		options.Depth, options.RefSpecs = 0, []gitconfig.RefSpec{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
		err = repo.FetchContext(ctx, &options)
	}
	if err != nil {
		return p, nil, err
	}
	data, err := packTree(ctx, repo, plumbing.NewHash(p.Commit))
	return p, data, err
}

// resolveRef returns a ref's full name and its commit. A tag wins over a branch, as in git.
func resolveRef(ctx context.Context, remote *gitconfig.RemoteConfig, ref string, options git.FetchOptions) (name, commit string, err error) {
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	list, err := git.NewRemote(nil, remote).ListContext(ctx, &git.ListOptions{Auth: options.Auth, CABundle: options.CABundle, PeelingOption: git.AppendPeeled})
	if err != nil {
		return "", "", err
	}
	refs := map[string]*plumbing.Reference{}
	for _, r := range list {
		refs[r.Name().String()] = r
	}
	candidates := []string{ref, "refs/" + ref, "refs/tags/" + ref, "refs/heads/" + ref}
	if ref == "" {
		candidates = []string{"HEAD"}
	}
	for _, name := range candidates {
		if found := refs[name]; found != nil && found.Type() == plumbing.SymbolicReference {
			name = found.Target().String()
		}
		for _, found := range []*plumbing.Reference{refs[name+"^{}"], refs[name]} {
			if found != nil {
				return name, found.Hash().String(), nil
			}
		}
	}
	return "", "", noSuchRef(ref)
}

func noSuchRef(ref string) error {
	if ref == "" {
		return errors.New("the repository has no default branch; add ?ref=")
	}
	return fmt.Errorf("the repository has no branch or tag %q; a commit needs all 40 digits", ref)
}

// gitError removes the URL and the response body that go-git puts in its errors.
func gitError(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if response, ok := errors.AsType[*githttp.Err](err); ok {
		return statusError(response.StatusCode())
	}
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired):
		return statusError(http.StatusUnauthorized)
	case errors.Is(err, transport.ErrAuthorizationFailed):
		return statusError(http.StatusForbidden)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("no such git repository; put // between the repository and the folder in it")
	}
	return withTLSAdvice(withoutURL(err))
}
