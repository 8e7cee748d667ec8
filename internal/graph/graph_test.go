package graph

import (
	"maps"
	"strings"
	"testing"
)

// graphOf reads edges such as "a>b", and returns the cycles that were refused.
func graphOf(edges string) (g *Graph, cycles string) {
	g = &Graph{}
	for edge := range strings.FieldsSeq(edges) {
		from, to, _ := strings.Cut(edge, ">")
		cycles += strings.Join(g.Add(from, to), ">")
	}
	return g, cycles
}

func TestEdgesCyclesAndDepths(t *testing.T) {
	for name, c := range map[string]struct {
		edges, cycles string
		atLeast, want map[string]int
	}{
		"the longest chain counts":     {edges: "a>b a>c c>b", want: map[string]int{"a": 2, "b": 0, "c": 1}},
		"an edge can be repeated":      {edges: "a>b a>b", want: map[string]int{"a": 1, "b": 0}},
		"a cycle is left out":          {edges: "a>b b>c c>a", cycles: "a>b>c>a", want: map[string]int{"a": 2, "b": 1, "c": 0}},
		"a source cannot need itself":  {edges: "a>a", cycles: "a>a", want: map[string]int{}},
		"a known depth reaches others": {edges: "a>b", atLeast: map[string]int{"b": 3, "c": 1}, want: map[string]int{"a": 4, "b": 3, "c": 1}},
	} {
		g, cycles := graphOf(c.edges)
		if got := g.Depths(c.atLeast); cycles != c.cycles || !maps.Equal(got, c.want) {
			t.Errorf("%s: got the cycles %q and the depths %v, want %q and %v", name, cycles, got, c.cycles, c.want)
		}
	}
}

func TestReachesFollowsNeedsAndACloneIsApart(t *testing.T) {
	g, _ := graphOf("a>b b>c d>c")
	clone := g.Clone()
	clone.Add("b", "d")
	reached := func(g *Graph) (names string) {
		for _, name := range []string{"a", "b", "c", "d"} {
			if g.Reaches("b", func(other string) bool { return other == name }) {
				names += name
			}
		}
		return names
	}
	if before, after := reached(g), reached(clone); before != "bc" || after != "bcd" {
		t.Errorf("b reaches %q, and %q in the clone", before, after)
	}
}
