// Command cluster starts a local cluster. Given a command, it runs that with KUBECONFIG set and ends with it;
// otherwise it prints the kubeconfig and stays until it is interrupted.
package main

import (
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
	flag.Parse()
	if err := run(*autopilot, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(autopilot bool, command []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Fprintln(os.Stderr, "Starting a local cluster.")
	cluster, err := localcluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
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
