// Package render turns a source (files, a kustomization or a chart) into objects.
package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// Env is what all sources of a run share.
type Env struct {
	// Dir is where relative paths start, and what origins are relative to.
	Dir     string
	Fetcher *fetch.Fetcher
	// Parser finds the ${{ … }} in a source that substitutes, and Evaluate gives their values. Dir is where
	// the paths in an expression start.
	Parser   expand.Parser
	Evaluate func(e *expand.Expression, dir string) (expand.Value, error)
	// InputWarnings is that of the source that is being read.
	InputWarnings *InputWarnings
	// KubeVersion is what charts see; empty means a current one.
	KubeVersion string
	// APIVersions, as group/v and group/v/Kind, replace Helm's defaults when
	// Lookup is set, and add to them otherwise.
	APIVersions []string
	// Lookup implements Helm's lookup function; nil means that there is no cluster. It
	// returns an empty map for an object that is not found, and a list for an empty name.
	Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	// DeclaresCRD reports whether another source declares the CRD of that name. It may be nil.
	DeclaresCRD func(name string) bool
	// IsOwned reports whether the deployment has an object already. A new release that takes it over keeps its generated values. It may be nil.
	IsOwned func(object.ID) bool
	// IsInFiles reports whether a source that is no chart declares the object. It may be nil.
	IsInFiles func(object.ID) bool
	// ChangesEveryTime reports whether the source's transforms fail on an object, or would change their own result again. It may be nil.
	ChangesEveryTime func(*object.Object) bool
	// FindGenerated fills in the Generated of the objects of a chart that is rendered anew.
	FindGenerated bool
	// ReviewValues fills in the Review of a chart's rendering.
	ReviewValues bool
	// Secrets are those that a chart's values may hold, besides what SOPS has encrypted there.
	Secrets []string
	// Regenerate renders an unchanged chart again, with new random values and certificates.
	Regenerate bool
	// Temporary says that Dir is gone after this run, so that caching a build would only fill the cache.
	Temporary bool
	// Worker runs the templates and kustomize. Without one, each rendering starts a process of its own.
	Worker *Worker
	// Timeout says how long a source may take to render; nil means no limit.
	Timeout func(config.Source) time.Duration

	// findDeployed returns the live form of an object of an inflated chart, which the kustomization may have renamed.
	findDeployed func(context.Context, object.ID) (map[string]any, error)
}

// Output is a rendered source. Its objects belong to the caller.
type Output struct {
	Objects []*object.Object
	// Hooks are in the order in which Helm runs them.
	Hooks []Hook
	Notes string
	// Secrets are the values that SOPS had encrypted.
	Secrets []string
	// Rendering is set for a chart, and for a kustomization with helmCharts.
	Rendering *Rendering
	// Installing holds the keys of those of the Rendering's Charts that are not installed yet.
	Installing []string

	// renderer has made a chart's Rendering.
	renderer *renderer
	// charts are what a kustomization's helmCharts have rendered, by their keys.
	charts map[string]*Output

	warning, regenerateAdvice string
	// regenerated and lost are as in draft.
	regenerated, lost map[*object.Object][]fieldpath.Path
}

func (e Env) abs(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.Dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// displayPath returns a path for messages: relative to Dir if it is inside it.
func (e Env) displayPath(path string) string {
	if rel, ok := relativeTo(e.abs("."), path); ok {
		return filepath.ToSlash(rel)
	}
	return path
}

func relativeTo(dir, path string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// checkPath refuses a local path that a sandbox keeps out of reach.
func (e Env) checkPath(ctx context.Context, path string) error {
	return fault.Prefix(e.displayPath(path)+": ", sandbox.From(ctx).Check(path))
}

// readFile reads a local file. Errors refer to it as name.
func readFile(name, path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fileError(name, err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", name)
	case info.Size() > manifest.MaxSize:
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB; split it into several files", name, manifest.MaxSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fileError(name, err)
	}
	return data, nil
}

func fileError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w; paths start at the folder of the file that names them", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// isMissing reports whether an error says that a path does not exist.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func setSource(objects []*object.Object, source string) []*object.Object {
	for _, o := range objects {
		o.Source = source
	}
	return objects
}

func noObjects(what string) error {
	return fmt.Errorf("%s: no objects; to delete what this source deployed, remove the source from the config", what)
}
