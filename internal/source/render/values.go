package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

type valuesFile struct {
	input
	layers []map[string]any
	// at are the keys above the values.
	at []string
}

// readValuesFile returns no layers for an optional file that has none.
func readValuesFile(ctx context.Context, env Env, src config.Source, entry config.ValuesFile) (file valuesFile, err error) {
	if _, err := os.Lstat(env.abs(entry.Path)); entry.Optional && errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if file.input, err = readInput(ctx, env, src, entry.Path); err != nil {
		return file, err
	}
	documents, duplicate, err := manifest.Values(ctx, file.name, []byte(file.text))
	if err != nil {
		return file, err
	}
	if duplicate != "" {
		env.InputWarnings.add("%s (the last one wins, as in Helm)", duplicate)
	}
	for _, document := range documents {
		file.layers = append(file.layers, file.placeholders.restore(document))
	}
	if entry.At == "" {
		return file, nil
	}
	return file.narrowed(entry)
}

// narrowed keeps only the values at the entry's place. Of the file's documents, one must have that.
func (f valuesFile) narrowed(entry config.ValuesFile) (valuesFile, error) {
	path, err := fieldpath.Parse(entry.At)
	if err != nil {
		return f, err
	}
	documents := f.layers
	f.layers, f.at = nil, stepKeys(path)
	for _, document := range documents {
		value, found := path.First(document)
		if values, isMap := value.(map[string]any); isMap || found && value == nil {
			f.layers = append(f.layers, values)
		} else if found {
			return f, fmt.Errorf("%s: %s is not a map of keys and values; check at", f.name, entry.At)
		}
	}
	switch {
	case len(f.layers) > 1:
		return f, fmt.Errorf("%s: %d of its documents have %s; move the one that is meant to a file of its own", f.name, len(f.layers), entry.At)
	case len(f.layers) == 0 && !entry.Optional:
		return f, fmt.Errorf("%s has nothing at %s; check at, or set optional: true", f.name, entry.At)
	}
	return f, nil
}

func stepKeys(path fieldpath.Path) (keys []string) {
	for _, step := range path {
		keys = append(keys, step.Key)
	}
	return keys
}

// loadValues merges the values files in order, and the inline values over them.
func loadValues(ctx context.Context, env Env, src config.Source) (values map[string]any, files []valuesFile, err error) {
	values = map[string]any{}
	for _, entry := range src.ValuesFiles {
		file, err := readValuesFile(ctx, env, src, config.ParseValuesFile(entry))
		if err != nil {
			return nil, nil, err
		}
		for _, layer := range file.layers {
			env.InputWarnings.checkOverridden(file.name, entry, layer)
			// A copy, since the merge writes later layers into this one's maps.
			copied, _ := mapTexts(layer, func(text string) string { return text }).(map[string]any)
			mergeValues(values, copied)
		}
		files = append(files, file)
	}
	// The round trip copies the values, and gives those built in code JSON's types.
	var inline map[string]any
	data, err := json.Marshal(src.Values)
	if err == nil {
		err = utiljson.Unmarshal(data, &inline)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("values: %w", err)
	}
	mergeValues(values, inline)
	env.InputWarnings.checkReferences(values, func(at fieldpath.Path, text string) string {
		if !at.Exists(inline) {
			return placeInFiles(files, at, text)
		}
		place, _ := env.InputWarnings.config.ValuePlace(src.Name, stepKeys(at))
		return cmp.Or(place, "values")
	})
	helmNumbers(values)
	return values, files, nil
}

// mergeValues keeps null, with which Helm removes a default.
func mergeValues(base, over map[string]any) {
	for key, value := range over {
		lower, lowerIsMap := base[key].(map[string]any)
		if upper, isMap := value.(map[string]any); isMap && lowerIsMap {
			mergeValues(lower, upper)
		} else {
			base[key] = value
		}
	}
}

// helmNumbers converts integers to float64, which is what Helm gives a chart. Large ones
// stay integers, because a template would print the float as 1e+06.
func helmNumbers(value any) any {
	const firstWithExponent = 1_000_000
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = helmNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = helmNumbers(item)
		}
	case int64:
		if -firstWithExponent < v && v < firstWithExponent {
			return float64(v)
		}
	}
	return value
}
