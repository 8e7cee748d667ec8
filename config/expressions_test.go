package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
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
