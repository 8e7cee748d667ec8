package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// importedWorkload has a password that only Helm's record and the cluster know, and a pod that restarts with it.
const importedWorkload = `
{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {password: a{{ $password }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, labels: {chart: {{ .Chart.Version | replace "+" "_" }}}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {checksum: {{ sha256sum $password | quote }}}
    spec:
      containers:
        - name: web
          image: web:{{ .Values.tag }}
          env:
            - {name: LEVEL, value: {{ .Values.level | default "none" }}}
            - {name: OAUTH, value: {{ .Values.clientSecret | default "none" }}}
`

func (p *project) helm(args ...string) *process {
	p.t.Helper()
	return p.startTool("helm", append(args, "--namespace", p.id)...)
}

// importHelm imports the namespace's releases, and sets the variables to these values.
func (p *project) importHelm(variables map[string]string, args ...string) (result stacks.Imported, run *process) {
	p.t.Helper()
	run = p.start(append([]string{"import", "helm", "--json", "-n", p.id}, args...)...).exits(0)
	must(p.t, json.Unmarshal([]byte(run.stdout.String()), &result))
	equal(p.t, fmt.Sprint("the number of the variables ", result.Variables), len(result.Variables), len(variables))
	for _, variable := range result.Variables {
		p.env = append(p.env, variable.Name+"="+variables[variable.Name])
		for _, file := range result.Files {
			equal(p.t, file+" holds "+variable.Name, strings.Contains(p.read(file), variables[variable.Name]), false)
		}
	}
	return result, run
}

// adoptUnchanged checks that the adoption runs no hook, and changes nothing but the owner label.
func (p *project) adoptUnchanged() *report.Report {
	p.t.Helper()
	run := p.start("up", "--adopt", "--json").exits(0)
	done := run.report()
	for _, change := range done.Changes {
		if change.Action != report.Adopt || len(change.Fields) != 1 {
			p.t.Fatalf("the adoption changes %s:\n%s", change, run.output())
		}
	}
	equal(p.t, "the adoption's hooks", len(done.Hooks), 0)
	return done
}

func (p *project) podsAndPasswords() string {
	return p.kubectl("get", "deployments,secrets", "-l", "owner!=helm", "-o", "jsonpath={.items[*].spec.template} {.items[*].data}")
}

func hasWarning(r *report.Report, text string) bool {
	return slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.Contains(warning, text) })
}

