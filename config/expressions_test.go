package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

const withExpression = header + `environments: {prod: {}}
vars:
  n: 3
  version: 1.10
  my-name: dashed
  dollar: cost$
  zones: [b, a]
  db: {host: pg, password: "${{ secret.PASSWORD }}", url: "pg://${{ secret.PASSWORD }}@${{ outputs.infra.host }}"}
  base: {a: {x: 1, y: 2}, list: [1], drop: 1}
sources:
  - {name: infra, pulumi: infra}
  - {name: old, pulumi: old, enabled: false}
  - name: app
    chart: ./app
    values:
      a: |-
        `

func loadExpression(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	inFolder(t, map[string]string{
		"cluster.yaml": withExpression + strings.ReplaceAll(text, "\n", "\n        "),
		"certs/ca.pem": "pem\n", "release.yaml": "spec: {tag: 1.20, text: '${{ secret.PASSWORD }}'}", "two.yaml": "a: 1\n---\na: 2\n",
		"empty.yaml": "# nothing\n", "broken.yaml": "a: [\n", "sealed.yaml": "a: ENC[x]\nsops: {mac: y}\n",
	})
	opts := withEnv(map[string]string{"PASSWORD": `pass"word`, "PW_a": "first-one", "PW_b": "second-one", "N": "4", "TRICK": "${{ secret.PASSWORD }}", "HALF": "${{"})
	opts.Environment = "prod"
	return config.Load(t.Context(), nil, opts)
}

// resolve fills in a source as a run does, in which the source infra has outputs.
func resolve(t *testing.T, cfg *config.Config, source string) (*config.Resolved, error) {
	t.Helper()
	table := &output.Table{}
	table.Set("infra", output.Values{"host": "db.local", "port": int64(5432), "token": output.Secret{Value: "output-token"}})
	return cfg.Resolve(source, table.Reader(&redact.Mask{}), secretstore.NewReader(t.Context(), secretstore.All))
}

