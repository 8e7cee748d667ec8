package render

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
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
	resources, err := build(tree, root.dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, tree.explain(err))
	}
	out := &Output{}
	for _, res := range resources {
		if src.Substitute && env.Expand != nil {
			dir := root.dir
			if root.repo != "" {
				dir = env.Dir
			}
			expand := func(text string) (string, error) { return env.Expand(text, dir) }
			if err := expandNode(res.YNode(), expand, false); err != nil {
				return nil, fmt.Errorf("%s: %s/%s: %w", name, res.GetKind(), res.GetName(), err)
			}
		}
		objects, err := resourceObjects(name, res)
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

func build(tree *kustomizeTree, dir string) ([]*resource.Resource, error) {
	hidden := &hiddenSchemas{}
	resources, err := runKustomize(tree, dir, hidden.hide)
	if hidden.restore(resources) {
		return resources, err
	}
	return runKustomize(tree, dir, func(data []byte) []byte { return data })
}

// runKustomize passes each file through filter before kustomize sees it.
func runKustomize(tree *kustomizeTree, dir string, filter func([]byte) []byte) (resources []*resource.Resource, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer muteLog()()
	if tree.customSchema {
		// Kustomize would keep this schema for every later build.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	files := &preparedFS{FileSystem: filesys.MakeFsOnDisk(), tree: tree, filter: filter}
	defer files.stderr.set(false)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize cannot build this: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(files, dir)
	if err != nil {
		return nil, err
	}
	return built.Resources(), nil
}

func resourceObjects(name string, res *resource.Resource) ([]*object.Object, error) {
	var data []byte
	var value map[string]any
	fields, err := res.Map()
	if err == nil {
		data, err = json.Marshal(fields)
	}
	if err == nil {
		err = utiljson.Unmarshal(data, &value)
	}
	if err != nil {
		// The cause is left out, because it quotes the object.
		return nil, fmt.Errorf("%s: %s/%s has a key that is not a string, or a value that JSON cannot hold; put it in quotes", name, res.GetKind(), res.GetName())
	}
	if hasSOPSMetadata(value) {
		return nil, fmt.Errorf("%s: %s/%s is encrypted with SOPS, which kustomize cannot read; move it to a `files` source", name, res.GetKind(), res.GetName())
	}
	return manifest.Object(name, value)
}

// expandNode expands the scalars in the tree rather than the printed YAML, where an
// expression could be folded over two lines. An unquoted scalar takes the type of its
// result, as in a file. Fields that only hold strings are the exception, because
// generators and patches drop the quotes there.
func expandNode(node *kyaml.Node, expand func(string) (string, error), textOnly bool) error {
	if node.Kind == kyaml.ScalarNode && strings.Contains(node.Value, "${{") {
		textOnly = textOnly || strings.Contains(node.Value, "secret.") || strings.Contains(node.Value, "file.")
		value, err := expand(node.Value)
		if node.Value = value; node.Style == 0 && !textOnly {
			node.Tag = ""
		} else {
			node.Tag = kyaml.NodeTagString
		}
		return err
	}
	textFields := []string{"metadata", "matchLabels", "data", "stringData", "env", "args", "command"}
	for i, child := range node.Content {
		isKey := node.Kind == kyaml.MappingNode && i%2 == 0
		inText := node.Kind == kyaml.MappingNode && !isKey && slices.Contains(textFields, node.Content[i-1].Value)
		if err := expandNode(child, expand, textOnly || isKey || inText); err != nil {
			return err
		}
	}
	return nil
}

// preparedFS overlays the files that a kustomizeTree prepared on the real file system.
type preparedFS struct {
	filesys.FileSystem
	tree   *kustomizeTree
	filter func([]byte) []byte
	stderr stderrMute
}

func (f *preparedFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := f.tree.files[path]; ok && strings.Contains(path, downloadsDir) {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return f.FileSystem.CleanedAbs(path)
}

func (f *preparedFS) ReadFile(path string) ([]byte, error) {
	f.stderr.set(f.tree.deprecated[path])
	if data, ok := f.tree.files[path]; ok {
		return f.filter(data), nil
	}
	data, err := f.FileSystem.ReadFile(path)
	return f.filter(data), err
}

// root finds or fetches the source's own folder, and prepares all that it uses.
func (t *kustomizeTree) root(ctx context.Context, location string) (folder, error) {
	dir := t.env.abs(location)
	if isKustomization(dir) && !isDir(dir) {
		dir = filepath.Dir(dir)
	}
	if repo, ok := fetch.ParseGitURL(location); ok && !isDir(dir) {
		return t.checkout(ctx, repo)
	}
	resolved, err := filepath.EvalSymlinks(dir)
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
