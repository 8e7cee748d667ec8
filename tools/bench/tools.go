package main

import (
	"context"
	"encoding/json"
	"fmt"
)

// summary is the part of `kdeploy --json` that says what a run did.
type summary struct{ Create, Update, Replace, Delete, Adopt, Keep, Same int }

func kdeploy(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	config := fmt.Sprintf("apiVersion: kdeploy/v1\nname: bench\nwait: %t\n", t.onRealNode)
	if t.shards > 0 {
		config += fmt.Sprintf("crds: {shards: %d}\n", t.shards)
	}
	run := func(step step) error {
		var report struct{ Summary summary }
		if err := l.runKdeploy(ctx, &report, arguments(step)...); err != nil {
			return err
		}
		return report.Summary.check(step, t.work)
	}
	return run, writeFile(l.dir, "cluster.yaml", config+"sources:\n"+t.work.sources)
}

func arguments(step step) []string {
	switch step {
	case preview:
		return []string{"preview"}
	case coldDiff, warmDiff:
		return []string{"diff", "--base=HEAD"}
	case start:
		return []string{"version"}
	default:
		return []string{"up"}
	}
}

// runKdeploy decodes a command's JSON into report.
func (l *lab) runKdeploy(ctx context.Context, report any, args ...string) error {
	output, err := l.run(l.command(ctx, l.binary, append(args, "--json")...))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(output, report); err != nil {
		return fmt.Errorf("read kdeploy's report: %w", err)
	}
	return nil
}

func (s summary) check(step step, work workload) error {
	if want := expected(step, work); s != want {
		return fmt.Errorf("kdeploy did %+v, but this step is %+v", s, want)
	}
	return nil
}

func expected(step step, work workload) summary {
	objects := work.objects
	switch step {
	case firstRun:
		return summary{Create: objects}
	case oneAdded: // it must be the trial's last step
		return summary{Create: 1, Same: objects}
	case start:
		return summary{}
	case coldDiff, warmDiff:
		return summary{Update: 1, Same: objects - 1}
	case oneChange:
		return summary{Update: 1 + work.alsoChanged, Same: objects - 1 - work.alsoChanged}
	default:
		return summary{Same: objects}
	}
}

// peer is kubectl, after helmfile if the workload has charts.
func peer(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	return func(step step) error {
		if step == start {
			return l.runTools(ctx, []string{"kubectl", "version", "--client"})
		}
		if t.work.helmfile {
			if err := l.runTools(ctx, []string{"helmfile", "sync", "--skip-deps"}); err != nil {
				return err
			}
		}
		verb := "apply"
		if step == preview {
			verb = "diff"
		}
		args := []string{"kubectl", verb, "--server-side", "--filename=" + manifests}
		if t.work.kustomization != "" {
			args[3] = "--kustomize=" + t.work.kustomization
		}
		if t.work.namespace != "" {
			args = append(args, "--namespace="+t.work.namespace)
		}
		return l.runTools(ctx, args)
	}, nil
}