func TestWhatExpressionsGive(t *testing.T) {
	for text, want := range map[string]string{
		`${{ vars.n * 2 }}`: `6`, `${{ int(env.N) + 1 }}`: `5`, `${{ 60 * 60 }}`: `3600`, `${{ environment }}`: `"prod"`,
		"${{ vars.n > 1\n  && environment == 'prod' }}": `true`,

		`${{ [1, 'a', {'b': {'c': null}}] }}`:                        `[1,"a",{"b":{"c":null}}]`,
		`${{ '}}' + vars['my-name'] }}-${{ vars.my-name }}`:          `"}}dashed-dashed"`,
		`${{ vars.?size.orValue(1) }} ${{ env.?NO.orValue('x') }}`:   `"1 x"`,
		`${{ [has(vars.n), has(vars.no), 'N' in env] }}`:             `[true,false,true]`,
		`v${{ vars.?version.orValue(0) }}`:                           `"v1.10"`,
		`${{ file['certs/ca.pem'].trim() }}${{ file.certs/ca.pem }}`: `"pempem\n"`,
		`${{ file[?'gone'].orValue('none') }}`:                       `"none"`,
		`v${{ yaml('release.yaml').spec.tag }}`:                      `"v1.20"`,
		`${{ yaml('two.yaml').map(d, d.a) }}`:                        `[1,2]`,
		`${{ {'c': 1, 'a': 2, 'd': 3, 'b': 4}.map(k, k) }}`:          `["a","b","c","d"]`,
		`${{ vars.zones.map(env, env + '!') }}`:                      `["b!","a!"]`,

		`${{ [vars.n == 'auto', vars.n != 3.0, vars.zones.join('+').replace('+', '-'), sets.contains([1, 2], [1, 1].distinct())] }}`: `[false,false,"b-a",true]`,

		`${{ [omit, 1, {'a': omit}] }}`: `[1,{}]`,
		`${{ merge(vars.base, {'a': {'y': 3}, 'list': [2], 'drop': null}, null, {'a': omit}) }}`: `{"a":{"x":1,"y":3},"drop":null,"list":[2]}`,

		`${{ [quantity('1Gi').add(quantity('1Gi')), cidr('10.0.0.0/8').containsIP('10.1.1.1'), url('https://a/b').getHost()] }}`: `["2Gi",true,"a"]`,
		`${{ [semver('1.10.0').isGreaterThan(semver('1.9.0')), base64.encode(bytes('a')), math.greatest(1, vars.n)] }}`:          `[true,"YQ==",3]`,

		// Secrets and outputs.
		`${{ vars.db.url }}`:                                               `"pg://pass\"word@db.local"`,
		`${{ vars.db.url.upperAscii() }}`:                                  `"PG://PASS\"WORD@DB.LOCAL"`,
		`${{ vars.db.password == 'pass"word' }}`:                           `true`,
		`${{ 'pass"word' in [vars.db.password] }}`:                         `true`,
		`${{ [vars.db.password].filter(p, p != 'pass"word') }}`:            `[]`,
		`${{ has(vars.db.password) }}`:                                     `true`,
		`${{ merge(vars.db, {'url': omit}).password }}`:                    `"pass\"word"`,
		`${{ vars.zones.map(z, secret['PW_' + z]) }}`:                      `["second-one","first-one"]`,
		`${{ secret.?UNSET.orValue(vars.n) }}`:                             `3`,
		`${{ vars.?no.orValue(secret.PW_a + '!') }}`:                       `"first-one!"`,
		`${{ has(vars.no) && vars.no == secret.UNSET }}`:                   `false`,
		`${{ outputs.infra.port + vars.n - 1 }}`:                           `5434`,
		`${{ outputs.infra.?no.orValue(-1.5) }}`:                           `-1.5`,
		`${{ environment == 'dev' ? outputs.old.a : 'none' }}`:             `"none"`,
		`${{ (environment == 'dev' ? outputs.old.a : '') + secret.PW_a }}`: `"first-one"`,
		`${{ vars.dollar }}${{ secret.PW_a }}`:                             `"cost$first-one"`,
		`json: ${{ vars.db }}`:                                             `"json: {\"host\":\"pg\",\"password\":\"pass\\\"word\",\"url\":\"pg://pass\\\"word@db.local\"}"`,

		// A result is never an expression.
		`${{ env.TRICK }}`: `"${{ secret.PASSWORD }}"`, `${{ env.TRICK + '' }}`: `"${{ secret.PASSWORD }}"`, `${{ env.HALF }} secret.PASSWORD }}`: `"${{ secret.PASSWORD }}"`,
		`${{ yaml('release.yaml').spec.text }}`: `"${{ secret.PASSWORD }}"`, `$${{ secret.PASSWORD }} $${{ (1) }}`: `"${{ secret.PASSWORD }} ${{ (1) }}"`,
		`${{ env.TRICK + secret.PW_a }}`: `"${{ secret.PASSWORD }}first-one"`,
	} {
		cfg, err := loadExpression(t, text)
		var resolved *config.Resolved
		if err == nil {
			resolved, err = resolve(t, cfg, "app")
		}
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := strings.Trim(expand.TextOf([]any{resolved.Source.Values["a"]}), "\n"); got != "["+want+"]" {
			t.Errorf("%s gives %s, want [%s]", text, got, want)
		}
	}
}

