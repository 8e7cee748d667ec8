//go:build !linux

package project

import "syscall"

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Without a proof that an engine is dead, no lock is cleared.

func machineID() string { return "" }

func isRunning(int) bool { return true }
