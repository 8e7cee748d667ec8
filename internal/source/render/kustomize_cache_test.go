package render

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestAKustomizationIsBuiltAgainWheneverItsResultCouldDiffer(t *testing.T) {
	served := testserver.WriteFiles(t, t.TempDir(), tree{"patch.yaml": configMap("a", "text: old-value")})
	server := testserver.NewFiles(t, served, testserver.Login{})
	old, changed := configMap("a", "text: old-value"), configMap("a", "text: new-value")
	shared := withWorker(t, Env{}, 0).Worker
	for name, test := range map[string]struct {
		kustomization string
		change        func(*Env)
		cached        bool
	}{
		"a resource": {"resources: [a.yaml]", func(env *Env) { testserver.WriteFiles(t, env.Dir, tree{"a.yaml": changed}) }, true},
		"a generator's file": {"configMapGenerator: [{name: a, files: [text]}]", func(env *Env) {
			testserver.WriteFiles(t, env.Dir, tree{"text": "new-value"})
		}, false},
		"a variable": {"configMapGenerator: [{name: a, literals: ['text=${{ vars.x }}']}]", func(env *Env) {
			*env = withVars(t, *env, map[string]any{"x": "new-value"})
		}, false},
		"a link": {"resources: [a.yaml]\npatches: [{path: b.yaml}, {path: link}]", func(env *Env) {
			link := filepath.Join(env.Dir, "link")
			ok(t, errors.Join(os.Remove(link), os.Symlink("b.yaml", link)))
		}, false},
		"a plugin's download": {"resources: [a.yaml]\ntransformers: [plugin.yaml]", func(*Env) {
			testserver.WriteFiles(t, served, tree{"patch.yaml": changed})
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnv(t, tree{
				"kustomization.yaml": test.kustomization, "a.yaml": old, "b.yaml": changed, "text": "old-value",
				"plugin.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: '" + server.URL + "/patch.yaml'}",
			})
			ok(t, os.Symlink("a.yaml", filepath.Join(env.Dir, "link")))
			env = withVars(t, env, map[string]any{"x": "old-value"})
			env.Worker = shared
			expect := func(want string) (built bool) {
				t.Helper()
				env.Timeout = func(config.Source) time.Duration {
					built = true
					return 0
				}
				out, err := kustomize(t.Context(), env, config.Source{Kustomize: ".", Substitute: true})
				ok(t, err)
				equal[any](t, at(out.Objects[0], "data", "text"), want)
				return built
			}
			equal(t, expect("old-value"), true)
			equal(t, expect("old-value"), !test.cached)
			test.change(&env)
			equal(t, expect("new-value"), true)

			entries, err := filepath.Glob(filepath.Join(filepath.Dir(env.Dir), "cache", "builds-v1", "*"))
			ok(t, err)
			equal(t, len(entries) == 1, test.cached)
			for _, entry := range entries {
				data, err := os.ReadFile(entry)
				ok(t, err)
				equal(t, strings.Contains(string(data), "new-value"), false)
			}
		})
	}
}
