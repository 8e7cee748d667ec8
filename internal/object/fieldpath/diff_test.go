package fieldpath

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestDiffReportsTheSmallestChanges(t *testing.T) {
	for _, c := range []struct{ name, old, new, want string }{
		{"numbers by value", `1`, `1.0`, ""},
		{"numbers that round to the same float", `9007199254740993`, `9007199254740992.0`, "v 9007199254740993>9.007199254740992e+15"},
		{"number and text", `1`, `"1"`, "v 1>1"},
		{"null and absent", `{"a": null}`, `{}`, "v.a <nil>><nil>"},
		{"empty and null", `[]`, `null`, "v []><nil>"},
		{"scalar and map", `"a"`, `{"a": 1}`, "v a>map[a:1]"},
		{"keys in order", `{"b": 1, "c": {"d": 1}}`, `{"a.b": 2, "b": 2}`, `v["a.b"] <nil>>2; v.b 1>2; v.c map[d:1]><nil>`},
		{"by position", `[1, 2]`, `[1, 3]`, "v[1] 2>3"},
		{"another length", `[1]`, `[1, 2]`, "v [1]>[1 2]"},
		{"by name", `[{"name": "b", "x": 1}]`, `[{"name": "a"}, {"name": "b", "x": 2}]`, "v[name=a] <nil>>map[name:a]; v[name=b].x 1>2"},
		{"last named item removed", `[{"name": "a"}]`, `[]`, "v[name=a] map[name:a]><nil>"},
		{"another order", `[{"name": "a"}, {"name": "b"}]`, `[{"name": "b"}, {"name": "a"}]`, "v [map[name:a] map[name:b]]>[map[name:b] map[name:a]]"},
		{
			"repeated names", `[{"name": "a", "x": 1}, {"name": "a"}, {"name": "b", "x": 1}]`,
			`[{"name": "a", "x": 2}, {"name": "a"}, {"name": "b", "x": 2}]`, "v[0].x 1>2; v[name=b].x 1>2",
		},
	} {
		var got []string
		for _, change := range Diff(decode(t, `{"v": `+c.old+`}`), decode(t, `{"v": `+c.new+`}`)) {
			got = append(got, fmt.Sprintf("%s %v>%v", change.Path, change.Old, change.New))
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestDiffMissesNothingAndItsPathsCanBePasted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		old, new := map[string]any{"v": randomValue(random, 3)}, map[string]any{"v": randomValue(random, 3)}
		changes := Diff(old, new)
		if (len(changes) == 0) != reflect.DeepEqual(old, new) || len(Diff(old, old)) > 0 {
			t.Fatalf("%v to %v: %v", old, new, changes)
		}
		if !slices.EqualFunc(changes, Diff(old, new), func(a, b Change) bool { return slices.Equal(a.Path, b.Path) }) {
			t.Fatalf("%v to %v: the order varies", old, new)
		}
		for _, change := range changes {
			pasted := MustParse(change.Path.String())
			if !pasted.Covers(change.Path) || (!pasted.Exists(old) && !pasted.Exists(new)) {
				t.Fatalf("%v to %v: %s selects nothing", old, new, pasted)
			}
		}
	}
}

// randomValue draws from few keys and names, so that two values overlap.
func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth == 0 || kind == 0:
		return []any{nil, true, "a", int64(1), 0.5}[random.IntN(5)]
	case kind == 1:
		fields := map[string]any{}
		for range random.IntN(3) {
			fields[[]string{"name", "a.b", ""}[random.IntN(3)]] = randomValue(random, depth-1)
		}
		return fields
	default:
		items := []any{}
		for range random.IntN(4) {
			item := randomValue(random, depth-1)
			if kind == 2 {
				item = map[string]any{"name": []string{"a", "b", "c d"}[random.IntN(3)], "x": item}
			}
			items = append(items, item)
		}
		return items
	}
}
