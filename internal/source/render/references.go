package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// foreignReference is how 1Password, vals and Argo CD's Vault plugin name a secret that they fill in.
var foreignReference = regexp.MustCompile(`^(op://|(secret)?ref\+[a-z0-9]+://|<path:)`)

// checkReferences warns of a value that another tool would replace by a secret. Values are the others merged.
func (w *InputWarnings) checkReferences(values, inline map[string]any, files []valuesFile) {
	fieldpath.Walk(values, func(at fieldpath.Path, value any) bool {
		text, _ := value.(string)
		if start := foreignReference.FindString(text); start != "" && w != nil {
			w.add("%s: %s starts with %s, which kdeploy does not look up, so the chart gets that text; name it under secrets, and write ${{ secret.NAME }}",
				w.placeOf(at, inline, files), at, start)
		}
		return true
	})
}

// placeOf returns the file and line of the value that wins.
func (w *InputWarnings) placeOf(at fieldpath.Path, inline map[string]any, files []valuesFile) string {
	for _, file := range slices.Backward(files) {
		if !at.Exists(inline) && slices.ContainsFunc(file.layers, at.Exists) {
			line, _ := lineOf(asWritten(file.written), slices.Concat(file.at, stepKeys(at)))
			return fmt.Sprintf("%s:%d", file.name, line)
		}
	}
	place, _ := w.config.ValuePlace(w.source.Name, stepKeys(at))
	return cmp.Or(place, "values")
}
