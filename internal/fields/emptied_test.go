package fields

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestWhatAnApplyLeavesEmpty(t *testing.T) {
	const item = `'k:{"name":"a"}': {f:name: {}, f:m: {f:a: {}}}`
	for _, tc := range []struct{ name, live, ours, theirs, send, want, wantOurs string }{
		{"a map", "m: {a: 1}, b: 1", "f:m: {f:a: {}}, f:b: {}", "", "m: {}, b: 2", "m: {}, b: 1", "f:m: {}, f:b: {}"},
		{"the outer of two maps", "m: {o: {a: 1}}", "f:m: {f:o: {f:a: {}}}", "", "m: {}", "m: {}", "f:m: {}"},
		{"a map that another manager keeps", "m: {a: 1}", "f:m: {f:a: {}}", "f:m: {}", "", "m: {}", "f:m: {}"},
		{"a set", "l: [a]", `f:l: {'v:"a"': {}}`, "", "l: []", "l: []", ""},
		{"a map in a list", "l: [{name: a, m: {a: 1}}]", "f:l: {" + item + "}", "", "l: [{name: a, m: {}}]", "l: [{name: a, m: {}}]", `f:l: {'k:{"name":"a"}': {f:name: {}, f:m: {}}}`},

		{name: "no map that goes", live: "m: {a: 1}", ours: "f:m: {f:a: {}}"},
		{name: "no map that gets another key", live: "m: {a: 1}", ours: "f:m: {f:a: {}}", send: "m: {b: 1}"},
		{name: "no map with a default", live: "m: {a: 1, b: 1}", ours: "f:m: {f:a: {}}", send: "m: {}"},
		{name: "no map that becomes a text", live: "m: {a: 1}", ours: "f:m: {f:a: {}}", send: "m: ''"},
		{name: "no map that becomes a null", live: "m: {a: 1}", ours: "f:m: {f:a: {}}", send: "m: null"},
		{name: "nothing atomic", live: "m: {a: 1}, l: [a]", ours: "f:m: {}, f:l: {}", send: "m: {}, l: []"},
		{name: "no status", live: "status: {a: 1}", ours: "f:status: {f:a: {}}", send: "status: {}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live := liveObject(t, tc.live, tc.ours, tc.theirs)
			emptied := Emptied(live, &unstructured.Unstructured{Object: mapOf(t, tc.send)}, "us")
			expect(t, "live object afterwards", live, liveObject(t, tc.live, tc.ours, tc.theirs))
			var want *unstructured.Unstructured
			if tc.want != "" {
				want = liveObject(t, tc.want, tc.wantOurs, tc.theirs)
			}
			expect(t, "emptied", emptied, want)
		})
	}
}
