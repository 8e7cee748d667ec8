package helmimport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// variableUse includes env, which reads the same environment variable as a secret of that name.
var variableUse = regexp.MustCompile(`\b(?:secret|env)\.(\w+)`)

// declared is what an import must not add to a config a second time.
type declared struct {
	// releases are named namespace/name.
	releases      names
	variableNames names
	warnings      []string
}

// readDeclared finds the releases of the existing config's charts and kustomizations, and the names of its secrets.
func (t *Target) readDeclared(ctx context.Context, offline bool) (_ *declared, err error) {
	d := &declared{releases: names{}, variableNames: maps.Clone(t.secretNames)}
	if t.existing == nil {
		return d, nil
	}
	env := render.Env{Dir: t.existing.Dir, Parser: t.withSources.Parser()}
	if env.Fetcher, err = fetch.New(fetch.Options{LockFile: filepath.Join(env.Dir, "cluster.lock"), Offline: offline}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Fetcher.Close()) }()

	// The files of a disabled source, or of another environment's, are not known. They are most likely in the config's folder.
	d.noteVariables(ctx, env.Dir, func(path string) bool { return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) })
	paths := slices.Clone(t.files)
	for _, s := range t.withSources.Sources {
		s.Namespace = cmp.Or(s.Namespace, "default")
		inputs := slices.Concat(s.Files, s.ValuesPaths())
		switch s.Kind() {
		case config.ChartSource:
			d.releases[s.Namespace+"/"+cmp.Or(s.Release, s.Name)] = true
		case config.KustomizeSource:
			inputs = d.noteKustomization(ctx, env, t.withSources, s)
		}
		if s.Substitute {
			paths = append(paths, inputs...)
		}
	}
	for _, path := range paths {
		for strings.ContainsAny(path, "*?[") {
			path = filepath.Dir(path)
		}
		d.noteVariables(ctx, path, func(string) bool { return true })
	}
	return d, ctx.Err()
}

// noteKustomization takes the releases of a source's helmCharts, and returns its folders.
func (d *declared) noteKustomization(ctx context.Context, env render.Env, cfg *config.Config, s config.Source) (folders []string) {
	mask := &redact.Mask{}
	var outline render.Outline
	resolved, err := cfg.ResolveAddress(ctx, s.Name, mask)
	if err == nil && !resolved.IsLocated() {
		err = errors.New("its address needs an output or a secret")
	} else if err == nil {
		env.Evaluate, resolved.Source.Namespace = resolved.Evaluate, s.Namespace
		outline, err = render.OutlineOf(ctx, env, resolved.Source)
	}
	if err != nil {
		mask.Add(cfg.Secrets()...)
		d.warnings = append(d.warnings, fmt.Sprintf("%s cannot be read: %s; if its helmCharts have one of the imported releases, delete that new source", s.Name, mask.Message(err.Error())))
		return []string{s.Kustomize}
	}
	for _, release := range outline.Releases {
		d.releases[release] = true
	}
	return outline.Folders
}

// noteVariables takes the names that a file uses, or the wanted files below a folder. It skips what it cannot read, such as a URL.
func (d *declared) noteVariables(ctx context.Context, root string, isWanted func(path string) bool) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return filepath.SkipDir
		case entry.Type().IsRegular() && isWanted(path):
			if text, _ := limited.Settings.ReadFile(path); bytes.Contains(text, []byte("${{")) {
				for _, match := range variableUse.FindAllSubmatch(text, -1) {
					d.variableNames[string(match[1])] = true
				}
			}
		}
		return ctx.Err()
	})
}
