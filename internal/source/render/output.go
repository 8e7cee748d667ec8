package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Warnings are for the objects and hooks that the transforms have left.
func (out *Output) Warnings(transformed []*object.Object) []string {
	var warnings []string
	if out.warning != "" {
		warnings = append(warnings, out.warning)
	}
	if fields := writtenFields(out.regenerated, transformed); len(fields) > 0 {
		warnings = append(warnings, "these values are generated anew: "+summarize(fields))
	}
	return warnings
}

// CheckGenerated fails if applying the transformed objects and hooks would change a generated value unasked.
func (out *Output) CheckGenerated(transformed []*object.Object) error {
	fields := writtenFields(out.lost, transformed)
	if len(fields) == 0 {
		return nil
	}
	return fmt.Errorf("the chart generates %s, and this change cannot be made with what is deployed there; set that in the chart's values, or %s",
		summarize(fields), out.regenerateAdvice)
}

// writtenFields leaves out the fields that a transform ignores or has removed, and hooks that no upgrade runs.
func writtenFields(paths map[*object.Object][]fieldpath.Path, transformed []*object.Object) (fields []string) {
	for _, o := range transformed {
		if len(paths[o]) == 0 {
			continue
		}
		if events := hookEvents(o.Unstructured); len(events) > 0 && !slices.Contains(events, "pre-upgrade") && !slices.Contains(events, "post-upgrade") {
			continue
		}
		for _, path := range paths[o] {
			if !slices.ContainsFunc(o.Ignored, func(mark object.Mark) bool { return mark.Path.Covers(path) }) && path.Exists(o.Object) {
				fields = append(fields, fmt.Sprintf("%s of %s", path, o.ID()))
			}
		}
	}
	return fields
}

// summarize lists the first few names.
func summarize(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
