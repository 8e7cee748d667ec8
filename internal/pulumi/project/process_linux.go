package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// processAttributes keep Ctrl-C from reaching the engine beside kdeploy's own signal, since a second one would make it
// quit at once. An engine must not outlive a killed run, whose lock on the deployment another run takes over.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// machineID is the same only where process numbers mean the same. It is empty where that cannot be told.
func machineID() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, linkErr := os.Readlink("/proc/self/ns/pid")
	if err != nil || linkErr != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
}

// isRunning is false for a zombie, which stays for ever in a container without an init.
func isRunning(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if errors.Is(err, fs.ErrNotExist) {
		return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) // another user's can be hidden
	}
	return !strings.Contains(string(status), "\nState:\tZ")
}
