// Command cluster starts a local cluster. Given a command, it runs that with KUBECONFIG set and ends with it;
// otherwise it prints the kubeconfig and stays until it is interrupted. A cluster with a real node can be
// reached only from its own namespaces, so there the default command is a shell.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

func main() {
	autopilot := flag.Bool("autopilot", false, "install the Autopilot stand-in")
	node := flag.Bool("node", false, "run a real node in place of the simulated ones")
	reportSkip := flag.Bool("report-skip", false, "start nothing; say so if this machine skips the tests on a real node")
	flag.Parse()
	switch {
	case *reportSkip:
		if err := localcluster.CheckRealNode(); err != nil {
			fmt.Println("SKIPPED e2e/node:", err)
		}
	case *node:
		os.Exit(runWithRealNode(*autopilot, flag.Args()))
	default:
		os.Exit(exitCode(runSimulated(*autopilot, flag.Args())))
	}
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, err)
	return 1
}

func runSimulated(autopilot bool, command []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Fprintln(os.Stderr, "Starting a local cluster.")
	cluster, err := localcluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	return use(ctx, cluster, autopilot, command)
}

func runWithRealNode(autopilot bool, command []string) int {
	ctx := context.Background()
	code, err := localcluster.RunWithRealNode(ctx, func(cluster *localcluster.Cluster) int {
		if len(command) == 0 {
			fmt.Fprintln(os.Stderr, "Ready. This shell reaches the cluster and no other network. Leaving it removes the cluster.")
			command = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
		}
		return exitCode(use(ctx, cluster, autopilot, command))
	})
	return cmp.Or(exitCode(err), code)
}

func use(ctx context.Context, cluster *localcluster.Cluster, autopilot bool, command []string) (err error) {
	kubeconfig := cluster.Kubeconfig()
	if autopilot {
		if err := cluster.InstallAutopilot(ctx); err != nil {
			return err
		}
		if kubeconfig, _, err = cluster.Proxy(localcluster.Warden); err != nil {
			return err
		}
	}
	if len(command) == 0 {
		fmt.Printf("export KUBECONFIG=%s\n", kubeconfig)
		fmt.Fprintln(os.Stderr, "Ready. Ctrl-C removes it.")
		<-ctx.Done()
		return nil
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
