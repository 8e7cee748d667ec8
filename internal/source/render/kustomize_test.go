package render

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  template:
    spec:
      containers:
      - {name: web, image: web, args: ["$(NAME)"]}
`

func kustomize(ctx context.Context, env Env, src config.Source) (*Output, error) {
	k, err := LoadKustomization(ctx, env, src)
	if err != nil {
		return nil, err
	}
	return k.Build(ctx, env, Deployed{})
}

// oldOverlay uses every deprecated field.
func oldOverlay() tree {
	return tree{
		"base/kustomization.yaml": "resources: [web.yaml]\ncommonLabels: {app: web}\nlabels: [{pairs: {tier: front}}]\nconfigMapGenerator: [{name: c, literals: [a=1]}]\n",
		"base/web.yaml":           deployment,
		"prod/patch.yaml":         strings.Replace(deployment, "replicas: 1", "replicas: 2", 1),
		"prod/kustomization.yaml": `bases: [../base]
namePrefix: prod-
imageTags: [{name: web, newTag: "2"}]
patchesStrategicMerge:
- patch.yaml
- |
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true}}
patchesJson6902:
- target: {kind: Deployment, name: web}
  patch: '[{"op": "add", "path": "/spec/minReadySeconds", "value": 5}]'
vars:
- {name: NAME, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}
- {name: UNUSED, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}
`,
	}
}

func TestKustomizeBuildsSilentlyAndConcurrently(t *testing.T) {
	env := newEnv(t, oldOverlay())
	wantSilence(t)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			out, err := kustomize(t.Context(), env, config.Source{Name: "web", Kustomize: "prod"})
			if err != nil {
				t.Error(err)
				return
			}
			web := out.Objects[1]
			equal(t, web.GetName()+" "+web.Source+" "+web.Origin, "prod-web web prod")
			equal[any](t, at(web, "spec", "replicas"), int64(2))
			equal(t, at(web, "spec", "selector", "matchLabels", "app"), "web")
		})
	}
	group.Wait()
}

func TestKustomizeReadsFilesSavedOnWindows(t *testing.T) {
	windows := func(text string) string {
		return "\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll(text, "\n", "\r\n"), ""), "\x00") + "\x00"
	}
	env := newEnv(t, tree{"kustomization.yaml": windows("resources:\n- a.yaml\n"), "a.yaml": windows(configMap("a") + "---\n" + configMap("b"))})
	out, err := kustomize(t.Context(), env, config.Source{Kustomize: "kustomization.yaml"})
	ok(t, err)
	equal(t, names(out.Objects), "a b")
}

func TestSubstituteExpandsAKustomizationsOutput(t *testing.T) {
	env := newEnv(t, tree{
		"kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: c, literals: ['n=${{ vars.n }}']}]\n",
		"web.yaml":           strings.Replace(deployment, "replicas: 1", "replicas: ${{ vars.n }}\n  quoted: '${{ vars.n }}'", 1),
	})
	out, err := kustomize(t.Context(), env, config.Source{Kustomize: ".", Substitute: true})
	ok(t, err)
	equal(t, at(out.Objects[0], "data", "n"), "3")
	equal[any](t, at(out.Objects[1], "spec", "replicas"), int64(3))
	equal(t, at(out.Objects[1], "spec", "quoted"), "3")
}

func TestKustomizeMistakesNameThePlace(t *testing.T) {
	plugin := "apiVersion: example.com/v1\nkind: Gen\nmetadata:\n  name: g\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: ./gen.sh}'\n"
	for kustomization, want := range map[string]string{
		"resources: [gone.yaml]":          "k/kustomization.yaml: k/gone.yaml: no such file",
		"resources: [tab.yaml]":           "k/tab.yaml:2: a tab",
		"resources: [../plain]":           "plain: not a folder with a kustomization.yaml",
		"resources: [../plain/a.yaml]":    "security",
		"resources: [.]":                  "cycle",
		"resourses: []":                   `k/kustomization.yaml: invalid Kustomization: json: unknown field "resourses"`,
		"resources: []":                   "k: no objects",
		"generators: [plugin.yaml]":       "plugins are off",
		"resources: [a.yaml, again.yaml]": "already registered id",
	} {
		env := newEnv(t, tree{
			"k/kustomization.yaml": kustomization, "k/tab.yaml": "a:\n\tb: 1\n", "k/plugin.yaml": plugin,
			"k/a.yaml": configMap("a"), "k/again.yaml": configMap("a"), "plain/a.yaml": configMap("a"),
		})
		_, err := kustomize(t.Context(), env, config.Source{Kustomize: "k"})
		fails(t, err, want)
	}
}

func TestNestedRemoteInputsArePinnedAndWorkOffline(t *testing.T) {
	login := testserver.Login{Username: "robot", Password: "hunter2"}
	git := testserver.NewGit(t, login)
	files := testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), tree{
		"file.yaml": configMap("file"), "get/install": configMap("bare"), "patch.yaml": configMap("inner", "patched: here"), "app.conf": "x=1",
	}), testserver.Login{})
	git.Commit(t, "inner", tree{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("inner")})
	git.Commit(t, "outer", tree{
		"base/kustomization.yaml": fmt.Sprintf("resources: [%q, %q, %q]", git.RepoURL("inner"), files.URL+"/file.yaml", files.URL+"/get/install"),
		"prod/kustomization.yaml": fmt.Sprintf("resources: [../base]\npatches: [{path: %q}]\nconfigMapGenerator: [{name: conf, files: [%q], options: {disableNameSuffixHash: true}}]",
			files.URL+"/patch.yaml", files.URL+"/app.conf"),
	})
	url := git.RepoURL("outer") + "//prod?ref=main"
	env := newEnv(t, tree{"kustomization.yaml": fmt.Sprintf("resources: [%q]", url)})
	t.Setenv("PATH", "")
	build := func(env Env) {
		t.Helper()
		for _, location := range []string{url, "."} {
			out, err := kustomize(t.Context(), env, config.Source{Kustomize: location, Auth: config.Auth{Username: login.Username, Password: login.Password}})
			ok(t, err)
			equal(t, names(out.Objects), "bare conf file inner")
			equal(t, at(out.Objects[1], "data", "app.conf"), "x=1")
			equal(t, at(out.Objects[3], "data", "patched"), "here")
		}
	}
	pinning := nextRun(t, env, fetch.Options{Pin: true})
	ok(t, Fetch(t.Context(), pinning, config.Source{Kustomize: ".", Auth: config.Auth{Username: login.Username, Password: login.Password}}))
	lock, err := pinning.Fetcher.WriteLock(false)
	ok(t, err)
	equal(t, lock.Pins, 6)
	equal(t, files.Requests("/file.yaml"), 1)
	build(nextRun(t, env, fetch.Options{}))
	git.Close()
	files.Close()
	build(nextRun(t, env, fetch.Options{Offline: true}))
}

func TestARemoteBaseGetsNeitherLocalFilesNorAnotherHostsPassword(t *testing.T) {
	login := testserver.Login{Username: "robot", Password: "hunter2"}
	env, git := newEnv(t, tree{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("local")}), testserver.NewGit(t, login)
	other := testserver.NewFiles(t, env.Dir, login)
	git.Commit(t, "repo", tree{
		"link/kustomization.yaml": "resources: [out]", "other/kustomization.yaml": "resources: [" + other.URL + "/a.yaml]",
		"local/kustomization.yaml": "resources: ['file://" + git.Dir + "/repo.git']",
	})
	ok(t, os.Symlink(env.Dir, filepath.Join(git.Dir, "repo.git", "link", "out")))
	git.Commit(t, "repo", nil)
	for folder, want := range map[string]string{
		"link": "out of the repository", "..": "out of the repository", "local": "may not use a local repository", "other": "HTTP 401",
		"gone": "repo.git//gone: no such file",
	} {
		_, err := kustomize(t.Context(), env, config.Source{Kustomize: git.RepoURL("repo") + "//" + folder, Auth: config.Auth{Username: login.Username, Password: login.Password}})
		fails(t, err, want)
	}
}
