package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

// node provides the milestones "NAME" and "NAME applied". Without work it succeeds at once.
type node struct {
	name  string
	needs []string
	work  func(reach func(string)) error

	outcomes *sync.Map
}

func (n node) Needs() []string    { return n.needs }
func (n node) Provides() []string { return []string{n.name, n.name + " applied"} }

func (n node) Run(_ context.Context, reach func(string)) error {
	n.outcomes.Store(n.name, "ran")
	if n.work == nil {
		return nil
	}
	return n.work(reach)
}

func (n node) Skip(missed *string) {
	if missed == nil {
		n.outcomes.Store(n.name, "cancelled")
	} else {
		n.outcomes.Store(n.name, "missed "+*missed)
	}
}

// graph records what has become of each node.
type graph struct{ outcomes sync.Map }

func (g *graph) run(ctx context.Context, nodes ...node) error {
	var all []Node[string]
	for _, n := range nodes {
		n.outcomes = &g.outcomes
		all = append(all, n)
	}
	return Run(ctx, all)
}

// expect waits until every node has ended or is blocked, and then compares the outcomes.
func (g *graph) expect(t *testing.T, want map[string]string) {
	t.Helper()
	synctest.Wait()
	got := map[string]string{}
	for name, outcome := range g.outcomes.Range {
		got[name.(string)] = outcome.(string)
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func fails(text string) func(func(string)) error {
	return func(func(string)) error { return errors.New(text) }
}

func waitsFor(gate chan struct{}) func(func(string)) error {
	return func(func(string)) error {
		<-gate
		return nil
	}
}

func TestWhichNodesRun(t *testing.T) {
	for _, tc := range []struct {
		name    string
		nodes   []node
		want    map[string]string
		wantErr string
	}{
		{name: "an empty graph succeeds"},
		{
			name:  "success reaches all of a node's milestones",
			nodes: []node{{name: "web", needs: []string{"db applied", "db"}}, {name: "db"}},
			want:  map[string]string{"db": "ran", "web": "ran"},
		},
		{
			name:  "a need that nobody provides counts as reached",
			nodes: []node{{name: "web", needs: []string{"db"}}},
			want:  map[string]string{"web": "ran"},
		},
		{
			name: "a failure skips its dependants and theirs, and no others",
			nodes: []node{
				{name: "db", work: fails("no disk")}, {name: "api", needs: []string{"db"}}, {name: "web", needs: []string{"api"}},
				{name: "logs"}, {name: "alerts", needs: []string{"logs"}},
			},
			want:    map[string]string{"db": "ran", "api": "missed db", "web": "missed api", "logs": "ran", "alerts": "ran"},
			wantErr: "no disk",
		},
		{
			name: "a skipped node is told the first of its needs that was missed",
			nodes: []node{
				{name: "a", work: fails("a failed")}, {name: "b", work: fails("b failed")}, {name: "c"},
				{name: "web", needs: []string{"c", "b", "a"}},
			},
			want:    map[string]string{"a": "ran", "b": "ran", "c": "ran", "web": "missed b"},
			wantErr: "a failed\nb failed",
		},
		{
			name: "an early milestone stays reached when its node fails",
			nodes: []node{
				{name: "db", work: func(reach func(string)) error {
					reach("db applied")
					return errors.New("not ready")
				}},
				{name: "tenant", needs: []string{"db applied"}}, {name: "web", needs: []string{"db applied", "db"}},
			},
			want:    map[string]string{"db": "ran", "tenant": "ran", "web": "missed db"},
			wantErr: "not ready",
		},
		{
			name: "a panic is a failure of that node alone",
			nodes: []node{
				{name: "db", work: func(func(string)) error { panic("nil map") }}, {name: "web", needs: []string{"db"}}, {name: "logs"},
			},
			want:    map[string]string{"db": "ran", "web": "missed db", "logs": "ran"},
			wantErr: "internal error: nil map; this is a bug in kdeploy, please report it",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var g graph
				gotErr := ""
				if err := g.run(t.Context(), tc.nodes...); err != nil {
					gotErr = err.Error()
				}
				if gotErr != tc.wantErr {
					t.Errorf("got the error %q, want %q", gotErr, tc.wantErr)
				}
				g.expect(t, tc.want)
			})
		})
	}
}

func TestANodeStartsAsSoonAsItsNeedsAreReached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dbApplied, dbReady, cacheReady := make(chan struct{}), make(chan struct{}), make(chan struct{})
		var g graph
		result := make(chan error)
		go func() {
			result <- g.run(t.Context(),
				node{name: "web", needs: []string{"db", "cache"}},
				node{name: "backup", needs: []string{"db"}},
				node{name: "tenant", needs: []string{"db applied"}},
				node{name: "cache", work: waitsFor(cacheReady)},
				node{name: "db", work: func(reach func(string)) error {
					<-dbApplied
					reach("db applied")
					<-dbReady
					return nil
				}})
		}()
		g.expect(t, map[string]string{"db": "ran", "cache": "ran"})
		close(dbApplied)
		g.expect(t, map[string]string{"db": "ran", "cache": "ran", "tenant": "ran"})
		close(dbReady)
		g.expect(t, map[string]string{"db": "ran", "cache": "ran", "tenant": "ran", "backup": "ran"})
		close(cacheReady)
		g.expect(t, map[string]string{"db": "ran", "cache": "ran", "tenant": "ran", "backup": "ran", "web": "ran"})
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
}

func TestErrorsAreInTheOrderOfTheNodesAndNotOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late, early := errors.New("late"), errors.New("early")
		err := new(graph).run(t.Context(),
			node{name: "a", work: func(func(string)) error {
				synctest.Wait()
				return late
			}},
			node{name: "b", work: func(func(string)) error { return early }})
		if got := err.(interface{ Unwrap() []error }).Unwrap(); !slices.Equal(got, []error{late, early}) {
			t.Errorf("got %q, want late and then early", got)
		}
	})
}

func TestCancellingStartsNoMoreNodesAndWaitsForThoseThatRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		dbStopped := make(chan struct{})
		var g graph
		result := make(chan error, 1)
		go func() {
			result <- g.run(ctx,
				node{name: "db", work: waitsFor(dbStopped)}, node{name: "api", needs: []string{"db"}}, node{name: "web", needs: []string{"api"}})
		}()
		g.expect(t, map[string]string{"db": "ran"})
		cancel()
		synctest.Wait()
		if len(result) > 0 {
			t.Fatal("Run returned while a node was running")
		}
		close(dbStopped)
		g.expect(t, map[string]string{"db": "ran", "api": "cancelled", "web": "cancelled"})
		if err := <-result; err != nil {
			t.Errorf("got %v, although no node failed", err)
		}
	})
}
