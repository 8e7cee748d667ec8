package render

import (
	"context"
	"encoding/json"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

type valuesFile struct {
	input
	layers []map[string]any
}

// loadValues merges the values files in order, and the inline values over them.
func loadValues(ctx context.Context, env Env, src config.Source) (values map[string]any, files []valuesFile, err error) {
	values = map[string]any{}
	for _, location := range src.ValuesFiles {
		file, err := readInput(ctx, env, src, location)
		if err != nil {
			return nil, nil, err
		}
		layers, duplicate, err := manifest.Values(ctx, file.name, file.data)
		if err != nil {
			return nil, nil, err
		}
		if duplicate != "" {
			env.InputWarnings.add("%s (the last one wins, as in Helm)", duplicate)
		}
		for i, layer := range layers {
			layer = file.placeholders.restore(layer)
			// A copy, since the merge writes later layers into this one's maps.
			layers[i], _ = mapTexts(layer, func(text string) string { return text }).(map[string]any)
			env.InputWarnings.checkOverridden(file.name, location, layer)
			mergeValues(values, layer)
		}
		files = append(files, valuesFile{file, layers})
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
