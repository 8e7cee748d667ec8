package ballast

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// initHeap is a little less than the libraries' init functions allocate, so that no page is mapped in vain.
	initHeap = 48 << 20
	// chunk keeps each call short, since the runtime cannot map memory during one.
	chunk = 2 << 20
	// populateWrite is MADV_POPULATE_WRITE, which maps pages and leaves their content as it is.
	populateWrite = 23
)

// Page faults are a fifth of a start, so another core maps the memory that the heap is about to grow into.
// Huge pages would be faster in a busy machine, but slower in an idle virtual one that has returned them to its host.
func init() {
	heap := uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, initHeap))))
	runtime.GC() // frees that range, which stays reserved
	go func() {
		for at := heap; at < heap+initHeap; at += chunk {
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, at, chunk, populateWrite) // an older kernel refuses, and nothing changes
		}
	}()
}
