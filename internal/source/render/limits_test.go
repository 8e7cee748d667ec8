package render

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
)

const endlessLoop = `{{ $n := until 10000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}`

// withWorker gives env one worker, which all its renderings share.
func withWorker(t *testing.T, env Env, timeout time.Duration) Env {
	env.Worker, env.Timeout = NewWorker(), func(config.Source) time.Duration { return timeout }
	t.Cleanup(env.Worker.Close)
	return env
}

// aliasBomb is YAML that grows to about 10 GB.
func aliasBomb() string {
	text := "a0: &a0 [" + strings.Repeat("x", 1000) + "]\n"
	for i := range 7 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text
}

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

func TestAnEndlessTemplateEndsWithItsTimeoutOrContext(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": `{{ lookup "v1" "Secret" "prod" "started" }}` + endlessLoop}))
	_, err := tryWeb(t, withWorker(t, env, 200*time.Millisecond), config.Source{}, nil)
	fails(t, err, "chart web: not rendered after 200ms")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	env.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
		time.AfterFunc(50*time.Millisecond, cancel)
		return nil, nil
	}
	loaded, err := LoadChart(ctx, env, config.Source{Name: "web", Chart: "web"})
	ok(t, err)
	if _, err := loaded.Render(ctx, env, nil, false); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) {
		t.Errorf("a child process is left: %v", err)
	}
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
			_, err := Kustomize(t.Context(), withWorker(t, newEnv(t, test.files), test.timeout), config.Source{Kustomize: "."})
			fails(t, err, test.want)
		})
	}
	wantNoChildAboveTheLimit(t)
}

func TestAliasesInAChartsOwnFilesAreLimited(t *testing.T) {
	for _, name := range []string{"values.yaml", "Chart.lock", "charts/db/values.yaml"} {
		files := webChart(tree{name: aliasBomb(), "charts/db/Chart.yaml": chartYAML("db", "1.0.0")})
		files["web.tgz"] = archiveOf(t, files)
		for _, chart := range []string{"web", "web.tgz"} {
			_, err := tryWeb(t, newEnv(t, files), config.Source{Chart: chart}, nil)
			fails(t, err, name+":6: aliases expand this document")
		}
	}
}

func TestARecursiveIncludeGivesAShortError(t *testing.T) {
	_, err := tryWeb(t, newEnv(t, webChart(tree{
		"templates/_helpers.tpl": `{{ define "a" }}{{ include "b" . }}{{ end }}{{ define "b" }}{{ include "a" . }}{{ end }}`,
		"templates/a.yaml":       `{{ include "a" . }}`,
	})), config.Source{}, nil)
	for _, want := range []string{"web/templates/a.yaml:1:3", "web/templates/_helpers.tpl:1:", "more calls", "includes itself without end"} {
		fails(t, err, want)
	}
	if length := len(fmt.Sprint(err)); length > 700 {
		t.Errorf("the error has %d characters", length)
	}
}

func TestRenderingLeavesTheHostProgramsOutputAlone(t *testing.T) {
	files := webChart(tree{"values.yaml": "table: {a: 1}", "templates/a.yaml": configMap("a")})
	for name, content := range oldOverlay() {
		files[name] = content
	}
	env := withWorker(t, newEnv(t, files), 0)
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	stderr, done := os.Stderr, make(chan error)
	go func() {
		_, kustomizeErr := Kustomize(t.Context(), env, config.Source{Kustomize: "prod"})
		_, chartErr := tryWeb(t, env, config.Source{Values: map[string]any{"table": "text"}}, nil)
		done <- errors.Join(kustomizeErr, chartErr)
	}()
	for lines, swapped := 0, false; ; lines++ {
		select {
		case err := <-done:
			ok(t, err)
			equal(t, swapped, false)
			equal(t, strings.Count(logged.String(), "\n"), lines)
			return
		case <-time.After(20 * time.Microsecond):
			swapped = swapped || os.Stderr != stderr
			log.Print("the host's line")
		}
	}
}
