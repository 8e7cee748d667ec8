package render

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
)

// reviewed renders a chart with the values of mine.yaml, and returns the warnings about them.
func reviewed(t *testing.T, env Env, chart string, previous *Rendering) (*Rendering, string) {
	t.Helper()
	env.ReviewValues = true
	loaded, err := LoadChart(t.Context(), env, config.Source{Name: "site", Chart: chart, ValuesFiles: []string{"mine.yaml"}, Substitute: true})
	ok(t, err)
	out, err := loaded.Render(t.Context(), env, previous, previous != nil)
	ok(t, err)
	return out.Rendering, strings.Join(loaded.ValueWarnings(out.Rendering.Review, &config.Config{}, env.Secrets), "\n")
}

// brief shortens warnings to "LINE KEY>NEAREST".
func brief(warnings string) string {
	return strings.NewReplacer("mine.yaml:", "", ": the chart ignores", "", "; did you mean ", ">", "?", "", "\n", ", ",
		"; remove it, or look up its name in the chart's values.yaml", "").Replace(warnings)
}

func TestIgnoredValues(t *testing.T) {
	const defaults = "replicaCount: 1\nimage: {tag: v1, pull: {policy: Always}}\nannotations: {}\nextra:\nselector: {os: linux}\nmetrics: {enabled: false}\n"
	off := func(text string) string { return "{{ if .Values.metrics.enabled }}" + text + "{{ end }}" }
	subcharts := tree{
		"Chart.yaml": chartYAML("web", "1.0.0") + `dependencies:
- {name: db, version: 1.0.0, alias: main, condition: "main.use, useMain"}
- {name: db, version: 1.0.0, alias: spare, condition: spare.enabled, tags: [backup]}`,
		"values.yaml":                defaults + "global: {}\nmain: {}\nspare: {enabled: false}\n",
		"charts/db/Chart.yaml":       chartYAML("db", "1.0.0"),
		"charts/db/values.yaml":      "storage: 1Gi\n",
		"charts/db/templates/a.yaml": "{{ if false }}{{ .Values.global.registry }}{{ .Values.undeclared }}{{ end }}",
	}
	base := withWorker(t, Env{}, 0)
	for name, test := range map[string]struct {
		template, values, want string
		files                  tree
	}{
		"typos at every depth":     {values: "replicaCont: 2\nimage:\n  tagg: v2\n  pull:\n    polcy: Never", want: "5 image.pull.polcy>image.pull.policy, 3 image.tagg>image.tag, 1 replicaCont>replicaCount"},
		"the wrong case":           {values: "Image: {tag: v2}", want: "1 Image>image"},
		"the wrong level":          {values: "tag: v2\nimage: {replicaCount: 2}", want: "2 image.replicaCount>replicaCount, 1 tag>image.tag"},
		"a path as one key":        {values: "image.tag: v2", want: `1 "image.tag">image.tag`},
		"a shorter name":           {values: "replicas: 2", want: "1 replicas>replicaCount"},
		"nothing near":             {values: "colour: {of: [sky]}", want: "1 colour"},
		"in a later document":      {values: "replicaCount: 2\n---\ncolour: red", want: "3 colour"},
		"after an expression":      {values: "image: {tag: ${{ vars.name }},\n  tagg: b}", want: "2 image.tagg>image.tag"},
		"in a feature that is off": {template: off("{{ .Values.metrics.port }}"), values: "metrics: {prot: 1}", want: "1 metrics.prot>metrics.port"},
		"beside random values":     {template: `# {{ randAlpha 9 }} {{ uuidv4 }} {{ now }} {{ (genCA "a" 1).Cert | b64enc }}`, values: "colour: red", want: "1 colour"},
		"beside a checksum":        {template: "# {{ toYaml .Values | sha256sum }}", values: "image: {tagg: v2}", want: "1 image.tagg>image.tag"},
		"in a merged map":          {template: "# {{ with merge .Values.image .Values.metrics }}{{ .tag }}{{ end }}", values: "image: {tagg: v2}", want: "1 image.tagg>image.tag"},
		"in a helper's argument":   {template: `{{ define "i" }}{{ .of.tag }}{{ end }}# {{ include "i" (dict "of" .Values.image) }}`, values: "image: {tagg: v2}", want: "1 image.tagg>image.tag"},
		"in a list of arguments":   {template: `{{ define "i" }}{{ len . }}{{ (index . 0).tag }}{{ end }}# {{ include "i" (list .Values.image) }}`, values: "image: {tagg: v2}", want: "1 image.tagg>image.tag"},
		"beside a computed key":    {template: `# {{ index .Values (lower "USED") }}`, values: "a: 1\nb: 1\nused: 1\nz: 1", want: "1 a, 2 b, 4 z"},
		"from an anchor":           {values: "shared: &s\n  tagg: v2\nimage: {<<: *s}", want: "2 image.tagg>image.tag"},
		"in subcharts":             {files: subcharts, values: "main: {storag: 1}\nspare: {enabld: true}\ndb: {storage: 1}", want: "3 db, 1 main.storag>main.storage, 2 spare.enabld>spare.enabled"},
		"in global and tags":       {files: subcharts, values: "global: {registrry: a}\ntags: {backupp: true}", want: "1 global.registrry>global.registry, 2 tags.backupp>tags.backup"},

		"empty defaults":        {values: "annotations: {a: b}\nextra: {a: {b: c}}"},
		"a printed map":         {template: off("{{ toYaml .Values.selector | nindent 2 }}"), values: "selector: {disk: ssd}"},
		"a map in a range":      {template: off("{{ range $k, $v := .Values.selector }}{{ $k }}{{ end }}"), values: "selector: {disk: ssd}"},
		"a map in a helper":     {template: `{{ define "p" }}{{ toYaml (index . 1) }}{{ end }}` + off(`{{ template "p" list $ .Values.selector }}`), values: "selector: {disk: ssd}"},
		"a map merged in place": {template: off(`{{ $all := dict }}{{ $_ := merge $all .Values.selector }}{{ toYaml $all }}`), values: "selector: {disk: ssd}"},
		"keys that are named": {
			template: off(`{{ $m := dict }}{{ if true }}{{ $m = .Values.metrics }}{{ end }}{{ $m.a }}{{ with $m }}{{ .b }}{{ $.Values.c }}{{ end }}` +
				`{{ index $m "d-d" }}{{ dig "metrics" "e" "" .Values.AsMap }}{{ hasKey $m "f" }}{{ (default dict $m).g }}{{ tpl "{{ .Values.h }}" . }}`),
			values: "metrics: {a: 1, b: 1, d-d: 1, e: 1, f: 1, g: 1}\nc: {any: 1}\nh: 1",
		},
		"a path in a list": {
			template: `{{ define "get" }}{{ range splitList "." . }}{{ end }}{{ end }}` + off(`{{ range reverse (list "image.a" "b") }}{{ include "get" . }}{{ end }}`),
			values:   "image: {a: 1}\nb: 1",
		},
		"a computed component": {template: off(`{{ (index .Values (lower "IMAGE")).digest }}`), values: "image: {digest: a}"},
		"a computed helper":    {template: `{{ define "web.x" }}{{ .Values.colour }}{{ end }}` + off(`{{ include (print .Chart.Name ".x") . }}`), values: "colour: red"},
		"a recursive helper":   {template: `{{ define "r" }}{{ include "r" (dict "a" . "b" .b.c) }}{{ end }}` + off(`{{ include "r" (dict "b" .Values.image) }}`), values: "image: {c: {c: {c: {c: 1}}}}"},
		"all values printed":   {template: "# {{ toJson .Values }}", values: "colour: red\nimage: {tagg: v2}"},
		"a check of the chart": {template: `{{ if ne (index .Values (lower "TIER")) "gold" }}{{ fail "no" }}{{ end }}`, values: "tier: gold"},
		"read through tpl":     {values: "domain: a\nannotations: {host: '{{ .Values.domain }}'}"},
		"nulls":                {values: "colour: null\nimage: {tagg: null}\nold: {a: null}"},
		"anchors":              {values: "x-common: {labels: &l {a: b}}\nannotations: *l"},
		"subcharts":            {files: subcharts, values: "useMain: true\nmain: {use: true, storage: 2Gi}\nspare: {storage: 2Gi, undeclared: 1}\ntags: {backup: false}\nglobal: {registry: a, ofAnother: b}"},
		"notes, tests and files": {
			files:  tree{"templates/NOTES.txt": off("{{ .Values.a }}"), "templates/tests/t.yaml": off("{{ .Values.b }}"), "files/app.conf": "{{ .Values.c }}"},
			values: "a: 1\nb: 1\nc: 1",
		},
		"only in the schema": {
			files: tree{"values.schema.json": `{"$ref": "#/$defs/all", "$defs": {"all": {"allOf": [{"properties": {"a": {"$ref": "#/$defs/all"}, "b": {}}}],
				"properties": {"selector": {"additionalProperties": {"type": "string"}}}}}}`},
			values: "a: {a: {b: 1}}\nselector: {disk: ssd}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{"values.yaml": defaults, "templates/a.yaml": test.template + "\n" + configMap("a"), "../mine.yaml": test.values}
			for name, content := range test.files {
				files[name] = content
			}
			env := newEnv(t, webChart(files))
			env.Worker = base.Worker
			_, warnings := reviewed(t, env, "web", nil)
			equal(t, brief(warnings), test.want)
		})
	}
}

