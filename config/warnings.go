package config

import (
	"fmt"
	"reflect"
	"slices"
)

// Warnings returns what Load accepted although it is probably a mistake, such as
// ${{ secrets.NAME }} for ${{ secret.NAME }}. Each starts with its file and position.
func (c *Config) Warnings() []string { return slices.Clone(c.warnings) }

func (d *decoder) warnOfMisspellings(text string, at position, path keyPath) {
	for _, found := range d.parser.Lookalikes(text) {
		if found.Advice != "" {
			d.found.warnings = append(d.found.warnings, problem{at, path, "%s", []any{found.Warning()}})
		}
	}
}

// valuesFile identifies an entry of a source's valuesFiles.
type valuesFile struct{ source, location string }

// inlineValues are the values that win over a values file.
type inlineValues struct {
	values *node
	// fileOrder is that of the config file that names the values file.
	fileOrder int
}

// noteInlineValues must run after paths are made absolute.
func (d *decoder) noteInlineValues() {
	d.config.inlineValues = map[valuesFile]inlineValues{}
	d.config.writtenValues = map[string]*node{}
	for path, source := range d.config.enabledSources {
		d.config.writtenValues[source.Name] = d.freeMaps[path.key("values")]
		for i, location := range source.ValuesFiles {
			if values := d.freeMaps[path.key("values")]; values != nil {
				named := d.found.positions[path.key("valuesFiles").index(i)]
				d.config.inlineValues[valuesFile{source.Name, location}] = inlineValues{values, named.file.order}
			}
		}
	}
}

// ValuePlace returns the file and line of a key in a source's Values, or else of the nearest key above it, and
// whether its value defines a YAML anchor. The place is empty for a Config built in code.
func (c *Config) ValuePlace(source string, keys []string) (place string, hasAnchor bool) {
	values := c.writtenValues[source]
	if values == nil {
		return "", false
	}
	found := entry{at: values.at, value: values}
	for _, key := range keys {
		i := found.value.index(key)
		if i < 0 {
			found.hasAnchor = false
			break
		}
		found = found.value.entries[i]
	}
	return fmt.Sprintf("%s:%d", found.at.file.name, found.at.line), found.hasAnchor
}

// OverriddenValues takes the content of one of a source's ValuesFiles. It returns a warning for
// each key that has no effect because the values of an earlier config file win over it.
func (c *Config) OverriddenValues(source, location string, content map[string]any) []string {
	inline, ok := c.inlineValues[valuesFile{source, location}]
	if !ok {
		return nil
	}
	return overridden(inline.values, content, "", inline.fileOrder)
}

func overridden(values *node, content map[string]any, path keyPath, fileOrder int) []string {
	var warnings []string
	for _, e := range values.entries {
		value, set := content[e.key]
		if fields, isMap := value.(map[string]any); isMap && e.value.kind == mapNode {
			warnings = append(warnings, overridden(e.value, fields, path.key(e.key), fileOrder)...)
		} else if set && e.at.file.order < fileOrder && !reflect.DeepEqual(value, e.value.plain()) {
			warnings = append(warnings, fmt.Sprintf(
				"%s has no effect, because `values` sets it at %s and wins over every values file; set it in the overlay's `values`", path.key(e.key), e.at))
		}
	}
	return warnings
}
