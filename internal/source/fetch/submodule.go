package fetch

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/config"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
)

const (
	modulesFile = ".gitmodules"
	// gitlinksFile holds the commit of each submodule's path. Git allows no file of this name in a tree.
	gitlinksFile = ".git/gitlinks.json"
)

// submodule is fetched only once a path leads into it, so that one that is private,
// large or gone does not hold up a base that has no use for it.
type submodule struct {
	url, commit string
	auth        config.Auth
	// err is why it cannot be fetched.
	err error
}

// Resolve is filepath.EvalSymlinks for a path in a folder from Git. It fetches the submodules on the way.
func (f *Fetcher) Resolve(ctx context.Context, name string) (string, error) {
	for last := ""; ; {
		resolved, err := filepath.EvalSymlinks(name)
		missing, ok := errors.AsType[*fs.PathError](err)
		if !ok || missing.Path == last {
			return resolved, err
		}
		last = missing.Path
		f.mu.Lock()
		module, isSubmodule := f.submodules[missing.Path]
		f.mu.Unlock()
		if !isSubmodule {
			return "", err
		}
		in := input{Kind: "git", URL: Redact(module.url), Ref: module.commit}
		if _, err := f.checkouts.do(missing.Path, func() (string, error) { return "", f.checkOutSubmodule(ctx, in, module, missing.Path) }); err != nil {
			// The cause loses its type, or a missing caFile would pass for a missing path.
			return "", fmt.Errorf("submodule %w", &Error{in, errors.New(err.Error())})
		}
	}
}

// FetchSubmodules fetches the submodules below a folder from Git, at any depth.
func (f *Fetcher) FetchSubmodules(ctx context.Context, dir string) error {
	f.mu.Lock()
	paths := slices.Sorted(maps.Keys(f.submodules))
	f.mu.Unlock()
	for _, path := range paths {
		if !strings.HasPrefix(path, dir+string(filepath.Separator)) {
			continue
		}
		if _, err := f.Resolve(ctx, path); err != nil {
			return err
		}
		if err := f.FetchSubmodules(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// checkOutSubmodule needs no entry in the lock file: the parent's commit fixes the submodule's.
func (f *Fetcher) checkOutSubmodule(ctx context.Context, in input, module submodule, dir string) error {
	if module.err != nil {
		return module.err
	}
	_, archive, err := f.loadPin(ctx, pin{input: in, Commit: module.commit}, f.gitDownload(module.url, module.auth))
	if err != nil {
		return err
	}
	// Other sources read the same checkout, so the folder appears whole.
	unpacked, err := f.tempDir()
	if err == nil {
		err = unpackTree(archive, unpacked)
	}
	if err == nil {
		err = f.noteSubmodules(unpacked, dir, module.url, module.auth)
	}
	if err != nil {
		return err
	}
	return os.Rename(unpacked, dir)
}

// noteSubmodules records the submodules of the tree in unpacked, which will be used in dir.
func (f *Fetcher) noteSubmodules(unpacked, dir, url string, auth config.Auth) error {
	root, err := os.OpenRoot(unpacked)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var gitlinks map[string]string
	data, err := limited.Input.ReadOpened(root.Open(gitlinksFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // an earlier release cached it, and it is read offline
	} else if err == nil {
		err = json.Unmarshal(data, &gitlinks)
	}
	if err != nil {
		return err
	}
	urls, urlsErr := submoduleURLs(root)
	for name, commit := range gitlinks {
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		module := submodule{url: name, commit: commit, err: urlsErr}
		if urlsErr == nil {
			module = newSubmodule(url, auth, urls[name], commit)
		}
		f.mu.Lock()
		f.submodules[filepath.Join(dir, name)] = module
		f.mu.Unlock()
	}
	return nil
}

func submoduleURLs(root *os.Root) (map[string]string, error) {
	modules := gitconfig.NewModules()
	data, err := limited.Settings.ReadOpened(root.Open(modulesFile))
	if err == nil {
		err = modules.Unmarshal(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", modulesFile, err)
	}
	urls := map[string]string{}
	for _, module := range modules.Submodules {
		urls[path.Clean(module.Path)] = module.URL
	}
	return urls, nil
}

func newSubmodule(parent string, auth config.Auth, url, commit string) submodule {
	switch {
	case strings.HasPrefix(url, "./") || strings.HasPrefix(url, "../"):
		host := gitHost.FindString(parent)
		url = host + path.Join(parent[len(host):], url)
	case path.IsAbs(url):
		url = "file://" + url
	}
	module := submodule{url: url, commit: commit, auth: config.Auth{CAFile: auth.CAFile}}
	switch host := gitHost.FindString(url); {
	case url == "":
		module.err = fmt.Errorf("%s gives no URL for it", modulesFile)
	case host == "file://" && !strings.HasPrefix(parent, host):
		module.err = errors.New("a remote base may not use a local repository")
	case IsHTTP(url) && Redact(host) == Redact(gitHost.FindString(parent)):
		module.auth = auth
	}
	return module
}

func packGitlinks(archive *zip.Writer, gitlinks map[string]string) error {
	file, err := archive.Create(gitlinksFile)
	if err != nil {
		return err
	}
	return json.NewEncoder(file).Encode(gitlinks)
}

// lacksGitlinks recognises a tree with submodules that an earlier release has cached.
func lacksGitlinks(packed []byte) bool {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(file *zip.File) bool { return file.Name == name })
	}
	return err != nil || has(modulesFile) && !has(gitlinksFile)
}
