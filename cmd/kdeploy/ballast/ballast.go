// Package ballast gives the garbage collector a floor, so that a small heap is not collected all the time.
//
// The linked libraries allocate 55 MB in their init functions, and collecting as the heap grows to that size
// doubles the CPU time of a start. This package imports next to nothing, so it is initialized before them; importing
// runtime/debug to turn the collector off would put it after most.
package ballast

// Size is what the runtime counts for the ballast.
const Size = 96 << 20

// ballast is never written, so it takes no memory. Nor is it freed, since the heap would then spread into its pages.
var ballast = make([]byte, Size) //nolint:unused // only its size counts