func TestOtherToolsTextStaysText(t *testing.T) {
	for text, warning := range map[string]string{
		"${{ github.sha }}": "", "${{ .Value }}": "", "${{ true }}": "", "${{ 'a' }}": "", "${{ env }}": "", "${{ always() }}": "", "${{ (a) }}": "",
		"${{ contains(env.A, 'b') }}": "", "${{ github.ref == vars.n }}": "", "${{ each x in y }}": "", "${{ values.a | upper }}": "", "${{ $labels.x }}": "",
		"${{ outputs.build.a + 1 }}": "", "${{ it's }}": "",

		"${{ envirxnment }}":         `did you mean "environment"?`,
		"${{ size(var.zones) }}":     `did you mean "vars"?`,
		"${{ sise(vars.zones) }}":    `did you mean "size"?`,
		"${{ eahc.key }}":            "did you mean ${{ each.key }}?",
		"${{ 1 + * vars.n }}":        "not valid CEL",
		"${{ environment == prod }}": `unknown name "prod"; write text in quotes`,
	} {
		cfg, err := loadExpression(t, text)
		var resolved *config.Resolved
		if err == nil {
			resolved, err = resolve(t, cfg, "app")
		}
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		wantEqual(t, resolved.Source.Values["a"], any(text))
		if got := strings.Join(cfg.Warnings(), "\n"); (got == "") != (warning == "") || !strings.Contains(got, warning) {
			t.Errorf("%s: the warning is %q, want %q", text, got, warning)
		}
	}
}

func TestAnExpressionsErrorHasItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"${{ vars.n + }}":                                                "not valid CEL at its character 9",
		"${{ environment == }}":                                          "not valid CEL",
		"${{ vars.n + 'a' }}":                                            "mixes types",
		"${{ vars.zone[0] }}":                                            `vars.zone is not set; did you mean "zones"?`,
		"${{ vars.db.hots + '' }}":                                       `there is no key "hots"; did you mean "host"?`,
		"${{ vars.my-name + '' }}":                                       "vars['my-name']",
		"${{ env.N == 4 }}":                                              "mixes types",
		"${{ vars.version != '1.10' }}":                                  "mixes types",
		"${{ '~' + text(vars.version) }}":                                "reads 1.10 (cluster.yaml:6:12), which is the number 1.1; put it in quotes",
		"${{ secret.PW_a == '' ? '' : vars.version }}":                   "put it in quotes",
		"${{ lists.range(60000).distinct() }}":                           "exceeds its cost limit",
		"${{ sets.intersects(lists.range(50000), lists.range(50000)) }}": "exceeds its cost limit",
		"${{ cel.bind(s, lists.range(60000).map(i, 'a').join(''), size(s.replace('a', s))) }}": "exceeds its cost limit",
		"${{ vars.n / 0 }}":               "division by zero",
		"${{ vars.?n }}":                  "add .orValue",
		"a${{ omit }}":                    "omit and null cannot be",
		"${{ each.key }}":                 "only in a source that has the key each",
		"${{ env.map(k, k) }}":            "env cannot be listed",
		"${{ merge(vars.base, 1) }}":      "merge takes maps",
		"${{ yaml('gone.yaml').a }}":      "cannot read gone.yaml",
		"${{ yaml('empty.yaml') }}":       "empty.yaml is empty",
		"${{ yaml('broken.yaml') }}":      "broken.yaml:2:1: invalid YAML",
		"${{ yaml('sealed.yaml') }}":      "encrypted with SOPS",
		"${{ yaml(secret.PW_a) }}":        "must be written out",
		"${{ file.certs/ca.pem.trim() }}": "file['PATH'].trim()",
		"${{ vars.n + outputs.old.a }}":   `source "old" is disabled`,
		"${{ vars.n + outputs.infar.a }}": `did you mean "infra"?`,
		"${{ lists.range(2000).map(a, lists.range(2000).map(b, a)) }}":                                                                    "exceeds its cost limit",
		"${{ cel.bind(a, 'aaaaaaaaaa', cel.bind(b, a.replace('', a), cel.bind(c, b.replace('', b), lists.range(9000).map(i, c + c)))) }}": "exceeds its cost limit",
	} {
		_, err := loadExpression(t, text)
		if err == nil || !strings.HasPrefix(err.Error(), `cluster.yaml:18:10: source "app": values.a: `) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWhatIsMadeFromASecretIsSecret(t *testing.T) {
	for text, want := range map[string][]string{
		"${{ secret.PW_a.reverse() }}":                             {"eno-tsrif", "first-one"},
		"${{ outputs.infra.token.upperAscii() }}":                  {"OUTPUT-TOKEN"},
		"${{ {'user': 'admin', 'key': secret.PW_a.split('-')} }}":  {"first-one", "first", "one"},
		"${{ merge({'host': vars.db.host}, {'a': secret.PW_a}) }}": {"first-one"},
		"${{ outputs.infra.host + '!' }}":                          {},
		"${{ environment == 'dev' ? secret.PW_a : 'none' }}":       {},
	} {
		cfg, err := loadExpression(t, text)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, len(cfg.Secrets()), 0)
		if _, err := resolve(t, cfg, "app"); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, append([]string{}, cfg.Secrets()...), want)
	}

	for _, lookup := range []string{"{'a': 1}", "env", "secret", "outputs", "outputs.infra"} {
		cfg, err := loadExpression(t, "${{ "+lookup+"[secret.PW_a.reverse()] }}")
		if err == nil {
			_, err = resolve(t, cfg, "app")
		}
		if err == nil || strings.Contains(err.Error(), "tsrif") || !strings.Contains(err.Error(), "cluster.yaml:18:10") {
			t.Errorf("%s: got %v", lookup, err)
		}
	}
}

