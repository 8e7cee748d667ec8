package render

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// parallelFiles is above the usual number of cores, because some files are downloads.
const parallelFiles = 8

// Files reads a source's files, folders, globs and URLs, in the order given.
func Files(ctx context.Context, env Env, src config.Source) (*Output, error) {
	var locations, names []string
	seen := map[string]bool{}
	for _, entry := range src.Files {
		found := []string{entry}
		if !fetch.IsHTTP(entry) {
			var err error
			if found, err = findFiles(ctx, env, env.abs(entry)); err != nil {
				return nil, err
			}
		}
		for _, location := range found {
			if !seen[location] {
				seen[location] = true
				locations = append(locations, location)
			}
		}
		names = append(names, env.displayName(entry))
	}

	parts := make([]Output, len(locations))
	errs := make([]error, len(locations))
	var group errgroup.Group
	group.SetLimit(parallelFiles)
	for i, location := range locations {
		group.Go(func() error {
			parts[i], errs[i] = decodeFile(ctx, env, src, location)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	out := &Output{}
	for i, part := range parts {
		if errs[i] != nil {
			return nil, errs[i]
		}
		out.Objects = append(out.Objects, setSource(part.Objects, src.Name)...)
		out.Secrets = append(out.Secrets, part.Secrets...)
	}
	if len(out.Objects) == 0 {
		return nil, noObjects(strings.Join(names, ", "))
	}
	return out, nil
}

func decodeFile(ctx context.Context, env Env, src config.Source, location string) (Output, error) {
	file, err := readInput(ctx, env, src, location)
	if err != nil {
		return Output{}, err
	}
	objects, err := manifest.DecodeText(ctx, file.name, file.text)
	if err != nil {
		return Output{}, err
	}
	for _, o := range objects {
		o.Object = file.placeholders.restore(o.Object)
	}
	// An empty file may come from a failed download or generator. Accepting it would prune
	// the objects that it should have held.
	named := slices.ContainsFunc(src.Files, func(entry string) bool { return len(objects) == 0 && env.abs(entry) == location })
	if len(objects) == 0 && (fetch.IsHTTP(location) || named && strings.TrimSpace(file.text) == "") {
		return Output{}, fmt.Errorf("%s: empty, with no objects; if that is right, remove it from the source's files", file.name)
	}
	return Output{Objects: objects, Secrets: file.secrets}, nil
}

// input is a manifest or a values file, decrypted and expanded.
type input struct {
	name string
	// written is what the file holds, and text the result.
	written      string
	text         string
	secrets      []string
	placeholders substitution
}

func readInput(ctx context.Context, env Env, src config.Source, location string) (input, error) {
	file, dir := input{name: env.displayName(location)}, env.Dir
	var data []byte
	var err error
	if fetch.IsHTTP(location) {
		data, err = env.Fetcher.File(ctx, location, env.inputAuth(src, location))
	} else if err = env.checkPath(ctx, env.abs(location)); err == nil {
		dir = filepath.Dir(env.abs(location))
		data, err = readFile(file.name, env.abs(location))
	}
	if err != nil {
		return file, err
	}
	return openInput(ctx, env, src, file.name, data, dir)
}

// openInput decrypts and expands a file. Dir is where the paths in its expressions start.
func openInput(ctx context.Context, env Env, src config.Source, name string, data []byte, dir string) (input, error) {
	file := input{name: name}
	text, err := manifest.Text(name, data)
	if err != nil {
		return file, err
	}
	file.written = text
	if text, file.secrets, err = openSOPS(ctx, file.name, text); err != nil {
		return file, err
	}
	env.InputWarnings.checkExpressions(file.name, text, file.secrets)
	if src.Substitute && env.Evaluate != nil {
		if text, file.placeholders, err = substitute(env, text, dir); err != nil {
			return file, fmt.Errorf("%s: %w", file.name, err)
		}
	}
	file.text = text
	return file, nil
}

// displayName returns a path or URL for messages, without credentials.
func (e Env) displayName(location string) string {
	if fetch.IsHTTP(location) {
		return fetch.Redact(location)
	}
	return e.displayPath(e.abs(location))
}
