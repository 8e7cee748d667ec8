package fetch

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func webChart(t *testing.T, version, description string) string {
	return testserver.WriteFiles(t, t.TempDir(), map[string]string{
		"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: web, version: %s, description: %s}", version, description),
	})
}

func (p project) chartIs(f *Fetcher, ref ChartRef, auth config.Auth, version string) error {
	p.Helper()
	archive, err := f.Chart(p.Context(), ref, auth)
	if err != nil {
		return err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err == nil && loaded.Metadata.Version != version {
		p.Errorf("%s is %s, want %s", ref, loaded.Metadata.Version, version)
	}
	return err
}

func TestChartsAreChosenPinnedAndCached(t *testing.T) {
	repo, registry := testserver.NewChartRepo(t, login), testserver.NewRegistry(t, login)
	auth := config.Auth{Username: login.Username, Password: login.Password, PlainHTTP: true}
	for name, server := range map[string]struct {
		*testserver.Server
		repo string
		push func(dir string)
	}{
		"repository": {repo.Server, repo.URL, func(dir string) { repo.PushChart(t, dir) }},
		"registry":   {registry.Server, "oci://" + registry.Host + "/charts", func(dir string) { registry.PushChart(t, dir) }},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			web := func(version string) ChartRef { return ChartRef{server.repo, "web", version} }
			for _, version := range []string{"1.1.0", "1.10.0", "2.0.0+build", "3.0.0-rc.1"} {
				server.push(webChart(t, version, "first"))
			}
			f := p.run(Options{})
			for wanted, version := range map[string]string{"": "2.0.0+build", "1.1.0": "1.1.0", "1.1": "1.1.0", "1.10": "1.10.0", "^1": "1.10.0", "3.0.0-rc.1": "3.0.0-rc.1"} {
				p.ok(p.chartIs(f, web(wanted), auth, version))
			}
			if got := server.Requests("/index.yaml"); got > 1 {
				t.Errorf("the index was fetched %d times", got)
			}
			p.fails(p.chartIs(f, web("9.x"), auth, ""), `no version matches "9.x"`)
			p.fails(p.chartIs(f, web("9.0.0"), auth, ""), "9.0.0")
			p.fails(p.chartIs(f, ChartRef{server.repo, "other", "1.1.0"}, auth, ""), "other")
			p.fails(p.chartIs(p.run(Options{}), web("1.1.0"), config.Auth{PlainHTTP: true}, ""), "HTTP 401")

			p.pin(func(f *Fetcher) error { return p.chartIs(f, web("^1"), auth, "1.10.0") })
			server.push(webChart(t, "1.11.0", "newer"))
			p.ok(p.chartIs(p.run(Options{}), web("^1"), auth, "1.10.0"))
			server.push(webChart(t, "1.10.0", "overwritten"))
			p.fails(p.chartIs(p.run(Options{}), web("^1"), auth, ""), "changed since it was pinned")
			server.Close()
			p.ok(p.chartIs(p.run(Options{Offline: true}), web("^1"), anonymous, "1.10.0"))
		})
	}
}

func TestStoredRegistryLoginsAreUsed(t *testing.T) {
	registry := testserver.NewRegistry(t, login)
	url := registry.PushChart(t, webChart(t, "1.0.0", "first"))
	stored := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Host, base64.StdEncoding.EncodeToString([]byte("robot:hunter2")))
	for _, file := range []string{"registry.json", "docker/config.json"} {
		p := newProject(t)
		p.write(map[string]string{file: stored})
		p.ok(p.chartIs(p.run(Options{}), ChartRef{Name: url + ":1.0.0"}, config.Auth{PlainHTTP: true}, "1.0.0"))
		p.fails(p.chartIs(p.run(Options{}), ChartRef{Name: url}, anonymous, ""), "plainHTTP")
	}
}

func TestStoredRepositoryLoginsAndNamesAreUsed(t *testing.T) {
	p, repo := newProject(t), testserver.NewChartRepo(t, login)
	repo.PushChart(t, webChart(t, "1.0.0", "first"))
	p.write(map[string]string{"repositories.yaml": fmt.Sprintf("repositories:\n- {name: team, url: %s/, username: robot, password: hunter2}", repo.URL)})
	for _, ref := range []ChartRef{{Repo: repo.URL, Name: "web"}, {Repo: "@team", Name: "web"}, {Name: repo.URL + "/web-1.0.0.tgz"}} {
		p.ok(p.chartIs(p.run(Options{}), ref, anonymous, "1.0.0"))
	}
	p.fails(p.chartIs(p.run(Options{}), ChartRef{Repo: "@other", Name: "web"}, anonymous, ""), "helm repo add")
}

func TestAnIndexCannotSendThePasswordElsewhere(t *testing.T) {
	p, repo, elsewhere := newProject(t), testserver.NewChartRepo(t, login), testserver.NewChartRepo(t, login)
	elsewhere.PushChart(t, webChart(t, "1.0.0", "first"))
	index := fmt.Sprintf("entries:\n  web:\n  - {version: 1.0.0, urls: [%q]}", elsewhere.URL+"/web-1.0.0.tgz")
	p.ok(os.WriteFile(filepath.Join(repo.Dir, "index.yaml"), []byte(index), 0o600))
	p.fails(p.chartIs(p.run(Options{}), ChartRef{Repo: repo.URL, Name: "web"}, loggedIn, ""), "HTTP 401")
}
