package render

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// A value that is deployed only as a hash cannot be read back. The chart then gets a stand-in, and the fields
// that the stand-in reaches get their deployed text. That is right only while nothing else changes them.

// restoreFields gives the fields their deployed text, and lists as lost those for which that would hide a change.
func (r *renderer) restoreFields(ctx context.Context, next, before *draft, fields []*field) error {
	objects, edited := byPlace(next.objects), map[string]bool{}
	restore := func(f *field, mayRestore func(printed string) bool) (isKept bool) {
		if objects[f.place] == nil || isNewField(f) {
			return false
		}
		value, _ := f.path.First(objects[f.place].Object)
		if reflect.DeepEqual(value, f.deployed) {
			return true
		}
		printed, last := fmt.Sprint(value), f.path[len(f.path)-1]
		earlier, wasRestored := before.Restored[f.key]
		if wasRestored && earlier != printed || !wasRestored && !mayRestore(printed) {
			return false
		}
		switch parent, _ := f.path[:len(f.path)-1].First(objects[f.place].Object); parent := parent.(type) {
		case map[string]any:
			parent[last.Key] = f.deployed
		case []any:
			if last.Kind != fieldpath.Index {
				return false
			}
			parent[last.Index] = f.deployed
		}
		if next.Restored == nil {
			next.Restored = map[string]string{}
		}
		next.Restored[f.key], edited[f.place.template] = printed, true
		return true
	}
	for _, f := range lastingFields(fields) {
		if !restore(f, func(printed string) bool { return differsOnlyWhereGenerated(printed, f, fields) }) {
			next.lost = append(next.lost, f)
		}
	}
	// A checksum stays unless what it may cover has changed.
	checksums := slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return !f.isPodAnnotation() })
	if len(checksums) > 0 {
		isSame, err := r.hasDeployedConfig(ctx, next, before)
		if err != nil {
			return err
		}
		for _, f := range checksums {
			if !restore(f, func(string) bool { return isSame && !f.isRecorded }) {
				next.unkept = append(next.unkept, f)
			}
		}
	}
	if len(edited) == 0 {
		return nil
	}
	for template := range edited {
		delete(next.Templates, template)
	}
	return r.add(ctx, next, slices.DeleteFunc(slices.Clone(next.objects), func(o *object.Object) bool { return !edited[o.Origin] }))
}

// hasDeployedConfig reports whether every ConfigMap and Secret has the data that is deployed.
func (r *renderer) hasDeployedConfig(ctx context.Context, next, before *draft) (bool, error) {
	stored := byID(before.objects)
	ordinary, _ := splitHooks(next.objects)
	for _, o := range ordinary {
		if o.GetKind() != "ConfigMap" && o.GetKind() != "Secret" {
			continue
		}
		deployed, err := r.deployedObject(ctx, o, stored)
		if err != nil || !reflect.DeepEqual(asStored(o)["data"], deployed["data"]) {
			return false, err
		}
	}
	return true, nil
}

// differsOnlyWhereGenerated reports whether the printed and the deployed text have the same words, apart from those that the stand-ins change.
func differsOnlyWhereGenerated(printed string, f *field, standInFields []*field) bool {
	forms := [][]string{decodings(printed), decodings(fmt.Sprint(f.deployed)), decodings(f.text)}
	for _, other := range standInFields {
		if other.key == f.key {
			forms = append(forms, decodings(other.varied))
		}
	}
	depth := len(slices.MinFunc(forms, func(a, b []string) int { return len(a) - len(b) })) - 1
	var texts [][]string
	for _, form := range forms {
		if texts = append(texts, words(form[depth])); len(texts[len(texts)-1]) != len(texts[0]) {
			return false
		}
	}
	now, deployed, fresh, varied := texts[0], texts[1], texts[2], texts[3:]
	for i := range now {
		if now[i] != deployed[i] && !slices.ContainsFunc(varied, func(other []string) bool { return other[i] != fresh[i] }) {
			return false
		}
	}
	return true
}

// A word is a PEM block, a run of the characters that hashes and base64 have, or any other character.
var word = regexp.MustCompile(`(?s)-----BEGIN [^-]+-----.*?-----END [^-]+-----|[\w+/$.-]+=*|.`)

func words(text string) []string { return word.FindAllString(text, -1) }
