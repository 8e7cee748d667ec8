package render

import (
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	sopsconfig "github.com/getsops/sops/v3/config"

	"github.com/kdeploy/kdeploy/config"
)

const secretManifest = "# note\napiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n"

// useAgeKey makes a new key the only one that SOPS finds, and returns its public half.
func useAgeKey(t *testing.T) string {
	identity, err := age.GenerateX25519Identity()
	ok(t, err)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv("SOPS_AGE_KEY", identity.String())
	return identity.Recipient().String()
}

func encrypt(t *testing.T, recipient string, format formats.Format, onlyKeys, text string) string {
	store := common.StoreForFormat(format, sopsconfig.NewStoresConfig())
	branches, err := store.LoadPlainFile([]byte(text))
	ok(t, err)
	key, err := sopsage.MasterKeyFromRecipient(recipient)
	ok(t, err)
	file := sops.Tree{Branches: branches, Metadata: sops.Metadata{KeyGroups: []sops.KeyGroup{{key}}, EncryptedRegex: onlyKeys, Version: "3.12.2"}}
	dataKey, errs := file.GenerateDataKey()
	equal(t, len(errs), 0)
	ok(t, common.EncryptTree(common.EncryptTreeOpts{Tree: &file, Cipher: aes.NewCipher(), DataKey: dataKey}))
	sealed, err := store.EmitEncryptedFile(file)
	ok(t, err)
	return string(sealed)
}

func TestSOPSFilesAreDecryptedAndTheirSecretsNamed(t *testing.T) {
	key := useAgeKey(t)
	partial := encrypt(t, key, formats.Yaml, "^stringData$", secretManifest+"---\n"+configMap("plain", "color: blue"))
	env := newEnv(t, tree{
		"partial.yaml": partial,
		"windows.yaml": "\uFEFF" + strings.ReplaceAll(partial, "\n", "\r\n"),
		"whole.yaml":   encrypt(t, key, formats.Yaml, "", secretManifest),
		"whole.json":   encrypt(t, key, formats.Json, "", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2"}}`),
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
	values := encrypt(t, useAgeKey(t), formats.Yaml, "", "enabled: true\npin: 4711\ntokens:\n# first\n- alpha\n# second\n- beta\n")
	env := newEnv(t, webChart(tree{"../secret.yaml": values, "templates/a.yaml": configMap("a", "token: {{ last .Values.tokens }}")}))
	out := renderWeb(t, env, config.Source{ValuesFiles: []string{"secret.yaml"}}, nil)
	equal(t, at(out.Objects[0], "data", "token"), "beta")
	equal(t, strings.Join(out.Secrets, " "), "4711 alpha beta")
}

func TestKustomizeRefusesASOPSFile(t *testing.T) {
	env := newEnv(t, tree{"kustomization.yaml": "resources: [s.yaml]", "s.yaml": encrypt(t, useAgeKey(t), formats.Yaml, "^stringData$", secretManifest)})
	_, err := Kustomize(t.Context(), env, config.Source{Kustomize: "."})
	fails(t, err, "Secret/db is encrypted with SOPS")
}
