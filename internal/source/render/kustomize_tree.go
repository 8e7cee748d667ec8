package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// memoryDir exists only in a preparedFS. It holds what is downloaded, decrypted or rendered for a kustomization.
const memoryDir = ".kdeploy-downloads"

// kustomizeTree reads a kustomization and its bases before kustomize does. It
// fetches what is remote and points the kustomizations at the copies, so that
// pins and the cache apply and git is not needed; and it checks the YAML.
type kustomizeTree struct {
	*locator
	src          config.Source
	files        map[string][]byte // by path, with links resolved
	visited      map[string]bool
	customSchema bool
	// dataFiles are the paths of the generators' files that kustomize reads itself.
	dataFiles []string
	// charted holds, by folder, the kustomizations that lead to a chart.
	charted map[string]*chartedBase
	// secrets are the values that SOPS had encrypted. Decrypted also has those that are too short to mask in every object.
	secrets, decrypted []string
	// onlyFetches is set by Fetch. Such a tree cannot be built.
	onlyFetches bool
}

func newKustomizeTree(env Env, src config.Source) *kustomizeTree {
	return &kustomizeTree{locator: newLocator(env, src), src: src, files: map[string][]byte{}, visited: map[string]bool{}, charted: map[string]*chartedBase{}}
}

// addFile returns the path, from the folder, of a file that exists only in memory. Generators take a key from its name.
func (t *kustomizeTree) addFile(at folder, name string, data []byte) string {
	local := filepath.Join(memoryDir, strconv.Itoa(len(t.files)), path.Base(path.Clean("/"+name)))
	t.files[filepath.Join(at.dir, local)] = data
	return local
}

// read returns a file or a download that kustomize never sees, with its name for messages.
func (t *kustomizeTree) read(ctx context.Context, at folder, location string) (name string, data []byte, err error) {
	if fetch.IsHTTP(location) {
		data, err = t.env.Fetcher.File(ctx, location, t.auth.forURL(location))
		return fetch.Redact(location), data, err
	}
	file, err := t.enter(ctx, at, location)
	if err != nil {
		return "", nil, err
	}
	data, err = readFile(t.displayPath(file), file.dir)
	return t.displayPath(file), data, err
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
		return !isMissing(err) // enter reports the others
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
	return fault.Prefix(t.displayPath(file)+": ", t.rewrite(ctx, at, file))
}

// rewrite prepares all that a kustomization refers to, and points it there.
func (t *kustomizeTree) rewrite(ctx context.Context, at, file folder) error {
	var k types.Kustomization
	if err := k.Unmarshal(t.files[file.dir]); err != nil {
		return err
	}
	t.customSchema = t.customSchema || len(k.OpenAPI) > 0
	changed := fixDeprecated(&k)
	generated, err := t.takeGenerators(ctx, at, &k)
	if err != nil {
		return err
	}
	for _, ref := range references(&k) {
		location := ref.get()
		local, err := t.localize(ctx, at, ref.kind, location)
		if err != nil {
			return err
		}
		if local != location {
			ref.set(local)
			changed = true
		}
	}
	k.Resources, k.Generators = append(k.Resources, generated.resources...), append(k.Generators, generated.generators...)
	changed = changed || generated.found || len(k.HelmCharts) > 0
	if err := t.takeCharts(at, file, &k, generated.charts); err != nil {
		return err
	}
	if changed {
		t.files[file.dir], err = json.Marshal(k)
	}
	return err
}

// localize prepares what a kustomization refers to, and returns a local path for it.
func (t *kustomizeTree) localize(ctx context.Context, at folder, kind referenceKind, location string) (string, error) {
	if isInline(location) {
		return location, nil
	}
	repo, isRepo := fetch.ParseGitURL(location)
	_, statErr := os.Stat(filepath.Join(at.dir, location))
	switch {
	case isRepo && kind == fileOrBase && statErr != nil && !isManifestURL(location):
		return t.remoteBase(ctx, at, location, repo)
	case fetch.IsHTTP(location):
		return t.download(ctx, at, kind, location)
	case !kind.isYAML():
		return t.localizeData(ctx, at, kind, location)
	}
	target, err := t.enter(ctx, at, location)
	switch {
	case err != nil:
		return "", err
	case isDir(target.dir):
		return location, t.prepare(ctx, target)
	case t.onlyFetches:
		return location, nil
	}
	return location, t.readYAML(ctx, target)
}

// isInline tells YAML or JSON from a path.
func isInline(location string) bool {
	return strings.Contains(location, "\n") || strings.HasPrefix(location, "{")
}

func (t *kustomizeTree) localizeData(ctx context.Context, at folder, kind referenceKind, location string) (string, error) {
	path := location
	if !filepath.IsAbs(path) {
		path = filepath.Join(at.dir, path)
	}
	resolved, err := t.resolve(ctx, at, path)
	if _, failed := errors.AsType[*fetch.Error](err); failed {
		return "", err
	}
	if _, inside := relativeTo(at.dir, resolved); err != nil || !inside || !isFile(resolved) {
		return location, nil // kustomize reports it
	}
	if kind != dataFile {
		name, data, err := t.read(ctx, at, location)
		if err != nil {
			return "", err
		}
		if plain, wasEncrypted, err := t.openSecretData(ctx, name, data, kind); wasEncrypted || err != nil {
			return t.addFile(at, location, plain), err
		}
	}
	t.dataFiles = append(t.dataFiles, resolved)
	return location, nil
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
	name, data, err := t.read(ctx, at, location)
	if err != nil || t.onlyFetches {
		return location, err
	}
	if kind.isYAML() {
		var documents int
		if data, documents, err = t.openYAML(ctx, name, data); err == nil && documents == 0 {
			err = fmt.Errorf("%s: the reply is empty", name)
		}
	} else if kind != dataFile {
		data, _, err = t.openSecretData(ctx, name, data, kind)
	}
	if err != nil {
		return "", err
	}
	address, err := url.Parse(name)
	if err != nil {
		return "", err
	}
	return t.addFile(at, address.Path, data), nil
}

func (t *kustomizeTree) readYAML(ctx context.Context, file folder) error {
	data, err := readFile(t.displayPath(file), file.dir)
	if err == nil {
		t.files[file.dir], _, err = t.openYAML(ctx, t.displayPath(file), data)
	}
	if err == nil && file.repo == "" {
		t.env.InputWarnings.checkExpressions(t.displayPath(file), string(t.files[file.dir]), t.secrets)
	}
	return err
}

// openYAML decrypts and parses data as a files source would, so that the same limits and error messages apply.
func (t *kustomizeTree) openYAML(ctx context.Context, name string, data []byte) (plain []byte, documents int, err error) {
	text, err := manifest.Text(name, data)
	if err != nil {
		return nil, 0, err
	}
	text, secrets, err := openSOPS(ctx, name, text)
	if err != nil {
		return nil, 0, err
	}
	t.addSecrets(secrets...)
	docs, err := manifest.Documents(ctx, name, []byte(text))
	return []byte(text), len(docs), err
}

func (t *kustomizeTree) addSecrets(secrets ...string) {
	t.secrets, t.decrypted = append(t.secrets, secrets...), append(t.decrypted, secrets...)
}