func TestASecretInAVariableStaysTextInAFile(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"PIN": "0123456"}), header+oneSource+`vars: {pin: "${{ secret.PIN }}", plain: "0123"}`)
	resolved, _ := resolve(t, cfg, "app")
	for name, want := range map[string]expand.Value{"pin": {Text: "0123456"}, "plain": {Text: "0123", IsYAML: true}} {
		got, _ := resolved.Evaluate(expand.Reference(expand.Ref{Scope: expand.Vars, Name: name}), "")
		wantEqual(t, got, want)
	}
}

func TestALaterFilesNullRemovesAnItemForEveryReader(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), header+`vars: {tenants: {shop: {}, blog: {}}}
sources:
  - {name: "a-${{ each.key }}", each: "${{ merge(vars.tenants, {}) }}", files: a.yaml}
  - name: b
    chart: ./b
    needs: ${{ vars.tenants.map(name, 'a-' + name) }}
    values: {count: "${{ size(vars.tenants) }}", has: "${{ has(vars.tenants.blog) }}", forHelm: "${{ merge({'blog': 1}, vars.tenants) }}"}
`, "vars: {tenants: {blog: null, blgo: null}}")
	wantEqual(t, describeSources(cfg), []string{"a-shop [] map[]", "b [a-shop] map[count:1 forHelm:map[blgo:<nil> blog:<nil> shop:map[]] has:false]"})
}

func TestADottedVarOptionReachesIntoAMap(t *testing.T) {
	opts := withEnv(nil)
	opts.Vars = map[string]string{"tenants.shop.size": "5", "tenants.blog.size": "2", "tenants.shop.sise": "9", "tag.suffix": "x"}
	cfg := mustLoad(t, opts, header+`vars: {tenants: {shop: {size: 1}, blog: null}, tag: v1}
sources: [{name: "${{ each.key }}", each: "${{ vars.tenants }}", chart: ./a, values: {a: "${{ each.value.size + 1 }}", b: "${{ vars.tag }}${{ vars.tag.suffix }}"}}]`)
	wantEqual(t, describeSources(cfg), []string{"shop [] map[a:6 b:v1x]", "blog [] map[a:3 b:v1x]"})
	wantEqual(t, len(cfg.UnusedVars()), 1)
}

