package noquery_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	_ "github.com/charmbracelet/bubbletea"

	"github.com/kdeploy/kdeploy/internal/ui/noquery"
)

func TestInitializesBeforeBubbleTea(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	cmd.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, trace)
	}
	_, later, _ := strings.Cut(string(trace), "internal/ui/noquery @")
	if !strings.Contains(later, "charmbracelet/bubbletea @") {
		t.Errorf("Bubble Tea does not follow noquery:\n%s", trace)
	}
}

func TestDoneRemovesOnlyItsOwnValue(t *testing.T) {
	for before, want := range map[string]string{"kdeploy-is-starting": "", "true": "true"} {
		t.Setenv("CI", before)
		noquery.Done()
		if got := os.Getenv("CI"); got != want {
			t.Errorf("CI=%s became %q", before, got)
		}
	}
}
