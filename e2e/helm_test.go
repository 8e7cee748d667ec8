package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// Each folder of testdata/charts.files is a chart. They are installed, and then upgraded with upgrade.yaml.
func TestChartsGiveTheSameLiveObjectsAsUnderHelm(t *testing.T) {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/charts.files")
	must(t, err)
	ours, theirs := newProject(t, nil), newProject(t, nil)
	for _, p := range []*project{ours, theirs} {
		must(t, txtar.Write(archive, p.dir))
		p.kubectl("create", "namespace", p.id)
		p.kubectl("create", "configmap", "existing", "--from-literal", "color=blue")
	}
	charts, err := fs.Glob(os.DirFS(ours.dir), "*/Chart.yaml")
	must(t, err)
	helm, err := localcluster.Tool("helm")
	must(t, err)

	for _, values := range []string{"install.yaml", "upgrade.yaml"} {
		var sources []string
		for _, file := range charts {
			name := filepath.Dir(file)
			sources = append(sources, fmt.Sprintf("{name: %s, chart: ./%[1]s, valuesFiles: [%s]}", name, values))
			output, err := theirs.command(helm, "upgrade", "--install", name, "./"+name, "--values", values, "--server-side=false",
				"--namespace", theirs.id, "--kubeconfig", cluster.Kubeconfig()).CombinedOutput()
			if err != nil {
				t.Fatalf("helm: %v\n%s", err, output)
			}
		}
		ours.sources(sources...)
		ours.start("up").exits(0)
		want := theirs.liveObjects()
		if diff := cmp.Diff(want, ours.liveObjects()); diff != "" || len(want) < 12 {
			t.Fatalf("with %s, of %d objects (-Helm +kdeploy):\n%s", values, len(want), diff)
		}
		ours.start("preview", "--detailed-exitcode").exits(0)
	}
}

// liveObjects returns the namespace's objects by kind and name, without what the server assigns and the tools' own marks.
func (p *project) liveObjects() map[string]map[string]any {
	listed := p.kubectl("get", "configmaps,secrets,serviceaccounts,services,deployments,roles", "--selector", "owner!=helm", "-o", "json")
	var list struct{ Items []unstructured.Unstructured }
	must(p.t, json.Unmarshal([]byte(strings.ReplaceAll(listed, p.id, "NAMESPACE")), &list))
	all := map[string]map[string]any{}
	for _, u := range list.Items {
		name := u.GetName()
		metadata := map[string]any{}
		for field, entries := range map[string]map[string]string{"labels": u.GetLabels(), "annotations": u.GetAnnotations()} {
			for key, value := range entries {
				if !strings.HasPrefix(key, "kdeploy.io/") && !strings.HasPrefix(key, "meta.helm.sh/") && key != "app.kubernetes.io/managed-by" && key != "deployment.kubernetes.io/revision" {
					metadata[field+" "+key] = value
				}
			}
		}
		u.Object["metadata"] = metadata
		for _, assigned := range [][]string{{"status"}, {"spec", "clusterIP"}, {"spec", "clusterIPs"}} {
			unstructured.RemoveNestedField(u.Object, assigned...)
		}
		all[u.GetKind()+"/"+name] = u.Object
	}
	return all
}
