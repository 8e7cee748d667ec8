package desired

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// source is a config's source, with the text of its one file.
type source struct{ name, keys, objects string }

func build(t *testing.T, sources []source, only ...string) (*Set, error) {
	t.Helper()
	files := map[string]string{"cluster.yaml": "apiVersion: kdeploy/v1\nname: shop\nsources:\n"}
	for _, s := range sources {
		files["cluster.yaml"] += fmt.Sprintf("  - {name: %s, files: %[1]s.yaml, %s}\n", s.name, s.keys)
		files[s.name+".yaml"] = s.objects
	}
	dir := testserver.WriteFiles(t, t.TempDir(), files)
	cfg, err := config.Load(t.Context(), []string{filepath.Join(dir, "cluster.yaml")}, config.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return Offline(t.Context(), cfg, Options{Only: only})
}

func mustBuild(t *testing.T, sources []source, only ...string) *Set {
	t.Helper()
	set, err := build(t, sources, only...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// doc is one YAML document. More metadata can follow the name.
func doc(apiVersion, kind, name string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}}\n", apiVersion, kind, name)
}

func configMap(name string) string { return doc("v1", "ConfigMap", name) }
func namespace(name string) string { return doc("v1", "Namespace", name) }
func custom(kind string) string    { return doc("example.com/v1", kind, "x") }

func crd(kind, scope, metadata string) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.com, %s},
 spec: {group: example.com, scope: %s, names: {plural: %[1]ss, kind: %[4]s},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
`, strings.ToLower(kind), metadata, scope, kind)
}

func expectLines(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestWhereEachObjectEndsUp(t *testing.T) {
	widgets := crd("Widget", "Namespaced", "")
	for _, tc := range []struct {
		name    string
		sources []source
		only    []string
		want    []string
	}{
		{
			name:    "in default, which is never created",
			sources: []source{{"a", "", configMap("x")}},
			want:    []string{"a: ConfigMap/default/x"},
		},
		{
			name:    "in the source's namespace unless it names its own, and only the source's is created",
			sources: []source{{"a", "namespace: shop", configMap("x") + configMap("x, namespace: other")}},
			want:    []string{"a: ConfigMap/shop/x", "a: ConfigMap/other/x", "a creates Namespace/shop"},
		},
		{
			name:    "a cluster-wide object loses its namespace",
			sources: []source{{"a", "", doc("rbac.authorization.k8s.io/v1", "ClusterRole", "x, namespace: other")}},
			want:    []string{"a: ClusterRole/x"},
		},
		{
			name:    "another source's CRD gives the scope, and an unknown kind is namespaced",
			sources: []source{{"a", "", custom("Widget") + custom("Gadget")}, {"b", "", crd("Widget", "Cluster", "")}},
			want:    []string{"a: Widget/x", "a: Gadget/default/x", "b: CustomResourceDefinition/widgets.example.com"},
		},
		{
			name:    "createNamespace can be turned off",
			sources: []source{{"a", "namespace: shop, createNamespace: false", configMap("x")}},
			want:    []string{"a: ConfigMap/shop/x"},
		},
		{
			name:    "a namespace that any source declares is not created besides",
			sources: []source{{"a", "namespace: shop", configMap("x")}, {"b", "", namespace("shop")}},
			want:    []string{"a: ConfigMap/shop/x", "b: Namespace/shop"},
		},
		{
			name:    "the first source that uses a namespace creates it",
			sources: []source{{"a", "namespace: shop", configMap("a")}, {"b", "namespace: shop", configMap("b")}},
			want:    []string{"a: ConfigMap/shop/a", "b: ConfigMap/shop/b", "a creates Namespace/shop"},
		},
		{
			name:    "under --only a selected source creates it, and the others are still rendered",
			sources: []source{{"a", "namespace: shop", configMap("a")}, {"b", "namespace: shop", configMap("b")}},
			only:    []string{"b"},
			want:    []string{"a: ConfigMap/shop/a", "b: ConfigMap/shop/b", "b creates Namespace/shop"},
		},
		{
			name:    "equal Namespaces, and CRDs with one spec, go to the first source",
			sources: []source{{"a", "", namespace("shop") + widgets}, {"b", "", namespace("shop") + crd("Widget", "Namespaced", "labels: {chart: b}")}},
			want:    []string{"a: Namespace/shop", "a: CustomResourceDefinition/widgets.example.com"},
		},
		{
			name:    "under --only they go to a selected source",
			sources: []source{{"a", "", widgets}, {"b", "", widgets}},
			only:    []string{"b"},
			want:    []string{"b: CustomResourceDefinition/widgets.example.com"},
		},
		{
			name:    "a shared CRD is kept if any of its copies is",
			sources: []source{{"a", "", widgets}, {"b", "", crd("Widget", "Namespaced", "annotations: {helm.sh/resource-policy: keep}")}},
			want:    []string{"a: CustomResourceDefinition/widgets.example.com, kept"},
		},
		{
			name:    "an excluded copy is no duplicate",
			sources: []source{{"a", "transforms: [{exclude: {match: {name: x}}}]", configMap("x") + configMap("a")}, {"b", "", configMap("x")}},
			want:    []string{"a: ConfigMap/default/a", "b: ConfigMap/default/x"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set := mustBuild(t, tc.sources, tc.only...)
			var got []string
			for _, o := range set.Objects() {
				line := fmt.Sprintf("%s: %s", o.Source, o.ID())
				if o.Keep {
					line += ", kept"
				}
				got = append(got, line)
			}
			for _, o := range set.Namespaces {
				got = append(got, fmt.Sprintf("%s creates %s", o.Source, o.ID()))
			}
			expectLines(t, got, tc.want)
		})
	}
}

func TestOrderOfSources(t *testing.T) {
	widgets, gadgets := crd("Widget", "Namespaced", ""), crd("Gadget", "Namespaced", "")
	for _, tc := range []struct {
		name    string
		sources []source
		want    []string
	}{
		{
			name:    "unrelated sources wait for nothing",
			sources: []source{{"a", "namespace: shop", configMap("a")}, {"b", "namespace: shop", configMap("b")}},
			want:    []string{"a at 0", "b at 0"},
		},
		{
			name:    "the depth is that of the longest chain of needs",
			sources: []source{{"a", "needs: [c, b]", configMap("a")}, {"b", "needs: [c]", configMap("b")}, {"c", "", configMap("c")}},
			want:    []string{"a at 2, after c, after b", "b at 1, after c", "c at 0"},
		},
		{
			name:    "a custom resource waits for the source of its CRD",
			sources: []source{{"a", "", custom("Widget")}, {"b", "", widgets}},
			want:    []string{"a at 1, after b, with widgets.example.com", "b at 0, with widgets.example.com"},
		},
		{
			name:    "a source with its own copy of the CRD waits only for that CRD",
			sources: []source{{"a", "", widgets}, {"b", "", widgets + custom("Widget")}},
			want:    []string{"a at 0, with widgets.example.com", "b at 0, with widgets.example.com"},
		},
		{
			name:    "the source of a Namespace need only be applied",
			sources: []source{{"a", "namespace: shop", configMap("a")}, {"b", "", configMap("b, namespace: shop")}, {"c", "namespace: shop", namespace("shop")}},
			want:    []string{"a at 1, after c is applied", "b at 1, after c is applied", "c at 0"},
		},
		{
			name: "a token waits for its account, although that is in the token's Namespace",
			sources: []source{
				{"a", "", namespace("shop") + `---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
 metadata: {name: token, namespace: shop, annotations: {kubernetes.io/service-account.name: ci}}}`},
				{"b", "namespace: shop", doc("v1", "ServiceAccount", "ci")},
			},
			want: []string{"a at 1, after b is applied", "b at 0"},
		},
		{
			name:    "needs outweighs a CRD or Namespace that would close a cycle",
			sources: []source{{"a", "namespace: shop", custom("Widget")}, {"b", "needs: [a]", widgets + namespace("shop")}},
			want:    []string{"a at 0, with widgets.example.com", "b at 1, after a, with widgets.example.com"},
		},
		{
			name:    "sources that use each other's CRDs make no cycle",
			sources: []source{{"a", "", widgets + custom("Gadget")}, {"b", "", gadgets + custom("Widget")}},
			want:    []string{"a at 1, after b, with widgets.example.com, with gadgets.example.com", "b at 0, with gadgets.example.com, with widgets.example.com"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			for _, s := range mustBuild(t, tc.sources).Sources {
				line := fmt.Sprintf("%s at %d", s.Name, s.Depth)
				for _, name := range s.After {
					line += ", after " + name
				}
				for _, name := range s.AfterApply {
					line += ", after " + name + " is applied"
				}
				for _, id := range s.CRDs {
					line += ", with " + id.Name
				}
				got = append(got, line)
			}
			expectLines(t, got, tc.want)
		})
	}
}

func TestASourceIsWaitedForWhenASelectedOneNeedsIt(t *testing.T) {
	sources := []source{{"db", "wait: false", configMap("db")}, {"web", "wait: false, needs: [db]", configMap("web")}, {"logs", "", configMap("logs")}}
	for only, want := range map[string][]string{"": {"db", "logs"}, "db web": {"db"}, "db": nil} {
		var got []string
		for _, s := range mustBuild(t, sources, slices.Collect(strings.FieldsSeq(only))...).Sources {
			if s.Selected && s.Wait {
				got = append(got, s.Name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with --only %q the run waits for %q, want %q", only, got, want)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for _, tc := range []struct {
		name    string
		sources []source
		only    []string
		want    string
	}{
		{
			name:    "one object in two sources, even with the same content",
			sources: []source{{"a", "", configMap("x")}, {"b", "", configMap("x, namespace: default")}},
			want:    `b: ConfigMap/default/x is declared twice: in source "a" (a.yaml:2) and in source "b" (b.yaml:2); remove one`,
		},
		{
			name:    "a duplicate outside --only",
			sources: []source{{"a", "", configMap("x")}, {"b", "", configMap("x")}},
			only:    []string{"b"},
			want:    "a: ConfigMap/default/x is declared twice",
		},
		{
			name:    "one Namespace with different labels",
			sources: []source{{"a", "", namespace("shop")}, {"b", "", namespace("shop, labels: {team: b}")}},
			want:    "b: Namespace/shop is declared twice",
		},
		{
			name:    "one CRD with different specs",
			sources: []source{{"a", "", crd("Widget", "Namespaced", "")}, {"b", "", crd("Widget", "Cluster", "")}},
			want:    "b: CustomResourceDefinition/widgets.example.com is declared twice",
		},
		{
			name:    "a source that its transforms leave empty",
			sources: []source{{"a", "transforms: [{exclude: {match: {kind: ConfigMap}}}]", configMap("x")}},
			want:    "a: it has no objects; to remove its objects, take the source out of the config",
		},
		{
			name:    "a condition for no object",
			sources: []source{{"a", "wait: [{kind: Widget, condition: Ready}]", configMap("x")}},
			want:    "a: wait: no Widget of this source matches the condition Ready",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := build(t, tc.sources, tc.only...); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
				t.Errorf("\n got %v\nwant %s…", err, tc.want)
			}
		})
	}
}

func TestASecretsValuesAreMaskedInOtherSourcesUnlessTheyArePublic(t *testing.T) {
	const values = `{password: correct-horse, port: "5432", host: postgres}`
	set := mustBuild(t, []source{
		{"db", "", "{apiVersion: v1, kind: Secret, metadata: {name: postgres}, stringData: " + values + "}"},
		{"web", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: " + values + "}"},
	}, "web")
	var got []string
	for _, u := range slices.Concat(set.Manifests(false), set.Manifests(true)) {
		got = append(got, fmt.Sprint(u.Object["data"]))
	}
	expectLines(t, got, []string{"map[host:postgres password:[secret] port:5432]", "map[host:postgres password:correct-horse port:5432]"})
}
