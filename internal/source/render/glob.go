package render

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kdeploy/kdeploy/internal/sandbox"
)

const globCharacters = "*?["

// findFiles returns the files that an absolute path, folder or glob stands for, sorted.
func findFiles(ctx context.Context, env Env, pattern string) ([]string, error) {
	if err := env.checkPath(ctx, pattern); err != nil {
		return nil, err
	}
	// The part of the path that exists is not treated as a glob, so a folder's name may hold brackets.
	base, segments := pattern, []string(nil)
	_, statErr := os.Stat(pattern)
	for statErr != nil && !isDir(base) && base != filepath.Dir(base) {
		base, segments = filepath.Dir(base), slices.Insert(segments, 0, filepath.Base(base))
	}
	noMatch := "no file matches"
	switch {
	case statErr != nil && !strings.ContainsAny(filepath.Join(segments...), globCharacters):
		return nil, fileError(env.displayPath(pattern), statErr)
	case isDir(pattern):
		segments, noMatch = []string{"**"}, "the folder holds no .yaml, .yml or .json file"
	}
	walk := globWalk{sandbox: sandbox.From(ctx), entered: map[string]bool{}}
	if err := walk.match(base, segments); err != nil {
		return nil, fmt.Errorf("%s: %w", env.displayPath(pattern), err)
	}
	if len(walk.files) == 0 {
		return nil, fmt.Errorf("%s: %s", env.displayPath(pattern), noMatch)
	}
	for _, file := range walk.files {
		name, dir := filepath.Base(file), env.displayPath(filepath.Dir(file))
		if name == "Chart.yaml" {
			return nil, fmt.Errorf("%s holds a Chart.yaml; use `chart: %[1]s` instead of `files`", dir)
		}
		if isKustomization(file) {
			return nil, fmt.Errorf("%s holds a %s; use `kustomize: %[1]s` instead of `files`", dir, name)
		}
	}
	slices.Sort(walk.files)
	return walk.files, nil
}

type globWalk struct {
	sandbox *sandbox.Sandbox
	files   []string
	entered map[string]bool // the folders that ** is now inside, to stop symlink loops
}

func (w *globWalk) match(path string, segments []string) error {
	if len(segments) == 0 {
		if !isDir(path) {
			w.files = append(w.files, path)
		}
		return nil
	}
	if !isDir(path) {
		return nil
	}
	if err := w.sandbox.Check(path); err != nil {
		return err
	}
	pattern, rest := segments[0], segments[1:]
	if pattern == "**" {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || w.entered[resolved] {
			return err
		}
		w.entered[resolved] = true
		defer delete(w.entered, resolved)
		if len(rest) == 0 {
			rest = []string{"*"}
		}
		if err := w.match(path, rest); err != nil {
			return err
		}
		pattern, rest = "*", segments
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		matches, err := filepath.Match(pattern, name)
		if err != nil {
			return err
		}
		hidden := name[0] == '.' && pattern[0] != '.'
		notManifest := len(rest) == 0 && strings.HasSuffix(pattern, "*") && !isManifest(name)
		if matches && !hidden && !notManifest {
			if err := w.match(filepath.Join(path, name), rest); err != nil {
				return err
			}
		}
	}
	return nil
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) || isKustomization(name)
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
