package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func workload(source, name string, fields ...report.Field) report.Change {
	c := change(report.Update, source, "Deployment", name, fields...)
	c.APIVersion = "apps/v1"
	return c
}

func binding(source, name, role string) report.Change {
	c := change(report.Create, source, "RoleBinding", name)
	c.APIVersion, c.Body = "rbac.authorization.k8s.io/v1", map[string]any{
		"roleRef":  map[string]any{"kind": "ClusterRole", "name": role},
		"subjects": []any{map[string]any{"kind": "ServiceAccount", "name": "ci"}, map[string]any{"kind": "Group", "name": "everyone"}},
	}
	return c
}

func bumpReport() *report.Report {
	label := report.Field{Path: `metadata.labels["helm.sh/chart"]`, Old: "app-1.9.0", New: "app-2.0.0"}
	restart := report.Field{Path: "spec.template.metadata.labels.version", Old: "1", New: "2"}
	team := report.Field{Path: "metadata.annotations.team", New: "platform"}
	changes := []report.Change{
		workload("app", "web", label, restart, report.Field{Path: "spec.template.spec.containers[name=web].image", Old: "example.com/web:1", New: "example.com/web:2"}),
		workload("app", "api", label, restart), workload("app", "worker", label, restart, team), binding("app", "admins", "admin"),
		change(report.Update, "db", "Service", "db", team), change(report.Update, "cache", "Service", "cache", team),
	}
	for i := range 5 {
		changes = append(changes, change(report.Update, "app", "ConfigMap", fmt.Sprint("c", i), label))
	}
	r := reportOf(changes...)
	r.Sources = []report.Source{{Name: "app", Chart: report.Chart{Name: "app", Version: "2.0.0", Previous: "1.9.0"}}, {Name: "db"}, {Name: "cache"}, {Name: "quiet"}}
	r.Impact = []report.Impact{
		{Type: report.Restart, Object: changes[0].Object, Pods: 2, Reason: "its image changes"},
		{Type: report.Restart, Object: changes[1].Object, Pods: 1, Reason: "only a version label changes"},
		{Type: report.Restart, Object: changes[2].Object, Pods: 3, Reason: "only a version label changes"},
		{Type: report.Downtime, Object: changes[0].Object, Pods: 2, Reason: "its strategy is Recreate"},
	}
	return r
}

func TestAPlanOpensWithATableAndSaysARepeatedChangeOnce(t *testing.T) {
	wantText(t, printed(t, (*Output).Plan, bumpReport(), false), `
SOURCE  CHART                   CHANGES             RESTARTS
app     1.9.0 => 2.0.0 (major)  1 create, 8 update  3 (6 pods)
  image example.com/web 1 => 2
db                              1 update
cache                           1 update

Impact
  downtime Deployment/ns/web (2 pods): its strategy is Recreate
  restart Deployment/ns/web (2 pods): its image changes
  restart 2 workloads (4 pods): only a version label changes
    Deployment/ns/api, Deployment/ns/worker

app
  ~ update Deployment/ns/web
      spec.template.spec.containers[name=web].image: "example.com/web:1" => "example.com/web:2"
  + create RoleBinding/ns/admins
      gives ClusterRole/admin to ServiceAccount/ns/ci, Group/everyone
  ~ update 8 objects
    5 ConfigMap, 3 Deployment
      metadata.labels["helm.sh/chart"]: "app-1.9.0" => "app-2.0.0"
  ~ update 3 objects
    Deployment/ns/web, Deployment/ns/api, Deployment/ns/worker
      spec.template.metadata.labels.version: "1" => "2"

In several sources
  ~ update 3 objects
    Deployment/ns/worker, Service/ns/db, Service/ns/cache
      metadata.annotations.team: (none) => "platform"

Plan: 1 to create, 10 to update.
`)
	verbose := printed(t, (*Output).Plan, bumpReport(), true)
	wantParts(t, verbose, "      + roleRef:\n      +   kind: ClusterRole\n")
	if n := strings.Count(verbose, "app-2.0.0"); n != 8 {
		t.Errorf("verbose shows the label of %d objects", n)
	}
}

func TestANarrowTerminalStacksTheTable(t *testing.T) {
	var text strings.Builder
	if err := (&Output{w: &text, size: func() (int, int) { return 50, 24 }}).Plan(bumpReport()); err != nil {
		t.Fatal(err)
	}
	wantParts(t, text.String(), "app\n  chart 1.9.0 => 2.0.0 (major)\n  changes 1 create, 8 update\n  restarts 3 (6 pods)\n", "    Deployment/ns/web, Deployment/ns/api,\n    Deployment/ns/worker\n",
		".image:\n        \"example.com/web:1\" =>\n        \"example.com/web:2\"\n")
}

func TestNoRepeatHidesAFailureADeletionOrABinding(t *testing.T) {
	var changes []report.Change
	for i := range maxListedCreates + 1 {
		name := fmt.Sprint("n", i)
		changes = append(changes, binding("app", name, "view"), change(report.Delete, "app", "Service", name), workload("app", name, report.Field{Path: "spec.replicas", Old: 1, New: 2}))
	}
	changes[2].Status, changes[5].Drift = report.Failed, true
	got := printed(t, (*Output).Plan, reportOf(changes...), false)
	wantParts(t, got, "update Deployment/ns/n0  (failed)", "update Deployment/ns/n1  (drift)", "update 99 objects", "and 69 more (-v shows all)")
	if counts := []int{strings.Count(got, "gives ClusterRole/view"), strings.Count(got, "- delete ")}; !slices.Equal(counts, []int{101, 101}) {
		t.Errorf("bindings and deletions: %v", counts)
	}
}

func TestImagesAreFoundInAnyChangeToAContainer(t *testing.T) {
	containers := func(images ...string) (list []any) {
		for _, image := range images {
			list = append(list, map[string]any{"image": image})
		}
		return list
	}
	digest := func(c string) string { return "@sha256:" + strings.Repeat(c, 64) }
	for want, field := range map[string]report.Field{
		"[host:5000/a 1 => 2]": {Path: "spec.image", Old: "host:5000/a:1", New: "host:5000/a:2"},
		"[a latest => 2]":      {Path: "spec.image", Old: "a", New: "a:2"},
		"[a:1 => mirror/a:1]":  {Path: "spec.image", Old: "a:1", New: "mirror/a:1"},
		"[a 1@sha256:aaaaaaaaaaaa => sha256:bbbbbbbbbbbb]": {Path: "spec.image", Old: "a:1" + digest("a"), New: "a" + digest("b")},
		"[(none) => proxy:1]":                              {Path: "spec.containers[name=proxy]", New: containers("proxy:1")[0]},
		"[b 1 => 2 (none) => d:1 c:1 => (none)]":           {Path: "spec.containers", Old: containers("a:1", "b:1", "c:1"), New: containers("b:2", "a:1", "d:1")},
		"[]":                                               {Path: "spec.imagePullPolicy", Old: "Always", New: "Never"},
	} {
		if got := fmt.Sprint(imagesIn(field)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
