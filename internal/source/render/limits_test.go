package render

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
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

func TestAliasesAreLimitedAcrossTheDocumentsOfAValuesFile(t *testing.T) {
	belowTheLimit := "---\n" + strings.Join(strings.SplitAfter(aliasBomb(), "\n")[:5], "")
	for values, want := range map[string]string{"a: 1\n---\n" + aliasBomb(): "values.yaml:8:", strings.Repeat(belowTheLimit, 2): "values.yaml:12:"} {
		_, err := tryWeb(t, newEnv(t, webChart(tree{"values.yaml": values})), config.Source{}, nil)
		fails(t, err, want+" aliases expand")
	}
}

func TestAFailureAtTheEndOfManyIncludesGivesAShortError(t *testing.T) {
	var helpers strings.Builder
	for i := range 50 {
		fmt.Fprintf(&helpers, "{{ define \"t%d\" }}{{ include \"t%d\" . }}{{ end }}\n", i, i+1)
	}
	_, err := tryWeb(t, newEnv(t, webChart(tree{
		"templates/_helpers.tpl": helpers.String() + `{{ define "t50" }}{{ .Values.missing.host }}{{ end }}`,
		"templates/a.yaml":       `{{ include "t0" . }}`,
	})), config.Source{}, nil)
	for _, want := range []string{"web/templates/a.yaml:1:3", "(48 more calls)", "_helpers.tpl:51:", "nil pointer"} {
		fails(t, err, want)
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
		_, kustomizeErr := kustomize(t.Context(), env, config.Source{Kustomize: "prod"})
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
