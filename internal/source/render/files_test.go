package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestFilesFoldersGlobsAndURLsGiveTheirObjects(t *testing.T) {
	env := newEnv(t, tree{
		"app/a.yaml": configMap("a"), "app/b.YML": configMap("b"), "app/README.md": "# Notes\nText", "app/.hidden/x.yaml": "[",
		"app/deep/er/c.json": `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "c"}}`, "app/off.yaml": "# nothing now\n",
		"shared/d.yaml": configMap("d"), "odd.txt": configMap("e"),
	})
	ok(t, os.Symlink("../shared", filepath.Join(env.Dir, "app", "link")))
	ok(t, os.Symlink("..", filepath.Join(env.Dir, "app", "deep", "loop")))
	server := testserver.NewFiles(t, env.Dir, testserver.Login{})
	for entries, want := range map[string]string{
		"app":                           "a b c d",
		"app/*":                         "a b",
		"app/**/*.yaml":                 "a d",
		"*/deep/**/c.js?n":              "c",
		"odd.txt,app/a.yaml,app/a*":     "e a",
		"app/off.yaml,shared":           "d",
		server.URL + "/odd.txt,shared/": "e d",
	} {
		out, err := Files(t.Context(), env, config.Source{Files: strings.Split(entries, ",")})
		ok(t, err)
		equal(t, entries+": "+names(out.Objects), entries+": "+want)
	}
	out, err := Files(t.Context(), env, config.Source{Name: "app", Files: []string{filepath.Join(env.Dir, "app", "a.yaml")}})
	ok(t, err)
	equal(t, out.Objects[0].Source+" "+out.Objects[0].Origin, "app app/a.yaml:1")
}

func TestNothingIsNeverTakenForAnEmptySource(t *testing.T) {
	env := newEnv(t, tree{
		"a.yaml": configMap("a"), "empty.yaml": "", "comments.yaml": "# x\n", "docs/README.md": "", "page.html": "<html></html>",
		"overlay/kustomization.yaml": "resources: []", "charts/web/Chart.yaml": "name: web", "bad/x.yaml": "a:\n\tb: 1\n",
	})
	server := testserver.NewFiles(t, env.Dir, testserver.Login{})
	for entry, want := range map[string]string{
		"gone.yaml":                   "gone.yaml: no such file",
		"gone/*.yaml":                 "gone/*.yaml: no file matches",
		"[":                           "syntax error in pattern",
		"docs":                        "docs: the folder holds no .yaml",
		"empty.yaml":                  "empty.yaml: empty",
		"overlay":                     "use `kustomize: overlay`",
		"charts":                      "use `chart: charts/web`",
		"bad":                         "bad/x.yaml:2: a tab",
		server.URL + "/gone.yaml":     "HTTP 404",
		server.URL + "/comments.yaml": "no objects",
		server.URL + "/page.html":     "HTML",
	} {
		_, err := Files(t.Context(), env, config.Source{Files: []string{"a.yaml", entry}})
		fails(t, err, want)
	}
	_, err := Files(t.Context(), env, config.Source{Files: []string{"comments.yaml"}})
	fails(t, err, "comments.yaml: no objects")
}

func TestSubstitutedValuesStayText(t *testing.T) {
	const awkward = "a: \"b\" # c\n- d\\"
	t.Setenv("AWKWARD", awkward)
	t.Setenv("DIGITS", "0123")
	env := newEnv(t, tree{"a.yaml": configMap("a") + `spec:
  plain: ${{ secret.AWKWARD }}
  quoted: "<${{ env.AWKWARD }}>"
  digits: ${{ secret.DIGITS }}
  number: ${{ vars.n }}
  list: ${{ vars.list }} # stays one
  json: '${{ vars.list }}'
`})
	env = withVars(t, env, map[string]any{"n": 3, "list": []any{"x"}})
	out, err := Files(t.Context(), env, config.Source{Files: []string{"a.yaml"}, Substitute: true})
	ok(t, err)
	equal(t, fmt.Sprintf("%#v", at(out.Objects[0], "spec")), fmt.Sprintf("%#v", map[string]any{
		"plain": awkward, "quoted": "<" + awkward + ">", "digits": "0123", "number": int64(3), "list": []any{"x"}, "json": `["x"]`,
	}))
}

func TestOnlySubstituteExpandsFiles(t *testing.T) {
	env := newEnv(t, tree{"a.yaml": "\uFEFF" + configMap("${{ vars.name }}")})
	for substitute, want := range map[bool]string{true: "expanded", false: "${{ vars.name }}"} {
		out, err := Files(t.Context(), env, config.Source{Files: []string{"a.yaml"}, Substitute: substitute})
		ok(t, err)
		equal(t, names(out.Objects), want)
	}
}

func TestAPasswordGoesOnlyToTheSourcesFirstHost(t *testing.T) {
	env := newEnv(t, tree{"a.yaml": configMap("a"), "b.yaml": configMap("b")})
	login := testserver.Login{Username: "ci", Password: "hunter2"}
	first, second := testserver.NewFiles(t, env.Dir, login), testserver.NewFiles(t, env.Dir, login)
	auth := config.Auth{Username: login.Username, Password: login.Password}

	out, err := Files(t.Context(), env, config.Source{Auth: auth, Files: []string{first.URL + "/a.yaml", first.URL + "/b.yaml"}})
	ok(t, err)
	equal(t, names(out.Objects), "a b")
	_, err = Files(t.Context(), env, config.Source{Auth: auth, Files: []string{first.URL + "/a.yaml", second.URL + "/b.yaml"}})
	fails(t, err, "401")
	_, _, err = loadValues(t.Context(), env, config.Source{Auth: auth, Repo: first.URL, Chart: "web", ValuesFiles: []string{second.URL + "/a.yaml"}})
	fails(t, err, "401")
}
