package render

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

const secretManifest = "# note\napiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n"

// useAgeKey makes a new key the only one that SOPS finds, and returns its public half.
func useAgeKey(t *testing.T) string {
	identity, recipient := testserver.NewAgeKey(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv("SOPS_AGE_KEY", identity)
	return recipient
}

func TestSOPSFilesAreDecryptedAndTheirSecretsNamed(t *testing.T) {
	key := useAgeKey(t)
	partial := testserver.Encrypt(t, key, "yaml", "^stringData$", secretManifest+"---\n"+configMap("plain", "color: blue"))
	env := newEnv(t, tree{
		"partial.yaml": partial,
		"windows.yaml": "\uFEFF" + strings.ReplaceAll(partial, "\n", "\r\n"),
		"whole.yaml":   testserver.Encrypt(t, key, "yaml", "", secretManifest),
		"whole.json":   testserver.Encrypt(t, key, "json", "", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2"}}`),
		"edited.yaml":  strings.Replace(partial, "blue", "red", 1),
	})
	for _, file := range []string{"partial.yaml", "windows.yaml", "whole.yaml", "whole.json"} {
		out, err := Files(t.Context(), env, config.Source{Files: []string{file}})
		ok(t, err)
		equal(t, at(out.Objects[0], "stringData", "password"), "hunter2")
		equal(t, at(out.Objects[0], "sops"), nil)
		equal(t, strings.Join(out.Secrets, " "), "hunter2")
	}
	_, err := Files(t.Context(), env, config.Source{Files: []string{"edited.yaml"}})
	fails(t, err, "edited.yaml: SOPS cannot verify it")
	useAgeKey(t)
	_, err = Files(t.Context(), env, config.Source{Files: []string{"partial.yaml"}})
	fails(t, err, "partial.yaml: SOPS cannot decrypt it with any key")
}

func TestSOPSValuesReachTheChart(t *testing.T) {
	values := testserver.Encrypt(t, useAgeKey(t), "yaml", "", "enabled: true\npin: 4711\ntokens:\n# first\n- alpha\n# second\n- beta\n")
	env := newEnv(t, webChart(tree{"../secret.yaml": values, "templates/a.yaml": configMap("a", "token: {{ last .Values.tokens }}")}))
	out := renderWeb(t, env, config.Source{ValuesFiles: []string{"secret.yaml"}}, nil)
	equal(t, at(out.Objects[0], "data", "token"), "beta")
	equal(t, strings.Join(out.Secrets, " "), "4711 alpha beta")
}
