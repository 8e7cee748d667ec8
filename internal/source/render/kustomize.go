package render

import (
	"cmp"
	"context"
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
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// Kustomize builds a source's folder or git URL, as kustomize build does with
// no flags: plugins are off.
func Kustomize(ctx context.Context, env Env, src config.Source) (*Output, error) {
	tree := newKustomizeTree(env, src)
	root, err := tree.root(ctx, src.Kustomize)
	if err != nil {
		return nil, err
	}
	name := tree.displayPath(root)
	j := &kustomizeJob{Dir: root.dir, Files: tree.files, CustomSchema: tree.customSchema, Substitute: src.Substitute && env.Expand != nil}
	if box := sandbox.From(ctx); box != nil {
		j.Sandbox = &sandbox.Sandbox{Roots: slices.AppendSeq(slices.Clone(box.Roots), maps.Keys(tree.repos))}
	}
	dir := root.dir
	if root.repo != "" {
		dir = env.Dir
	}
	resources, err := env.buildOrReuse(ctx, src, j, func(_ context.Context, question []byte) ([]byte, error) {
		resource, text, _ := strings.Cut(string(question), "\x00")
		expanded, err := env.Expand(text, dir)
		return []byte(expanded), fault.Prefix(resource+": ", err)
	})
	if isJobError(err) {
		return nil, fmt.Errorf("%s: %s", name, tree.explain(err))
	} else if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	out := &Output{}
	for _, data := range resources {
		objects, err := resourceObjects(name, data)
		if err != nil {
			return nil, err
		}
		out.Objects = append(out.Objects, setSource(objects, src.Name)...)
	}
	if len(out.Objects) == 0 {
		return nil, noObjects(name)
	}
	return out, ctx.Err()
}

func resourceObjects(name string, data []byte) ([]*object.Object, error) {
	var u unstructured.Unstructured
	if err := utiljson.Unmarshal(data, &u.Object); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if hasSOPSMetadata(u.Object) {
		return nil, fmt.Errorf("%s: %s/%s is encrypted with SOPS, which kustomize cannot read; move it to a `files` source", name, u.GetKind(), u.GetName())
	}
	return manifest.Object(name, u.Object)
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
	return strings.ReplaceAll(message, t.env.abs(".")+string(filepath.Separator), "")
}
