package helmimport

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// fluxLabelPrefix starts the labels by which Flux marks a release's objects as its own. They are not carried over.
const fluxLabelPrefix = "helm.toolkit.fluxcd.io/"

// pair is an object as the chart prints it and as Helm has it. One of the two may be nil.
type pair struct {
	printed, inHelm *object.Object
	// isOccasional is set for an object that not every rendering has, or not under that name.
	isOccasional bool
}

// identity tells a hook from an object of the same name.
type identity struct {
	object.ID
	events string
}

func identityOf(o *object.Object) identity {
	events, _, _ := unstructured.NestedString(o.Object, "metadata", "annotations", "helm.sh/hook")
	return identity{o.ID(), events}
}

func isHook(o *object.Object) bool { return identityOf(o).events != "" }

// pairObjects leaves out the occasional objects that only one side has.
func pairObjects(printed, inHelm, occasional []*object.Object) []pair {
	isOccasional := map[identity]bool{}
	for _, o := range occasional {
		isOccasional[identityOf(o)] = true
	}
	unpaired := map[identity]*object.Object{}
	for _, o := range inHelm {
		unpaired[identityOf(o)] = o
	}
	var pairs []pair
	for _, o := range printed {
		id := identityOf(o)
		hasGeneratedName := slices.ContainsFunc(o.Generated, func(path fieldpath.Path) bool { return path.String() == "metadata.name" })
		pairs = append(pairs, pair{printed: o, inHelm: unpaired[id], isOccasional: isOccasional[id] || hasGeneratedName})
		delete(unpaired, id)
	}
	for _, o := range inHelm {
		id := identityOf(o)
		if unpaired[id] != o {
			continue
		}
		renamed := slices.IndexFunc(pairs, func(p pair) bool {
			return p.inHelm == nil && p.isOccasional && p.printed.GetKind() == o.GetKind() && identityOf(p.printed).events == id.events
		})
		if renamed >= 0 {
			pairs[renamed].inHelm = o
		} else {
			pairs = append(pairs, pair{inHelm: o, isOccasional: isOccasional[id]})
		}
	}
	return slices.DeleteFunc(pairs, func(p pair) bool { return p.isOccasional && !p.isWhole() })
}

func (p pair) isWhole() bool { return p.printed != nil && p.inHelm != nil }

func (p pair) object() *object.Object { return cmp.Or(p.inHelm, p.printed) }

// changes lead from the printed object to Helm's. They leave out what differs between Helm's own renderings too.
func (p pair) changes() []fieldpath.Change {
	if !p.isWhole() {
		return nil
	}
	return slices.DeleteFunc(fieldpath.Diff(comparedFields(p.printed), comparedFields(p.inHelm)), func(c fieldpath.Change) bool {
		key := c.Path[len(c.Path)-1].Key
		return slices.ContainsFunc(p.printed.Generated, func(generated fieldpath.Path) bool { return generated.Covers(c.Path) }) ||
			c.Path.String() == "metadata.name" || (key == "labels" || key == "annotations") && fields.IsEmpty(c.Old) && fields.IsEmpty(c.New)
	})
}

// comparedFields returns a copy without nulls, which a post-renderer may drop, and without Flux's labels.
// It always has labels and annotations, so that each of those is a change of its own.
func comparedFields(o *object.Object) map[string]any {
	copied, _ := object.WithoutNulls(o.Object).(map[string]any)
	metadata, _ := copied["metadata"].(map[string]any)
	for _, field := range []string{"labels", "annotations"} {
		entries, isMap := metadata[field].(map[string]any)
		if !isMap {
			metadata[field] = map[string]any{}
		}
		maps.DeleteFunc(entries, func(key string, _ any) bool { return field == "labels" && strings.HasPrefix(key, fluxLabelPrefix) })
	}
	return copied
}

func differencesIn(source string, pairs []pair) (differences []Difference) {
	for _, p := range pairs {
		whole := Difference{Source: source, Object: p.object().ID().String()}
		if !p.isWhole() {
			differences = append(differences, whole)
		}
		for _, change := range p.changes() {
			differences = append(differences, Difference{Source: source, Object: whole.Object, Path: change.Path.String()})
		}
	}
	return differences
}

func copyOf(o *object.Object) *object.Object {
	return &object.Object{Unstructured: o.DeepCopy(), Origin: o.Origin, Generated: o.Generated}
}

func copiesOf(objects []*object.Object) []*object.Object {
	copies := make([]*object.Object, len(objects))
	for i, o := range objects {
		copies[i] = copyOf(o)
	}
	return copies
}
