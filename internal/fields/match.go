package fields

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// listKeys are the fields that identify a list's items. A list of scalars has none.
type listKeys []string

// keysOf reads a list's keys from what managedFields have of it. An item may lack an optional key, so all items count.
func keysOf(list ownership) (keys listKeys) {
	for _, element := range list.parts() {
		if element.Key != nil {
			for _, field := range *element.Key {
				keys = append(keys, field.Name)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// element names a live item as managedFields do.
func (keys listKeys) element(item any) fieldset.PathElement {
	if len(keys) == 0 {
		return fieldset.ValueElement(value.NewValueInterface(item))
	}
	var present value.FieldList
	fields, _ := item.(map[string]any)
	for _, key := range keys {
		if field, has := fields[key]; has {
			present = append(present, value.Field{Name: key, Value: value.NewValueInterface(field)})
		}
	}
	return fieldset.KeyElement(present...)
}

// find returns the declared item that has a live item's keys, or the index -1. It may leave out a key that has a default.
func (keys listKeys) find(declared []any, live any) (_ any, index int) {
	same := func(a, b any) bool { return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b)) }
	liveFields, _ := live.(map[string]any)
	for i, item := range declared {
		fields, _ := item.(map[string]any)
		differs := slices.ContainsFunc(keys, func(key string) bool {
			if fields[key] == nil {
				return key == "protocol" && !same(liveFields[key], "TCP")
			}
			return !same(fields[key], liveFields[key])
		})
		if !differs && (len(keys) > 0 || same(item, live)) {
			return item, i
		}
	}
	return nil, -1
}

// pairItems finds each wanted item's place in the live list, or -1, where the list's keys are not known.
// Items pair by name; where names are missing or repeat, with the item that is most alike.
func pairItems(want, got []any) []int {
	similarity := func(i, j int) int {
		a, b := fieldpath.ItemStep(want[i], i), fieldpath.ItemStep(got[j], j)
		if a.Kind != b.Kind || a.Key != b.Key {
			return 0
		}
		score := 2 * sharedFields(want[i], got[j])
		if i == j && (score > 0 || len(want) == len(got)) {
			score++
		}
		return score
	}
	best := func(n int, score func(int) int) int {
		winner, top := -1, 0
		for k := range n {
			if s := score(k); s > top {
				winner, top = k, s
			}
		}
		return winner
	}
	partners := make([]int, len(want))
	for i := range want {
		j := best(len(got), func(j int) int { return similarity(i, j) })
		if j >= 0 && best(len(want), func(k int) int { return similarity(k, j) }) != i {
			j = -1
		}
		partners[i] = j
	}
	return partners
}

func sharedFields(a, b any) int {
	left, isMap := a.(map[string]any)
	right, _ := b.(map[string]any)
	if !isMap && reflect.DeepEqual(a, b) {
		return 1
	}
	count := 0
	for key, value := range left {
		if reflect.DeepEqual(value, right[key]) {
			count++
		}
	}
	return count
}

// Locate follows a path as the server writes it, such as
// .spec.containers[name="app"].image. The server does not quote keys that hold
// dots, so only the object can tell where one ends. Whole is false if the object lacks part of the path.
func Locate(fields map[string]any, text string) (path fieldpath.Path, value any, whole bool) {
	value, text = fields, "."+strings.TrimPrefix(text, ".")
	for text != "" {
		var step fieldpath.Step
		var next any
		length := 0
		switch current := value.(type) {
		case map[string]any:
			for key, child := range current {
				rest, ok := strings.CutPrefix(text, "."+key)
				if ok && len(key) >= length && (rest == "" || rest[0] == '.' || rest[0] == '[') {
					step, next, length = fieldpath.Step{Key: key}, child, len(key)+1
				}
			}
		case []any:
			selector, _, _ := strings.Cut(strings.TrimPrefix(text, "["), "]")
			for i, item := range slices.Backward(current) {
				if selector == strconv.Itoa(i) || hasKeys(item, selector) {
					step, next, length = fieldpath.ItemStep(item, i), item, min(len(selector)+2, len(text))
				}
			}
		}
		if length == 0 {
			return path, value, false
		}
		path, value, text = path.With(step), next, text[length:]
	}
	return path, value, true
}

// hasKeys matches a selector such as port=80,protocol="TCP". A key that the server defaulted may be missing.
func hasKeys(item any, selector string) bool {
	fields, _ := item.(map[string]any)
	matches := false
	for term := range strings.SplitSeq(selector, ",") {
		key, text, _ := strings.Cut(term, "=")
		if value, present := fields[key]; present {
			if matches = fmt.Sprint(value) == strings.Trim(text, `"`); !matches {
				return false
			}
		}
	}
	return matches
}
