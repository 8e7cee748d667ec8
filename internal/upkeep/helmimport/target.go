package helmimport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/upkeep/starter"
)

// Target is the config file that an import creates or adds to.
type Target struct {
	path string
	// existing is nil for a new config.
	existing *config.Config
	// withSources has the existing config's enabled sources.
	withSources *config.Config
	// files are those of all its environments. SourceNames and secretNames are all that any of those declares.
	files                    []string
	sourceNames, secretNames names
	// warnings apply once a source is added.
	warnings []string
}

// OpenTarget reads the config at path if there is one. It needs none of that config's secrets.
func OpenTarget(ctx context.Context, path string, opts config.LoadOptions) (*Target, error) {
	t := &Target{path: path, sourceNames: names{}, secretNames: names{}}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	cfg, err := config.LoadIdentity(ctx, []string{path}, opts)
	if err != nil {
		return nil, err
	}
	withSources, err := config.LoadSources(ctx, []string{path}, opts)
	if err != nil {
		return nil, err
	}
	t.existing, t.withSources, t.path = cfg, withSources, cfg.Files[len(cfg.Files)-1]
	for _, s := range slices.Concat(cfg.Sources, withSources.Sources) {
		t.sourceNames[s.Name] = true
	}
	for _, each := range append(cfg.OtherEnvironments(ctx), cfg) {
		if each != cfg && slices.Contains(each.Files, t.path) {
			t.warnings = append(t.warnings, fmt.Sprintf("the environment %s also reads %s, and so gets the new sources; move them to a file that only %s has, unless it should",
				each.Environment, t.path, cfg.Environment))
		}
		for name := range each.SecretSources {
			t.secretNames[name] = true
		}
		t.files = append(t.files, each.Files...)
		for _, file := range each.Files {
			if hasTransforms := t.noteNames(file); hasTransforms && each == cfg {
				t.warnings = append(t.warnings, "the transforms at the top of "+file+" also apply to the new sources; the preview shows what they change")
			}
		}
	}
	if _, err := os.Stat(filepath.Join(cfg.Dir, "cluster.lock")); err == nil {
		t.warnings = append(t.warnings, "cluster.lock lacks the new sources' charts; run kdeploy pin")
	}
	return t, nil
}

// noteNames takes the names of a file's sources as they are written, since a source of that name would merge with one that is disabled.
func (t *Target) noteNames(file string) (hasTransforms bool) {
	var written struct {
		Transforms []yaml.Node
		Sources    []struct{ Name string }
	}
	if data, err := limited.Settings.ReadFile(file); err == nil {
		_ = yaml.Unmarshal(data, &written) // it skips a value of another shape, such as an expression
	}
	for _, s := range written.Sources {
		t.sourceNames[s.Name] = true
	}
	return len(written.Transforms) > 0
}

// Connect reaches the existing config's cluster, unless the options name another.
func (t *Target) Connect(ctx context.Context, opts kube.Options) (*kube.Client, error) {
	if cfg := t.existing; cfg != nil {
		if own := cfg.Cluster.Context; cfg.Environment != "" && own != "" && own != cmp.Or(opts.Context, own) {
			return nil, fmt.Errorf("the environment %s has the context %q, not %q; leave the context out, or choose another environment", cfg.Environment, own, opts.Context)
		}
		if opts.Kubeconfig == "" && strings.Contains(cfg.Cluster.Kubeconfig, "${{") {
			return nil, errors.New("cluster.kubeconfig comes from an output, which an import does not read; pass --kubeconfig")
		}
		opts.Context, opts.KubeconfigText = cmp.Or(opts.Context, cfg.Cluster.Context), cfg.Cluster.Kubeconfig
	}
	return kube.Connect(ctx, opts)
}

func (t *Target) dir() string { return filepath.Dir(t.path) }

// write creates the files, and then gives the config the entries in one step. It changes all or nothing, and returns the paths.
func (t *Target) write(entries []string, files map[string][]byte, kubeContext string) ([]string, error) {
	if t.existing == nil {
		name, err := starter.DeploymentName(t.dir())
		if err != nil {
			return nil, err
		}
		return starter.CreateAll(append([]starter.File{{Path: t.path, Content: newConfig(name, kubeContext, entries)}}, filesIn(t.dir(), files)...))
	}
	// The file is read only now, so that an edit during the import is kept.
	text, err := limited.Settings.ReadFile(t.path)
	if err != nil {
		return nil, err
	}
	if text, err = addSources(text, entries); err != nil {
		return nil, fmt.Errorf("%s: %w; or import into a new folder with -c, and copy the sources from there", t.path, err)
	}
	created, err := starter.CreateAll(filesIn(t.dir(), files))
	if err != nil {
		return nil, err
	}
	if err := atomicfile.Rewrite(t.path, text); err != nil {
		for _, path := range created {
			err = errors.Join(err, os.Remove(path))
		}
		return nil, err
	}
	return append([]string{t.path}, created...), nil
}

func filesIn(dir string, files map[string][]byte) (list []starter.File) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		list = append(list, starter.File{Path: filepath.Join(dir, path), Content: files[path]})
	}
	return list
}

func newConfig(deployment, kubeContext string, entries []string) []byte {
	var text bytes.Buffer
	text.WriteString(line("apiVersion", config.APIVersion) + line("name", deployment))
	if kubeContext != "" {
		text.WriteString("cluster:\n  " + line("context", kubeContext))
	}
	text.WriteString("\nsources:\n" + indent(strings.Join(entries, "\n"), "  "))
	return text.Bytes()
}
