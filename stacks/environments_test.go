package stacks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// environments returns configs named e0, e1 and so on, each with its own context.
func environments(count int) (configs []*config.Config) {
	for i := range count {
		name := fmt.Sprint("e", i)
		configs = append(configs, &config.Config{
			Name: "shop", Environment: name, Cluster: config.Cluster{Context: name},
			Sources: []config.Source{{Name: "app", Files: []string{"app.yaml"}}},
		})
	}
	return configs
}

func reportFor(cfg *config.Config) *report.Report {
	r := report.New(cfg.Name)
	r.Environment = cfg.Environment
	return r
}

func TestInParallelBoundsTheEnvironmentsUnderWay(t *testing.T) {
	const count = 30
	for parallel, want := range map[int]int{0: 4, 1: 1, 2: 2, 100: count} {
		synctest.Test(t, func(t *testing.T) {
			var underWay atomic.Int32
			finish, reports := make(chan struct{}), make(chan []*report.Report)
			go func() {
				all, err := stacks.InParallel(t.Context(), func(_ context.Context, cfg *config.Config, _ stacks.Options) (*report.Report, error) {
					underWay.Add(1)
					defer underWay.Add(-1)
					<-finish
					return reportFor(cfg), nil
				}, environments(count), stacks.Options{Parallel: parallel})
				if err != nil {
					t.Error(err)
				}
				reports <- all
			}()
			for left := count; left > 0; left-- {
				synctest.Wait() // until every run that may start has started
				if got := int(underWay.Load()); got != min(want, left) {
					t.Errorf("Parallel %d, with %d environments left: %d are under way, want %d", parallel, left, got, min(want, left))
				}
				finish <- struct{}{}
			}
			for i, r := range <-reports {
				if r.Environment != fmt.Sprint("e", i) {
					t.Errorf("report %d is that of %s", i, r.Environment)
				}
			}
		})
	}
}

func TestAFailedEnvironmentStopsOnlyInOrder(t *testing.T) {
	failSecond := func(_ context.Context, cfg *config.Config, opts stacks.Options) (*report.Report, error) {
		opts.OnEvent(report.Event{Unit: "app", Stage: report.StageDone})
		if cfg.Environment == "e1" {
			return reportFor(cfg), stacks.ErrLocked
		}
		return reportFor(cfg), nil
	}
	for _, tc := range []struct {
		name  string
		run   func(context.Context, stacks.Operation, []*config.Config, stacks.Options) ([]*report.Report, error)
		units []string
		last  []report.Source
	}{
		{"InParallel", stacks.InParallel, []string{"e0/app", "e1/app", "e2/app"}, nil},
		{"InOrder", stacks.InOrder, []string{"e0/app", "e1/app"}, []report.Source{{Name: "app", Status: report.Skipped, Message: "the environment e1 failed"}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var units []string
			reports, err := tc.run(t.Context(), failSecond, environments(3), stacks.Options{OnEvent: func(e report.Event) { units = append(units, e.Unit) }})
			if !errors.Is(err, stacks.ErrLocked) || !strings.HasPrefix(err.Error(), "environment e1: ") {
				t.Errorf("got the error %v", err)
			}
			if slices.Sort(units); !slices.Equal(units, tc.units) {
				t.Errorf("got events of %v, want %v", units, tc.units)
			}
			if len(reports) != 3 || reports[2].Environment != "e2" || !slices.Equal(reports[2].Sources, tc.last) {
				t.Errorf("got the reports %+v", reports)
			}
		})
	}
}

func TestEnvironmentsThatCannotRunTogetherAreRefused(t *testing.T) {
	for want, prepare := range map[string]func(a, b *config.Config, opts *stacks.Options){
		"on the same cluster": func(a, b *config.Config, _ *stacks.Options) { b.Cluster = a.Cluster },
		"would share the state": func(a, b *config.Config, _ *stacks.Options) {
			a.State.Backend = "file://" + t.TempDir()
			b.State = a.State
		},
		"a saved plan is for one environment": func(_, _ *config.Config, opts *stacks.Options) { opts.Plan = "plan.json" },
	} {
		configs, opts := environments(3), stacks.Options{}
		prepare(configs[0], configs[2], &opts)
		op := func(_ context.Context, cfg *config.Config, _ stacks.Options) (*report.Report, error) {
			t.Errorf("%s: %s was run", want, cfg.Environment)
			return reportFor(cfg), nil
		}
		_, parallelErr := stacks.InParallel(t.Context(), op, configs, opts)
		_, orderErr := stacks.InOrder(t.Context(), op, configs, opts)
		for _, err := range []error{parallelErr, orderErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
