package main

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestGeneratedCRDsAreAsLargeAsTheCorpus(t *testing.T) {
	var size, nodes int
	for i := range corpusCRDs {
		crd := generateCRD(i)
		size += len(crd)
		nodes += strings.Count(crd, "type: ")
	}
	if size < 43e6 || size > 48e6 || nodes < 135_000 || nodes > 165_000 {
		t.Errorf("got %d bytes and %d schema nodes, want about 45 MB and 148,000", size, nodes)
	}
}

func TestEveryRowComparesStepsThatAreRun(t *testing.T) {
	all := scenarios("")
	for _, s := range scenarios("") {
		all = append(all, s.withBaseline("other"), s.withoutPeers())
	}
	for _, s := range all {
		for _, r := range s.rows {
			for _, side := range []series{r.subject, r.against} {
				runsIt := func(t trial) bool {
					return t.name == side.trial && slices.Contains(t.steps, side.step) && (side.step != oneChange || t.work.change != nil)
				}
				if side != (series{}) && !slices.ContainsFunc(s.trials, runsIt) {
					t.Errorf("%s: no trial measures %v", s.name, side)
				}
			}
		}
	}
}

func TestTheTableHoldsMediansAndTheHighestMemory(t *testing.T) {
	ours, theirs := series{"kdeploy", firstRun}, series{"kubectl", firstRun}
	got := table([]row{{ours, theirs, 0.25, false}, {ours, theirs, 0.5, false}, {ours, theirs, 2, true}}, results{
		ours:   {{9 * time.Second, 1e6, time.Second}, {time.Second, 7e6, 3 * time.Second}, {2 * time.Second, 2e6, 8 * time.Second}},
		theirs: {{elapsed: 3 * time.Second, cpu: time.Second}, {elapsed: 5 * time.Second, cpu: 3 * time.Second}},
	})
	const figures = "| first run | kdeploy | 2.00 s | 3.00 s | 7 MB | kubectl | 4.00 s | 2.00 s | "
	if want := figures + "0.50 | 0.25, **missed** |\n" + figures + "0.50 | 0.5, met |\n" + figures + "1.50 (CPU) | 2, met |\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end with\n%s", got, want)
	}
}

func TestWithoutItsPeerARowStillHasItsFigures(t *testing.T) {
	s := versus("a", "a", workload{}, "kubectl", peer, goal{firstRun, 0.9}).withoutPeers()
	got := table(s.rows, results{{"kdeploy", firstRun}: {{2 * time.Second, 7e6, time.Second}}})
	if want := "| first run | kdeploy | 2.00 s | 1.00 s | 7 MB | | | | | |\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end with\n%s", got, want)
	}
}

func TestAScenarioOnTheCorpusSaysThatItIsSkipped(t *testing.T) {
	chosen, err := choose(scenarios(""), "platform")
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := (bench{}).report(t.Context(), &out, chosen, 1); err != nil || !strings.Contains(out.String(), "Skipped: ") {
		t.Errorf("got %q and %v", out.String(), err)
	}
}

func TestEachToolDeploysGeneratedCRDs(t *testing.T) {
	b := bench{binary: os.Getenv("KDEPLOY_TEST_BINARY"), progress: io.Discard}
	for _, trial := range []trial{
		{name: "kubectl", tool: peer, steps: []step{firstRun, preview, oneChange}, delay: time.Millisecond},
		{name: "kdeploy", tool: kdeploy, steps: []step{firstRun, emptyCache, preview, oneChange}, shards: 2},
		{name: "plain Pulumi", tool: plainPulumi, steps: []step{firstRun}},
	} {
		t.Run(trial.name, func(t *testing.T) {
			if trial.name != "kubectl" && b.binary == "" {
				t.Skip("KDEPLOY_TEST_BINARY is not set; run `make test`")
			}
			trial.work = crds("", 5)
			var measured []step
			if err := b.runTrial(t.Context(), trial, func(s step, _ sample) { measured = append(measured, s) }); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(measured, trial.steps) {
				t.Errorf("measured %v, want %v", measured, trial.steps)
			}
		})
	}
}