func writeIn(t *testing.T, env Env, name, text string) {
	t.Helper()
	ok(t, os.WriteFile(filepath.Join(env.Dir, name), []byte(text), 0o600))
}

func TestAStoredReviewIsUsedAgainWithThePresentLines(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("a", "a: x{{ randAlpha 9 }}"), "../mine.yaml": "colour: red"}))
	first, _ := reviewed(t, env, "web", nil)
	earlier := stored(t, first)
	earlier.Review = nil
	added, warnings := reviewed(t, env, "web", earlier)
	equal(t, brief(warnings), "1 colour")
	equal(t, added.Templates["web/templates/a.yaml"], first.Templates["web/templates/a.yaml"])

	writeIn(t, env, "mine.yaml", "# moved\ncolour: red")
	previous := stored(t, added)
	again, warnings := reviewed(t, env, "web", previous)
	equal(t, again, previous)
	equal(t, brief(warnings), "2 colour")
}

func TestAValueThatANewVersionHasDropped(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("a"), "values.yaml": "level: a\nglobal: {zone: a, b: c}", "../mine.yaml": "global: {zone: b}\nlevel: b"}))
	first, _ := reviewed(t, env, "web", nil)
	equal(t, first.Review, nil)
	writeIn(t, env, "web/Chart.yaml", chartYAML("web", "2.0.0"))
	writeIn(t, env, "web/values.yaml", "log: {level: a}\nglobal: {b: c}")
	const want = "1: version 2.0.0 of the chart ignores global.zone, which 1.0.0 had, 2: version 2.0.0 of the chart ignores level, which 1.0.0 had>log.level"
	second, warnings := reviewed(t, env, "web", stored(t, first))
	equal(t, brief(warnings), want)
	writeIn(t, env, "mine.yaml", "global: {zone: c}\nlevel: c")
	_, warnings = reviewed(t, env, "web", stored(t, second))
	equal(t, brief(warnings), want)
}

