//go:build !race

// The race detector's own memory is several times the program's, so these limits do not hold under it.

package render

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
)

func wantNoChildAboveTheLimit(t *testing.T) {
	var usage syscall.Rusage
	ok(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	if runtime.GOOS == "linux" && usage.Maxrss > 1<<20 {
		t.Errorf("a child took %d MiB", usage.Maxrss>>10)
	}
}

func TestNoTemplateTakesMoreThanTheLimitOfMemory(t *testing.T) {
	const memory = "chart web: rendering needs more than the limit of 1 GiB of memory"
	for name, test := range map[string]struct{ template, want string }{
		"until":                   {`{{ range until 1000000000 }}{{ end }}`, memory},
		"one allocation":          {`{{ repeat 8000000000 "x" | len }}`, memory},
		"a doubling string":       {`{{ $s := "x" }}{{ range until 40 }}{{ $s = cat $s $s }}{{ end }}`, memory},
		"a map that holds itself": {`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}`, memory},
		"too much output":         {"# {{ repeat 70000000 `x` }}", "larger than the limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			env := withWorker(t, newEnv(t, webChart(tree{
				"templates/a.yaml": test.template, "../good/Chart.yaml": chartYAML("good", "1.0.0"), "../good/templates/a.yaml": configMap("a"),
			})), time.Minute)
			_, err := tryWeb(t, env, config.Source{}, nil)
			fails(t, err, test.want)
			equal(t, names(renderWeb(t, env, config.Source{Chart: "good"}, nil).Objects), "a")
		})
	}
	wantNoChildAboveTheLimit(t)
}

func TestNoKustomizationTakesMoreThanItsLimits(t *testing.T) {
	inline := func(patch string) string {
		return fmt.Sprintf("resources: [a.yaml]\npatches: [{target: {name: a}, patch: %q}]", patch)
	}
	var doubling, documents strings.Builder
	for i := range 30 {
		fmt.Fprintf(&doubling, "- {op: copy, from: /data, path: /data/copy%d}\n", i)
		fmt.Fprintf(&documents, "---\n%sx: &x %s\ny: [%s]\n", configMap(fmt.Sprint("m", i)), strings.Repeat("x", 10_000), strings.Repeat("*x,", 1000))
	}
	// Each level includes the next one twice.
	bases := tree{"kustomization.yaml": "resources: ['0']", "40/kustomization.yaml": "resources: []"}
	for i := range 40 {
		bases[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: ['../%d', '../%[1]d/.']", i+1)
	}
	for name, test := range map[string]struct {
		files   tree
		timeout time.Duration
		want    string
	}{
		"aliases in a file":         {tree{"kustomization.yaml": "resources: [b.yaml]", "b.yaml": configMap("b") + aliasBomb()}, 0, "aliases expand this document"},
		"aliases in many documents": {tree{"kustomization.yaml": "resources: [b.yaml]", "b.yaml": documents.String()}, 0, "aliases expand its documents"},
		"aliases in a patch":        {tree{"kustomization.yaml": inline(configMap("a") + aliasBomb())}, 0, "limit of 1 GiB"},
		"a patch that doubles":      {tree{"kustomization.yaml": inline(doubling.String())}, 0, "limit of 1 GiB"},
		"bases that double":         {bases, 200 * time.Millisecond, "not rendered after 200ms"},
	} {
		t.Run(name, func(t *testing.T) {
			test.files["a.yaml"] = configMap("a", "text: "+strings.Repeat("x", 1<<20))
			_, err := kustomize(t.Context(), withWorker(t, newEnv(t, test.files), test.timeout), config.Source{Kustomize: "."})
			fails(t, err, test.want)
		})
	}
	wantNoChildAboveTheLimit(t)
}
