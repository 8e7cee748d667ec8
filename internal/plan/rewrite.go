package plan

import (
	"maps"
	"reflect"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// valuePicker chooses a field's value, given the wanted and the live one. Nil means absent.
type valuePicker func(at fieldpath.Path, want, got any) any

// rewrite returns want with the fields that pattern selects replaced by what choose returns. It
// changes neither argument. List items that live lacks stay as they are.
func rewrite(want, live map[string]any, pattern fieldpath.Path, choose valuePicker) map[string]any {
	result, _ := rewriteAt(want, live, nil, pattern, choose).(map[string]any)
	return result
}

func without(fields map[string]any, pattern fieldpath.Path) map[string]any {
	return rewrite(fields, fields, pattern, func(fieldpath.Path, any, any) any { return nil })
}

func rewriteAt(want, got any, at, rest fieldpath.Path, choose valuePicker) any {
	wantList, wantsList := want.([]any)
	gotList, hasList := got.([]any)
	switch isList := wantsList || hasList; {
	case len(rest) == 0, isList && len(rest) == 1 && rest[0].Kind == fieldpath.Every:
		return choose(at, want, got)
	case wantsList:
		return rewriteItems(wantList, gotList, at, rest, choose)
	}
	wantMap, wantsMap := want.(map[string]any)
	gotMap, _ := got.(map[string]any)
	if want != nil && !wantsMap {
		return want
	}
	var keys []string
	switch rest[0].Kind {
	case fieldpath.Field:
		keys = []string{rest[0].Key}
	case fieldpath.Every:
		keys = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(wantMap)), maps.Keys(gotMap)))))
	}
	result := make(map[string]any, len(wantMap))
	maps.Copy(result, wantMap)
	for _, key := range keys {
		if value := rewriteAt(wantMap[key], gotMap[key], at.Key(key), rest[1:], choose); value != nil {
			result[key] = value
		} else {
			delete(result, key)
		}
	}
	if want == nil && len(result) == 0 {
		return nil
	}
	return result
}

func rewriteItems(want, got []any, at, rest fieldpath.Path, choose valuePicker) any {
	selects := func(step fieldpath.Step) bool { return rest[:1].Covers(fieldpath.Path{step}) }
	partners := pairItems(want, got)
	result := make([]any, 0, len(want))
	for i, item := range want {
		if step := fieldpath.ItemStep(item, i); selects(step) && partners[i] >= 0 {
			if item = rewriteAt(item, got[partners[i]], at.With(step), rest[1:], choose); item == nil {
				continue
			}
		}
		result = append(result, item)
	}
	for j, item := range got {
		if step := fieldpath.ItemStep(item, j); len(rest) == 1 && selects(step) && !slices.Contains(partners, j) {
			if item = choose(at.With(step), nil, item); item != nil {
				result = append(result, item)
			}
		}
	}
	return result
}

// pairItems finds each wanted item's place in the live list, or -1. Items pair by
// name; where names are missing or repeat, with the item that is most alike.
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
	if !isMap && equal(a, b) {
		return 1
	}
	count := 0
	for key, value := range left {
		if equal(value, right[key]) {
			count++
		}
	}
	return count
}

func equal(a, b any) bool { return reflect.DeepEqual(a, b) }

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}