func TestAWarningShowsNoSecretKey(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("a"), "values.yaml": "a: {expander: 1}", "../mine.yaml": "\na:\n  ${{ vars.name }}: 1"}))
	env.Secrets = []string{"expanded"}
	_, warnings := reviewed(t, env, "web", nil)
	equal(t, warnings, "mine.yaml:2: the chart ignores a.[secret]; remove it")
}

func TestAReviewAsksTheClusterNothing(t *testing.T) {
	env := newEnv(t, webChart(tree{
		"templates/a.yaml": `# {{ lookup "v1" "Secret" "a" (index .Values (lower "NAME")) }}` + "\n" + configMap("a"), "../mine.yaml": "name: db",
	}))
	var asked []string
	env.Lookup = func(_ context.Context, _, _, _, name string) (map[string]any, error) {
		asked = append(asked, name)
		return map[string]any{"kind": "Secret"}, nil
	}
	_, warnings := reviewed(t, env, "web", nil)
	equal(t, warnings, "")
	equal(t, strings.Join(asked, " "), "db")
}

func TestAReviewThatFailsLeavesTheRenderingAlone(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{
		"templates/a.yaml": `{{ if ne (index .Values (lower "A")) "a" }}{{ repeat 2000000000 "x" }}{{ end }}` + configMap("a"), "../mine.yaml": "a: a",
	})), 0)
	rendering, warnings := reviewed(t, env, "web", nil)
	equal(t, warnings, "")
	equal(t, len(rendering.Templates), 1)
}

