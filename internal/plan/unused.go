package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/internal/source/desired"
)

// unusedIgnores warns of paths that select nothing. Only the plan can tell,
// because a field that others set need not be in any manifest.
func unusedIgnores(set *desired.Set, steps []*Step) []string {
	if slices.ContainsFunc(set.Sources, func(s *desired.Source) bool { return !s.Selected || s.Waiting }) {
		return nil
	}
	used := map[string]bool{}
	for _, step := range steps {
		for _, mark := range step.Object.Ignored {
			if path := mark.Path.String(); mark.Transform == "ignore" && step.manifest != nil {
				// Only the metadata of a live CRD was read, so the field may exist.
				live := step.Live != nil && (step.Entry.IsCRD() || mark.Path.Exists(step.Live.Object))
				used[path] = used[path] || live || mark.Path.Exists(step.manifest.Object)
			}
		}
	}
	var warnings []string
	for _, path := range slices.Sorted(maps.Keys(used)) {
		if !used[path] {
			warnings = append(warnings, fmt.Sprintf(`transform "ignore": the path %s matches no field so far, in the sources or in the cluster; check its spelling`, path))
		}
	}
	return warnings
}
