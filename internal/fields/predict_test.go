package fields

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestWhatAnApplyLeaves(t *testing.T) {
	const a, b, c = `'k:{"name":"a"}': {}, `, `'k:{"name":"b"}': {}, `, `'k:{"name":"c"}': {}, `
	for _, tc := range []struct{ name, live, ours, theirs, send, want, leftovers string }{
		{"a default stays", "a: 1, b: 2", "f:a: {}", "", "a: 3", "a: 3, b: 2", "b"},
		{"a dropped field is removed unless it is shared", "a: 1, b: 2", "f:a: {}, f:b: {}", "f:b: {}", "", "b: 2", "b"},
		{"a dropped map keeps the keys of others", "m: {a: 1, b: 2}", "f:m: {f:a: {}}", "f:m: {f:b: {}}", "", "m: {b: 2}", "m.b m"},
		{"an atomic map or list is replaced", "m: {a: 1}, l: [a]", "f:m: {}, f:l: {}", "", "m: {b: 2}, l: [b]", "m: {b: 2}, l: [b]", ""},
		{"the status is no leftover", "status: {a: 1}", "", "", "", "status: {a: 1}", ""},
		{"a set merges by value", "l: [a, b]", `f:l: {'v:"a"': {}}`, `f:l: {'v:"b"': {}}`, "l: [c]", "l: [b, c]", "l[1]"},
		{
			"another manager's item stays behind the item before it", "l: [{name: a}, {name: b}, {name: c}]", "f:l: {" + a + c + "}", "f:l: {" + b + "}",
			"l: [{name: new}, {name: a}, {name: last}]", "l: [{name: new}, {name: a}, {name: b}, {name: last}]", "l[name=b]",
		},
		{
			"a field of another manager does not keep our item", "l: [{name: a, x: 1}]", "f:l: {" + a + "}", `f:l: {'k:{"name":"a"}': {f:x: {}}}`,
			"l: []", "l: []", "",
		},
		{
			"a port without a protocol is the TCP one", "l: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]",
			`f:l: {'k:{"port":53,"protocol":"TCP"}': {f:port: {}}}`, `f:l: {'k:{"port":53,"protocol":"UDP"}': {}}`,
			"l: [{port: 53, x: 1}]", "l: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP, x: 1}]", "l[0] l[1].protocol",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live, send := liveObject(t, tc.live, tc.ours, tc.theirs), &unstructured.Unstructured{Object: mapOf(t, tc.send)}
			entries := live.GetManagedFields()
			predicted, leftovers := Predict(live, send, "us", entries, Of(entries...))
			delete(predicted.Object, "metadata")
			expect(t, "result", predicted.Object, mapOf(t, tc.want))
			var paths []string
			for _, field := range leftovers {
				paths = append(paths, field.Path.String())
			}
			expect(t, "leftovers", strings.Join(paths, " "), tc.leftovers)
			expect(t, "live object afterwards", live, liveObject(t, tc.live, tc.ours, tc.theirs))

			_, leftovers = Predict(live, send, "us", HandOver(entries, "us", "v1", leftovers), Of(entries...))
			expect(t, "leftovers after their handover", len(leftovers), 0)
		})
	}
}
