package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// renamedReleases warns of a new chart source that looks like one that has left the config. Its release is named
// after it, and most of its objects after the release, so they would all be made anew.
func renamedReleases(set *desired.Set, plan *Plan, inv *inventory.Inventory) []string {
	var warnings []string
	for _, source := range set.Sources {
		if source.Release == nil || cmp.Or(source.Config.Release, source.Name) != source.Name {
			continue
		}
		if _, known := inv.Releases[source.Release.Key()]; known {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(inv.Releases)) {
			namespace, release, _ := strings.Cut(key, "/")
			former := inv.Releases[key].Source
			inUse := slices.ContainsFunc(set.Sources, func(s *desired.Source) bool { return s.Release != nil && s.Release.Key() == key })
			if namespace == source.Config.Namespace && !inUse && remakes(plan, source.Name, former) {
				warnings = append(warnings, fmt.Sprintf("%s: this installs a new release, and the release %q is deleted; "+
					"if the source %q was only renamed, set `release: %[2]s` to keep its objects", source.Name, release, former))
			}
		}
	}
	return warnings
}

// remakes reports whether a source creates objects, and has nearly the same number of each kind as the former one.
func remakes(plan *Plan, source, former string) bool {
	surplus, total, creates := map[string]int{}, 0, false
	for _, step := range plan.Steps {
		if step.Entry.Source == source && !step.Entry.Implicit {
			surplus[step.Entry.Kind]++
			total, creates = total+1, creates || step.Action == report.Create
		}
	}
	for _, entry := range plan.Owned {
		if entry.Source == former && !entry.Implicit {
			surplus[entry.Kind]--
		}
	}
	different := 0
	for _, count := range surplus {
		different += max(count, -count)
	}
	return creates && different <= total/4
}
