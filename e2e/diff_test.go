package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// newRepository returns a project without a kubeconfig, whose files are committed to the branch main.
func newRepository(t *testing.T, files map[string]string, sources ...string) *project {
	p := newProject(t, files)
	p.kubeconfig = filepath.Join(p.dir, "no-kubeconfig")
	if len(sources) > 0 {
		p.sources(sources...)
	}
	p.git("init", "--quiet", "--initial-branch=main")
	p.commit()
	return p
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		p.t.Skip("git is not installed")
	}
	cmd := p.command(program, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	return strings.TrimSpace(succeeds(p.t, cmd))
}

func (p *project) commit() {
	p.git("add", "--all")
	p.git("commit", "--quiet", "--allow-empty", "--message=Change")
}

func (p *project) edit(file, old, replacement string) {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, file))
	if must(p.t, err); !strings.Contains(string(text), old) {
		p.t.Fatalf("%s has no %q", file, old)
	}
	p.write(map[string]string{file: strings.ReplaceAll(string(text), old, replacement)})
}

// diff compares with main, and checks the changes, each as "action name path...".
func (p *project) diff(want string, args ...string) *report.Report {
	p.t.Helper()
	run := p.start(append([]string{"diff", "--base", "main", "--json"}, args...)...).exits(0)
	var changes []string
	for _, change := range run.report().Changes {
		text := fmt.Sprint(change.Action, " ", change.Name)
		for _, field := range change.Fields {
			text += " " + field.Path
		}
		changes = append(changes, text)
	}
	if got := strings.Join(changes, ", "); got != want {
		p.t.Fatalf("got the changes %q, want %q:\n%s", got, want, run.output())
	}
	return run.report()
}

func sourcesIn(r *report.Report) string {
	var statuses []string
	for _, source := range r.Sources {
		statuses = append(statuses, fmt.Sprint(source.Name, " ", source.Status))
	}
	return strings.Join(statuses, ", ")
}

func impactIn(r *report.Report) string {
	var impacts []string
	for _, impact := range r.Impact {
		impacts = append(impacts, fmt.Sprint(impact.Type, " ", impact.Name, " ", impact.Pods))
	}
	return strings.Join(impacts, ", ")
}

func settingsMap(name, value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}\n", name, value)
}

const webWorkload = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {owner: team}
    spec:
      containers: [{name: web, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}]
