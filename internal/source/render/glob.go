package render

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

const globCharacters = "*?["

// findFiles returns the files that an absolute path, folder or glob stands for, sorted.
func findFiles(env Env, pattern string) ([]string, error) {
	// What exists is taken literally, so a folder's name may hold brackets.
	base, segments := pattern, []string(nil)
	_, missing := os.Stat(pattern)
	for missing != nil && !isDir(base) && base != filepath.Dir(base) {
		base, segments = filepath.Dir(base), slices.Insert(segments, 0, filepath.Base(base))
	}
	nothing := "no file matches"
	switch {
	case missing != nil && !strings.ContainsAny(filepath.Join(segments...), globCharacters):
		return nil, fileError(env.show(pattern), missing)
	case isDir(pattern):
		segments, nothing = []string{"**"}, "the folder holds no .yaml, .yml or .json file"
	}
	walk := globWalk{entered: map[string]bool{}}
	if err := walk.match(base, segments); err != nil {
		return nil, fmt.Errorf("%s: %w", env.show(pattern), err)
	}
	if len(walk.files) == 0 {
		return nil, fmt.Errorf("%s: %s", env.show(pattern), nothing)
	}
	for _, file := range walk.files {
		name, dir := filepath.Base(file), env.show(filepath.Dir(file))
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
	files   []string
	entered map[string]bool // folders that ** is inside of, against links that loop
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
		stray := len(rest) == 0 && strings.HasSuffix(pattern, "*") && !isManifest(name)
		if matches && !hidden && !stray {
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
