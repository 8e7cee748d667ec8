package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// isolatedVariable tells a program that runIsolated has started it.
const isolatedVariable = "KDEPLOY_TEST_ISOLATED"

// kubeletKernelFlags are the machine-wide settings that a kubelet overwrites unless they have these values.
var kubeletKernelFlags = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// inNewNamespaces returns a command whose process is the first of new network, mount, PID and UTS namespaces.
// When that process ends, the kernel ends all others in them and removes their mounts and interfaces.
func inNewNamespaces(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS,
		Pdeathsig:  syscall.SIGKILL,
	}
	return cmd
}

func checkIsolation() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	if err := inNewNamespaces("sh", "-c", ":").Run(); err != nil {
		return fmt.Errorf("it needs the right to create namespaces, which most containers lack: %w", err)
	}
	if _, err := os.Stat("/proc/sys/net/bridge"); err != nil {
		return errors.New("it needs the kernel module br_netfilter")
	}
	return nil
}

// runIsolated runs this program again in new namespaces, and returns its exit code.
func runIsolated() (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	// The shell stays as process 1, where it reaps containerd's orphaned shims.
	cmd := inNewNamespaces("sh", append([]string{"-c", `"$@"; exit $?`, "kdeploy-cluster-init", self}, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// Pdeathsig is sent when the starting thread ends, even if this process goes on.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		return 0, err
	}
	return exit.ExitCode(), nil
}

func isIsolated() bool { return os.Getenv(isolatedVariable) != "" && os.Getppid() == 1 }

// prepareNamespaces turns the new namespaces into a machine for a node.
func prepareNamespaces(ctx context.Context) error {
	if err := errors.Join(os.Unsetenv(isolatedVariable), syscall.Sethostname([]byte(realNodeName))); err != nil {
		return err
	}
	if err := prepareMounts(); err != nil {
		return err
	}
	if err := shieldKernelFlags(); err != nil {
		return err
	}
	return prepareNetwork(ctx)
}

func prepareMounts() error {
	// Private first, so that no later mount reaches the machine. The kubelet then needs shared mounts of its own.
	for _, propagation := range []uintptr{syscall.MS_PRIVATE, syscall.MS_SHARED} {
		if err := mount("", "/", "", syscall.MS_REC|propagation); err != nil {
			return err
		}
	}
	if err := mount("proc", "/proc", "proc", 0); err != nil {
		return err
	}
	// containerd and the kubelet have paths in these folders that no setting moves.
	for _, dir := range []string{privateDir, "/var/log", "/var/lib/cni", "/var/lib/kubelet"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := mount("tmpfs", dir, "tmpfs", 0); err != nil {
			return err
		}
	}
	return nil
}

// shieldKernelFlags covers each flag with a plain file, so that the kubelet never reaches the machine's own.
func shieldKernelFlags() error {
	for name, value := range kubeletKernelFlags {
		flag, cover := filepath.Join("/proc/sys", name), filepath.Join(privateDir, filepath.Base(name))
		if _, err := os.Stat(flag); errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err := os.WriteFile(cover, []byte(value+"\n"), 0o644); err != nil {
			return err
		}
		if err := mount(cover, flag, "", syscall.MS_BIND); err != nil {
			return err
		}
	}
	return nil
}

// prepareNetwork adds routes to pods and Services, and no other.
func prepareNetwork(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`link set lo up
link add %[1]s up type bridge
address add %[2]s/24 dev %[1]s
route add %[3]s dev %[1]s
`, podBridge, realNodeIP, serviceRange))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip: %w: %s", err, output)
	}
	// Each network namespace has its own copy of these two.
	return errors.Join(
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644),
		os.WriteFile("/proc/sys/net/bridge/bridge-nf-call-iptables", []byte("1"), 0o644),
	)
}

func mount(source, target, filesystem string, flags uintptr) error {
	if err := syscall.Mount(source, target, filesystem, flags, ""); err != nil {
		return &os.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}