func TestOmitDropsAKeyOrAnItem(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"S": "secret-one"}), header+`
sources:
  - ${{ omit }}
  - name: app
    chart: ./app
    namespace: base
    timeout: ${{ omit }}
    needs: ["${{ omit }}"]
    labels: {a: b, c: "${{ omit }}"}
    values: {list: [1, "${{ omit }}", "${{ secret.S == '' ? 2 : omit }}"], late: "${{ secret.?NO.orValue(omit) }}", kept: 1}
`, `sources: [{name: app, namespace: "${{ omit }}", values: {kept: "${{ omit }}"}}]`)
	resolved, err := resolve(t, cfg, "app")
	if err != nil {
		t.Fatal(err)
	}
	app := resolved.Source
	wantEqual(t, fmt.Sprint(len(cfg.Sources), app.Namespace, app.Timeout, app.Needs, app.Labels, app.Values), "1base0s [] map[a:b] map[kept:1 list:[1]]")
}

const tenants = header + `
vars:
  size: 1
  tenants: {shop: {size: 3, tag: 1.10, key: "${{ secret.SHOP }}"}, blog: null, old: {off: true}}
sources:
  - {name: monitoring, files: m.yaml, enabled: false}
  - name: t-${{ each.key }}
    each: ${{ vars.tenants }}
    enabled: ${{ !each.value.?off.orValue(false) }}
    needs: [monitoring, t-old]
    chart: oci://example.com/tenant
    version: ${{ each.value.?tag.orValue('2.0') }}
    vars: {size: "${{ each.value.?size.orValue(vars.size) * 2 }}"}
    values: {size: "${{ vars.size }}", key: "${{ each.value.?key.orValue(omit) }}"}
`

func describeSources(cfg *config.Config) (lines []string) {
	for _, s := range cfg.Sources {
		lines = append(lines, fmt.Sprint(s.Name, " ", s.Version, s.Needs, s.Values))
	}
	return lines
}

func TestEachMakesASourceOfEveryItem(t *testing.T) {
	wantEqual(t, describeSources(mustLoad(t, withEnv(nil), tenants)), []string{"t-shop 1.10[] map[key:${{ secret.SHOP }} size:6]", "t-blog 2.0[] map[size:2]"})
	wantEqual(t, describeSources(mustLoad(t, withEnv(nil), tenants, "vars: {tenants: {shop: null}}")), []string{"t-blog 2.0[] map[size:2]"})

	list := header + `sources: [{name: "t-${{ each.key }}", each: %s, files: "${{ each.value }}.yaml"}]`
	cfg := mustLoad(t, withEnv(nil), fmt.Sprintf(list, "[b, 1]"))
	wantEqual(t, cfg.Sources[0].Name+" "+filepath.Base(cfg.Sources[1].Files[0]), "t-b 1.yaml")
	for _, empty := range []string{"[]", "{}", `"${{ [] }}"`} {
		if cfg := mustLoad(t, withEnv(nil), fmt.Sprintf(list, empty)); len(cfg.Sources) > 0 || cfg.Validate() != nil {
			t.Errorf("%s gives %v, %v", empty, cfg.Sources, cfg.Validate())
		}
	}
	for each, want := range map[string]string{
		`"${{ vars.gone }}"`: "vars.gone is not set", `"${{ yaml('gone') }}"`: "cannot read", `"${{ [null][0] }}"`: "found nothing", "text": "expected a map or a list of names",
		"[{a: b}]": "write each as a map", "[a, a]": "duplicate name", `"${{ secret.A.split(',') }}"`: "cannot decide this", `["${{ secret.A }}"]`: "cannot decide this",
	} {
		if _, err := load(t, withEnv(map[string]string{"A": "a"}), fmt.Sprintf(list, each)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("each: %s\n got %v\nwant %s", each, err, want)
		}
	}
}

