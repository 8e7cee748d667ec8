package helmimport

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/transform"
)

var (
	checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)
	// exponent is how Helm prints a whole number of a million or more.
	exponent      = regexp.MustCompile(`\d(\.\d+)?e\+\d\d`)
	imageVersion  = regexp.MustCompile(`(:[\w.-]+)?(@\w+:\w+)?$`)
	globCharacter = regexp.MustCompile(`[*?\[\\]`)
)

// carryOver returns the transforms that turn the printed objects into Helm's, and the objects that only Helm has.
// HasCRDs says that the chart has a crds/ folder, which transforms reach and post-renderers do not.
func carryOver(pairs []pair, hasCRDs bool) (transforms []config.Transform, added []*object.Object) {
	var printed []*object.Object
	var whole []*pair
	for _, p := range pairs {
		if p.printed != nil {
			printed = append(printed, p.printed)
		}
		if p.isWhole() {
			whole = append(whole, &p)
		}
	}
	for _, p := range pairs {
		if p.inHelm == nil {
			transforms = append(transforms, config.Transform{Name: "exclude", Match: matchOf(p.printed, printed)})
		} else if p.printed == nil && !isHook(p.inHelm) {
			added = append(added, p.inHelm)
		}
	}
	for _, field := range []string{"labels", "annotations"} {
		transforms = append(transforms, commonMetadata(field, whole, hasCRDs)...)
	}
	for _, p := range whole {
		if p.isOccasional || len(p.changes()) == 0 {
			continue
		}
		match := matchOf(p.printed, printed)
		if t := (config.Transform{Name: "images", Match: match, Rewrite: p.movedImages()}); len(t.Rewrite) > 0 && p.try(t) {
			transforms = append(transforms, t)
		}
		for _, merge := range p.mergePatches() {
			if t := (config.Transform{Name: "patch", Match: match, Merge: merge}); p.try(t) {
				transforms = append(transforms, t)
				break
			}
		}
	}
	return transforms, added
}

// matchOf selects one object among all, with as few fields as that takes.
func matchOf(o *object.Object, all []*object.Object) config.Match {
	id := o.ID()
	match := config.Match{Kind: id.Kind, Name: globCharacter.ReplaceAllString(id.Name, `\$0`)}
	for _, other := range all {
		if other.GetKind() != id.Kind || other.GetName() != id.Name {
			continue
		}
		if other.GetNamespace() != id.Namespace {
			match.Namespace = id.Namespace
		}
		if other.ID().Group != id.Group {
			match.Group = cmp.Or(id.Group, "core")
		}
	}
	return match
}

// try applies a transform to the printed object if that brings it closer to Helm's, and would leave Helm's as it is.
func (p *pair) try(t config.Transform) bool {
	after := pair{printed: copyOf(p.printed), inHelm: p.inHelm}
	again := pair{printed: copyOf(p.inHelm), inHelm: p.inHelm}
	if _, err := transform.Apply([]config.Transform{t}, []*object.Object{after.printed, again.printed}, transform.Env{}); err != nil {
		return false
	}
	if len(again.changes()) > 0 || len(after.changes()) >= len(p.changes()) || t.Name == "patch" && slices.ContainsFunc(after.changes(), mayBePinned) {
		return false
	}
	p.printed = after.printed
	return true
}

// commonMetadata returns transforms for the labels or annotations that all of Helm's objects have gained, and applies them.
// Hooks are not asked, since Helm 3 does not post-render them.
func commonMetadata(field string, pairs []*pair, byKind bool) (transforms []config.Transform) {
	var common map[string]string
	kinds := map[string]bool{}
	ordinary := slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return isHook(p.inHelm) })
	for i, p := range ordinary {
		gained := map[string]string{}
		for _, change := range p.changes() {
			if value, isText := change.New.(string); isText && len(change.Path) == 3 && change.Path[0].Key == "metadata" && change.Path[1].Key == field {
				gained[change.Path[2].Key] = value
			}
		}
		if kinds[p.inHelm.GetKind()] = true; i == 0 {
			common = gained
		}
		maps.DeleteFunc(common, func(key, value string) bool { other, has := gained[key]; return !has || other != value })
	}
	if len(common) == 0 || len(ordinary) < 2 {
		return nil
	}
	if !byKind {
		kinds = map[string]bool{"": true}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		t := config.Transform{Name: field, Match: config.Match{Kind: kind}, Set: common}
		for _, p := range pairs {
			p.try(t)
		}
		transforms = append(transforms, t)
	}
	return transforms
}