func TestTheCorpusChartsTakeRightValuesAndNoTypos(t *testing.T) {
	for chart, test := range map[string]struct{ right, typos, want string }{
		"redis": {
			right: "auth: {password: a}\nglobal: {storageClass: a, redis: {password: a}}\ncommonLabels: {a: b}\ntags: {bitnami-common: true}\n" +
				"sentinel: {containerSecurityContext: {procMount: Default}}\n" +
				"master: {resources: {limits: {cpu: 1}}, updateStrategy: {rollingUpdate: {partition: 1}}}",
			typos: "replica: {replicaCont: 2}\nimage: {tagg: a}\npassword: a\nmaster: {persistence: {Size: 1Gi}}\nsentinel: {quorom: 2}",
			want:  "2 image.tagg>image.tag, 4 master.persistence.Size>master.persistence.size, 3 password>auth.password, 1 replica.replicaCont>replica.replicaCount, 5 sentinel.quorom>sentinel.quorum",
		},
		"ingress-nginx": {
			right: "controller: {config: {a: b}, nodeSelector: {a: b}, maxUnavailable: 1, resources: {limits: {cpu: 1}}, image: {registry: a}}\n" +
				"defaultBackend: {nodeSelector: {a: b}, image: {digest: a}}\ntcp: {'80': a/b:80}\nfullnameOverride: a",
			typos: "controller:\n  image: {tagg: a}\n  service: {typ: NodePort}\nreplicaCount: 2",
			want:  "2 controller.image.tagg>controller.image.tag, 3 controller.service.typ>controller.service.type, 4 replicaCount>controller.replicaCount",
		},
		// Its schema refuses typos.
		"cert-manager/chart": {right: "crds: {enabled: true}\nglobal: {leaderElection: {namespace: a}}\nnodeSelector: {a: b}\npodDisruptionBudget: {minAvailable: 1}\nhttp_proxy: a"},
	} {
		t.Run(chart, func(t *testing.T) {
			dir := filepath.Join(setting(t, "KDEPLOY_CORPUS"), chart)
			defaults, err := os.ReadFile(filepath.Join(dir, "values.yaml"))
			ok(t, err)
			for values, want := range map[string]string{string(defaults): "", test.right: "", test.typos: test.want} {
				_, warnings := reviewed(t, newEnv(t, tree{"mine.yaml": values}), dir, nil)
				equal(t, brief(warnings), want)
			}
		})
	}
}

// A key that is unknown here would get a warning while its feature is off.
func TestTheCorpusChartsKnowTheKeysInTheirCommentsAndTemplates(t *testing.T) {
	for _, name := range []string{"redis", "ingress-nginx", "cert-manager/chart"} {
		dir := filepath.Join(setting(t, "KDEPLOY_CORPUS"), name)
		loaded, err := LoadChart(t.Context(), newEnv(t, nil), config.Source{Name: "site", Chart: dir})
		ok(t, err)
		defaults, err := os.ReadFile(filepath.Join(dir, "values.yaml"))
		ok(t, err)
		values := commentedOut(string(defaults))
		for _, file := range loaded.chart.Templates {
			for _, match := range regexp.MustCompile(`\.Values\.([\w.]+\w)`).FindAllStringSubmatch(string(file.Data), -1) {
				fields := map[string]any{}
				for _, key := range slices.Backward(strings.Split(match[1], ".")) {
					fields = map[string]any{key: fields}
				}
				mergeValues(values, fields)
			}
		}
		if unknown := loaded.keys.Unknown(values); len(unknown) > 0 {
			t.Errorf("%s does not know %v", name, unknown)
		}
	}
}

// commentedOut returns the keys that a values file has in comments. Those after an empty map or list are examples of its content.
func commentedOut(text string) map[string]any {
	commented := regexp.MustCompile(`^( *)# ?([a-z][\w-]*:( [^ ]+)?)$`)
	values, before := map[string]any{}, ""
	for line := range strings.SplitSeq(text, "\n") {
		match := commented.FindStringSubmatch(line)
		switch trimmed := strings.TrimSpace(line); {
		case trimmed != "" && trimmed[0] != '#':
			before += line + "\n"
		case match != nil && !strings.HasPrefix(match[2], "ref:") && !strings.HasSuffix(before, "{}\n") && !strings.HasSuffix(before, "[]\n"):
			var with map[string]any
			if yaml.Unmarshal([]byte(before+match[1]+match[2]), &with) == nil {
				mergeValues(values, with)
			}
		}
	}
	return values
}
