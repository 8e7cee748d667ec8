package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const passphraseEnv = "PULUMI_CONFIG_PASSPHRASE=correct-horse"

// startVault serves the encrypt and decrypt calls of Vault's transit engine, and returns a client's environment.
func startVault(t *testing.T) []string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Plaintext, Ciphertext string }
		if json.NewDecoder(r.Body).Decode(&request) != nil || r.Header.Get("X-Vault-Token") != "test-token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		prefix := "vault:" + path.Base(r.URL.Path) + ":"
		_ = json.NewEncoder(w).Encode(map[string]map[string]string{"data": {
			"ciphertext": prefix + request.Plaintext, "plaintext": strings.TrimPrefix(request.Ciphertext, prefix),
		}})
	}))
	t.Cleanup(server.Close)
	return []string{"VAULT_SERVER_URL=" + server.URL, "VAULT_SERVER_TOKEN=test-token"}
}

// useFolderState keeps the state in the project's folder, and returns the backend's URL.
func (p *project) useFolderState() string {
	backend := "file://" + filepath.Join(p.dir, "state")
	p.env = append(p.env, "KDEPLOY_BACKEND="+backend)
	return backend
}

func secretOf(password string) string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + password + "}}\n"
}

// wantPassword checks that src-app holds secretOf(password), and shows it only on request.
func (c pulumiCLI) wantPassword(password string) {
	c.t.Helper()
	wantNoSecrets(c.t, "an export without --show-secrets", c.stack("export", "src-app"), []string{password})
	members := c.members("src-app")
	equal(c.t, "the stack's objects", len(members), 1)
	equal(c.t, "the Secret", c.asJSON(members[0].Inputs["data"]), `{"password":"`+base64.StdEncoding.EncodeToString([]byte(password))+`"}`)
}

func TestPulumiReadsTheStacksOfEveryBackend(t *testing.T) {
	t.Parallel()
	stockOn := func(p *project, backend string, env ...string) pulumiCLI {
		p.env = append(append(p.env, env...), "KDEPLOY_BACKEND="+backend, passphraseEnv)
		return p.stockCLI(backend)
	}
	for name, open := range map[string]func(*project) pulumiCLI{
		"file": func(p *project) pulumiCLI { return stockOn(p, p.useFolderState()) },
		"s3": func(p *project) pulumiCLI {
			backend, env := teststore.StartS3(p.t)
			return stockOn(p, backend, env...)
		},
		"postgres": func(p *project) pulumiCLI { return stockOn(p, teststore.StartPostgres(p.t)) },
		"cluster":  (*project).embeddedCLI,
		"cluster with a passphrase": func(p *project) pulumiCLI {
			p.env = append(p.env, passphraseEnv)
			return p.embeddedCLI()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"a.yaml": secretOf("first-password"), "b.yaml": configMaps("b", 1)})
			cli := open(p)
			p.sources("{name: app, files: a.yaml}", "{name: other, files: b.yaml}")
			p.expect(report.Summary{Create: 2}, "up")
			p.write(map[string]string{"a.yaml": secretOf("second-password")})
			p.switchMachine()
			p.upWithoutRebuild()

			equal(t, "the stacks", fmt.Sprint(cli.stackNames()), "[src-app src-other]")
			cli.wantPassword("second-password")
			equal(t, "the history", strings.Join(cli.history("src-app"), "; "), "succeeded same=2 update=1; succeeded create=3")
		})
	}
}

func TestAnotherSecretsProviderEncryptsTheStacksAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": secretOf("the-password")})
	cli := p.stockCLI(p.useFolderState())
	p.env = append(append(p.env, startVault(t)...), passphraseEnv)
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 1}, "up")

	p.sources("state: {secretsProvider: 'hashivault://deploy'}", "{name: app, files: a.yaml}")
	p.upWithoutRebuild()
	p.env = append(p.env, "PULUMI_CONFIG_PASSPHRASE=")
	cli.wantPassword("the-password")

	p.env = append(p.env, "PULUMI_CONFIG_PASSPHRASE=another-horse")
	p.sources("{name: app, files: a.yaml}")
	p.upWithoutRebuild()
	p.env = append(p.env, "VAULT_SERVER_TOKEN=revoked")
	cli.wantPassword("the-password")
	equal(t, "the history", strings.Join(cli.history("src-app"), "; "), "succeeded same=3; succeeded same=3; succeeded create=3")
}