func TestAnEachThatFailsStopsADestroyOnlyWhereItMakesStacks(t *testing.T) {
	for kind, fails := range map[string]bool{"files": false, "pulumi": true} {
		inFolder(t, map[string]string{"cluster.yaml": header + `sources: [{name: "${{ each.key }}", each: "${{ yaml('gone') }}", ` + kind + `: a}]`})
		if _, err := config.LoadIdentity(t.Context(), nil, withEnv(nil)); (err != nil) != fails {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestAMistakeUnderEachIsReportedOnce(t *testing.T) {
	_, err := load(t, withEnv(nil), header+`sources: [{name: "t-${{ each.key }}", each: [a, b, c], files: a.yaml, timout: 1m}]`)
	wantProblems(t, err, `a.yaml:3:71: source "t-a": unknown field "timout"`)
}

func TestASourceIsNotDisabledForWantOfItsItem(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), header+`
sources:
  - {name: "${{ each.key }}", each: {a: {run: true}, b: {}}, vars: "${{ each.value }}", enabled: "${{ vars.?run.orValue(false) }}", files: a.yaml}
  - {name: c, each: "${{ yaml('gone') }}", enabled: false}
`)
	wantEqual(t, describeSources(cfg), []string{"a [] map[]"})
}

func TestWhatCannotWaitForASecretSaysSo(t *testing.T) {
	for keys, want := range map[string]string{
		`enabled: "${{ secret.A == 'a' }}"`:                    "cannot decide this",
		`valuesFiles: [{path: a, if: "${{ secret.A }}"}]`:      "cannot decide this",
		`values: "${{ {'a': secret.A + 'b'} }}"`:               "move the expression to a key",
		`enabled: "${{ envirxnment == 'a' }}"`:                 `did you mean "environment"?`,
		`valuesFiles: [{pth: a}]`:                              `did you mean "path"?`,
		`valuesFiles: [{path: a, at: "a[*]"}]`:                 "at one place",
		`valuesFiles: [{path: "https://a/b", optional: true}]`: "only a local file",
	} {
		if _, err := load(t, withEnv(map[string]string{"A": "a"}), header+"sources: [{name: a, chart: ./a, "+keys+"}]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", keys, err, want)
		}
	}
}

func TestValuesFilesKeepTheirOptions(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), header+`sources:
  - name: a
    chart: ./a
    valuesFiles: [plain.yaml, {path: "${{ vars.unset }}", if: false}, {path: "a#b.yaml", at: 'spec["a.b"]', optional: true, if: "${{ 1 < 2 }}"}]
`)
	var files []config.ValuesFile
	for _, entry := range cfg.Sources[0].ValuesFiles {
		files = append(files, config.ParseValuesFile(entry))
	}
	wantEqual(t, files, []config.ValuesFile{{Path: filepath.Join(cfg.Dir, "plain.yaml")}, {Path: filepath.Join(cfg.Dir, "a#b.yaml"), At: `spec["a.b"]`, Optional: true}})
}

func TestAVersionFromAnotherFileHasItsPlaceThere(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yaml": header + `sources: [{name: a, chart: "oci://a/b", version: "${{ yaml('flux/a.yaml').ref.tag }}"},
{name: b, chart: "oci://a/b", version: "${{ yaml('flux/a.yaml').ref.tag == '1.2.3' ? '1.2.3' : '2' }}"}]`, "flux/a.yaml": "ref:\n  tag: 1.2.3\n",
	})
	cfg, err := config.Load(t.Context(), nil, config.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, fmt.Sprintln(cfg.VersionPlace("a")), "flux/a.yaml 2 8\n")
	wantEqual(t, fmt.Sprintln(cfg.VersionPlace("b")), "cluster.yaml 4 40\n")
}

func TestVariablesThatNothingDeclaresOrUsesAreNamed(t *testing.T) {
	opts := withEnv(nil)
	opts.Environment, opts.Vars = "prod", map[string]string{"replica": "1", "replicas": "2", "elsewhere": "a", "inFile": "a", "hidden": "a", "dynamic": "a"}
	cfg := mustLoad(t, opts, header+`vars: {replicas: 1}
environments: {prod: {vars: {doman: a, used: b}}}
sources:
  - {name: a, chart: ./a, vars: {hidden: 1}, values: {a: "${{ vars.?domain.orValue(vars.used) }} ${{ vars.hidden }} ${{ vars['dyn' + 'amic'] }}"}}
  - {name: b, enabled: false, files: "${{ vars.elsewhere }}"}
