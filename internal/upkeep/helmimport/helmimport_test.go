package helmimport

import (
	"fmt"
	"strings"
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSource(t *testing.T, values string) *source {
	t.Helper()
	s := &source{name: "app", chart: chartLocation{chart: "./app"}, release: &helmstore.Release{Release: &release.Release{
		Name: "app", Namespace: "shop", Chart: &chart.Chart{}, Manifest: `
{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {a: in-a-secret, pin: "12345678"}}
---
{apiVersion: v1, kind: Pod, metadata: {name: postgres}, spec: {volumes: [{secret: {secretName: certs}}], containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: pw}}}]}]}}`,
	}}}
	must(t, yaml.Unmarshal([]byte(values), &s.values))
	var err error
	s.secrets, err = newSecretFinder(t.Context(), s.release)
	must(t, err)
	return s
}

func TestSecretsBecomeVariables(t *testing.T) {
	for values, want := range map[string]string{
		"clientSecret: abc":                              "APP_CLIENT_SECRET",
		"api_key: abc":                                   "APP_API_KEY",
		"APIKey: abc":                                    "APP_APIKEY",
		"s3: {secretAccessKey: abc, region: eu}":         "APP_S3_SECRET_ACCESS_KEY",
		"license-key: abc":                               "APP_LICENSE_KEY",
		"password: postgres":                             "APP_PASSWORD",
		"smtpPass: 1234":                                 "APP_SMTP_PASS",
		"passwordHash: abc":                              "APP_PASSWORD_HASH",
		"tokens: [a]":                                    "APP_TOKENS_0",
		"env: [{name: DB_PASSWORD, value: abc}]":         "APP_ENV_DB_PASSWORD_VALUE",
		"url: 'postgres://app:abc@db/shop'":              "APP_URL",
		"args: [--verbose, --client-secret=abc]":         "APP_ARGS_1",
		`file: "host: a\nauth:\n  api_key: 'abc'\n"`:     "APP_FILE",
		`file: "host: a\nauth:\n  api_key: \"abc\"\n"`:   "APP_FILE",
		"pem: '-----BEGIN EC PRIVATE KEY----- abc'":      "APP_PEM",
		"anything: in-a-secret":                          "APP_ANYTHING",
		"pin: 12345678":                                  "APP_PIN",
		"{existingSecret: other, imagePullSecrets: [a]}": "",
		"{tlsSecret: certs, secret: own}":                "",
		"ref: {secret: login, secretKey: pw}":            "",
		"{secretName: a, topologyKey: zone, key: a}":     "",
		"{mountToken: true, token: '', maxTokens: 9}":    "",
		"{bypass: a, file: 'proxy_pass: http://a'}":      "",
		"url: 'postgres://app:$(PASSWORD)@db:5432/a'":    "",
		`file: "password: ${PASSWORD}\ntoken: /run/a"`:   "",
	} {
		text, err := newSource(t, values).text(names{})
		must(t, err)
		var got []string
		for _, variable := range text.variables {
			got = append(got, variable.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got the variables %q, want %q", values, got, want)
		}
	}
}

func TestASecretInATransformBecomesAVariable(t *testing.T) {
	s := newSource(t, "")
	s.transforms = []config.Transform{
		{Name: "annotations", Set: map[string]string{"token": "abc", "step": "${{ env.A }}"}},
		{Name: "patch", Match: config.Match{Kind: "Secret", Name: "own"}, Merge: map[string]any{"data": map[string]any{"b": "YWJj"}}},
	}
	text, err := s.text(names{})
	must(t, err)
	for _, want := range []string{"token: ${{ secret.APP_METADATA_ANNOTATIONS_TOKEN }}", "step: $${{ env.A }}", "b: ${{ secret.APP_OWN_DATA_B }}"} {
		if !strings.Contains(text.entries[0], want) {
			t.Errorf("%s lacks %q", text.entries[0], want)
		}
	}
}

func TestImportedTextStaysText(t *testing.T) {
	long := strings.Repeat("a", 90)
	for values, want := range map[string]string{
		"step: '${{ each.key }}'":                "step: ${{ each.key }}\n",
		"{'${{ a }}': '$${{ b }}', password: c}": "$${{ a }}: $$${{ b }}\npassword: ${{ secret.APP_PASSWORD }}\n",
		long + "Token: c":                        long + "Token: ${{ secret.APP_" + strings.ToUpper(long) + "_TOKEN }}\n",
	} {
		text, err := newSource(t, values).text(names{})
		must(t, err)
		if got := string(text.files["values/app.yaml"]); got != want || strings.Contains(text.entries[0], "substitute") != (len(text.variables) > 0) {
			t.Errorf("%s: got %q and %q, want %q", values, got, text.entries[0], want)
		}
	}

	const odd = "a]\nname: ${{ env.HOME }} \x7f"
	s := newSource(t, "")
	s.chart = chartLocation{chart: odd, version: "1.10"}
	text, err := s.text(names{})
	must(t, err)
	var got []map[string]string
	must(t, yaml.UnmarshalStrict([]byte(text.entries[0]), &got))
	if want := fmt.Sprint([]map[string]string{{"name": "app", "namespace": "shop", "chart": escaped(odd), "version": "1.10"}}); fmt.Sprint(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAddingSourcesKeepsTheText(t *testing.T) {
	const refused = "refused"
	for name, c := range map[string]struct{ config, want string }{
		"at the end":         {"sources:\n  - name: a # mine", "sources:\n  - name: a # mine\n\n  - name: new\n    chart: x\n"},
		"before another key": {"sources:\n    -   name: a\n    # - name: b\n\n# Why.\nwait: false\n", "sources:\n    -   name: a\n    # - name: b\n\n    - name: new\n      chart: x\n\n# Why.\nwait: false\n"},
		"as Windows saves it": {
			"\ufeffsources:\r\n- &a {name: a}\r\n...\r\n", "\ufeffsources:\r\n- &a {name: a}\r\n\r\n- name: new\r\n  chart: x\r\n...\r\n",
		},
		"after a kept line break": {"sources:\n- a: |+\n    b\n\nwait: false\n", "sources:\n- a: |+\n    b\n\n- name: new\n  chart: x\n\nwait: false\n"},
		"no sources":              {"---\nname: a\n", "---\nname: a\n\nsources:\n  - name: new\n    chart: x\n"},
		"null":                    {"sources:\nname: a\n", "sources:\n  - name: new\n    chart: x\nname: a\n"},
		"an empty list":           {"sources: [] # none\n", "sources: # none\n  - name: new\n    chart: x\n"},
		"a flow list":             {"sources: [{name: a}] # [b]\nx-a: [c]\n", `sources: [{name: a}, {"chart":"x","name":"new"}] # [b]` + "\nx-a: [c]\n"},
		"JSON":                    {`{"sources": [], "x-a": []}`, `{"sources": [{"chart":"x","name":"new"}], "x-a": []}`},
		"an expression":           {"sources: ${{ vars.all }}\n", refused},
		"a shared list":           {"sources: &all\n  - name: a\nx-copy: *all\n", refused},
		"UTF-16":                  {"\xff\xfea\x00:\x00", refused},
	} {
		got, err := addSources([]byte(c.config), []string{"- name: new\n  chart: x\n"})
		if err != nil {
			got = []byte(refused)
		}
		if string(got) != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestDifferencesBecomeTransforms(t *testing.T) {
	objectOf := func(kind, name, rest string) string {
		apiVersion := map[string]string{"Widget": "example.com/v1"}[kind]
		if apiVersion == "" {
			apiVersion = "v1"
		}
		return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, rest)
	}
	pod := func(container string) string {
		return objectOf("Pod", "a", "spec: {containers: [{name: a, "+container+"}]}")
	}
	settings := func(name, data string) string { return objectOf("ConfigMap", name, "data: {"+data+"}") }
	for name, c := range map[string]struct {
		printed, inHelm, generated string
		hasCRDs                    bool
		want                       string
	}{
		"nulls, empty maps and Flux's labels": {printed: settings("a, annotations: {}", "b: null"), inHelm: settings("a, labels: {helm.toolkit.fluxcd.io/name: a}", "")},
		"a checksum, a file, a line break and a large number": {
			printed: settings("a", `a: `+strings.Repeat("a", 64)+`, b: "1\n2", c: x, d: size=1250000`),
			inHelm:  settings("a", `a: `+strings.Repeat("b", 64)+`, b: "1\n3", c: "x\n", d: size=1.25e+06`),
		},
		"a generated field beside an edited one": {
			printed: settings("a", "a: x, b: x"), inHelm: settings("a", "a: z, b: z"), generated: "data.a",
			want: `[{"match":{"kind":"ConfigMap","name":"a"},"merge":{"data":{"b":"z"}},"name":"patch"}]`,
		},
		"a generated value in a list that has grown": {
			printed: pod("args: [x]"), inHelm: pod("args: [x, z]"), generated: "spec.containers[name=a].args[0]",
		},
		"another registry": {
			printed: pod("image: 'a:1'"), inHelm: pod("image: 'mirror:5000/a:1'"),
			want: `[{"match":{"kind":"Pod","name":"a"},"name":"images","rewrite":{"a":"mirror:5000/a"}}]`,
		},
		"another tag": {
			printed: pod("image: 'a:1'"), inHelm: pod("image: 'a:2'"),
			want: `[{"match":{"kind":"Pod","name":"a"},"merge":{"spec":{"containers":[{"image":"a:2","name":"a"}]}},"name":"patch"}]`,
		},
		"a removed item": {
			printed: pod("env: [{name: A}, {name: B}]"), inHelm: pod("env: [{name: A}]"),
			want: `[{"match":{"kind":"Pod","name":"a"},"merge":{"spec":{"containers":[{"env":[{"$patch":"delete","name":"B"}],"name":"a"}]}},"name":"patch"}]`,
		},
		"a custom resource": {
			printed: objectOf("Widget", "'a*'", "spec: {a: 1, b: [1]}"), inHelm: objectOf("Widget", "'a*'", "spec: {b: [1, 2]}"),
			want: `[{"match":{"kind":"Widget","name":"a\\*"},"merge":{"spec":{"a":null,"b":[1,2]}},"name":"patch"}]`,
		},
		"a common label, which must not reach crds/": {
			printed: settings("a", "") + settings("b", ""), inHelm: settings("a, labels: {c: d}", "") + settings("b, labels: {c: d}", ""), hasCRDs: true,
			want: `[{"match":{"kind":"ConfigMap"},"name":"labels","set":{"c":"d"}}]`,
		},
		"one of two namesakes is removed": {
			printed: settings("a, namespace: b", "") + settings("a, namespace: c", ""), inHelm: settings("a, namespace: b", ""),
			want: `[{"match":{"kind":"ConfigMap","name":"a","namespace":"c"},"name":"exclude"}]`,
		},
		"a generated name": {printed: settings("a-1", ""), inHelm: settings("a-2", ""), generated: "metadata.name"},
	} {
		decode := func(text string) []*object.Object {
			objects, err := manifest.DecodeTemplate(t.Context(), name, text, nil)
			must(t, err)
			return objects
		}
		printed := decode(c.printed)
		if c.generated != "" {
			printed[0].Generated = []fieldpath.Path{fieldpath.MustParse(c.generated)}
		}
		transforms, added := carryOver(pairObjects(printed, decode(c.inHelm), nil), c.hasCRDs)
		got, err := yaml.Marshal(transforms)
		must(t, err)
		got, err = yaml.YAMLToJSON(got)
		must(t, err)
		if strings.TrimPrefix(string(got), "null") != c.want || len(added) > 0 {
			t.Errorf("%s: got %s and %d added objects, want %s", name, got, len(added), c.want)
		}
	}
}
