// Package noquery keeps a program from querying the terminal as it starts.
//
// Pulumi's SDK links Bubble Tea, whose init asks the terminal for its
// background colour. That swallows what the user has typed ahead, and stalls
// for five seconds on a terminal that does not answer. Its termenv library
// skips the query where CI is set, so this package sets it until main runs.
//
// Go initializes ready packages in the order of their import paths. This one
// comes before termenv as long as it imports nothing but os.
package noquery

import "os"

const marker = "kdeploy-is-starting"

func init() {
	if os.Getenv("CI") == "" {
		_ = os.Setenv("CI", marker)
	}
}

// Done takes the variable back out of the environment. Call it first in main.
func Done() {
	if os.Getenv("CI") == marker {
		_ = os.Unsetenv("CI")
	}
}
