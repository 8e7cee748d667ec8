// Package ballast keeps the garbage collector idle while the program's packages are initialized.
//
// The linked libraries allocate 70 MB in their init functions, and collecting as the heap grows to that size
// doubles the CPU time of a start. This package imports nothing, so it is initialized before them; importing
// runtime/debug to turn the collector off would put it after most.
package ballast

// ballast raises the heap size at which the next collection starts. It is never written, so it takes no memory.
var ballast = make([]byte, 96<<20) //nolint:unused // only its size counts

// Drop lets the collector work as usual. Call it first in main.
func Drop() { ballast = nil }
