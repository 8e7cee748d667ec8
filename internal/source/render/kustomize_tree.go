package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// downloadsDir exists only in a preparedFS, inside each kustomization that names a remote file.
const downloadsDir = ".kdeploy-downloads"

// kustomizeTree reads a kustomization and its bases before kustomize does. It
// fetches what is remote and points the kustomizations at the copies, so that
// pins and the cache apply and git is not needed; and it checks the YAML.
type kustomizeTree struct {
	*locator
	files        map[string][]byte // by path, with links resolved
	visited      map[string]bool
	customSchema bool
}

func newKustomizeTree(env Env, src config.Source) *kustomizeTree {
	return &kustomizeTree{
		locator: newLocator(env, src),
		files:   map[string][]byte{}, visited: map[string]bool{},
	}
}

func (t *kustomizeTree) prepareRemote(ctx context.Context, repo fetch.GitURL) (folder, error) {
	at, err := t.checkOut(ctx, repo)
	if err != nil {
		return at, err
	}
	return at, t.prepare(ctx, at)
}

func (t *kustomizeTree) prepare(ctx context.Context, at folder) error {
	if t.visited[at.dir] {
		return nil // kustomize reports cycles
	}
	t.visited[at.dir] = true
	names := konfig.RecognizedKustomizationFileNames()
	found := slices.IndexFunc(names, func(name string) bool {
		_, err := t.resolve(ctx, at, filepath.Join(at.dir, name))
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) // enter reports the others
	})
	if found < 0 {
		return fmt.Errorf("%s: not a folder with a kustomization.yaml; use `files` for plain manifests and `chart` for a chart", t.displayPath(at))
	}
	file, err := t.enter(ctx, at, names[found])
	if err != nil {
		return err
	}
	if err := t.readYAML(ctx, file); err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(t.files[file.dir]); err != nil {
		return fmt.Errorf("%s: %w", t.displayPath(file), err)
	}
	if len(k.HelmCharts)+len(k.HelmChartInflationGenerator) > 0 {
		return fmt.Errorf("%s: helmCharts would run the helm program; make each chart a `chart` source instead", t.displayPath(file))
	}
	t.customSchema = t.customSchema || len(k.OpenAPI) > 0
	changed := fixDeprecated(&k)
	for _, ref := range references(&k) {
		location := ref.get()
		local, err := t.localize(ctx, at, ref.kind, location)
		if err != nil {
			return fmt.Errorf("%s: %w", t.displayPath(file), err)
		}
		if local != location {
			ref.set(local)
			changed = true
		}
	}
	if changed {
		t.files[file.dir], err = json.Marshal(k)
	}
	return err
}

// localize prepares what a kustomization refers to, and returns a local path for it.
func (t *kustomizeTree) localize(ctx context.Context, at folder, kind referenceKind, location string) (string, error) {
	if strings.Contains(location, "\n") || strings.HasPrefix(location, "{") {
		return location, nil // inline YAML or JSON, not a path
	}
	repo, isRepo := fetch.ParseGitURL(location)
	_, statErr := os.Stat(filepath.Join(at.dir, location))
	switch {
	case isRepo && kind == fileOrBase && statErr != nil && !isManifestURL(location):
		return t.remoteBase(ctx, at, location, repo)
	case fetch.IsHTTP(location):
		return t.download(ctx, at, kind, location)
	case kind == dataFile:
		_, err := t.resolve(ctx, at, filepath.Join(at.dir, location))
		if _, failed := errors.AsType[*fetch.Error](err); failed {
			return "", err
		}
		return location, nil // kustomize reports a file that is missing
	}
	target, err := t.enter(ctx, at, location)
	switch {
	case err != nil:
		return "", err
	case isDir(target.dir):
		return location, t.prepare(ctx, target)
	}
	return location, t.readYAML(ctx, target)
}

func isManifestURL(location string) bool {
	address, _, _ := strings.Cut(location, "?")
	return fetch.IsHTTP(location) && isManifest(address)
}

func (t *kustomizeTree) remoteBase(ctx context.Context, at folder, location string, repo fetch.GitURL) (string, error) {
	if at.repo != "" && strings.HasPrefix(repo.Repo, "file://") && !strings.HasPrefix(t.repos[at.repo], "file://") {
		return "", fmt.Errorf("%s: a remote base may not use a local repository", repo.Repo)
	}
	base, err := t.prepareRemote(ctx, repo)
	if err == nil {
		return filepath.Rel(at.dir, base.dir)
	}
	// An http(s) URL without .git or // in it may be a plain file, so try that next.
	if base.repo != "" || repo.Explicit || !fetch.IsHTTP(location) {
		return "", err
	}
	local, fileErr := t.download(ctx, at, fileOrBase, location)
	if fileErr != nil {
		return "", fmt.Errorf("neither a repository (%w) nor a file (%w)", err, fileErr)
	}
	return local, nil
}

func (t *kustomizeTree) download(ctx context.Context, at folder, kind referenceKind, location string) (string, error) {
	data, err := t.env.Fetcher.File(ctx, location, t.auth.forURL(location))
	if err != nil {
		return "", err
	}
	name := fetch.Redact(location)
	if kind != dataFile {
		var documents int
		if data, documents, err = checkedYAML(ctx, name, data); err != nil {
			return "", err
		} else if documents == 0 {
			return "", fmt.Errorf("%s: the reply is empty", name)
		}
	}
	address, err := url.Parse(name)
	if err != nil {
		return "", err
	}
	// Generators take a key from the file's name.
	local := filepath.Join(downloadsDir, strconv.Itoa(len(t.files)), path.Base(path.Clean("/"+address.Path)))
	t.files[filepath.Join(at.dir, local)] = data
	return local, nil
}

func (t *kustomizeTree) readYAML(ctx context.Context, file folder) error {
	data, err := readFile(t.displayPath(file), file.dir)
	if err == nil {
		t.files[file.dir], _, err = checkedYAML(ctx, t.displayPath(file), data)
	}
	if err == nil && file.repo == "" {
		t.env.InputWarnings.checkExpressions(t.displayPath(file), string(t.files[file.dir]), nil)
	}
	return err
}

// checkedYAML parses data as a files source would, so that the same limits and error messages apply.
func checkedYAML(ctx context.Context, name string, data []byte) (text []byte, documents int, err error) {
	clean, err := manifest.Text(name, data)
	if err != nil {
		return nil, 0, err
	}
	docs, err := manifest.Documents(ctx, name, []byte(clean))
	return []byte(clean), len(docs), err
}
