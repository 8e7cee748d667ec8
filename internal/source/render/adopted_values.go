package render

import (
	"maps"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// A release's values are not all in its Config. With --reuse-values Helm replaces the stored chart's defaults with
// the values of the revision before, and Flux merges its valuesFiles into them. So only what the templates see can be compared.

// HasValuesOf reports whether the templates see the same values as in Helm's release, and the same dependencies are enabled.
func (c *Chart) HasValuesOf(deployed *release.Release) bool {
	ours, ourErr := c.coalesce(c.chart.Values, c.values)
	theirs, theirErr := c.coalesce(deployed.Chart.Values, deployed.Config)
	return ourErr == nil && theirErr == nil && sameValues(ours, theirs) && maps.Equal(dependenciesOf(c.chart), dependenciesOf(deployed.Chart))
}

// ValuesOf returns the values with which the chart's templates see what they saw in Helm's release.
// They are the release's own, and those in which its stored chart differs from this one.
func (c *Chart) ValuesOf(deployed *release.Release) (map[string]any, error) {
	ours, err := c.coalesce(c.chart.Values, deployed.Config)
	if err != nil {
		return nil, err
	}
	theirs, err := c.coalesce(deployed.Chart.Values, deployed.Config)
	if err != nil {
		return nil, err
	}
	missing := overrides(ours, theirs)
	dropInheritedGlobals(c.chart, missing, theirs)
	values := map[string]any{}
	for _, layer := range []map[string]any{deployed.Config, missing} {
		// A copy, since the merge writes the later layer into the earlier one's maps.
		copied, _ := mapTexts(layer, func(text string) string { return text }).(map[string]any)
		mergeValues(values, copied)
	}
	return values, nil
}

// coalesce returns what the templates would see if the chart had these defaults. It leaves out nulls, on which Helm 3 and Helm 4 differ.
func (c *Chart) coalesce(defaults, values map[string]any) (map[string]any, error) {
	defer muteLog()()
	withDefaults := new(*c.chart)
	withDefaults.Values = defaults
	all, err := commonutil.CoalesceValues(withDefaults, values)
	fields, _ := object.WithoutNulls(all.AsMap()).(map[string]any)
	return fields, err
}

// overrides returns the values that turn base into wanted. A null removes a key.
func overrides(base, wanted map[string]any) map[string]any {
	changed := map[string]any{}
	for key := range base {
		if _, stays := wanted[key]; !stays {
			changed[key] = nil
		}
	}
	for key, value := range wanted {
		inBase, baseIsMap := base[key].(map[string]any)
		if fields, isMap := value.(map[string]any); isMap && baseIsMap {
			if inner := overrides(inBase, fields); len(inner) > 0 {
				changed[key] = inner
			}
		} else if len(fieldpath.Diff(map[string]any{key: base[key]}, map[string]any{key: value})) > 0 {
			changed[key] = value
		}
	}
	return changed
}

// dropInheritedGlobals removes from changed the dependencies' copies of their parent's globals. All is what the parent's templates see.
func dropInheritedGlobals(parent *chart.Chart, changed, all map[string]any) {
	inherited, _ := all[common.GlobalKey].(map[string]any)
	for _, dependency := range parent.Dependencies() {
		own, isChanged := changed[dependency.Name()].(map[string]any)
		if !isChanged {
			continue
		}
		seen, _ := all[dependency.Name()].(map[string]any)
		dropInheritedGlobals(dependency, own, seen)
		globals, _ := own[common.GlobalKey].(map[string]any)
		if dropKeys(globals, inherited); len(globals) == 0 {
			delete(own, common.GlobalKey)
		}
		if len(own) == 0 {
			delete(changed, dependency.Name())
		}
	}
}

// dropKeys removes from values the keys that other has, at any depth.
func dropKeys(values, other map[string]any) {
	for key, value := range other {
		inner, isMap := values[key].(map[string]any)
		otherInner, otherIsMap := value.(map[string]any)
		if dropKeys(inner, otherInner); !isMap || !otherIsMap || len(inner) == 0 {
			delete(values, key)
		}
	}
}

// sameValues takes a number for its text, which is what a secret expression gives.
func sameValues(ours, theirs map[string]any) bool {
	return !slices.ContainsFunc(fieldpath.Diff(theirs, ours), func(change fieldpath.Change) bool {
		switch number := change.Old.(type) {
		case int64:
			return change.New != strconv.FormatInt(number, 10)
		case float64:
			return change.New != strconv.FormatFloat(number, 'f', -1, 64)
		default:
			return true
		}
	})
}
