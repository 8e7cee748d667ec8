package plan

import (
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Saved plans hold a digest of these changes. If one of them changes, a plan that an earlier release saved is refused.
func TestLocalChangesStayAsReleased(t *testing.T) {
	entry := func(manager, operation, fields string) string {
		return fmt.Sprintf("{manager: %s, operation: %s, fieldsV1: {%s}},", manager, operation, fields)
	}
	ours := func(fields string) string { return entry("kdeploy", "Apply", fields) }
	for _, tc := range []struct {
		name, live, managers, manifest, ignored string
		want                                    []string
	}{
		{name: "a default stays", live: "a: 1, b: 2", manifest: "a: 3, c: 4", want: []string{"a: 1 -> 3", "c: <nil> -> 4"}},
		{name: "zero values and quantities", live: "cpu: 500m, m: 3", manifest: `cpu: 0.5, m: 0, b: false, c: 0, d: "", e: [], f: {}`, want: []string{"m: 3 -> 0"}},
		{name: "a live null is removed", live: "a: null", want: []string{"a: <nil> -> <nil>"}},
		{
			name: "a dropped field is removed although another manager shares it", live: "a: 1, m: {ours: 1, theirs: 2}",
			managers: ours(`"f:a": {}, "f:m": {".": {}, "f:ours": {}}`) + entry("other", "Apply", `"f:a": {}`),
			want:     []string{"a: 1 -> <nil>", "m.ours: 1 -> <nil>"},
		},
		{
			name: "only our last entry counts", live: "a: 1, b: 2",
			managers: ours(`"f:a": {}`) + entry("kdeploy", "Update", `"f:b": {}`), want: []string{"b: 2 -> <nil>"},
		},
		{name: "an atomic map keeps undeclared keys", live: "m: {a: 1, b: 2}", managers: ours(`"f:m": {}`), manifest: "m: {a: 3}", want: []string{"m.a: 1 -> 3"}},
		{name: "an atomic list is replaced", live: "l: [a, b]", managers: ours(`"f:l": {}`), manifest: "l: [b]", want: []string{"l: [a b] -> [b]"}},
		{
			name: "a list by name keeps the items of others", live: "l: [{name: app, a: 1, b: 2, c: 3}, {name: old}, {name: sidecar}]",
			managers: ours(`"f:l": {'k:{"name":"app"}': {".": {}, "f:b": {}}, 'k:{"name":"old"}': {}}`), manifest: "l: [{name: app, a: 2}]",
			want: []string{"l[name=app].a: 1 -> 2", "l[name=app].b: 2 -> <nil>", "l[name=old]: map[name:old] -> <nil>"},
		},
		{
			name: "a dropped list is removed with the items of others", live: "l: [{name: app}, {name: sidecar}]",
			managers: ours(`"f:l": {'k:{"name":"app"}': {}}`), want: []string{"l: [map[name:app] map[name:sidecar]] -> <nil>"},
		},
		{
			name: "a list with other keys loses the items of others", live: "l: [{port: 80, a: 1}, {port: 81}]",
			managers: ours(`"f:l": {'k:{"port":80}': {"f:a": {}}}`), manifest: "l: [{port: 80}]",
			want: []string{"l: [map[a:1 port:80] map[port:81]] -> [map[a:1 port:80]]"},
		},
		{
			name: "a list with a second key loses no item", live: "l: [{name: a, zone: x}, {name: b, zone: x}]",
			managers: ours(`"f:l": {'k:{"name":"a","zone":"x"}': {}, 'k:{"name":"b","zone":"x"}': {}}`), manifest: "l: [{name: a, zone: x}]",
		},
		{
			name: "an item whose name JSON escapes stays", live: `l: [{name: a}, {name: "a&b"}]`,
			managers: ours(`"f:l": {'k:{"name":"a"}': {}, 'k:{"name":"a\u0026b"}': {}}`), manifest: "l: [{name: a}]",
		},
		{name: "an ignored field does not count", live: "a: 1, b: 1", manifest: "a: 2, b: 2", ignored: "a", want: []string{"b: 1 -> 2"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			const kind = "Widget.example.com"
			p := newPlanner()
			step := stepFor(t, p, &object.Object{Unstructured: objectOf(t, kind, tc.manifest), Ignored: marks("ignore", tc.ignored)})
			step.Live = objectOf(t, kind, "metadata: {labels: {kdeploy.io/deployment: shop}, managedFields: ["+tc.managers+"]}, "+tc.live)
			var got []string
			for _, change := range p.LocalChanges(step) {
				got = append(got, fmt.Sprintf("%s: %v -> %v", change.Path, change.Old, change.New))
			}
			expect(t, "changes", got, tc.want)
		})
	}
}
