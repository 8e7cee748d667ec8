package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func chartFile(name, more string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" + more
}

func TestAnAddressIsGitOrAnArchive(t *testing.T) {
	for address, want := range map[string]string{
		"https://git.example.com/team/operator//deploy/chart?ref=v2": "git",
		"https://git.example.com/team/operator.git":                  "git",
		"https://git.example.com/team/operator//web-1.tgz?ref=v2":    "git",
		"git::https://git.example.com/team/operator":                 "git",
		"git@git.example.com:team/operator//chart":                   "git",
		"ssh://git@git.example.com/team/operator":                    "git",
		"github.com/team/operator/chart":                             "git",
		"file:///srv/operator//chart":                                "git",
		"https://git.example.com/team/operator/chart?ref=v2":         "either",
		"https://example.com/api/download?id=3":                      "either",
		"https://github.com/team/web/releases/download/v1/web-1.tgz": "no git",
		"https://example.com/charts//web-1.tgz?token=x":              "no git",
		"oci://example.com/charts/web":                               "no git",
		"./chart":                                                    "no git",
	} {
		got := "no git"
		if repo, isGit := gitChartURL(config.Source{Chart: address}); isGit && repo.Explicit {
			got = "git"
		} else if isGit {
			got = "either"
		}
		equal(t, address+": "+got, address+": "+want)
	}
}

func TestAChartFromGitIsPinnedAndWorksOffline(t *testing.T) {
	login := testserver.Login{Username: "robot", Password: "hunter2"}
	env, git := newEnv(t, nil), testserver.NewGit(t, login)
	commit := git.Commit(t, "module", tree{"Chart.yaml": chartFile("module", ""), "templates/a.yaml": configMap("module")})
	git.Commit(t, "operator", tree{
		"deploy/chart/Chart.yaml":       chartFile("web", "dependencies: [{name: common, version: 1.0.0, repository: 'file://../common'}, {name: module, version: 1.0.0}]"),
		"deploy/chart/templates/a.yaml": configMap("web"),
		"deploy/common/Chart.yaml":      chartFile("common", ""), "deploy/common/templates/a.yaml": configMap("common"),
	})
	git.AddSubmodule(t, "operator", "deploy/chart/charts/module", git.RepoURL("module"), commit)
	src := config.Source{Name: "web", Chart: git.RepoURL("operator") + "//deploy/chart?ref=main", Auth: config.Auth{Username: login.Username, Password: login.Password}}
	render := func(env Env) {
		t.Helper()
		loaded, err := LoadChart(t.Context(), env, src)
		ok(t, err)
		out, err := loaded.Render(t.Context(), env, nil, false)
		ok(t, err)
		equal(t, names(out.Objects), "common module web")
	}
	pinning := nextRun(t, env, fetch.Options{Pin: true})
	ok(t, Fetch(t.Context(), pinning, src))
	_, err := pinning.Fetcher.WriteLock(false)
	ok(t, err)
	git.Commit(t, "operator", tree{"deploy/chart/templates/a.yaml": configMap("moved")})
	_, err = LoadChart(t.Context(), nextRun(t, env, fetch.Options{}), src)
	fails(t, err, "changed since it was pinned")
	git.Close()
	render(nextRun(t, env, fetch.Options{Offline: true}))
}

func TestAChartFromGitStaysInItsRepository(t *testing.T) {
	env, git := newEnv(t, tree{"local/Chart.yaml": chartFile("local", "")}), testserver.NewGit(t, testserver.Login{})
	depends := func(path string) string {
		return chartFile("web", "dependencies: [{name: local, version: 1.0.0, repository: 'file://"+path+"'}]")
	}
	git.Commit(t, "repo", tree{
		"good/Chart.yaml": chartFile("web", ""), "link/Chart.yaml": chartFile("web", ""),
		"absolute/Chart.yaml": depends(filepath.Join(env.Dir, "local")), "parent/Chart.yaml": depends("../.."),
	})
	ok(t, os.Symlink(env.Dir, filepath.Join(git.Dir, "repo.git", "link", "files")))
	git.Commit(t, "repo", nil)
	for path, want := range map[string]string{
		"": "repo.git: the folder has no Chart.yaml; name the chart's folder after //", "//gone": "repo.git//gone: no such file", "//good?ref=v9": `no branch or tag "v9"`,
		"//link": "repo.git//link/files: a link leads out of the repository", "//absolute": "out of the repository", "//parent": "out of the repository",
	} {
		_, err := LoadChart(t.Context(), env, config.Source{Name: "web", Chart: git.RepoURL("repo") + path})
		fails(t, err, want)
	}
	good := config.Source{Name: "web", Chart: git.RepoURL("repo") + "//good"}
	_, err := LoadChart(sandbox.New(env.Dir).Enter(t.Context()), env, good)
	ok(t, err)
	good.Version = "1.0.0"
	_, err = LoadChart(t.Context(), env, good)
	fails(t, err, "a chart from git takes no version")
}

func TestAnArchivesURLNeedsNoSuffix(t *testing.T) {
	env := newEnv(t, tree{"web/Chart.yaml": chartFile("web", "")})
	_, archive := testserver.PackageChart(t, filepath.Join(env.Dir, "web"))
	files := testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), tree{"api/download": string(archive)}), testserver.Login{})
	_, err := LoadChart(t.Context(), env, config.Source{Name: "web", Chart: files.URL + "/api/download"})
	ok(t, err)
	_, err = LoadChart(t.Context(), env, config.Source{Name: "web", Chart: files.URL + "/api/gone"})
	fails(t, err, "neither a chart's archive")
}