func TestAnImportKeepsWhatHelmsHistoryHasLeft(t *testing.T) {
	t.Parallel()
	const existing = "# Our platform.\r\napiVersion: kdeploy/v1\r\nname: ${ID}\r\nsources:\r\n" +
		"- {name: reused, enabled: false, files: '${{ secret.UNSET }}'}   # not yet\r\n\r\n# Be patient.\r\ntimeout: 90s\r\n"
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: "%s-{{ .Release.Revision }}", annotations: {%s}}, ` +
		`spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'main:1'}]}}}}`
	crd := func(plural, kind, fields string) string {
		return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: '%s.${ID}.example.com'}, spec: {
			group: '${ID}.example.com', scope: Namespaced, names: {kind: %s, plural: %[1]s},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%[3]s}}}}]}}`, plural, kind, fields)
	}
	files := map[string]string{
		"cluster.yaml":               existing,
		"retired.yaml":               crd("policies", "Policy", ""),
		"newer.yaml":                 crd("gadgets", "Gadget", "size: {type: integer}, colour: {type: string}"),
		"app/Chart.yaml":             chartYAML,
		"app/values.yaml":            "{tag: 1, level: info}",
		"app/crds/gadgets.yaml":      crd("gadgets", "Gadget", "size: {type: integer}"),
		"app/templates/web.yaml":     importedWorkload,
		"app/templates/migrate.yaml": fmt.Sprintf(job, "migrate", ""),
		"app/templates/hook.yaml":    `{apiVersion: v1, kind: ConfigMap, metadata: {name: "hook-{{ .Release.Revision }}", annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed}}}`,
		"app/templates/broken.yaml": `{{ if .Values.broken }}{apiVersion: v1, kind: ConfigMap, metadata: {name: left}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: broken}, spec: {}}{{ end }}`,
		"app/templates/policy.yaml": `{apiVersion: '${ID}.example.com/v1', kind: Policy, metadata: {name: always}}
---
{{ if .Capabilities.APIVersions.Has "${ID}.example.com/v1/Policy" }}{apiVersion: '${ID}.example.com/v1', kind: Policy, metadata: {name: guarded}}{{ end }}`,
	}
	// Flux merges its valuesFiles into a copy of the chart, and adds to its version.
	for dir, values := range map[string]string{"site": "{tag: 1, level: info, cache: {enabled: false}}", "merged": "{tag: 2, global: {zone: b}, cache: {enabled: true}, clientSecret: from-a-values-file}"} {
		version := map[string]string{"site": "1.0.0", "merged": "1.0.0+1"}[dir]
		files[dir+"/Chart.yaml"] = "{apiVersion: v2, name: site, version: " + version + ", dependencies: [{name: cache, version: 1.0.0, condition: cache.enabled}]}"
		files[dir+"/values.yaml"], files[dir+"/templates/web.yaml"] = values, importedWorkload
		files[dir+"/charts/cache/Chart.yaml"], files[dir+"/charts/cache/values.yaml"] = "{apiVersion: v2, name: cache, version: 1.0.0}", "{size: small}"
		files[dir+"/templates/login.yaml"] = `{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {
			pin: {{ dig "data" "pin" (randNumeric 8 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") | quote }}}}`
		files[dir+"/charts/cache/templates/a.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: cache}, data: {size: '{{ .Values.size }}', zone: '{{ .Values.global.zone }}'}}"
	}
	p := newProject(t, files)
	storage := p.id + "-flux"
	p.kubectl("create", "namespace", storage)
	p.kubectl("create", "-f", "retired.yaml")
	p.kubectl("wait", "--for=condition=Established", "-f", "retired.yaml")
	eventually(t, "the kind is served", func() bool {
		return strings.Contains(p.kubectl("get", "--raw", "/apis/"+p.id+".example.com/v1"), "policies")
	})
	p.helm("install", "reused", "./app", "--create-namespace", "--set", "level=debug").exits(0)
	p.kubectl("apply", "--server-side", "--force-conflicts", "-f", "newer.yaml")
	p.helm("upgrade", "reused", "./app", "--reuse-values", "--set", "tag=2").exits(0)
	// The upgrade fails at its last object, after it has changed the password.
	p.helm("upgrade", "reused", "./app", "--reuse-values", "--set", "broken=true").exits(1)
	p.kubectl("delete", "-f", "retired.yaml")
	eventually(t, "the kind is no longer served", func() bool {
		return !strings.Contains(p.kubectl("api-resources", "--api-group", p.id+".example.com"), "policies")
	})
	p.helm("install", "merged", "./merged").exits(0)
	p.kubectl("patch", "secret", "login", "--patch", `{"stringData": {"pin": "rotated"}}`)
	p.write(map[string]string{"record.json": strings.ReplaceAll(p.kubectl("get", "secret", "sh.helm.release.v1.merged.v1", "-o", "json"), `"namespace": "`+p.id, `"namespace": "`+storage)})
	p.kubectl("create", "-f", "record.json", "--namespace", storage)
	p.kubectl("delete", "secret", "sh.helm.release.v1.merged.v1")
	damaged := `{"name": "a]\nwait: false", "namespace": "` + p.id + `", "info": {}, "chart": {"metadata": {}}}`
	p.kubectl("create", "secret", "generic", "damaged", "--namespace", storage, "--from-literal", "release="+base64.StdEncoding.EncodeToString([]byte(damaged)))
	p.kubectl("label", "secret", "damaged", "--namespace", storage, "owner=helm", "name=reused")
	before := p.podsAndPasswords()

	// An import that fails leaves every file as it was.
	charts := []string{"reused", "merged", "--chart", "reused=app", "--chart", "merged=site"}
	p.write(map[string]string{"values/reused2.yaml": "mine: true"})
	p.start(append([]string{"import", "helm", "-n", p.id}, charts...)...).exits(1).says("values/reused2.yaml exists")
	equal(t, "the values files", len(readTree(t, filepath.Join(p.dir, "values"))), 1)
	equal(t, "the config", p.read("cluster.yaml"), strings.ReplaceAll(existing, "${ID}", p.id))
	must(t, os.Remove(filepath.Join(p.dir, "values/reused2.yaml")))

	imported, run := p.importHelm(map[string]string{"MERGED_CLIENT_SECRET": "from-a-values-file"}, charts...)
	run.says(`not imported: Helm's record in Secret/` + storage + `/damaged.*is not a release's name`).says(`revision 3 has the status .*failed.*, so the deployed revision 2 is imported`).
		says(`a failed revision has left ConfigMap/` + p.id + `/left`).says(`Policy/always .* no longer serves; a transform excludes it`).says(`Policy/guarded .* no longer prints it`)
	equal(t, "the differences", fmt.Sprint(imported.Differences), "[]")
	equal(t, "the command that prints a variable", imported.Variables[0].Command, "helm get values --all --namespace "+storage+" --revision 1 merged")
	equal(t, "the reused values", p.read("values/reused2.yaml"), "level: debug\ntag: 2\n")
	equal(t, "the merged values", p.read("values/merged.yaml"), "cache:\n  enabled: true\nclientSecret: ${{ secret.MERGED_CLIENT_SECRET }}\nglobal:\n  zone: b\nlevel: null\ntag: 2\n")
	head, tail, _ := strings.Cut(strings.ReplaceAll(existing, "${ID}", p.id), "\r\n# Be")
	config := p.read("cluster.yaml")
	equal(t, "the config keeps its text", strings.HasPrefix(config, head+"\r\n- name: merged\r\n") && strings.HasSuffix(config, "\r\n\r\n# Be"+tail), true)
	p.start("import", "helm", "-n", p.id, "merged").exits(0).says("Nothing was written")

	adopted := p.adoptUnchanged()
	equal(t, "the command that retires a release names the records' namespace", hasWarning(adopted, "--namespace "+storage+" --selector owner=helm,name=merged"), true)
	equal(t, "the CRD is named", hasWarning(adopted, "another version of CustomResourceDefinition/gadgets"), true)
	equal(t, "what the failed revision has left is listed", slices.ContainsFunc(adopted.Extras, func(extra report.Extra) bool { return extra.Name == "left" }), true)

	// The next change counts on from the failed revision, and keeps the passwords and the newer CRD.
	p.edit("values/reused2.yaml", "tag: 2", "tag: 2\nother: 1")
	p.edit("values/merged.yaml", "tag: 2", "tag: 2\nother: 1")
	p.expect(report.Summary{Create: 1, Update: 1, Delete: 1, Same: 6}, "up")
	p.kubectl("get", "job/migrate-4", "configmap/hook-4")
	equal(t, "the pods and the passwords", p.podsAndPasswords(), before)

	// So does a move to another deployment, after Helm's record is retired.
	p.kubectl("delete", "secret", "--selector", "owner=helm,name=reused")
	p.kubectl("delete", "secret", "damaged", "--namespace", storage)
	p.kubectl("delete", "configmap", "hook-2")
	p.start("forget", "--all").exits(0)
	p.start("up", "--adopt").exits(0).says("another version of CustomResourceDefinition/gadgets")
	equal(t, "the CRD has its new field", strings.Contains(p.kubectl("get", "-f", "newer.yaml", "-o", "json"), "colour"), true)
}

