package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// Kustomization is a source's folder or git URL with all that it refers to, ready to be built.
type Kustomization struct {
	tree   *kustomizeTree
	root   folder
	charts []*inflatedChart
	// budget is the time that the charts have together.
	budget *worker.Budget
}

// LoadKustomization reads, fetches and decrypts a source's kustomization, its bases and their charts.
func LoadKustomization(ctx context.Context, env Env, src config.Source) (*Kustomization, error) {
	return newKustomizeTree(env, src).load(ctx)
}

func (t *kustomizeTree) load(ctx context.Context) (*Kustomization, error) {
	k := &Kustomization{tree: t}
	var err error
	if k.root, err = k.tree.root(ctx, t.src.Kustomize); err == nil && k.tree.charted[k.root.dir] != nil {
		err = k.loadCharts(ctx)
	}
	if err != nil {
		return nil, k.tree.withoutSecrets(err)
	}
	return k, nil
}

// Secrets returns the values that SOPS had encrypted.
func (k *Kustomization) Secrets() []string {
	return slices.Compact(slices.Sorted(slices.Values(k.tree.secrets)))
}

// Build does what kustomize build --enable-helm does: plugins are off. Deployed is empty where there is no cluster.
func (k *Kustomization) Build(ctx context.Context, env Env, deployed Deployed) (*Output, error) {
	if k.HasCharts() {
		return k.buildWithCharts(ctx, env, deployed)
	}
	objects, _, err := k.run(ctx, &kustomizeJob{}, nil)
	if err != nil {
		return nil, err
	}
	return &Output{Objects: objects, Secrets: k.Secrets()}, nil
}

// run completes the job, and has it built. Derived are the lines in which an expression may have put one of the secrets that is too short to mask.
func (k *Kustomization) run(ctx context.Context, j *kustomizeJob, secrets []string) (objects []*object.Object, derived []string, _ error) {
	tree, env, name := k.tree, k.tree.env, k.tree.displayPath(k.root)
	j.Dir, j.Files, j.CustomSchema, j.Substitute = k.root.dir, tree.files, tree.customSchema, tree.substitutes()
	j.holdsSecrets = j.holdsSecrets || len(tree.decrypted) > 0
	if box := sandbox.From(ctx); box != nil {
		j.Sandbox = &sandbox.Sandbox{Roots: slices.AppendSeq(slices.Clone(box.Roots), maps.Keys(tree.repos))}
	}
	resources, err := env.buildOrReuse(ctx, tree.src, j, func(_ context.Context, question []byte) ([]byte, error) {
		resource, text, _ := strings.Cut(string(question), "\x00")
		expanded, err := tree.expandScalar(text, tree.expressionDir(k.root))
		_, unmarked := cutMark(expanded)
		for line := range strings.Lines(unmarked) {
			if !strings.Contains(text, line) && slices.ContainsFunc(secrets, func(s string) bool { return s != "" && redact.IsShort(s) && strings.Contains(line, s) }) {
				derived = append(derived, strings.TrimSpace(line))
			}
		}
		return []byte(expanded), fault.Prefix(resource+": ", err)
	})
	if isJobError(err) {
		return nil, nil, fmt.Errorf("%s: %s", name, tree.explain(tree.withoutSecrets(err)))
	} else if err != nil {
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	for _, data := range resources {
		decoded, err := resourceObjects(name, bytes.ReplaceAll(data, []byte(unexpanded), []byte("${{")))
		if err != nil {
			return nil, nil, tree.withoutSecrets(err)
		}
		objects = append(objects, setSource(decoded, tree.src.Name)...)
	}
	if len(objects) == 0 {
		return nil, nil, noObjects(name)
	}
	return objects, derived, ctx.Err()
}

func resourceObjects(name string, data []byte) ([]*object.Object, error) {
	var u unstructured.Unstructured
	if err := utiljson.Unmarshal(data, &u.Object); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if hasSOPSMetadata(u.Object) {
		return nil, fmt.Errorf("%s: %s/%s is still encrypted with SOPS; keep it in a file that `resources` or `patches` names", name, u.GetKind(), u.GetName())
	}
	return manifest.Object(name, u.Object)
}

func (t *kustomizeTree) substitutes() bool { return t.src.Substitute && t.env.Evaluate != nil }

// expressionDir is where the paths in a folder's expressions start.
func (t *kustomizeTree) expressionDir(at folder) string {
	if at.repo != "" {
		return t.env.Dir
	}
	return at.dir
}

// withoutSecrets masks what was decrypted, however short, since kustomize quotes the objects and the patches that it refuses.
func (t *kustomizeTree) withoutSecrets(err error) error {
	if _, isFetch := errors.AsType[*fetch.Error](err); isFetch || len(t.decrypted) == 0 {
		return err
	}
	mask := &redact.Mask{}
	mask.AddStrict(t.decrypted...)
	return fault.Masked(err, mask.Message)
}

// root finds or fetches the source's own folder, and prepares all that it uses.
func (t *kustomizeTree) root(ctx context.Context, location string) (folder, error) {
	dir := t.env.abs(location)
	if isKustomization(dir) && !isDir(dir) {
		dir = filepath.Dir(dir)
	}
	if repo, ok := fetch.ParseGitURL(location); ok && !isDir(dir) {
		return t.prepareRemote(ctx, repo)
	}
	resolved, err := t.resolve(ctx, folder{}, dir)
	if err != nil {
		return folder{}, fileError(t.env.displayPath(dir), err)
	}
	root := folder{dir: resolved}
	return root, t.prepare(ctx, root)
}

// explain shortens kustomize's error to the innermost base, and replaces temporary paths with URLs.
func (t *kustomizeTree) explain(err error) string {
	message := err.Error()
	for _, marker := range []string{"recursed accumulation of path ", "recursed merging from path "} {
		if i := strings.LastIndex(message, marker); i >= 0 {
			message = "in " + message[i+len(marker):]
		}
	}
	for dir, url := range t.repos {
		message = strings.ReplaceAll(message, dir, url+"/")
	}
	if strings.Contains(message, "external plugins disabled") {
		return "it uses a kustomize plugin, and plugins are off; run the plugin yourself and deploy its output with `files`"
	}
	if strings.Contains(message, "must specify --enable-helm") {
		return "a folder under `generators` configures a chart; move the chart to `helmCharts`"
	}
	return strings.ReplaceAll(message, t.env.abs(".")+string(filepath.Separator), "")
}
