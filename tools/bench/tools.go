package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
)

// summary is the part of `kdeploy --json` that says what a run did.
type summary struct{ Create, Update, Replace, Delete, Adopt, Keep, Same int }

func kdeploy(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	config := "apiVersion: kdeploy/v1\nname: bench\nwait: false\n"
	if t.shards > 0 {
		config += fmt.Sprintf("crds: {shards: %d}\n", t.shards)
	}
	run := func(step step) error {
		verb := "up"
		if step == preview {
			verb = "preview"
		}
		output, err := l.run(l.command(ctx, l.binary, verb, "--json"))
		if err != nil {
			return err
		}
		var report struct{ Summary summary }
		if err := json.Unmarshal(output, &report); err != nil {
			return fmt.Errorf("read kdeploy's report: %w", err)
		}
		if want := expected(step, t.work); report.Summary != want {
			return fmt.Errorf("kdeploy did %+v, but this step is %+v", report.Summary, want)
		}
		return nil
	}
	return run, writeFile(l.dir, "cluster.yaml", config+"sources:\n"+t.work.sources)
}

func expected(step step, work workload) summary {
	objects := work.objects
	switch step {
	case firstRun:
		return summary{Create: objects}
	case oneAdded: // it must be the trial's last step
		return summary{Create: 1, Same: objects}
	case oneChange:
		return summary{Update: 1 + work.alsoChanged, Same: objects - 1 - work.alsoChanged}
	default:
		return summary{Same: objects}
	}
}

// peer is kubectl, after helmfile if the workload has charts.
func peer(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	return func(step step) error {
		if t.work.helmfile {
			if _, err := l.run(l.command(ctx, filepath.Join(l.tools, "helmfile"), "sync", "--skip-deps")); err != nil {
				return err
			}
		}
		verb := "apply"
		if step == preview {
			verb = "diff"
		}
		args := []string{verb, "--server-side", "--filename=" + manifests}
		if t.work.kustomization != "" {
			args[2] = "--kustomize=" + t.work.kustomization
		}
		if t.work.namespace != "" {
			args = append(args, "--namespace="+t.work.namespace)
		}
		_, err := l.run(l.command(ctx, filepath.Join(l.tools, "kubectl"), args...))
		return err
	}, nil
}
