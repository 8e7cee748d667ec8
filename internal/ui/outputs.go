package ui

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Outputs prints a deployment's outputs, one to a line.
func (o *Output) Outputs(values map[string]any) error {
	if len(values) == 0 {
		return o.Message("No outputs.")
	}
	return o.print(outputLines(0, values))
}

func outputLines(indent int, values map[string]any) []line {
	var lines []line
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text, isText := values[name].(string)
		if !isText || strings.Contains(text, "\n") {
			data, _ := json.Marshal(values[name]) // it was JSON before
			text = string(data)
		}
		lines = append(lines, line{indent: indent, spans: []span{{plain, name + ": " + text}}})
	}
	return lines
}