func TestAnExportHoldsTheRenderedObjects(t *testing.T) {
	t.Parallel()
	objects := func(name string) string {
		return customResource("Widget", name, "spec: {size: 1, ratio: 0.5, tags: [a, b]}") + customResource("Planet", name, "spec: {round: true}") +
			strings.ReplaceAll(`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, annotations: {team: web}}, data: {level: info}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME}, data: {password: Y29ycmVjdC1iYXR0ZXJ5}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {clusterIP: None, ports: [{port: 80, targetPort: http}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: '${ID}-NAME'}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}
`, "NAME", name)
	}
	p := newProject(t, map[string]string{
		"crds.yaml": crdOf("Widget", "Namespaced") + crdOf("Planet", "Cluster"), "plain.yaml": objects("plain"),
		"overlay/kustomization.yaml": "resources: [a.yaml]", "overlay/a.yaml": objects("overlay"),
		"chart/Chart.yaml": chartYAML, "chart/templates/a.yaml": objects("chart"),
	})
	cli := p.stockCLI(p.useFolderState())
	p.env = append(p.env, passphraseEnv)
	p.sources("transforms: [{keep: {match: {kind: Widget}}}, {annotations: {set: {transformed: 'true'}}}]",
		"{name: plain, files: [crds.yaml, plain.yaml]}", "{name: overlay, kustomize: overlay}", "{name: chart, chart: ./chart}")
	p.expect(report.Summary{Create: 20}, "up")

	rendered := p.rendered()
	for stack, component := range map[string]string{
		"src-plain": "kubernetes:yaml/v2:ConfigFile::plain", "src-overlay": "kubernetes:kustomize/v2:Directory::overlay", "src-chart": "kubernetes:helm.sh/v4:Chart::chart",
	} {
		members := cli.members(stack)
		equal(t, "the objects of "+stack, len(members), 6)
		for _, r := range members {
			want, keep := rendered[r.name()], r.Inputs["kind"] == "Widget"
			if keep { // up also records it on the object
				must(t, unstructured.SetNestedField(want, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
			}
			equal(t, r.URN, p.asJSON(r.Inputs), p.asJSON(want))
			equal(t, "the parent of "+r.URN, r.Parent, "urn:pulumi:"+stack+"::"+p.id+"::"+component)
			equal(t, "retainOnDelete of "+r.URN, r.RetainOnDelete, keep)
		}
	}
	crds := cli.members("crds-0")
	equal(t, "the CRDs", len(crds), 2)
	for _, r := range crds {
		equal(t, "the inputs of "+r.URN, fmt.Sprint(slices.Sorted(maps.Keys(r.Inputs))), "[digest name]")
	}
}

func TestTheHistoryIsTrueAndBounded(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	cli := p.stockCLI(p.useFolderState())
	p.env = append(p.env, startVault(t)...)
	p.sources("state: {secretsProvider: 'hashivault://deploy'}", "{name: app, files: a.yaml, wait: false}")
	configure := func(level, image string, extras int) {
		p.write(map[string]string{"a.yaml": configMaps("extra", extras) + `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: ` + level + `}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: ` + image + `}]}}}}
`})
	}
	var want []string
	records := func(what string, updates ...string) {
		t.Helper()
		for _, update := range updates {
			want = append([]string{update}, want...)
		}
		want = want[:min(len(want), 10)]
		equal(t, "the history after "+what, strings.Join(cli.history("src-app"), "; "), strings.Join(want, "; "))
	}

	configure("info", "one", 2)
	p.expect(report.Summary{Create: 4}, "up")
	records("the first run", "succeeded create=6")
	p.expect(report.Summary{Same: 4}, "up")
	records("a run without changes")

	configure("debug", "one", 2)
	p.expect(report.Summary{Update: 1, Same: 3}, "up")
	records("an edit", "succeeded same=5 update=1")

	p.kubectl("patch", "configmap/settings", "-p", `{"data": {"level": "drifted"}}`)
	p.expect(report.Summary{Update: 1, Same: 3}, "up")
	records("repaired drift", "succeeded same=5 update=1")

	configure("debug", "two", 2)
	p.expect(report.Summary{Replace: 1, Same: 3}, "up")
	records("a replacement", "succeeded replace=1 same=5")

	configure("debug", "two", 1)
	p.expect(report.Summary{Delete: 1, Same: 3}, "up")
	records("pruning", "succeeded delete=1 same=5")

	configure("warn", "two", 1)
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refuse := isWrite(r, "/settings")
		if refuse {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refuse
	})
	p.start("up").exits(1)
	records("a refused write", "failed same=4")
	p.kubeconfig = cluster.Kubeconfig()
	p.expect(report.Summary{Update: 1, Same: 2}, "up")
	records("the retry", "succeeded same=4 update=1")

	configure("error", "two", 0)
	p.expect(report.Summary{Update: 1, Delete: 1, Same: 1}, "up")
	records("an edit with pruning", "succeeded same=4 update=1", "succeeded delete=1 same=4")

	p.kubectl("delete", "configmap/settings")
	p.expect(report.Summary{Create: 1, Same: 1}, "up")
	records("a deleted object is made again", "succeeded same=3 update=1")

	configure("error", "two", 1)
	p.expect(report.Summary{Create: 1, Same: 2}, "up")
	records("the eleventh update", "succeeded create=1 same=4")

	p.expect(report.Summary{Delete: 3}, "destroy", "--yes")
	equal(t, "the stacks", len(cli.stackNames()), 0)
	for file := range p.readFiles(filepath.Join(p.dir, "state")) {
		equal(t, file+" is history", strings.Contains(file, ".pulumi/history"), false)
	}
}

func TestUsersSettingsForHelmDockerAndPulumiDoNotDisturbARun(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"home/.docker/config.json": "{broken", "home/.pulumi/credentials.json": "{broken", "Pulumi.yaml": "{broken",
		"chart/Chart.yaml": chartYAML, "chart/templates/a.yaml": configMaps("chart", 1),
		"overlay/kustomization.yaml": "resources: [a.yaml]", "overlay/a.yaml": configMaps("overlay", 1), "a.yaml": configMaps("plain", 1),
	})
	p.sources("{name: chart, chart: ./chart}", "{name: overlay, kustomize: overlay}", "{name: plain, files: a.yaml}")
	elsewhere := t.TempDir()
	p.env = append(p.env, "HOME="+filepath.Join(p.dir, "home"),
		// The database's socket would be in the test's own, empty folder.
		"HELM_DRIVER=sql", "HELM_DRIVER_SQL_CONNECTION_STRING=host="+elsewhere,
		"HELM_KUBECONTEXT=missing", "HELM_NAMESPACE=missing", "HELM_DEBUG=true", "HELM_KUBECAFILE=missing", "HELM_KUBEASGROUPS=ops",
		"PULUMI_BACKEND_URL=file://"+elsewhere, "PULUMI_HOME="+elsewhere, "PULUMI_STACK=missing", "PULUMI_ACCESS_TOKEN=expired",
		"PULUMI_DIY_BACKEND_GZIP=true", "PULUMI_DRY_RUN=true", "PULUMI_PARALLEL=1", "PULUMI_EXPERIMENTAL=true", "PULUMI_OPTION_REFRESH=true",
		"PULUMI_K8S_DELETE_UNREACHABLE=true", "PULUMI_DEBUG_GRPC="+filepath.Join(elsewhere, "grpc.json"))
	if run := p.upWithoutRebuild(); strings.Contains(strings.ToLower(run.output()), "warn") {
		t.Errorf("up warns:\n%s", run.output())
	}
	equal(t, "the ConfigMaps", p.configMaps(), "chart-0 overlay-0 plain-0")
	equal(t, "the stacks", p.embeddedCLI().listing(), "src-chart: ConfigMap/chart-0; src-overlay: ConfigMap/overlay-0; src-plain: ConfigMap/plain-0")
	written, err := os.ReadDir(elsewhere)
	must(t, err)
	equal(t, "files in the user's Pulumi folder", fmt.Sprint(written), "[]")
}
