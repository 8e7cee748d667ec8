package transform

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
)

// coreGroup stands for the group without a name, because an empty group in a
// match means any.
const coreGroup = "core"

func selectObjects(m config.Match, objects []*object.Object) ([]*object.Object, error) {
	if _, err := path.Match(m.Name, ""); err != nil {
		return nil, fmt.Errorf("match.name %q is not a valid glob; use *, ? and [a-z]", m.Name)
	}
	var selected []*object.Object
	for _, o := range objects {
		if matches(m, o) {
			selected = append(selected, o)
		}
	}
	return selected, nil
}

func matches(m config.Match, o *object.Object) bool {
	id := o.ID()
	named, _ := path.Match(m.Name, id.Name) // selectObjects has checked the glob.
	switch {
	case m.Name != "" && !named,
		m.Kind != "" && !strings.EqualFold(m.Kind, id.Kind),
		m.Namespace != "" && m.Namespace != id.Namespace,
		m.Group == coreGroup && id.Group != "",
		m.Group != coreGroup && m.Group != "" && m.Group != id.Group:
		return false
	}
	labels := lookup[map[string]any](o.Object, "metadata", "labels")
	for key, value := range m.Labels {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// describe names a transform by its match, so that users can find it.
func describe(t config.Transform) string {
	var terms []string
	m := t.Match
	for _, term := range [][2]string{{"group", m.Group}, {"kind", m.Kind}, {"namespace", m.Namespace}, {"name", m.Name}} {
		if term[1] != "" {
			terms = append(terms, term[0]+" "+term[1])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		terms = append(terms, "label "+key+"="+m.Labels[key])
	}
	if len(terms) == 0 {
		return fmt.Sprintf("transform %q", t.Name)
	}
	return fmt.Sprintf("transform %q (%s)", t.Name, strings.Join(terms, ", "))
}
