// Package chartkeys finds the keys of a user's values that a chart does not know, without rendering it. A rendering
// cannot tell a typo from a key whose feature is switched off.
package chartkeys

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// Path leads from the top of the values to a key.
type Path []string

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// String quotes a key that has a dot or another unusual character.
func (p Path) String() string {
	keys := slices.Clone(p)
	for i, key := range keys {
		if !plainKey.MatchString(key) {
			keys[i] = strconv.Quote(key)
		}
	}
	return strings.Join(keys, ".")
}

func (p Path) with(keys ...string) Path { return slices.Concat(p, keys) }

// Chart is all in a chart that can name a key.
type Chart struct {
	Defaults map[string]any
	Schema   []byte
	// Templates are run, and Files may be run through tpl.
	Templates, Files []*common.File
	IsLibrary        bool
	// Conditions and Tags switch its dependencies on and off.
	Conditions, Tags []string
	// Subcharts are by name or alias, and include the disabled ones.
	Subcharts map[string]*Chart
}

// Of takes a chart whose dependencies have not been processed, since that removes the disabled ones.
func Of(c *chart.Chart) *Chart {
	own := &Chart{
		Defaults: c.Values, Schema: c.Schema, Templates: c.Templates,
		IsLibrary: c.Metadata.Type == "library", Subcharts: map[string]*Chart{},
	}
	for _, file := range c.Files {
		if !strings.HasPrefix(file.Name, "crds/") && !strings.HasSuffix(file.Name, ".md") {
			own.Files = append(own.Files, file)
		}
	}
	for _, wanted := range c.Metadata.Dependencies {
		own.Tags = append(own.Tags, wanted.Tags...)
		own.Conditions = append(own.Conditions, strings.FieldsFunc(wanted.Condition, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	for _, dependency := range c.Dependencies() {
		subchart, isListed := Of(dependency), false
		for _, wanted := range c.Metadata.Dependencies {
			if wanted.Name == dependency.Name() && chartutil.IsCompatibleRange(wanted.Version, dependency.Metadata.Version) {
				own.Subcharts[cmp.Or(wanted.Alias, wanted.Name)], isListed = subchart, true
			}
		}
		if !isListed {
			own.Subcharts[dependency.Name()] = subchart
		}
	}
	return own
}

// all yields the chart and its subcharts, each with the place of its values.
func (c *Chart) all(yield func(Path, *Chart) bool) { c.allAt(nil, yield) }

func (c *Chart) allAt(at Path, yield func(Path, *Chart) bool) bool {
	if !yield(at, c) {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(c.Subcharts)) {
		if !c.Subcharts[name].allAt(at.with(name), yield) {
			return false
		}
	}
	return true
}

// Unknown is a key that a chart does not know. The keys below it are not listed.
type Unknown struct {
	Path Path
	// Nearest is the known key that was probably meant, if there is one.
	Nearest Path
	// IsGlobal says that it is under a chart's global.
	IsGlobal bool
}

// InDefaults returns the keys of values that the chart's defaults have, and whether all others are in free-form maps.
// It is cheap, since it reads neither a schema nor a template.
func (c *Chart) InDefaults(values map[string]any) (keys []string, isAll bool) {
	known, unknown := c.declared().match(nil, values)
	for _, path := range known {
		keys = append(keys, path.String())
	}
	return keys, len(unknown) == 0
}

// Unknown returns the keys of values that are in no defaults and no schema, and that no template names or passes on.
// A chart can make it take any amount of time and memory.
func (c *Chart) Unknown(values map[string]any) []Unknown {
	keys := c.declared()
	for at, one := range c.all {
		addSchema(keys, at, one.Schema, valuesAt(values, at))
	}
	addTemplates(keys, c, values)
	_, paths := keys.match(nil, values)
	var unknown []Unknown
	for _, path := range paths {
		unknown = append(unknown, Unknown{Path: path, Nearest: keys.nearest(path), IsGlobal: keys.globalIn(path) >= 0})
	}
	return unknown
}

func (c *Chart) declared() *tree {
	keys := &tree{}
	for at := range c.all {
		keys.insert(at).isChart = true
	}
	for at, one := range c.all {
		keys.addDefaults(at, one.Defaults)
		for _, condition := range one.Conditions {
			keys.add(at.with(strings.Split(condition, ".")...))
		}
		for _, tag := range one.Tags {
			keys.add(Path{"tags", tag})
		}
	}
	return keys
}

func valuesAt(values map[string]any, at Path) map[string]any {
	for _, key := range at {
		values, _ = values[key].(map[string]any)
	}
	return values
}