`)
	resolved, _ := resolve(t, cfg, "a")
	if _, err := resolved.Evaluate(expand.Whole(cfg.Parser().Split("${{ vars.inFile }}")), ""); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, cfg.UnusedVars(), []string{
		`--var: nothing declares or uses the variable "hidden"; remove it, or use it as ${{ vars.hidden }}`,
		`--var: nothing declares or uses the variable "replica"; did you mean "replicas"?`,
		`a.yaml:4:30: nothing declares or uses the variable "doman"; did you mean "domain"?`,
	})
}

func TestASecretIsReadWhenItIsNeededAndOnce(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), header+`
secrets:
  A: {command: [sh, -c, "echo read >>reads; echo from-command"]}
  DOWN: {command: [./missing]}
vars: {unused: "${{ secret.DOWN }}"}
sources:
  - {name: a, chart: ./a, values: {a: "${{ secret.A }}", b: "${{ secret.A + '!' }}"}}
  - {name: down, chart: ./a, values: {a: "${{ secret.?DOWN.orValue('') }}"}}
  - {name: login, chart: "oci://a/b", auth: {username: me, password: "${{ secret.DOWN }}"}}
`)
	reads := func() string { text, _ := os.ReadFile("reads"); return string(text) }
	unread, err := cfg.Resolve("a", nil, secretstore.Without())
	if err != nil || reads() != "" || len(unread.UnreadSecrets()) != 1 || len(sandbox.StandInsIn(fmt.Sprint(unread.Source.Values))) != 2 {
		t.Fatalf("without the stores: %v, %v, %q", unread.Source.Values, err, reads())
	}
	resolved, err := resolve(t, cfg, "a")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, resolved.Source.Values, map[string]any{"a": "from-command", "b": "from-command!"})
	wantEqual(t, reads(), "read\n")

	if _, err := resolve(t, cfg, "down"); err == nil || !strings.Contains(err.Error(), "secret.DOWN") {
		t.Errorf("a store that fails must not count as a secret that is unset; got %v", err)
	}
	login, err := cfg.ResolveAddress(t.Context(), "login", &redact.Mask{})
	if err != nil || login.Source.Auth != (config.Auth{}) || !login.IsLocated() {
		t.Errorf("got %+v, %v", login.Source.Auth, err)
	}
}

func TestOnlyWorkWithAClusterRequiresTheSecretsOfItsPlace(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yaml": header + oneSource + `secrets: {PG: {command: [echo, pg-password]}}
state: {backend: "postgres://me:${{ secret.PG }}@db/state"}
cluster: {kubeconfig: "${{ secret.KUBECONFIG }}"}`})
	if _, err := config.LoadOffline(t.Context(), nil, withEnv(nil)); err != nil {
		t.Error(err)
	}
	_, err := config.LoadIdentity(t.Context(), nil, withEnv(nil))
	wantProblems(t, err, "cluster.yaml:6:23: cluster.kubeconfig: secret.KUBECONFIG is not set")
	cfg, err := config.LoadIdentity(t.Context(), nil, withEnv(map[string]string{"KUBECONFIG": "kubeconfig-text"}))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, cfg.State.Backend, "postgres://me:pg-password@db/state")
	if text, _ := cfg.YAML(); strings.Contains(string(text), "kubeconfig-text") || strings.Contains(string(text), "pg-password") {
		t.Errorf("a secret is printed:\n%s", text)
	}
}

func TestASandboxRunsNoCommandAndReadsNothingOutside(t *testing.T) {
	dir := inFolder(t, map[string]string{"outside.yaml": "a: b", "repo/cluster.yaml": header + `secrets: {A: {command: [touch, ran]}}