// movedImages returns the new names of images that have kept their tag. A patch would hold that tag when the chart has a later one.
func (p pair) movedImages() map[string]string {
	moved := map[string]string{}
	for _, change := range p.changes() {
		printed, _ := change.Old.(string)
		inHelm, _ := change.New.(string)
		version := imageVersion.FindString(printed)
		if change.Path[len(change.Path)-1].Key == "image" && printed != "" && inHelm != "" && version == imageVersion.FindString(inHelm) {
			moved[strings.TrimSuffix(printed, version)] = strings.TrimSuffix(inHelm, version)
		}
	}
	return moved
}

// mayBePinned reports whether a patch may hold a field at Helm's value. It must not hold a checksum or a whole file, which have to follow
// the values, nor a text that another version of Helm has only spelled differently.
func mayBePinned(change fieldpath.Change) bool {
	printed, wasText := change.Old.(string)
	inHelm, isText := change.New.(string)
	if !wasText || !isText {
		return true
	}
	inDigits := exponent.ReplaceAllStringFunc(inHelm, func(text string) string {
		number, _ := strconv.ParseFloat(text, 64) // the pattern admits only numbers
		return textOf(number)
	})
	return !checksum.MatchString(printed) && !strings.Contains(printed, "\n") && strings.TrimSpace(printed) != strings.TrimSpace(inDigits)
}

// mergePatches returns patches for the changes that may be pinned, with the simplest first.
func (p pair) mergePatches() []map[string]any {
	pinned := slices.DeleteFunc(p.changes(), func(change fieldpath.Change) bool { return !mayBePinned(change) })
	if len(pinned) == 0 {
		return nil
	}
	from, to := comparedFields(p.printed), comparedFields(p.inHelm)
	for _, change := range fieldpath.Diff(from, to) {
		if !slices.ContainsFunc(pinned, func(other fieldpath.Change) bool { return slices.Equal(other.Path, change.Path) }) {
			to = fields.Rewrite(to, from, change.Path, func(_ fieldpath.Path, _, printed any) any { return printed })
		}
	}
	var patch map[string]any
	// Strategic merge panics on a null in a list.
	if err := fault.CatchPanic(func() (err error) { patch, err = mergePatch(p.printed, from, to); return err }); err != nil {
		return nil // the changes stay, and are listed
	}
	// A patch that replaces a whole list would hold, and show, the generated values in it.
	if slices.ContainsFunc(p.printed.Generated, func(path fieldpath.Path) bool { return path.Exists(patch) }) {
		return nil
	}
	unordered, _ := withoutOrder(patch).(map[string]any)
	return []map[string]any{unordered, patch}
}

// mergePatch returns the kind of patch that the patch transform applies to an object like o.
func mergePatch(o *object.Object, from, to map[string]any) (patch map[string]any, _ error) {
	if builtIn, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil && !o.ID().IsCRD() {
		return strategicpatch.CreateTwoWayMergeMapPatch(from, to, builtIn)
	}
	fromJSON, fromErr := json.Marshal(from)
	toJSON, toErr := json.Marshal(to)
	data, err := jsonpatch.CreateMergePatch(fromJSON, toJSON)
	if err := cmp.Or(fromErr, toErr, err); err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(data, &patch)
	return patch, err
}

// withoutOrder copies a strategic merge patch without its directives for the order of list items.
func withoutOrder(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, child := range value {
			if !strings.HasPrefix(key, "$setElementOrder/") {
				copied[key] = withoutOrder(child)
			}
		}
		return copied
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutOrder(item)
		}
		return items
	default:
		return value
	}
}
