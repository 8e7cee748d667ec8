package sandbox

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyTheRootsFilesMayBeRead(t *testing.T) {
	top := t.TempDir()
	root := filepath.Join(top, "repo")
	for _, dir := range []string{"repo/.git", "repo/clean/deep", "repo/chart", "repo/shared", "repo-other/deep"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"clean/loop": ".", "chart/shared": "../shared", "shared/out": "../../repo-other/deep", "git": ".git",
	} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		path         string
		isIn, treeIn bool
	}{
		{"clean", true, true},
		{"clean/loop/missing/*.yaml", true, true},
		{".gitignore", true, true},
		{"chart", true, false},
		{"../repo-other", false, false},
		{"shared/out/missing", false, false},
		{"shared/out/..", false, false},
		{".git/config", false, false},
		{".GIT/config", false, false},
		{"git/config", false, false},
	} {
		path := root + "/" + test.path
		err := New(root).Check(path)
		_, treeErr := New(root).CheckTree(path)
		if errors.Is(err, ErrDenied) == test.isIn || errors.Is(treeErr, ErrDenied) == test.treeIn {
			t.Errorf("%s: Check gives %v, and CheckTree %v", test.path, err, treeErr)
		}
		if err := From(t.Context()).Check(path); err != nil {
			t.Errorf("%s without a sandbox: %v", test.path, err)
		}
	}
}

func TestStandInsAreFoundAgain(t *testing.T) {
	env, secret := EnvStandIn("IMAGE_TAG"), SecretStandIn("TOKEN")
	if found := StandInsIn("web:" + env + " " + secret + "abc " + secret); !slices.Equal(found, []string{"kdeploy-env-image-tag", secret}) {
		t.Errorf("found %q", found)
	}
	if _, err := base64.StdEncoding.DecodeString(secret); err != nil || secret == SecretStandIn("OTHER") || IsEnv(secret) {
		t.Errorf("%s cannot stand for a Secret's data: %v", secret, err)
	}
}
