package render

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Generated is what one call of a random or certificate function returned.
type Generated struct {
	Function string `json:"function"`
	Text     string `json:"text"`
	// Key is a certificate's private key.
	Key string `json:"key,omitempty"`
	// Fields are where the value ends up. They identify it in the next rendering, whose calls may come in another order.
	Fields []string `json:"fields,omitempty"`
	// StandIn says that the deployed value is not known, so its fields were given their deployed text.
	StandIn bool `json:"standIn,omitempty"`
}

// place identifies an object among renderings of one chart, even if its name is generated.
type place struct {
	template, kind string
	index          int
}

func byPlace(objects []*object.Object) map[place]*object.Object {
	all := make(map[place]*object.Object, len(objects))
	count := map[place]int{}
	for _, o := range objects {
		first := place{template: o.Origin, kind: o.GetKind()}
		all[place{o.Origin, o.GetKind(), count[first]}] = o
		count[first]++
	}
	return all
}

// field is a field of a new rendering that depends on a generated value.
type field struct {
	place  place
	object *object.Object
	path   fieldpath.Path
	// text is the field's value, and varied its value when the generated value is another.
	text, varied string
	// key names the field in every rendering.
	key string
	// hasGeneratedName is about the object, which is therefore a new one.
	hasGeneratedName bool
	// deployed is nil for a new field.
	deployed any
	// isRecorded says that the stored rendering lists all generated values that the deployed field has.
	isRecorded bool
}

func (f *field) isName() bool { return f.path.String() == "metadata.name" }

func (f *field) isPodAnnotation() bool {
	path := f.path.String()
	return strings.Contains(path, ".template.metadata.annotations") || f.place.kind == "Pod" && strings.HasPrefix(path, "metadata.annotations")
}

// trace returns the fields that each generated value reaches. It renders once for each value, with only that one changed.
func (r *renderer) trace(ctx context.Context, base *draft) ([][]*field, error) {
	reached := make([][]*field, len(base.Generated))
	generatedNames := map[place]bool{}
	for i := range reached {
		probe := r.offering(base.Generated)
		probe.vary = i + 1
		var err error
		if reached[i], err = probe.changedFields(ctx, base); err != nil {
			return nil, err
		}
		for _, f := range reached[i] {
			generatedNames[f.place] = generatedNames[f.place] || f.isName()
		}
	}
	for _, f := range slices.Concat(reached...) {
		owner := f.object.ID().String()
		if f.hasGeneratedName = generatedNames[f.place]; f.hasGeneratedName {
			owner = fmt.Sprintf("%s %d in %s", f.place.kind, f.place.index+1, f.place.template)
		}
		f.key = fieldKey(f.path, owner)
	}
	return reached, nil
}

// fieldKey is the same for a Secret's key in data and in stringData.
func fieldKey(path fieldpath.Path, owner string) string {
	return strings.Replace(path.String(), "stringData", "data", 1) + " of " + owner
}

// offering returns a renderer whose calls return these values where they fit.
func (r *renderer) offering(values []Generated) *renderer {
	other := new(*r)
	other.offers = values
	return other
}

// changedFields renders again, and returns the fields of base that come out differently.
func (r *renderer) changedFields(ctx context.Context, base *draft) ([]*field, error) {
	again, err := r.execute(ctx, base.Revision, r.upgrade, r.cluster.get)
	if isJobError(err) {
		return nil, nil // the rendering that counts has succeeded
	} else if err != nil {
		return nil, err
	}
	var fields []*field
	twins := byPlace(again.objects)
	for at, o := range byPlace(base.objects) {
		if twins[at] == nil || base.Templates[at.template] == again.Templates[at.template] {
			continue
		}
		for _, change := range fieldpath.Diff(o.Object, twins[at].Object) {
			if change.Old != nil {
				fields = append(fields, &field{place: at, object: o, path: change.Path, text: fmt.Sprint(change.Old), varied: fmt.Sprint(change.New)})
			}
		}
	}
	slices.SortStableFunc(fields, func(a, b *field) int {
		return slices.Index(base.objects, a.object) - slices.Index(base.objects, b.object)
	})
	return fields, nil
}

// lastingFields drops the fields that a chart makes random in order that they change: a pod's
// annotations, and the name of an object, with that object and the references to it.
func lastingFields(reached []*field) []*field {
	return slices.DeleteFunc(slices.Clone(reached), func(f *field) bool {
		return f.isPodAnnotation() || slices.ContainsFunc(reached, func(name *field) bool {
			return name.isName() && (name.place == f.place || strings.Contains(f.text, name.text))
		})
	})
}

// identifyingFields returns for each value the fields that it is kept for. A value without any is generated anew.
func identifyingFields(values []Generated, reached [][]*field) [][]*field {
	identifying := make([][]*field, len(values))
	type call struct {
		function string
		length   int
	}
	callOf := func(value Generated) call {
		if strings.HasPrefix(value.Function, "gen") {
			return call{function: value.Function} // keys and certificates vary in length
		}
		return call{value.Function, len(value.Text)}
	}
	lasts := map[call]bool{}
	for i, value := range values {
		if identifying[i] = lastingFields(reached[i]); len(identifying[i]) > 0 {
			lasts[callOf(value)] = true
		}
	}
	// A checksum includes the Secret's template, and so repeats its calls. What those return must stay too.
	for i, value := range values {
		isOther := func(f *field) bool { return !f.isPodAnnotation() || shows(f.text, value.Text) }
		if lasts[callOf(value)] && !slices.ContainsFunc(reached[i], isOther) {
			identifying[i] = reached[i]
		}
	}
	return identifying
}

// markGenerated fills in the objects' Generated: the fields with a new random value, or with the time.
func (r *renderer) markGenerated(ctx context.Context, next *draft) error {
	fields := next.unkept
	if r.content.mentions("now") {
		later := r.offering(next.Generated)
		later.now = r.now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second)
		timed, err := later.changedFields(ctx, next)
		if err != nil {
			return err
		}
		fields = slices.Concat(fields, timed)
	}
	for o, paths := range next.pathsOf(fields) {
		o.Generated = paths
	}
	return nil
}

// pathsOf finds fields of another rendering of the same inputs in this one.
func (d *draft) pathsOf(fields []*field) map[*object.Object][]fieldpath.Path {
	paths, objects := map[*object.Object][]fieldpath.Path{}, byPlace(d.objects)
	for _, f := range fields {
		if o := objects[f.place]; o != nil && !slices.ContainsFunc(paths[o], f.path.Covers) {
			paths[o] = append(paths[o], f.path)
		}
	}
	return paths
}

func byID(objects []*object.Object) map[object.ID]*object.Object {
	all := make(map[object.ID]*object.Object, len(objects))
	for _, o := range objects {
		all[o.ID()] = o
	}
	return all
}
