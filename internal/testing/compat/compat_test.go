// Package compat checks that the Go API, the commands and the config keys of earlier releases still exist.
// testdata has a folder for each release; its README.md says how to add one.
package compat

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkout is the root of this repository.
const checkout = "../../.."

// checkListing fails for each line of a release's file that list no longer gives. New lines pass.
// With RECORD_RELEASE set, it first writes that release's file, from RELEASE_SOURCE or from this checkout.
// For that, list gets an absolute root.
func checkListing(t *testing.T, file string, list func(t *testing.T, root string) []string) {
	if release := os.Getenv("RECORD_RELEASE"); release != "" {
		source, err := filepath.Abs(cmp.Or(os.Getenv("RELEASE_SOURCE"), checkout))
		must(t, err)
		lines := list(t, source)
		slices.Sort(lines)
		must(t, os.WriteFile(filepath.Join("testdata", release, file), []byte(strings.Join(slices.Compact(lines), "\n")+"\n"), 0o644))
	}
	current := list(t, checkout)
	paths, err := filepath.Glob(filepath.Join("testdata", "*", file))
	must(t, err)
	if len(paths) == 0 {
		t.Fatalf("no release has a %s", file)
	}
	for _, path := range paths {
		for _, line := range missing(strings.Split(strings.TrimSpace(readFile(t, path)), "\n"), current) {
			t.Errorf("%s: removed or changed: %s", path, line)
		}
	}
}

func missing(released, current []string) []string {
	return slices.DeleteFunc(slices.Clone(released), func(line string) bool { return slices.Contains(current, line) })
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
