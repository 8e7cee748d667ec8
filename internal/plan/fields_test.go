package plan

import (
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

func TestWhereSecretsAreRecorded(t *testing.T) {
	for _, tc := range []struct {
		name, kind, manifest string
		recorded, want       []string
	}{
		{name: "nowhere without a secret", kind: "ConfigMap", manifest: "data: {user: admin}"},
		{name: "at a value that contains one", kind: "ConfigMap", manifest: "data: {user: admin, url: 'db://admin:hunter2@db'}", want: []string{"data.url"}},
		{name: "at the map whose key is one", kind: "ConfigMap", manifest: "data: {hunter2: x}", want: []string{"data"}},
		{name: "at a list item's name", kind: "Pod", manifest: "env: [{name: USER, value: admin}, {name: PASS, value: hunter2}]", want: []string{"env[name=PASS].value"}},
		{name: "at every item where items have no name", kind: "Pod", manifest: "args: [a, --old=hunter2, --new=hunter2]", want: []string{"args[*]"}},
		{name: "at every item where the name is the secret", kind: "Pod", manifest: "env: [{name: hunter2}]", want: []string{"env[*].name"}},
		{name: "besides the places of earlier runs", kind: "ConfigMap", manifest: "data: {a: hunter2}", recorded: []string{"data.b"}, want: []string{"data.a", "data.b"}},
		{
			name: "not in a Secret's data, which is always hidden", kind: "Secret",
			manifest: "metadata: {annotations: {note: hunter2}}, stringData: {password: hunter2}", want: []string{"metadata.annotations.note"},
		},
		{name: "not in a CRD", kind: crdKind, manifest: "spec: {description: hunter2}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPlanner()
			step := stepFor(t, p, &object.Object{Unstructured: objectOf(t, tc.kind, tc.manifest)})
			step.Entry.SecretPaths = tc.recorded
			expect(t, "paths", p.secretPaths(step), tc.want)
		})
	}
}

func TestHowAChangeIsShown(t *testing.T) {
	for _, tc := range []struct {
		name, kind, before, after string
		secretPaths               []string
		edited, want              string
	}{
		{name: "a known secret is masked", kind: "ConfigMap", before: "data: {a: x}", after: "data: {a: is hunter2}", want: "data.a: x -> is [secret]"},
		{name: "a Secret's values are hidden", kind: "Secret", before: "data: {a: b2xk}", after: "data: {a: bmV3}", want: "data.a: [secret] -> [secret]"},
		{name: "a Secret's keys are shown", kind: "Secret", after: "data: {a: bmV3}", want: "data: <nil> -> map[a:[secret]]"},
		{
			name: "the old value is hidden where a secret was", kind: "ConfigMap", secretPaths: []string{"data.a"},
			before: "data: {a: rotated}", after: "data: {a: public}", want: "data.a: [secret] -> public",
		},
		{
			name: "so is a removed map around that place", kind: "ConfigMap", secretPaths: []string{"data.a"},
			before: "data: {a: rotated}", want: "data: map[a:[secret]] -> <nil>",
		},
		{
			name: "the field next to a secret is shown", kind: "ConfigMap", secretPaths: []string{"data.a"},
			before: "data: {b: old}", after: "data: {b: new}", want: "data.b: old -> new",
		},
		{name: "the transform that set a field is named", kind: "ConfigMap", edited: "data", before: "data: {a: old}", after: "data: {a: new}", want: "data.a: old -> new (patch)"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPlanner()
			step := stepFor(t, p, &object.Object{Unstructured: objectOf(t, tc.kind, tc.after), Edited: marks("patch", tc.edited)})
			step.Entry.SecretPaths = tc.secretPaths
			expect(t, "fields", describe(p.fields(step, fieldpath.Diff(mapOf(t, tc.before), mapOf(t, tc.after)))), []string{tc.want})
		})
	}
}
