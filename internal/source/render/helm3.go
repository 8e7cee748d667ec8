package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	chart3 "helm.sh/helm/v3/pkg/chart"
	chartutil3 "helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"
)

// Releases up to 52483e7 rendered with Helm 3. Their renderings stay in use until the chart's inputs change,
// since a new one would generate passwords and run hooks.

// fromHelm3 returns the rendering as Helm 4 would have stored the same objects. It has the present inputs
// only if Helm 3 would find the chart unchanged. That takes Helm 3 itself, because the digest covers the chart
// after its dependencies are processed, and the two differ on aliases, nulls and a values.yaml that is empty or has several documents.
func (r *renderer) fromHelm3(old *Rendering) (*Rendering, error) {
	defer muteLog()()
	converted := new(*old)
	converted.Helm, converted.Inputs, converted.Templates = helmMajor, "", map[string]string{}
	for name, text := range old.Templates {
		converted.Templates[name] = trimDocuments(text)
	}
	loaded, err := r.unprocessed.inHelm3()
	if err != nil || chartutil3.ProcessDependenciesWithMerge(loaded, r.values) != nil {
		return converted, nil // Helm 3 cannot have rendered this chart
	}
	var parts []chartPart
	for _, c := range breadthFirst(loaded) {
		part := chartPart{path: c.ChartFullPath(), metadata: c.Metadata, values: c.Values, schema: c.Schema}
		for _, file := range c.Files {
			part.files = append(part.files, &common.File{Name: file.Name, Data: file.Data})
		}
		parts = append(parts, part)
	}
	content, err := digestChart(parts, r.values)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", r.chart.Name(), err)
	}
	if r.inputsDigest(content, r.caps) == old.Inputs {
		converted.Inputs = r.inputs
	}
	return converted, nil
}

// trimDocuments drops the space at the end of each document, as Helm 3 does. That space can be part of a block scalar.
func trimDocuments(text string) string {
	documents := strings.Split(text, "\n---")
	for i, document := range documents {
		documents[i] = strings.TrimRightFunc(document, unicode.IsSpace)
	}
	return strings.Join(documents, "\n---") + "\n"
}

// unprocessedChart is a chart as it was loaded. Processing the dependencies edits a chart in place.
type unprocessedChart struct {
	// metadata is JSON, and values is the text of values.yaml.
	metadata, values, schema []byte
	hasValues                bool
	files                    []*common.File
	dependencies             []unprocessedChart
}

func beforeProcessing(c *chart.Chart) unprocessedChart {
	metadata, _ := json.Marshal(c.Metadata) // it was decoded from JSON
	u := unprocessedChart{metadata: metadata, schema: c.Schema, files: slices.Concat(c.Templates, c.Files)}
	for _, file := range c.Raw {
		if file.Name == "values.yaml" {
			u.values, u.hasValues = file.Data, true
		}
	}
	for _, dependency := range c.Dependencies() {
		u.dependencies = append(u.dependencies, beforeProcessing(dependency))
	}
	return u
}

// inHelm3 returns what Helm 3's loader gives, except that the templates are among the files.
func (u unprocessedChart) inHelm3() (*chart3.Chart, error) {
	c := &chart3.Chart{Schema: u.schema}
	if u.hasValues {
		c.Values = map[string]any{}
		if err := yaml.Unmarshal(u.values, &c.Values); err != nil {
			return nil, err
		}
	}
	for _, file := range u.files {
		c.Files = append(c.Files, &chart3.File{Name: file.Name, Data: file.Data})
	}
	for _, dependency := range u.dependencies {
		inner, err := dependency.inHelm3()
		if err != nil {
			return nil, err
		}
		c.AddDependency(inner)
	}
	return c, json.Unmarshal(u.metadata, &c.Metadata)
}
