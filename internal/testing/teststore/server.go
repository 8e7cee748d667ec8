// Package teststore starts real state backends and secret stores on loopback for tests.
package teststore

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// tiedToStdin runs a program, and sends signal $0 to its process group when the input ends, which happens
// however the test's process dies.
const tiedToStdin = `exec 3<&0; (read -r _ <&3; kill -s "$0" 0) & exec "$@" </dev/null 3<&-`

// sandbox is where a server lives: a folder, and the user to run as, if that is not the test's own.
type sandbox struct {
	dir  string
	user *syscall.Credential
}

func newSandbox(t testing.TB, user *syscall.Credential) sandbox {
	t.Helper()
	// Another user cannot enter t.TempDir, and its name is too long for a socket.
	dir, err := os.MkdirTemp("", "kdeploy-store-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	if user != nil {
		check(t, os.Chown(dir, int(user.Uid), int(user.Gid)))
	}
	return sandbox{dir, user}
}

func (s sandbox) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.user}
	return cmd
}

// serve runs a server until the test ends, and returns once ready succeeds.
func (s sandbox) serve(t testing.TB, stopSignal string, ready func() error, program ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "server.log"))
	check(t, err)
	cmd := s.command("sh", append([]string{"-c", tiedToStdin, stopSignal}, program...)...)
	cmd.Stdout, cmd.Stderr = log, log
	stdin, err := cmd.StdinPipe()
	check(t, err)
	check(t, errors.Join(cmd.Start(), log.Close()))
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it ends by a signal
		close(exited)
	}()
	t.Cleanup(func() {
		_ = stdin.Close() // Wait may have closed it
		<-exited
	})

	deadline := time.After(2 * time.Minute)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not get ready: %v\n%s", program[0], err, output)
	}
}

// freePorts avoids the local cluster's ports and the system's ephemeral range.
func freePorts(t testing.TB, n int) []string {
	t.Helper()
	const first, count = 30200, 2500
	var ports []string
	for _, offset := range rand.Perm(count) {
		port := strconv.Itoa(first + offset)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			check(t, listener.Close())
			if ports = append(ports, port); len(ports) == n {
				return ports
			}
		}
	}
	t.Fatal("no free port on 127.0.0.1")
	return nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
