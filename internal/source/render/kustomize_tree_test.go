package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestARemoteBaseHasTheSubmodulesThatItUses(t *testing.T) {
	login := testserver.Login{Username: "robot", Password: "hunter2"}
	env, git := newEnv(t, nil), testserver.NewGit(t, login)
	conf := git.Commit(t, "conf", tree{"app.conf": "old"})
	git.Commit(t, "conf", tree{"app.conf": "newer than the gitlink"})
	git.Commit(t, "lib", tree{
		"kustomization.yaml": "resources: [a.yaml]\nconfigMapGenerator: [{name: conf, files: [conf/app.conf], options: {disableNameSuffixHash: true}}]", "a.yaml": configMap("lib"),
	})
	lib := git.AddSubmodule(t, "lib", "conf", git.RepoURL("conf"), conf)
	appDir := testserver.WriteFiles(t, filepath.Join(git.Dir, "app.git"), tree{"prod/kustomization.yaml": "resources: [../vendor/lib]", "broken/kustomization.yaml": "resources: [../private]"})
	ok(t, os.Symlink("vendor/lib", filepath.Join(appDir, "link")))
	git.Commit(t, "app", nil)
	git.AddSubmodule(t, "app", "vendor/lib", "../lib.git", lib)
	git.AddSubmodule(t, "app", "private", "../gone.git", conf)

	build := func(env Env, folder string) (*Output, error) {
		return kustomize(t.Context(), env, config.Source{Kustomize: git.RepoURL("app") + "//" + folder, Auth: config.Auth{Username: login.Username, Password: login.Password}})
	}
	check := func(env Env, folder string) {
		t.Helper()
		out, err := build(env, folder)
		ok(t, err)
		equal(t, names(out.Objects), "conf lib")
		equal(t, at(out.Objects[0], "data", "app.conf"), "old")
	}
	pinning := nextRun(t, env, fetch.Options{Pin: true})
	check(pinning, "prod")
	equal(t, git.Requests("/gone.git/info/refs"), 0)
	_, err := build(pinning, "broken")
	fails(t, err, "private: submodule "+git.RepoURL("gone")+" ("+conf+"): no such git repository")
	lock, err := pinning.Fetcher.WriteLock(false)
	ok(t, err)
	equal(t, lock.Pins, 1)
	check(nextRun(t, env, fetch.Options{}), "vendor/lib")
	equal(t, git.Requests("/lib.git/info/refs"), 1)
	git.Close()
	check(nextRun(t, env, fetch.Options{Offline: true}), "link")
}
