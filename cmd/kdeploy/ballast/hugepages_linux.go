package ballast

import (
	"runtime"
	"syscall"
)

// initHeap is a little less than the libraries' init functions allocate, so that no huge page stays half empty.
const initHeap = 48 << 20

// Faulting in that much page by page is a fifth of a start. The collection frees the advised range, and the heap grows into it.
func init() {
	_ = syscall.Madvise(make([]byte, initHeap), syscall.MADV_HUGEPAGE) // a kernel without huge pages refuses, and the start is as before
	runtime.GC()
}
