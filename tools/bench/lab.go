package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// lab is where a trial runs: a cluster, a folder with the inputs, and an environment with nothing of the
// user's in it but PATH.
type lab struct {
	cluster    *localcluster.Cluster
	dir        string
	binary     string
	tools      string
	kubeconfig string
	memory     peakMemory
	cpu        time.Duration // of the present step
}

func (l *lab) home() string { return filepath.Join(l.dir, "home") }

func (l *lab) timeStep(ctx context.Context, work workload, step step, run func(step) error) (sample, error) {
	var err error
	switch step {
	case emptyCache:
		err = errors.Join(os.RemoveAll(l.home()), os.Mkdir(l.home(), 0o700))
	case oneChange:
		err = work.change(l.dir)
	case oneAdded:
		err = work.add(l.dir)
	}
	if err != nil {
		return sample{}, err
	}
	lastWrite, err := watchCRDWrites(ctx, l.cluster.RESTConfig())
	if err != nil {
		return sample{}, err
	}
	defer lastWrite()
	awaitQuiet(ctx)

	l.cpu = 0
	began := time.Now()
	if err := run(step); err != nil {
		return sample{}, err
	}
	end := time.Now()
	if step == firstRun && work.crds > 0 {
		established, err := lastEstablished(ctx, l.cluster.RESTConfig(), work.crds)
		if err != nil {
			return sample{}, err
		}
		// The watch supplies the fraction of a second that the server's timestamp lacks.
		established = established.Add(min(max(lastWrite().Sub(established), 0), time.Second))
		if established.After(end) {
			end = established
		}
	}
	return sample{end.Sub(began), l.memory.take(), l.cpu}, nil
}

func (l *lab) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = l.dir
	cmd.WaitDelay = 10 * time.Second
	cmd.Env = []string{
		"PATH=" + l.tools + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + l.home(),
		"XDG_CACHE_HOME=" + filepath.Join(l.home(), "cache"),
		"KUBECONFIG=" + l.kubeconfig,
		"HELMFILE_UPGRADE_NOTICE_DISABLED=true", // or it asks GitHub for its latest release
	}
	return cmd
}

// runTools runs one command line after another. Each starts with the name of one of the tools.
func (l *lab) runTools(ctx context.Context, lines ...[]string) error {
	for _, line := range lines {
		if _, err := l.run(l.command(ctx, filepath.Join(l.tools, line[0]), line[1:]...)); err != nil {
			return err
		}
	}
	return nil
}

// run returns the command's standard output, and keeps track of the memory and CPU time of its processes.
func (l *lab) run(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop := l.memory.follow(cmd.Process.Pid)
	defer stop()
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s\n%s", cmd, err, tail(stdout.Bytes()), tail(stderr.Bytes()))
	}
	l.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime() // includes the children that it waited for
	return stdout.Bytes(), nil
}

func tail(output []byte) []byte { return bytes.TrimSpace(output[max(0, len(output)-2000):]) }