`

func TestDiffReportsWhatPreviewReports(t *testing.T) {
	t.Parallel()
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {password: %s}}"
	const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	p := newRepository(t, map[string]string{
		"app/web.yaml": webWorkload, "app/settings.yaml": settingsMap("settings", "a"), "app/old.yaml": settingsMap("old", "a") + claim,
		"app/login.yaml": fmt.Sprintf(secret, "login", "first-canary"), "other.yaml": settingsMap("other", "a") + settingsMap("moved", "a"),
	}, "wait: false", "{name: app, files: app}", "{name: other, files: other.yaml}")
	equal(t, "the summary", p.diff("", "--detailed-exitcode").Summary, report.Summary{Same: 7})
	deployed := *p
	deployed.kubeconfig = cluster.Kubeconfig()
	deployed.start("up").exits(0)

	p.write(map[string]string{"other.yaml": settingsMap("other", "a"), "app/moved.yaml": settingsMap("moved", "a")})
	p.edit("cluster.yaml", "name: other", "name: renamed")
	p.diff("", "--detailed-exitcode")

	p.edit("app/settings.yaml", `"a"`, `"b"`)
	equal(t, "the impact", impactIn(p.diff("update settings data.key")), "stale-config web 2")
	p.edit("app/web.yaml", "web:1", "web:2")
	p.edit("app/login.yaml", "first", "second")
	p.write(map[string]string{"app/untracked.yaml": fmt.Sprintf(secret, "new", "third-canary")})
	must(t, os.Remove(filepath.Join(p.dir, "app/old.yaml")))
	status := p.git("status", "--porcelain", "--ignored")
	compared := p.diff("update login data.password, update settings data.key, create new, update web spec.template.spec.containers[name=web].image, delete old, keep data")
	equal(t, "the impact", impactIn(compared), "restart web 2")
	equal(t, "the base", compared.Base, report.Base{Ref: "main", Commit: p.git("rev-parse", "main")})

	previewed := deployed.expect(compared.Summary, "preview")
	fields := map[report.Object]string{}
	for _, change := range previewed.Changes {
		fields[change.Object] = fmt.Sprint(change.Action, change.Fields, change.Body["data"])
	}
	for _, change := range compared.Changes {
		equal(t, change.String(), fmt.Sprint(change.Action, change.Fields, change.Body["data"]), fields[change.Object])
	}
	for _, format := range []string{"-v", "--markdown"} {
		run := p.start("diff", "--base", "main", "--detailed-exitcode", format).exits(2).says(`Base: +main \([0-9a-f]{12}\)`).says("web 1 => 2").says("--delete-data")
		if strings.Contains(run.output(), "canary") || strings.Contains(run.output(), "not verified") {
			t.Errorf("%s shows too much:\n%s", format, run.output())
		}
	}
	p.diff("", "--only", "renamed", "--only", "other")
	p.start("diff", "--base", "main", "--only", "ap").exits(1).says("no such source; choose from app, renamed, other")
	equal(t, "the working tree", p.git("status", "--porcelain", "--ignored"), status)

	p.write(map[string]string{"other.yaml": "{broken"})
	p.start("diff", "--base", "main", "--markdown").exits(1).says("The diff failed").says("other.yaml")
}

func TestDiffShowsNoGeneratedValue(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/secret.yaml": `{{ $ca := genCA "ca" 365 }}{{ $cert := genSignedCert "web" nil nil 365 $ca }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ randAlphaNum 20 | quote }}, cert: {{ $cert.Cert | quote }}}}`,
		"chart/templates/settings.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "settings-{{ randAlpha 5 | lower }}"},
  data: {size: "{{ .Values.size }}", id: "{{ uuidv4 }}", at: "{{ now }}", revision: "{{ .Release.Revision }}"}}`,
		"chart/templates/hook.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}}`,
		"chart/templates/web.yaml":  strings.Replace(webWorkload, "owner: team", `checksum: "{{ include "app/templates/secret.yaml" . | sha256sum }}"`, 1),
		"chart/templates/api.yaml":  strings.NewReplacer("owner: team", `roll: "{{ randAlphaNum 7 }}"`, "web", "api").Replace(webWorkload),
	}, "{name: app, chart: ./chart, values: {size: 1}}")
	unchanged := p.diff("", "--detailed-exitcode")
	equal(t, "the rest of the report", fmt.Sprint(unchanged.Impact, unchanged.Hooks, unchanged.Warnings), "[] [] []")

	p.edit("cluster.yaml", "size: 1", "size: 2")
	p.edit("chart/Chart.yaml", "1.0.0", "1.1.0")
	// This moves every other call along.
	p.write(map[string]string{"chart/templates/z.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: new}, stringData: {password: {{ randAlphaNum 20 | quote }}}}`})
	changed := p.start("diff", "--base", "main", "--json").exits(0).report()
	equal(t, "the summary", changed.Summary, report.Summary{Create: 1, Update: 1, Same: 3})
	equal(t, "the fields", fmt.Sprint(changed.Changes[1].Fields), "[{data.size 1 2 }]")
	equal(t, "the chart", changed.Sources[0].Chart, report.Chart{Name: "app", Version: "1.1.0", Previous: "1.0.0"})
	equal(t, "the hooks", len(changed.Hooks), 1)
	equal(t, "what every upgrade restarts", impactIn(changed), "restart api 2")
}

func TestDiffOfAKustomizationsChart(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{
		"shop/kustomization.yaml":          "namePrefix: my-\nhelmCharts: [{name: web, valuesInline: {level: info}}]",
		"shop/charts/web/Chart.yaml":       chartYAML,
		"shop/charts/web/templates/a.yaml": settingsMap("settings", "{{ .Values.level }}") + settingsMap("login", "{{ randAlphaNum 20 }}"),
	}, "{name: shop, kustomize: shop}")
	p.edit("shop/kustomization.yaml", "info", "debug")
	p.diff("update my-settings data.key")
}

