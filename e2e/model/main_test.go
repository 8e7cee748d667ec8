// Package model drives the kdeploy binary through random sequences of edits, commands and faults on a real
// API server, and checks its invariants after every command. docs/development.md describes it.
package model

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

var (
	cluster teststore.Cluster
	binary  = os.Getenv("KDEPLOY_TEST_BINARY")

	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 4, "the number of seeds, each of which is one deployment")
	stepCount = flag.Int("steps", 15, "the number of steps for each seed")
)

func TestMain(m *testing.M) {
	if binary == "" {
		fmt.Println("skipping the model test: KDEPLOY_TEST_BINARY is not set; run make test")
		return
	}
	os.Exit(cluster.Run(m))
}

func TestModel(t *testing.T) {
	totals := &tally{counts: map[string]int{}}
	t.Cleanup(func() { t.Log(totals) })
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := drawScenario(seed, *stepCount)
			d := newDeployment(t, s, totals)
			for _, step := range s.steps {
				d.drawnSteps++
				d.take(step)
				d.reorganize(step)
				totals.add("steps", 1)
			}
			d.convergeAndDestroy()
		})
	}
}

// tally counts what the sequences did, to show how much a run has covered.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += count
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "\n%8d %s", t.counts[what], what)
	}
	return text.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
