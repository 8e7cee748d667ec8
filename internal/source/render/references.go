package render

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// foreignReference is how 1Password, vals and Argo CD's Vault plugin name a secret that they fill in.
var foreignReference = regexp.MustCompile(`^(op://|(secret)?ref\+[a-z0-9]+://|<path:)`)

// checkReferences warns of a value that another tool would replace by a secret. PlaceOf returns "" for a value that is not the user's.
func (w *InputWarnings) checkReferences(values map[string]any, placeOf func(at fieldpath.Path, text string) string) {
	fieldpath.Walk(values, func(at fieldpath.Path, value any) bool {
		text, _ := value.(string)
		start := foreignReference.FindString(text)
		if start == "" || w == nil {
			return true
		}
		if place := placeOf(at, text); place != "" {
			w.add("%s: %s starts with %s, which kdeploy does not look up, so the chart gets that text; name it under secrets, and write ${{ secret.NAME }}",
				place, at, start)
		}
		return true
	})
}

// placeInFiles returns the line of the last file that has the text at a path, or "".
func placeInFiles(files []valuesFile, at fieldpath.Path, text string) string {
	for _, file := range slices.Backward(files) {
		if slices.ContainsFunc(file.layers, func(layer map[string]any) bool { return hasText(layer, at, text) }) {
			line, _ := lineOf(asWritten(file.written), slices.Concat(file.at, stepKeys(at)))
			return fmt.Sprintf("%s:%d", file.name, line)
		}
	}
	return ""
}

func hasText(values map[string]any, at fieldpath.Path, text string) bool {
	value, _ := at.First(values)
	return value == text
}