func TestDiffOfTheCorpus(t *testing.T) {
	t.Parallel()
	p := newRepository(t, nil, "{name: certs, chart: ./certs, values: {crds: {enabled: true}}}", "{name: ingress, chart: ./ingress}",
		"{name: redis, chart: ./redis, values: {tls: {enabled: true, autoGenerated: true}}}", "{name: argocd, kustomize: argo/ha/cluster-install}")
	for folder, from := range map[string]string{"certs": "cert-manager/chart", "ingress": "ingress-nginx", "redis": "redis", "argo": "argo-cd/manifests"} {
		must(t, os.CopyFS(filepath.Join(p.dir, folder), os.DirFS(corpus(t, from))))
	}
	p.commit()
	unchanged := p.diff("", "--detailed-exitcode")
	equal(t, "the sources", sourcesIn(unchanged), "certs planned, ingress planned, redis planned, argocd planned")
	equal(t, "the impact", impactIn(unchanged), "")
	p.edit("cluster.yaml", "{tls:", "{replica: {replicaCount: 1}, tls:")
	equal(t, "the impact", impactIn(p.diff("update redis-replicas spec.replicas")), "")
}

func TestDiffReadsAChartOutsideTheRepositoryOnlyIfTheBaseNamesIt(t *testing.T) {
	t.Parallel()
	chart := func(name string) string {
		return testserver.WriteFiles(t, t.TempDir(), map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/map.yaml": settingsMap(name, "{{ .Values.level }}"),
		})
	}
	const source = "{name: %s, chart: %q, values: {level: %s}}"
	known := chart("known")
	p := newRepository(t, nil, fmt.Sprintf(source, "known", known, "info"))
	p.sources(fmt.Sprintf(source, "known", known, "debug"), fmt.Sprintf(source, "other", chart("other"), "debug"))
	equal(t, "the sources", sourcesIn(p.diff("update known data.key")), "known planned, other deferred")
}

func TestDiffUsesEachSidesLock(t *testing.T) {
	t.Parallel()
	server, charts := testserver.NewGit(t, testserver.Login{}), testserver.NewChartRepo(t, testserver.Login{})
	publish := func(version string) {
		server.Commit(t, "base", map[string]string{"kustomization.yaml": "resources: [map.yaml]", "map.yaml": settingsMap("base", version)})
		charts.PushChart(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}", "templates/map.yaml": settingsMap("chart", version),
		}))
	}
	publish("1.0.0")
	p := newRepository(t, nil, fmt.Sprintf("{name: base, kustomize: '%s?ref=main'}", server.RepoURL("base")), fmt.Sprintf("{name: app, chart: app, repo: %q, version: 1.x}", charts.URL))
	p.start("pin").exits(0)
	p.commit()
	publish("1.1.0")
	p.start("pin").exits(0)
	p.switchMachine()
	equal(t, "the chart", p.diff("update base data.key, update chart data.key").Sources[1].Chart, report.Chart{Name: "app", Version: "1.1.0", Previous: "1.0.0"})
}

func TestDiffNamesWhatItCannotRender(t *testing.T) {
	t.Parallel()
	_, recipient := testserver.NewAgeKey(t)
	const login = "{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {password: sops-canary}}"
	p := newRepository(t, map[string]string{
		"infra/Pulumi.yaml": "{name: infra, runtime: yaml}", "late.yaml": settingsMap("late", "${{ outputs.infra.host }}"), "broken.yaml": "{broken",
		"plain.yaml":  "{apiVersion: v1, kind: Secret, metadata: {name: plain}, data: {token: '${{ secret.UNSET }}'}}",
		"sealed.yaml": testserver.Encrypt(t, recipient, "yaml", "^stringData$", fmt.Sprintf(login, "sealed")),
		"whole.yaml":  testserver.Encrypt(t, recipient, "yaml", "", fmt.Sprintf(login, "whole")),
	}, "state: {backend: '${{ secret.BACKEND }}'}", "{name: infra, pulumi: infra}", "{name: late, files: late.yaml, substitute: true}", "{name: broken, files: broken.yaml}",
		"{name: plain, files: plain.yaml, substitute: true, enabled: '${{ env.UNSET }}'}", "{name: sealed, files: sealed.yaml}", "{name: whole, files: whole.yaml}")
	p.write(map[string]string{"broken.yaml": settingsMap("repaired", "a")})
	equal(t, "the sources", sourcesIn(p.diff("")), "infra skipped, late skipped, broken deferred, plain planned, sealed planned, whole skipped")
	p.start("diff", "--base", "main", "--detailed-exitcode").exits(2).says("broken: not rendered at main: broken.yaml").
		says("infra: not rendered: it is a Pulumi").says("late: not rendered: it needs the outputs of infra").says("whole: not rendered: .*SOPS key")
	p.commit()
	p.start("diff", "--base", "main", "--detailed-exitcode").exits(0).says("No changes: 3 unchanged. 3 sources not rendered.")

	p.write(map[string]string{"sealed.yaml": testserver.Encrypt(t, recipient, "yaml", "^stringData$", fmt.Sprintf(login, "sealed")), "infra/Pulumi.yaml": "{name: other, runtime: yaml}"})
	p.edit("late.yaml", "host", "port")
	equal(t, "the sources", sourcesIn(p.diff("update sealed data.password")), "infra deferred, late deferred, broken planned, plain planned, sealed planned, whole skipped")

	p.write(map[string]string{"cluster.yaml": "{broken"})
	p.commit()
	p.sources("{name: app, files: broken.yaml}")
	equal(t, "the sources", sourcesIn(p.diff("")), "app deferred")
	p.start("diff", "--base", "main").exits(0).says("no source is rendered at main: main:cluster.yaml:")
}

