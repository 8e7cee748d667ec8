// Command bench times kdeploy and its peers, each on a fresh local cluster, and prints medians and ratios as
// Markdown. Run it with `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

func main() {
	runs := flag.Int("runs", 5, "how often to run each tool")
	only := flag.String("only", "", "comma-separated scenario `names` (default: all)")
	list := flag.Bool("list", false, "list the scenarios and exit")
	baseline := flag.String("baseline", "", "also run this other kdeploy `binary`, and compare each step with it")
	noPeers := flag.Bool("no-peers", false, "leave out kubectl, helmfile and plain Pulumi")
	state := flag.Bool("state", false, "measure the size of the state over 50 runs, in place of the scenarios")
	nodeTrial := flag.String(nodeTrialFlag, "", "run only this `trial`, on a real node; bench starts itself so")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := bench{binary: os.Getenv("KDEPLOY_TEST_BINARY"), corpus: os.Getenv("KDEPLOY_CORPUS"), progress: os.Stderr}
	chosen, err := choose(scenarios(b.corpus), *only)
	for i := range chosen {
		if *noPeers {
			chosen[i] = chosen[i].withoutPeers()
		}
		if *baseline != "" {
			chosen[i] = chosen[i].withBaseline(*baseline)
		}
	}
	switch {
	case err != nil:
	case *list:
		for _, s := range chosen {
			fmt.Printf("%-18s %s\n", s.name, s.title)
		}
	case *runs < 1 || flag.NArg() > 0:
		err = errors.New("usage: bench [-runs N] [-only NAMES] [-baseline BINARY] [-no-peers] [-state] [-list], with N at least 1")
	case b.binary == "":
		err = errors.New("KDEPLOY_TEST_BINARY is not set; run `make bench`")
	case *nodeTrial != "":
		err = b.runRealNodeTrial(ctx, os.Stdout, chosen, *nodeTrial)
	case *state:
		err = b.reportStateSizes(ctx, os.Stdout)
	default:
		err = b.report(ctx, os.Stdout, chosen, *runs)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	binary   string
	corpus   string
	progress io.Writer
}

func choose(all []scenario, only string) ([]scenario, error) {
	if only == "" {
		return all, nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(all, func(s scenario) bool { return s.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("no scenario is named %q; -list shows them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// report goes on after a scenario fails, because the others have taken, or will take, a long time.
func (b bench) report(ctx context.Context, out io.Writer, chosen []scenario, runs int) error {
	inputs := "generated inputs"
	if b.corpus != "" {
		inputs = "inputs from the corpus"
	}
	fmt.Fprintf(out, "Medians of %d run(s) on %s/%s with %d cores; %s.\n", runs, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), inputs)

	var failed []string
	for _, s := range chosen {
		fmt.Fprintf(out, "\n### %s: %s\n\n", s.name, s.title)
		if s.needsCorpus() && b.corpus == "" {
			fmt.Fprintln(out, "Skipped: it needs the corpus's manifests and charts, and KDEPLOY_CORPUS is not set.")
			continue
		}
		if err := localcluster.CheckRealNode(); err != nil && s.trials[0].onRealNode {
			fmt.Fprintf(out, "Skipped: %v.\n", err)
			continue
		}
		measured, err := b.measure(ctx, s, runs)
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil:
			fmt.Fprintf(out, "Failed:\n\n```\n%v\n```\n", err)
			failed = append(failed, s.name)
		default:
			fmt.Fprint(out, table(s.rows, measured))
		}
	}
	if failed != nil {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

// measure has the tools take turns, so that a slow spell of the machine hits them alike.
func (b bench) measure(ctx context.Context, s scenario, runs int) (results, error) {
	measured := results{}
	for run := range runs {
		for _, t := range s.trials {
			err := b.runTrial(ctx, t, func(step step, got sample) {
				fmt.Fprintf(b.progress, "%s, run %d: %s, %s: %.2f s, CPU %.2f s\n", s.name, run+1, t.name, step, got.elapsed.Seconds(), got.cpu.Seconds())
				key := series{t.name, step}
				measured[key] = append(measured[key], got)
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	return measured, nil
}
