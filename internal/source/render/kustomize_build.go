package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// kustomizeJob has the worker build a kustomization.
type kustomizeJob struct {
	Dir string
	// Files are those that a kustomizeTree prepared.
	Files map[string][]byte
	// Charts holds, by the path of its file, what a chart has rendered for each use of its kustomization, as lines of JSON.
	Charts       map[string][][]byte
	CustomSchema bool
	Substitute   bool
	Sandbox      *sandbox.Sandbox

	// holdsSecrets keeps the result out of the cache.
	holdsSecrets bool
	// usedMore is set once the result depends on more than the fields above.
	usedMore bool
}

// run asks for each text to expand, preceded by its object's name and a zero byte.
func (j *kustomizeJob) run(ask worker.Ask) (result, error) {
	var built result
	if j.Sandbox != nil {
		os.Clearenv() // kustomize would run git for a folder whose name reads like a repository's
	}
	resources, err := j.build()
	if err != nil {
		return built, err
	}
	for _, res := range resources {
		name := res.GetKind() + "/" + res.GetName()
		if j.Substitute {
			expandNode(res.YNode(), func(text string) string {
				j.usedMore = true
				return string(ask([]byte(name + "\x00" + text)))
			}, false)
		}
		var data []byte
		fields, err := res.Map()
		if err == nil {
			data, err = json.Marshal(fields)
		}
		if err != nil {
			// The cause is left out, because it quotes the object.
			return built, fmt.Errorf("%s has a key that is not a string, or a value that JSON cannot hold; put it in quotes", name)
		}
		built.Resources = append(built.Resources, data)
	}
	built.Cacheable = !j.usedMore
	return built, nil
}

func (j *kustomizeJob) build() ([]*resource.Resource, error) {
	hidden := &hiddenSchemas{}
	resources, err := j.buildWith(hidden.hide)
	if hidden.restore(resources) {
		return resources, err
	}
	return j.buildWith(func(data []byte) []byte { return data })
}

// buildWith passes each file through filter before kustomize sees it.
func (j *kustomizeJob) buildWith(filter func([]byte) []byte) (resources []*resource.Resource, err error) {
	if j.CustomSchema {
		// Kustomize would keep this schema for every later build.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize cannot build this: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(&preparedFS{FileSystem: filesys.MakeFsOnDisk(), job: j, filter: filter, reads: map[string]int{}}, j.Dir)
	if err != nil {
		return nil, err
	}
	return built.Resources(), nil
}

// preparedFS overlays the files that a kustomizeTree prepared on the real file system.
type preparedFS struct {
	filesys.FileSystem
	job    *kustomizeJob
	filter func([]byte) []byte
	// reads counts how often each chart's file has been read.
	reads map[string]int
}

func (f *preparedFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := f.job.Files[path]; ok && strings.Contains(path, memoryDir) {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	dir, file, err := f.FileSystem.CleanedAbs(path)
	if err == nil && dir.Join(file) != filepath.Clean(path) {
		f.job.usedMore = true // a link
	}
	return dir, file, err
}

func (f *preparedFS) ReadFile(path string) ([]byte, error) {
	if uses := f.job.Charts[path]; len(uses) > 0 {
		data, err := blockYAML(uses[f.reads[path]%len(uses)])
		f.reads[path]++
		return f.filter(data), err
	}
	if data, ok := f.job.Files[path]; ok {
		f.job.usedMore = f.job.usedMore || isKustomization(path) && usesPlugins(data)
		return f.filter(data), nil
	}
	if err := f.job.Sandbox.Check(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	data, err := f.FileSystem.ReadFile(path)
	f.job.usedMore = f.job.usedMore || err == nil
	return f.filter(data), err
}

// blockYAML converts lines of JSON to the form in which hiddenSchemas finds a CRD's schemas.
func blockYAML(lines []byte) (stream []byte, _ error) {
	for line := range bytes.Lines(lines) {
		document, err := yaml.JSONToYAML(line)
		if err != nil {
			return nil, err
		}
		stream = append(append(stream, "---\n"...), document...)
	}
	return stream, nil
}
