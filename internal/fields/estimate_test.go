package fields

import (
	"testing"
)

func TestAnApplyIsEstimatedWithoutTheServer(t *testing.T) {
	for _, tc := range []struct{ name, live, wanted, owned, want string }{
		{"declared values win, and defaults stay", "a: 1, b: 2", "a: 3, c: 4", `"f:a": {}`, "a: 3, b: 2, c: 4"},
		{"our field goes when it is no longer declared", "a: 1, b: 2", "a: 1", `"f:a": {}, "f:b": {}`, "a: 1"},
		{"a map that is no longer declared keeps the keys of others", "m: {ours: 1, theirs: 2}", "", `"f:m": {"f:ours": {}}`, "m: {theirs: 2}"},
		{"zero values that the server leaves out are no change", "a: 1", `a: 1, b: false, c: 0, d: "", e: [], f: {}`, "", "a: 1"},
		{"a zero value replaces a live one", "replicas: 3", "replicas: 0", "", "replicas: 0"},
		{"another spelling of a quantity is no change", `cpu: 500m, memory: 1Gi, gpu: "1"`, "cpu: 0.5, memory: 1024Mi, gpu: 1", "", `cpu: 500m, memory: 1Gi, gpu: "1"`},
		{"text that only looks like the same quantity is a change", `version: "1.10"`, `version: "1.1"`, "", `version: "1.1"`},
		{"an atomic list is replaced", "args: [a, b, c]", "args: [c]", `"f:args": {}`, "args: [c]"},
		{
			"a list by name keeps defaults and the items of others, and loses ours",
			"l: [{name: app, image: a1, pull: Always}, {name: old}, {name: sidecar}]", "l: [{name: app, image: a2}]",
			`"f:l": {'k:{"name":"app"}': {"f:image": {}}, 'k:{"name":"old"}': {}}`,
			"l: [{name: app, image: a2, pull: Always}, {name: sidecar}]",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live := mapOf(t, tc.live)
			expect[any](t, "result", overlay(live, mapOf(t, tc.wanted), ownershipOf(applied(t, "us", tc.owned))), mapOf(t, tc.want))
			expect(t, "live object afterwards", live, mapOf(t, tc.live))
		})
	}
}