sources: [{name: a, chart: ./a, namespace: "${{ secret.A }}", values: {a: "${{ secret.A }}", b: "${{ env.STAGE == 'prod' ? 1 : 2 }}"}}]`,
		"repo/reads.yaml": `vars: {a: "${{ yaml('../outside.yaml') }}"}`, "repo/each.yaml": `sources: [{name: a, each: "${{ env.ALL.split(',') }}"}]`})
	ctx := sandbox.New(filepath.Join(dir, "repo")).Enter(t.Context())
	cfg, err := config.Load(ctx, []string{"repo/cluster.yaml"}, config.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := resolve(t, cfg, "a")
	if _, statErr := os.Stat("repo/ran"); err != nil || statErr == nil {
		t.Fatalf("got %v, and the command has run: %t", err, statErr == nil)
	}
	wantEqual(t, resolved.Source.Values, map[string]any{"a": sandbox.SecretStandIn("Atouch ran"), "b": sandbox.EnvStandIn("STAGE")})
	for _, overlay := range []string{"repo/reads.yaml", "repo/each.yaml"} {
		if _, err := config.Load(ctx, []string{"repo/cluster.yaml", overlay}, config.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "--trust") {
			t.Errorf("%s: got %v", overlay, err)
		}
	}
}

func TestThePrintedConfigShowsNoLogin(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"K": "token: hidden-1"}), header+`cluster: {kubeconfig: "${{ env.K }}"}
sources: [{name: a, chart: a, repo: "https://me:hidden-2@host/a", valuesFiles: [{path: "https://hidden-3@host/v.yaml", at: spec}], auth: {password: hidden-4}}]`)
	if text, err := cfg.YAML(); err != nil || strings.Contains(string(text), "hidden") || !strings.Contains(string(text), "@host/v.yaml") {
		t.Errorf("got %v:\n%s", err, text)
	}
}

func TestThePrintedConfigLoadsToTheSame(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), tenants, `secrets: {A: "vault://secret/a#b", B: {command: [a, "1"]}}
transforms: [hpa, {labels: {set: {a: "on"}}}]
sources:
  - {name: a, chart: ./a, wait: false, settle: 0s, handover: true, valuesFiles: [a.yaml, {path: b.yaml, at: spec}], values: {a: null, b: "1", c: "x\ny", d: [], e: 1.5}}
  - {name: b, files: b.yaml, wait: [{kind: A, ready: "true"}], timeout: 90s}
`)
	text, err := cfg.YAML()
	if err == nil {
		err = os.WriteFile("a.yaml", text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	again, err := config.Load(t.Context(), []string{"a.yaml"}, withEnv(nil))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for i := range cfg.Sources {
		cfg.Sources[i].Each = nil
	}
	wantEqual(t, again, cfg)
}

func BenchmarkLoad500ExpandedSources(b *testing.B) {
	text := header + "vars:\n  defaults: {replicas: 1, quota: {pods: 10}}\n  tenants:\n"
	for i := range 500 {
		text += fmt.Sprintf("    t%d: {size: %[1]d, values: {quota: {memory: 1Gi}}}\n", i)
	}
	path := filepath.Join(b.TempDir(), "cluster.yaml")
	if err := os.WriteFile(path, []byte(text+`sources:
  - {name: base, files: base.yaml}
  - name: tenant-${{ each.key }}
    each: ${{ vars.tenants }}
    enabled: ${{ environment != 'dev' && each.value.size >= 0 }}
    namespace: ${{ each.key }}
    chart: ./tenant
    needs: [base]
    labels: {tier: app}
    vars: {host: "${{ each.key }}.example.com"}
    valuesFiles: [{path: "tenants/${{ each.key }}.yaml", optional: true}, {path: ha.yaml, if: "${{ size(vars.tenants) > 1 }}"}]
    values:
      settings: "${{ merge(vars.defaults, each.value.?values.orValue({}), {'host': vars.host}) }}"
      alerts: "${{ environment == 'prod' ? 'on-call' : omit }}"
      password: ${{ base64.encode(bytes(secret['DB_' + each.key])) }}
`), 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if cfg, err := config.Load(b.Context(), []string{path}, config.LoadOptions{}); err != nil || len(cfg.Sources) != 501 {
			b.Fatal(err)
		}
	}
}
