package fields

import (
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// valuePicker chooses a field's value, given the wanted and the live one. Nil means absent.
type valuePicker func(at fieldpath.Path, want, got any) any

// Rewrite returns want with the fields that pattern selects replaced by what choose returns.
// List items that live lacks stay as they are.
func Rewrite(want, live map[string]any, pattern fieldpath.Path, choose valuePicker) map[string]any {
	result, _ := rewriteAt(want, live, nil, pattern, choose).(map[string]any)
	return result
}

// Without returns an object without the fields that pattern selects.
func Without(fields map[string]any, pattern fieldpath.Path) map[string]any {
	return Rewrite(fields, fields, pattern, func(fieldpath.Path, any, any) any { return nil })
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

// IsEmpty is true of null, and of an empty text, map or list.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}
