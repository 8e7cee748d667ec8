package rollout

import (
	"errors"
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

func TestWhichSourcesAreDeferred(t *testing.T) {
	usesOutputs := func(s *desired.Source) {
		s.Waiting, s.Uses = true, output.Use{Sources: []string{"db"}, Pending: []string{"db"}}
	}
	looksUp := func(s *desired.Source) { s.LooksUp = true }
	failsToRender := func(s *desired.Source) {
		s.Waiting, s.Blocker = true, &desired.Blocker{Err: errors.New("no host"), LooksUp: true}
	}
	// The source "app" needs "db", which needs "base".
	for _, c := range []struct {
		name, changing string
		app            func(*desired.Source)
		only           []string
		lacksCluster   bool
		state          unitState
		want           string
	}{
		{name: "a plain source never is", changing: "db", app: func(*desired.Source) {}, state: planned, want: "[] <nil>"},
		{name: "pending outputs", changing: "db", app: usesOutputs, state: waiting, want: "[db] <nil>"},
		{name: "a lookup after a change", changing: "db", app: looksUp, state: provisional, want: "[db] <nil>"},
		{name: "a lookup after an indirect change", changing: "base", app: looksUp, state: provisional, want: "[db] <nil>"},
		{name: "a lookup with nothing to wait for", changing: "app", app: looksUp, state: planned, want: "[] <nil>"},
		{name: "an error that a change may repair", changing: "db", app: failsToRender, state: waiting, want: "[db] <nil>"},
		{name: "an error that nothing can repair", app: failsToRender, state: planned, want: "[] no host"},
		{
			name: "outputs that --only does not make", app: usesOutputs, only: []string{"app"}, state: waiting,
			want: "[db] app: it uses outputs that db does not have yet; add --only db",
		},
		{name: "no cluster yet", app: looksUp, lacksCluster: true, state: waiting, want: "[infra] <nil>"},
	} {
		d := offline(Request{Desired: desired.Options{Selection: selection.Selection{Only: c.only}}})
		b := &planning{Plan: planOf(d, "app:same:a"), d: d}
		b.lacksCluster, b.clusterSources = c.lacksCluster, []string{"infra"}
		b.needs.Add("app", "db")
		b.needs.Add("db", "base")
		b.changing.Store(c.changing, true)
		app := b.sources[0]
		app.Config.Needs = []string{"db"}
		c.app(app.Source)
		err := b.deferSources()
		expect(t, c.name, fmt.Sprint(app.waitsFor, " ", err), c.want)
		expect(t, c.name+": state", app.state, c.state)
	}
}

func TestASourceThatUsedPendingOutputsIsPlannedAgainOnce(t *testing.T) {
	d := offline(Request{})
	b := &planning{Plan: planOf(d, "app:same:a"), d: d}
	b.sources[0].Uses.Sources = []string{"db"}
	unrendered := map[string]*desired.Blocker{}
	b.outputs.Set("db", output.Values{})
	expect(t, "while they are known", b.deferMore(unrendered, nil), false)
	b.outputs.Expect("db", nil)
	expect(t, "once they are pending", []bool{b.deferMore(unrendered, nil), b.deferMore(unrendered, nil)}, []bool{true, false})
	expect(t, "unrendered", unrendered, map[string]*desired.Blocker{"app": nil})
}
