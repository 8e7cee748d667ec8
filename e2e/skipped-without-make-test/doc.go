// Package skipped is empty. Its path says, in the output of a plain `go test ./...`, that the end-to-end
// tests were skipped: go test hides whatever a passing package prints.
package skipped
