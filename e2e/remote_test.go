package e2e

import (
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestRemoteSourcesArePinnedAndWorkOffline(t *testing.T) {
	t.Parallel()
	git := testserver.NewGit(t, testserver.Login{})
	git.Commit(t, "base", map[string]string{"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": configMaps("git", 1)})
	files := testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{"a.yaml": configMaps("url", 1)}), testserver.Login{})
	repo := testserver.NewChartRepo(t, testserver.Login{Username: "ci", Password: "repo-password"})
	repo.PushChart(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.10.0}", "templates/a.yaml": configMaps("chart", 1),
	}))
	p := newProject(t, map[string]string{"overlay/kustomization.yaml": fmt.Sprintf("resources: [%q]", git.RepoURL("base")+"//app?ref=main")})
	p.sources("{name: git, kustomize: overlay}", fmt.Sprintf("{name: url, files: %q}", files.URL+"/a.yaml"),
		fmt.Sprintf("{name: chart, chart: app, repo: %q, version: 1.10.0, auth: {username: ci, password: repo-password}}", repo.URL))

	p.start("up", "--offline").exits(1).says("offline")
	p.start("pin").exits(0).says("3 pins")
	testserver.WriteFiles(t, files.Dir, map[string]string{"a.yaml": configMaps("changed", 1)})
	cached := p.env
	p.switchMachine()
	p.start("up").exits(1).says(`url: .*cluster\.lock`)

	git.Close()
	files.Close()
	repo.Close()
	p.env = cached
	p.expect(report.Summary{Create: 3}, "up", "--offline")
	equal(t, "the ConfigMaps", p.configMaps(), "chart-0 git-0 url-0")
}
