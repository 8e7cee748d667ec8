package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

const nodeTrialFlag = "node-trial"

// operators is a chart with an APIService, and a manifest with CRDs and webhooks. Both programs really run.
func operators() workload {
	const metricsServerObjects, cloudNativePGObjects = 9, 26
	return workload{
		objects: metricsServerObjects + cloudNativePGObjects, kustomization: "cloudnative-pg",
		sources: "  - {name: cloudnative-pg, kustomize: cloudnative-pg}\n" +
			"  - {name: metrics, namespace: kube-system, chart: ./metrics-server, valuesFiles: [metrics.yaml]}\n",
		write: writeOperators,
	}
}

func writeOperators(dir string) error {
	modules, err := exec.Command("go", "list", "-C", "tools/operators", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/metrics-server", "github.com/cloudnative-pg/cloudnative-pg").Output()
	if err != nil {
		return fmt.Errorf("find the operators' modules: %w; run `make bench`", err)
	}
	metricsServer, cloudNativePG, _ := strings.Cut(strings.TrimSpace(string(modules)), "\n")
	release, err := os.ReadFile(filepath.Join(cloudNativePG, "releases", "cnpg-1.30.2.yaml"))
	local := strings.NewReplacer("ghcr.io/cloudnative-pg/", "localhost/", "imagePullPolicy: Always", "imagePullPolicy: Never")
	return errors.Join(err,
		writeFile(dir, "cloudnative-pg/release.yaml", local.Replace(string(release))),
		writeFile(dir, "cloudnative-pg/kustomization.yaml", "resources: [release.yaml]\n"),
		os.CopyFS(filepath.Join(dir, "metrics-server"), os.DirFS(filepath.Join(metricsServer, "charts", "metrics-server"))),
		// The chart's own probe would make every tool wait 20 s.
		writeFile(dir, "metrics.yaml", "image: {repository: localhost/metrics-server, tag: '1'}\nreadinessProbe: {initialDelaySeconds: 0, periodSeconds: 1}\n"),
		writeFile(dir, "helmfile.yaml", "releases:\n  - {name: metrics, namespace: kube-system, chart: ./metrics-server, values: [metrics.yaml], wait: true}\n"))
}

func loadOperatorImages(ctx context.Context, cluster *localcluster.Cluster) error {
	metricsServer, metricsErr := localcluster.Tool("metrics-server")
	manager, managerErr := localcluster.Tool("cloudnative-pg")
	if err := errors.Join(metricsErr, managerErr); err != nil {
		return err
	}
	return errors.Join(
		cluster.LoadImage(ctx, localcluster.Image{Name: "localhost/metrics-server:1", Entrypoint: []string{"/server"}, Files: map[string]string{"/server": metricsServer}}),
		cluster.LoadImage(ctx, localcluster.Image{Name: "localhost/cloudnative-pg:1.30.2", Files: map[string]string{"/manager": manager, "/operator/manager_" + runtime.GOARCH: manager}}))
}

// waitingPeer applies the manifest first, so that its pod starts while helmfile waits.
func waitingPeer(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	return func(step) error {
		return l.runTools(ctx,
			[]string{"kubectl", "apply", "--server-side", "--kustomize=" + t.work.kustomization},
			[]string{"helmfile", "sync", "--skip-deps"},
			[]string{"kubectl", "wait", "--for=condition=Available", "--timeout=5m", "--namespace=cnpg-system",
				"deployment/cnpg-controller-manager", "apiservice/v1beta1.metrics.k8s.io"})
	}, nil
}

// startRealNodeTrial runs a trial in a process of its own, since a process can have only one real node.
func (bench) startRealNodeTrial(ctx context.Context, t trial, record func(step, sample)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, append([]string{"-" + nodeTrialFlag, t.name}, os.Args[1:]...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, tail(stderr.Bytes()))
	}
	lines := bytes.NewReader(output)
	for _, step := range t.steps {
		var got sample
		if _, err := fmt.Fscanln(lines, &got.elapsed, &got.peakMemory, &got.cpu); err != nil {
			return fmt.Errorf("read the figures of %s: %w", step, err)
		}
		record(step, got)
	}
	return nil
}

// runRealNodeTrial is that process. It prints a line for each step.
func (b bench) runRealNodeTrial(ctx context.Context, out io.Writer, chosen []scenario, name string) error {
	for _, s := range chosen {
		for _, t := range s.trials {
			if !t.onRealNode || t.name != name {
				continue
			}
			var failure error
			code, err := localcluster.RunWithRealNode(ctx, func(cluster *localcluster.Cluster) int {
				if failure = loadOperatorImages(ctx, cluster); failure == nil {
					failure = b.runSteps(ctx, cluster, t, func(_ step, got sample) { fmt.Fprintf(out, "%d %d %d\n", got.elapsed, got.peakMemory, got.cpu) })
				}
				return 0
			})
			if code != 0 {
				failure = errors.New("the trial on the real node failed")
			}
			return errors.Join(failure, err)
		}
	}
	return fmt.Errorf("no trial on a real node is named %q", name)
}
