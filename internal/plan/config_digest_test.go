package plan

import "testing"

func TestAConfigsPartChangesOnlyWithItsData(t *testing.T) {
	p := newPlanner()
	for _, test := range []struct {
		kind, a, b, ignored string
		same                bool
	}{
		{"ConfigMap", "data: {k: v}", "data: {k: w}", "", false},
		{"ConfigMap", "data: {k: v}", "data: {other: v}", "", false},
		{"ConfigMap", "data: {k: v}", "data: {k: v, empty: ''}", "", false},
		{"ConfigMap", "data: {k: v}", "data: {k: v}, metadata: {name: other}", "", false},
		{"ConfigMap", "data: {k: v}", "data: {k: v}, immutable: true, metadata: {labels: {a: b}}", "", true},
		{"ConfigMap", "data: {k: v}", "binaryData: {k: dg==}", "", true},
		{"ConfigMap", "data: {k: null}", "data: {k: ''}", "", true},
		{"ConfigMap", "data: {k: v, theirs: a}", "data: {k: v, theirs: b}", "data.theirs", true},
		{"Secret", "stringData: {k: v}", "data: {k: dg==}", "", true},
		{"Secret", "stringData: {k: v}", "data: {k: dw==}", "", false},
		{"Secret", "stringData: {k: v}, data: {k: dw==}", `data: {k: "dg\n=="}`, "", true},
		{"Secret", "stringData: {k: v}", "data: {k: dw==}", "stringData", true},
	} {
		part := func(fields string) string {
			u := objectOf(t, test.kind, fields)
			return p.configPart(idOf(test.kind, u.GetName()), configDataOf(u, marks("ignore", test.ignored)))
		}
		expect(t, test.a+" and "+test.b+" are the same", part(test.a) == part(test.b), test.same)
	}
}

func TestAConfigDigestHasTheKeyInEachOfItsParts(t *testing.T) {
	p, other := newPlanner(), newPlanner()
	other.Digest = func(data []byte) string { return p.Digest(append(data, "key"...)) }
	id, data := idOf("Secret", "login"), configData{"password": []byte("hunter2")}
	expect(t, "the keys are the same", p.configKey() == other.configKey(), false)
	expect(t, "the parts are the same", p.configPart(id, data) == other.configPart(id, data), false)

	digest := configDigest{p.configKey(), []string{p.configPart(id, data)}}
	expect(t, "the digest, read back", parseConfigDigest(digest.String()), digest)
	expect(t, "another format", parseConfigDigest("v2.key.part"), configDigest{})
}