func TestDiffKeepsAForksConfigInTheRepository(t *testing.T) {
	t.Parallel()
	const canary = "private-canary"
	outside := testserver.WriteFiles(t, t.TempDir(), map[string]string{"map.yaml": settingsMap("outside", canary), "kustomization.yaml": "resources: [map.yaml]"})
	login := testserver.Login{Username: "ci", Password: "stored-password"}
	privateChart := testserver.WriteFiles(t, t.TempDir(), map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/map.yaml": settingsMap("private", canary)})
	charts, server, registry := testserver.NewChartRepo(t, login), testserver.NewGit(t, login), testserver.NewRegistry(t, login)
	charts.PushChart(t, privateChart)
	ociChart := registry.PushChart(t, privateChart)
	server.Commit(t, "base", map[string]string{"kustomization.yaml": "resources: [map.yaml]", "map.yaml": settingsMap("private", canary)})
	identity, recipient := testserver.NewAgeKey(t)
	const printsFiles = `{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {all: {{ (.Files.Glob "**").AsConfig | quote }}}}`

	for name, test := range map[string]struct {
		source, link, says string
		files              map[string]string
		exits              int
		// isTrusted says that the canary shows with --trust.
		isTrusted bool
	}{
		"a variable":          {source: "files: m.yaml, substitute: true", files: map[string]string{"m.yaml": settingsMap("m", "${{ env.TOKEN }}")}, says: "kdeploy-env-token", isTrusted: true},
		"a secret":            {source: "chart: ./c, values: {v: '${{ secret.TOKEN }}'}", files: map[string]string{"c/templates/m.yaml": `{{ fail (printf "%s!" (trunc 13 .Values.v)) }}`}, says: "not rendered: with stand-ins"},
		"a file expression":   {source: "chart: ./c, values: {v: '${{ file." + outside + "/map.yaml }}'}", says: "outside the repository", exits: 1},
		"git's config":        {source: "files: m.yaml, substitute: true", files: map[string]string{"m.yaml": settingsMap("m", "${{ file../.git/config }}")}, says: "outside the repository"},
		"an absolute path":    {source: "files: " + outside + "/map.yaml", says: "outside the repository", isTrusted: true},
		"a link":              {source: "files: 'd/**/map.yaml'", link: "d/link", says: "outside the repository", isTrusted: true},
		"a values file":       {source: "chart: ./c, valuesFiles: link/map.yaml", link: "link", says: "outside the repository"},
		"a link in a chart":   {source: "chart: ./c", link: "c/link", files: map[string]string{"c/templates/m.yaml": printsFiles}, says: "outside the repository", isTrusted: true},
		"a chart at the top":  {source: "chart: ./", files: map[string]string{"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "templates/m.yaml": printsFiles}, says: "create ConfigMap"},
		"a base":              {source: "kustomize: k", link: "link", files: map[string]string{"k/kustomization.yaml": "resources: [../link]"}, says: "outside the repository", isTrusted: true},
		"a generator":         {source: "kustomize: .", files: map[string]string{"kustomization.yaml": "configMapGenerator: [{name: m, files: [.git/config]}]"}, says: "outside the repository", exits: 1, isTrusted: true},
		"a folder like a URL": {source: "kustomize: .", files: map[string]string{"kustomization.yaml": "resources: ['file:///a/b']", "file:/a/b/kustomization.yaml": "namePrefix: a"}, says: "git", exits: 1},
		"a local repository":  {source: "kustomize: 'file://" + server.Dir + "/base.git'", says: "it is a local repository", isTrusted: true},
		"Helm's login":        {source: "chart: app, repo: '" + charts.URL + "'", says: "it needs a login", isTrusted: true},
		"git's helper":        {source: "kustomize: '" + server.RepoURL("base") + "'", says: "it needs a login"},
		"Docker's helper":     {source: "chart: '" + ociChart + "', version: 1.0.0, auth: {plainHTTP: true}", says: "it needs a login"},
		"a SOPS key": {source: "chart: ./c, valuesFiles: v.yaml", says: "not rendered: with stand-ins", files: map[string]string{
			"v.yaml": testserver.Encrypt(t, recipient, "yaml", "", "v: "+canary), "c/templates/m.yaml": `{{ fail (printf "%s!" (trunc 13 .Values.v)) }}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newRepository(t, map[string]string{"c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "d/keep": ""})
			p.git("config", "http.extraHeader", canary)
			machine := testserver.WriteFiles(t, t.TempDir(), map[string]string{
				"config.json":       `{"credsStore": "test"}`,
				"repositories.yaml": fmt.Sprintf("repositories: [{name: private, url: %q, username: %s, password: %s}]", charts.URL, login.Username, login.Password),
			})
			ran := filepath.Join(machine, "ran")
			for _, program := range []string{"git", "docker-credential-test"} {
				must(t, os.WriteFile(filepath.Join(machine, program), []byte("#!/bin/sh\n: > '"+ran+"'\nexit 1\n"), 0o700))
			}
			p.env = append(p.env, "TOKEN="+canary, "SOPS_AGE_KEY="+identity, "PATH="+machine, "DOCKER_CONFIG="+machine, "HELM_REPOSITORY_CONFIG="+machine+"/repositories.yaml")
			p.write(test.files)
			p.sources("{name: app, " + test.source + "}")
			if test.link != "" {
				must(t, os.Symlink(outside, filepath.Join(p.dir, test.link)))
			}
			if output := p.start("diff", "--base", "main", "-v").exits(test.exits).says(test.says).output(); strings.Contains(output, canary[:13]) {
				t.Errorf("it shows the canary:\n%s", output)
			}
			if _, err := os.Stat(ran); err == nil {
				t.Error("it has run a program")
			}
			if test.isTrusted {
				p.start("diff", "--base", "main", "--json", "--trust").exits(0).says(canary)
			}
		})
	}
}

func TestDiffWarnsOfADroppedValue(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "chart/values.yaml": "size: 1", "chart/templates/map.yaml": settingsMap("settings", "{{ .Values.size }}"),
	}, "{name: app, chart: ./chart, values: {size: 2}}")
	p.edit("chart/Chart.yaml", "1.0.0", "2.0.0")
	p.edit("chart/values.yaml", "size", "count")
	p.edit("chart/templates/map.yaml", "size", "count")
	p.start("diff", "--base", "main").exits(0).says(`warning: app: cluster.yaml:\d+.*size.*1\.0\.0`)
}

func TestDiffInTheGitHubExample(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../examples/github-actions/kdeploy.yaml")
	must(t, err)
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	must(t, yaml.Unmarshal(data, &workflow))
	scripts := map[string]string{}
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if scripts[step.Name] = step.Run; strings.Contains(step.Run, "${{") {
				t.Errorf("the step %q has an expression in its script", step.Name)
			}
		}
	}

	// As on GitHub, the clone has the merge commit and its parents, and the target branch has moved on.
	origin := newRepository(t, map[string]string{"app/a.yaml": settingsMap("a", "1")}, "{name: app, files: app}")
	origin.git("switch", "--quiet", "--create", "fork")
	origin.write(map[string]string{"app/a.yaml": settingsMap("a", "2")})
	origin.commit()
	origin.git("switch", "--quiet", "main")
	origin.write(map[string]string{"app/b.yaml": settingsMap("b", "1")})
	origin.commit()
	origin.git("merge", "--quiet", "--no-edit", "fork")
	p, summary := newProject(t, nil), filepath.Join(t.TempDir(), "summary.md")
	origin.git("clone", "--quiet", "--depth=2", "file://"+origin.dir, p.dir)
	p.env = append(p.env, "GITHUB_STEP_SUMMARY="+summary, "PATH="+filepath.Dir(binary)+":/usr/bin:/bin")
	succeeds(t, p.command("bash", "-eo", "pipefail", "-c", scripts["Diff"]))
	if text, err := os.ReadFile(summary); !strings.Contains(string(text), "**Plan: 1 to update, 1 unchanged.**") {
		t.Fatalf("the summary is %q: %v", text, err)
	}
}

func TestDiffOfEnvironments(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{"shared/map.yaml": settingsMap("settings", "${{ vars.size }}")})
	configure := func(environments string) {
		p.write(map[string]string{"deploy/cluster.yaml": "{apiVersion: kdeploy/v1, name: app, vars: {size: 1}, environments: {" + environments + "}, sources: [{name: app, files: ../shared, substitute: true}]}"})
	}
	configure("dev: {}, old: {}, prod: {}")
	p.diff("create settings", "-c", "deploy/cluster.yaml", "-e", "dev")
	p.commit()
	configure("dev: {}, new: {}, prod: {vars: {size: 3}}")
	p.start("diff", "--base", "main", "-c", "deploy/cluster.yaml", "-e", "*", "--detailed-exitcode").exits(2).
		says(`dev .* none\nnew .* 1 create\S*\nprod .* 1 update\S*\nold .* 1 delete`)
	p.start("diff", "--base", "main", "-c", "deploy/cluster.yaml", "-e", "*", "--only", "a*").exits(0).says(`new .* 1 create\S*\nprod .* 1 update\S*\nold .* 1 delete`)

	p.write(map[string]string{"deploy/more.yaml": "vars: {size: 2}"})
	p.dir = filepath.Join(p.dir, "deploy")
	p.diff("delete settings", "-e", "old")
	p.diff("", "-e", "prod", "--var", "size=5")
	p.diff("update settings data.key", "-e", "dev", "-c", "cluster.yaml", "-c", "more.yaml")
	p.start("diff", "--base", "main", "-e", "pord").exits(1).says(`did you mean "prod"`)
	p.start("diff", "--base", "main").exits(1).says("choose with -e")
}

func TestDiffInOtherKindsOfCheckout(t *testing.T) {
	t.Parallel()
	library := newRepository(t, map[string]string{"map.yaml": settingsMap("library", "a")})
	origin := newRepository(t, map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}\n", "chart/app.conf": "a\nb\n",
		"chart/templates/map.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {conf: {{ .Files.Get "app.conf" | quote }}}}`,
	}, "{name: app, chart: ./chart}", "{name: library, files: library}")
	origin.git("submodule", "add", "--quiet", library.dir, "library")
	origin.commit()
	checkOut := func(args ...string) *project {
		p := *origin
		p.dir = filepath.Join(t.TempDir(), "checkout")
		origin.git(append(args, p.dir)...)
		p.git("submodule", "update", "--quiet", "--init")
		return &p
	}

	origin.git("config", "extensions.worktreeConfig", "true")
	checkOut("worktree", "add", "--quiet", "--detach").diff("", "--detailed-exitcode")
	checkOut("clone", "--quiet", "--shared", origin.dir).diff("", "--detailed-exitcode")
	crlf := checkOut("clone", "--quiet", "--config", "core.autocrlf=true", origin.dir)
	crlf.diff("", "--detailed-exitcode")
	crlf.edit("chart/app.conf", "b\r\n", "c\r\n")
	crlf.edit("library/map.yaml", `"a"`, `"b"`)
	crlf.git("-C", "library", "commit", "--quiet", "--all", "--message=Change")
	equal(t, "the old text", crlf.diff("update conf data.conf, update library data.key").Changes[0].Fields[0].Old, any("a\r\nb\r\n"))

	shallow := checkOut("clone", "--quiet", "--depth=1", "file://"+origin.dir)
	for _, base := range []string{"HEAD~1", "origin/other", origin.git("rev-parse", "HEAD~1")} {
		shallow.start("diff", "--base", base).exits(1).says("not in this shallow clone.*fetch-depth: 0")
	}
	origin.start("diff", "--base", "mian", "--json").exits(1).says(`mian.* is not in this repository`)
	origin.start("diff").exits(1).says("--base origin/main")
	origin.start("__complete", "diff", "--base", "ma").exits(0).says("^main\n")
	newProject(t, nil).start("diff", "--base", "main").exits(1).says("is in no git repository")
}
