//go:build !race

package worker

import (
	"fmt"
	"os"
	"syscall"
)

// limitMemory has the kernel refuse more address space, so that even one huge allocation fails before it is used.
// The limit is relative, because Go reserves over a gigabyte that it never touches.
func limitMemory(func(error)) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+maxGrowth)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
}