func TestAnImportCarriesOverWhatAPostRendererDid(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"app/Chart.yaml":         chartYAML,
		"app/values.yaml":        "{tag: 1}",
		"app/templates/web.yaml": importedWorkload,
		"app/templates/more.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: unwanted}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {at: '{{ now.UnixNano }}'}}, data: {mode: slow, old: a, file: "a\nb\n"}}`,
		"plugins/edit/plugin.yaml": "{apiVersion: v1, type: postrenderer/v1, name: edit, version: 1.0.0, runtime: subprocess, " +
			"runtimeConfig: {platformCommand: [{command: /bin/sh, args: [edit.sh]}]}}",
		"edit.sh": "/bin/cat > edit/all.yaml && " + toolOrSkip(t, "kubectl") + " kustomize edit",
		"edit/kustomization.yaml": `
resources: [all.yaml]
labels: [{pairs: {team: shop}}]
images: [{name: web, newName: mirror.example.com/web}]
generatorOptions: {disableNameSuffixHash: true}
secretGenerator: [{name: extra, literals: [key=an-added-key]}]
configMapGenerator: [{name: workflow, literals: ['step=${{ env.HOME }}']}]
patches:
  - patch: '{$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: unwanted}}'
  - patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: "${{ vars.fast }}", old: null, file: "a\nc\n"}}'
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/env/1, value: {name: API_TOKEN, value: a-patched-token}}
      - {op: add, path: /spec/replicas, value: 2}
`})
	p.env = append(p.env, "HELM_PLUGINS="+filepath.Join(p.dir, "plugins"))
	p.helm("install", "post", "./app", "--create-namespace", "--post-renderer", "edit").exits(0)
	before := p.podsAndPasswords()

	// A patch that does what the post-renderer did is not applied on top of that.
	p.sources("{name: post, chart: ./app, transforms: [{patch: {match: {name: settings}, json: [{op: remove, path: /data/old}]}}]}")
	p.start("preview", "--adopt").exits(0)

	p.sources()
	imported, _ := p.importHelm(map[string]string{
		"POST_EXTRA_DATA_KEY": "YW4tYWRkZWQta2V5", "POST_POST_SPEC_TEMPLATE_SPEC_CONTAINERS_WEB_ENV_API_TOKEN_VALUE": "a-patched-token",
	}, "post", "--chart", "post=app")
	equal(t, "what is only named", fmt.Sprint(slices.DeleteFunc(imported.Differences, func(d stacks.ImportedDifference) bool { return d.CarriedOver })),
		"[{post ConfigMap/"+p.id+"/settings data.file false}]")
	equal(t, "a transform is said to match nothing", hasWarning(p.adoptUnchanged(), "matches no object"), false)

	// A new tag reaches the mirrored image. All else stays, but for the time and the field that was named.
	p.write(map[string]string{"app/values.yaml": "{tag: 2}"})
	var changed []string
	for _, change := range p.expect(report.Summary{Update: 2, Same: 3}, "up").Changes {
		for _, field := range change.Fields {
			changed = append(changed, field.Path)
		}
	}
	slices.Sort(changed)
	equal(t, "the changed fields", fmt.Sprint(changed), "[data.file metadata.annotations.at spec.template.spec.containers[name=web].image]")
	equal(t, "the pods and the passwords", p.podsAndPasswords(), strings.Replace(before, "mirror.example.com/web:1", "mirror.example.com/web:2", 1))
}
