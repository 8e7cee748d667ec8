package render

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
)

func setting(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Skip(name + " is not set")
	}
	return value
}

// sameAsTool compares objects with a tool's output, read without kdeploy's own reader.
func sameAsTool(t *testing.T, got []*object.Object, tool string, args ...string) {
	t.Helper()
	program, err := exec.LookPath(filepath.Join(setting(t, "KDEPLOY_TEST_TOOLS"), tool))
	if err != nil {
		t.Skip(tool + " is not in KDEPLOY_TEST_TOOLS")
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr, command.Env = &stderr, []string{"HOME=" + t.TempDir()}
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, &stderr)
	}
	want := map[object.ID]map[string]any{}
	for doc := range bytes.SplitSeq(output, []byte("\n---\n")) {
		data, err := yaml.YAMLToJSON(append(bytes.Clone(doc), '\n'))
		ok(t, err)
		var fields map[string]any
		ok(t, utiljson.Unmarshal(data, &fields))
		if fields != nil {
			want[object.IDOf(&unstructured.Unstructured{Object: fields})] = fields
		}
	}
	equal(t, len(got), len(want))
	for _, o := range got {
		if theirs := want[o.ID()]; !reflect.DeepEqual(o.Object, theirs) {
			t.Errorf("%s differs from %s's:\n%s", o.ID(), tool, diff.Diff(theirs, o.Object))
		}
	}
}

func TestKustomizationsEqualKustomizeBuild(t *testing.T) {
	compare := func(t *testing.T, dir string) {
		out, err := kustomize(t.Context(), Env{}, config.Source{Kustomize: dir})
		ok(t, err)
		sameAsTool(t, out.Objects, "kustomize", "build", dir)
	}
	t.Run("deprecated fields", func(t *testing.T) { compare(t, filepath.Join(newEnv(t, oldOverlay()).Dir, "prod")) })
	t.Run("corpus", func(t *testing.T) {
		corpus := setting(t, "KDEPLOY_CORPUS")
		ok(t, filepath.WalkDir(corpus, func(path string, _ fs.DirEntry, err error) error {
			if isKustomization(path) {
				t.Run(Env{Dir: corpus}.displayPath(filepath.Dir(path)), func(t *testing.T) { compare(t, filepath.Dir(path)) })
			}
			return err
		}))
	})
}

func TestCorpusChartsEqualHelmTemplate(t *testing.T) {
	corpus := setting(t, "KDEPLOY_CORPUS")
	for _, c := range []struct{ chart, values string }{
		{"redis", "auth: {password: fixed}"},
		{"redis", "{auth: {password: fixed}, sentinel: {enabled: true}, metrics: {enabled: true}, replica: {replicaCount: 5}}"},
		{"cert-manager/chart", "crds: {enabled: true}"},
		{"ingress-nginx", "{}"},
		{"ingress-nginx", "controller: {kind: DaemonSet, resources: null, metrics: {enabled: true}}"},
	} {
		t.Run(c.chart, func(t *testing.T) {
			env, dir := newEnv(t, tree{"values.yaml": c.values}), filepath.Join(corpus, c.chart)
			env.KubeVersion = "1.34.3"
			out := renderWeb(t, env, config.Source{Chart: dir, ValuesFiles: []string{"values.yaml"}}, nil)
			for _, hook := range out.Hooks {
				out.Objects = append(out.Objects, hook.Object)
			}
			sameAsTool(t, out.Objects, "helm", "template", "site", dir, "--namespace", "prod", "--include-crds", "--skip-tests",
				"--kube-version", env.KubeVersion, "--values", filepath.Join(env.Dir, "values.yaml"))
		})
	}
}

func TestRedisKeepsItsPasswordAndChecksum(t *testing.T) {
	src := config.Source{Chart: filepath.Join(setting(t, "KDEPLOY_CORPUS"), "redis")}
	first := renderWeb(t, Env{}, src, nil)
	second := renderWeb(t, Env{APIVersions: []string{"example.com/v1/Widget"}}, src, stored(t, first.Rendering))
	equal(t, len(second.Objects), 14)
	if !reflect.DeepEqual(first.Objects, second.Objects) {
		t.Error(diff.Diff(first.Objects, second.Objects))
	}
}
