package render

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// chartValues merges as kustomize does: valuesInline with the valuesFile, which is the chart's own by default, and then the additionalValuesFiles.
func (t *kustomizeTree) chartValues(ctx context.Context, at folder, spec helmChart, loaded *chart.Chart) (values map[string]any, secrets []string, err error) {
	var files []valuesFile
	mergeFile := func(location string) error {
		file, err := t.readValues(ctx, at, spec, loaded, location)
		if err != nil {
			return err
		}
		secrets = append(secrets, file.secrets...)
		t.addSecrets(file.secrets...)
		layers, duplicate, err := manifest.Values(ctx, file.name, []byte(file.text))
		if duplicate != "" {
			t.env.InputWarnings.add("%s (the last one wins, as in Helm)", duplicate)
		}
		for i, layer := range layers {
			layers[i] = file.placeholders.restore(layer)
			mergeValues(values, layers[i])
		}
		files = append(files, valuesFile{input: file, layers: layers})
		return err
	}
	if values = map[string]any{}; spec.ValuesFile != "" {
		err = mergeFile(spec.ValuesFile)
	} else {
		values, err = copyValues(loaded.Values)
	}
	if err == nil {
		values, err = mergeInline(values, spec.ValuesInline, spec.ValuesMerge)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, location := range spec.AdditionalValuesFiles {
		if err := mergeFile(location); err != nil {
			return nil, nil, err
		}
	}
	t.env.InputWarnings.checkReferences(values, func(at fieldpath.Path, text string) string {
		if hasText(spec.ValuesInline, at, text) {
			return spec.place + ": helmCharts: " + spec.Name
		}
		return placeInFiles(files, at, text)
	})
	helmNumbers(values)
	return values, secrets, nil
}

// readValues also finds a file in the folder into which kustomize would have pulled the chart.
func (t *kustomizeTree) readValues(ctx context.Context, at folder, spec helmChart, loaded *chart.Chart, location string) (input, error) {
	name, data, err := t.read(ctx, at, location)
	if inChart, ok := relativeTo(spec.dirIn(at), filepath.Join(at.dir, location)); ok && isMissing(err) {
		for _, file := range loaded.Raw {
			if file.Name == filepath.ToSlash(inChart) {
				name, data, err = location, file.Data, nil
			}
		}
	}
	if err != nil {
		return input{}, err
	}
	dir := t.env.Dir
	if at.repo == "" && !fetch.IsHTTP(location) {
		dir = filepath.Dir(t.env.abs(name))
	}
	return openInput(ctx, t.env, t.src, name, data, dir)
}

// mergeInline uses kustomize's own merge, in which a null removes a key before Helm sees it.
func mergeInline(values, inline map[string]any, mode string) (map[string]any, error) {
	over, under := inline, values
	switch mode {
	case "", "override":
	case "merge":
		over, under = values, inline
	case "replace":
		under = nil
	default:
		return nil, fmt.Errorf("valuesMerge is %q; write override, merge or replace", mode)
	}
	switch {
	case len(inline) == 0:
		return values, nil
	case len(under) == 0:
		return copyValues(over)
	}
	var nodes [2]*kyaml.RNode
	for i, layer := range []map[string]any{over, under} {
		data, err := json.Marshal(layer)
		if err == nil {
			nodes[i], err = kyaml.Parse(string(data))
		}
		if err != nil {
			return nil, err
		}
	}
	merged, err := merge2.Merge(nodes[0], nodes[1], kyaml.MergeOptions{})
	if err == nil {
		values, err = merged.Map()
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": node contents") // which are values
		return nil, fmt.Errorf("valuesInline does not fit the values that it is merged with: %s; give each key the same type in both, or set valuesMerge: replace", cause)
	}
	return copyValues(values)
}

// copyValues also gives the numbers the types that a values file has.
func copyValues(values map[string]any) (map[string]any, error) {
	copied := map[string]any{}
	data, err := json.Marshal(values)
	if err == nil && len(values) > 0 {
		err = utiljson.Unmarshal(data, &copied)
	}
	return copied, err
}
