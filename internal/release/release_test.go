package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// writeChart writes a chart with a random password, and a hook for each event that is named after it.
func writeChart(t *testing.T) string {
	return testserver.WriteFiles(t, t.TempDir(), map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: db, version: 1.0.0}",
		"templates/NOTES.txt": "Welcome",
		"templates/all.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data:
  size: "{{ .Values.size }}"
  rendered: "{{ ternary "upgrade" "install" .Release.IsUpgrade }} {{ .Release.Revision }}"
  password: "{{ randAlpha 20 }}"
{{- range list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "pre-delete" "post-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . }}, namespace: {{ $.Release.Namespace }}, annotations: {helm.sh/hook: {{ . }}}}
{{- end }}
`})
}

// deployment opens its state anew for each run, so a run sees only what earlier ones stored.
type deployment struct {
	*kubetest.Space
	chart string
}

func (d deployment) withState(use func(context.Context, *Manager)) {
	d.Helper()
	cfg := &config.Config{Name: "shop", State: config.State{Backend: "kubernetes://" + d.Namespace}}
	s, err := session.Open(d.Context(), cfg, session.Options{Kubeconfig: d.Cluster.Kubeconfig()})
	d.Must(err)
	defer func() { d.Must(s.Close(d.Context())) }()
	ctx, _, err := s.Lock(d.Context(), func(string) {})
	d.Must(err)
	use(ctx, NewManager(s))
}

// run is one up of the release "db".
type run struct {
	source, namespace string
	size              int
	// foundInCluster says that the chart's objects exist without being in the inventory.
	foundInCluster bool
	// transform stands for what happens between rendering and planning.
	transform func([]*object.Object) []*object.Object
	// fails ends the run before its hooks have succeeded.
	fails bool
	// unreached ends the run before the release's turn.
	unreached bool
	want      string
}

// up returns how the chart was rendered, followed by the hooks that were due and the notes.
func (d deployment) up(given run) (summary, password string) {
	d.Helper()
	source := config.Source{
		Name: cmp.Or(given.source, "db"), Release: "db", Namespace: cmp.Or(given.namespace, d.Namespace),
		Chart: d.chart, Values: map[string]any{"size": given.size},
	}
	d.withState(func(ctx context.Context, m *Manager) {
		chart, err := render.LoadChart(ctx, render.Env{}, source)
		d.Must(err)
		r := New(source)
		output, err := m.Render(ctx, r, chart, render.Env{}, func([]*object.Object) bool { return given.foundInCluster })
		d.Must(err)
		data := output.Objects[0].Object["data"].(map[string]any)
		if given.transform != nil {
			output.Objects = given.transform(output.Objects)
		}
		d.Must(m.Plan(r, output.Objects, output.Hooks, 0))
		d.Must(m.Track(ctx, r, []string{"hunter2"}))
		if !given.unreached {
			d.Must(m.Begin(ctx, r, []string{"hunter2"}))
		}
		d.Must(m.session.Save(ctx))
		parts := append([]string{fmt.Sprint(data["rendered"])}, hookNames(r.Events())...)
		if !given.fails && !given.unreached {
			notes, err := m.Finish(ctx, r)
			d.Must(err)
			parts = append(parts, strings.Fields(notes)...)
		}
		summary, password = strings.Join(parts, ", "), fmt.Sprint(data["password"])
	})
	return summary, password
}

func (d deployment) expectRuns(runs ...run) {
	d.Helper()
	for i, given := range runs {
		if got, _ := d.up(given); got != given.want {
			d.Errorf("run %d: got %q, want %q", i+1, got, given.want)
		}
	}
}

func hookNames(pre, post Event) []string {
	var names []string
	for _, hook := range slices.Concat(pre.Hooks, post.Hooks) {
		names = append(names, hook.Object.GetName())
	}
	return names
}

func TestAReleasesLife(t *testing.T) {
	cluster, chart := kubetest.Start(t), writeChart(t)
	install := run{want: "install 1, pre-install, post-install, Welcome"}
	relabel := func(objects []*object.Object) []*object.Object {
		objects[0].SetLabels(map[string]string{"team": "a"})
		return objects
	}
	addShared := func(objects []*object.Object) []*object.Object {
		for _, manifest := range []string{kubetest.CRD("Widget"), "{apiVersion: v1, kind: Namespace, metadata: {name: shared}}"} {
			objects = append(objects, &object.Object{Unstructured: cluster.Parse(manifest)})
		}
		return objects
	}

	for _, tc := range []struct {
		name string
		runs []run
	}{
		{"hooks run once for each change of values", []run{
			install, {want: "install 1"}, {size: 2, want: "upgrade 2, pre-upgrade, post-upgrade"}, {size: 2, want: "upgrade 2"},
		}},
		{"a failed install is an install again, although its objects exist", []run{
			{fails: true, want: "install 1, pre-install, post-install"}, {foundInCluster: true, want: install.want},
		}},
		{"a failed upgrade runs its hooks again", []run{
			install, {size: 2, fails: true, want: "upgrade 2, pre-upgrade, post-upgrade"}, {size: 2, want: "upgrade 2, pre-upgrade, post-upgrade"},
		}},
		{"a release that Helm installed is upgraded, also after a failure", []run{
			{foundInCluster: true, fails: true, want: "upgrade 2, pre-upgrade, post-upgrade"}, {want: "upgrade 2, pre-upgrade, post-upgrade"},
		}},
		{"a new transform runs the upgrade hooks on the stored rendering", []run{install, {transform: relabel, want: "install 1, pre-upgrade, post-upgrade"}}},
		{"a CRD or Namespace that moves into the source runs no hook", []run{install, {transform: addShared, want: "install 1"}}},
		{"a change that no run has reached leaves nothing behind", []run{
			install, {size: 2, unreached: true, want: "upgrade 2, pre-upgrade, post-upgrade"}, {want: "install 1"},
		}},
		{"an adoption that no run has reached is still an upgrade", []run{
			{foundInCluster: true, unreached: true, want: "upgrade 2, pre-upgrade, post-upgrade"}, {want: "upgrade 2, pre-upgrade, post-upgrade"},
		}},
		{"a renamed source is the same release", []run{install, {source: "database", want: "install 1"}}},
		{"another namespace is another release", []run{install, {namespace: "elsewhere", want: install.want}}},
	} {
		cluster.Case(tc.name, func(s *kubetest.Space) { deployment{s, chart}.expectRuns(tc.runs...) })
	}

	cluster.Case("a rerun applies the password of the run that failed", func(s *kubetest.Space) {
		_, first := deployment{s, chart}.up(run{fails: true})
		if _, second := (deployment{s, chart}).up(run{}); len(first) != 20 || second != first {
			s.Errorf("got %q and then %q", first, second)
		}
	})

	for _, tc := range []struct {
		name, namespace string
		deletesObjects  bool
		want            []string
	}{
		{name: "an uninstall has the stored delete hooks", deletesObjects: true, want: []string{"pre-delete", "post-delete"}},
		{name: "pre-delete hooks need something to delete", want: []string{"post-delete"}},
		{name: "delete hooks need their namespace", namespace: "missing", deletesObjects: true},
	} {
		cluster.Case(tc.name, func(s *kubetest.Space) {
			d, mask := deployment{s, chart}, &redact.Mask{}
			d.up(run{namespace: tc.namespace})
			u := Uninstall{Key: cmp.Or(tc.namespace, s.Namespace) + "/db"}
			d.withState(func(ctx context.Context, m *Manager) {
				s.Must(m.LoadHooks(ctx, &u, tc.deletesObjects, mask))
			})
			if got := hookNames(u.PreDelete, u.PostDelete); !slices.Equal(got, tc.want) {
				s.Errorf("got the hooks %q, want %q", got, tc.want)
			}
			if !mask.Contains("hunter2") {
				s.Error("the stored secret is not masked")
			}
		})
	}

	for _, tc := range []struct {
		name   string
		remove func(context.Context, *Manager, Uninstall) error
		want   string
	}{
		{
			"after an interrupted uninstall the upgrade hooks run",
			func(ctx context.Context, m *Manager, u Uninstall) error { return m.BeginUninstall(ctx, u) },
			"install 1, pre-upgrade, post-upgrade",
		},
		{
			"after an uninstall it is installed again",
			func(ctx context.Context, m *Manager, u Uninstall) error {
				defer m.FinishUninstall(u)
				return m.BeginUninstall(ctx, u)
			},
			install.want,
		},
		{"a removed release is installed again", func(ctx context.Context, m *Manager, u Uninstall) error { return m.Remove(ctx, u.Key) }, install.want},
		{
			"one that left the config and comes back is unchanged",
			func(_ context.Context, m *Manager, u Uninstall) error { m.MarkLeaving([]Uninstall{u}, 2); return nil }, "install 1",
		},
	} {
		cluster.Case(tc.name, func(s *kubetest.Space) {
			d := deployment{s, chart}
			d.expectRuns(install)
			d.withState(func(ctx context.Context, m *Manager) {
				s.Must(tc.remove(ctx, m, Uninstall{Key: s.Namespace + "/db"}))
				s.Must(m.session.Save(ctx))
			})
			d.expectRuns(run{want: tc.want})
		})
	}

	for record, want := range map[string]string{`{"version": 2}`: "has format 2; upgrade kdeploy", `{"version"`: "is damaged"} {
		cluster.Case("a stored release is refused if it "+want, func(s *kubetest.Space) {
			d, key := deployment{s, chart}, s.Namespace+"/db"
			d.expectRuns(install)
			d.withState(func(ctx context.Context, m *Manager) {
				s.Must(m.session.Store.WriteSealed(ctx, "releases/"+key, []byte(record)))
				s.Says(m.LoadHooks(ctx, &Uninstall{Key: key}, true, &redact.Mask{}), "the stored release "+key+" "+want)
			})
		})
	}
}
