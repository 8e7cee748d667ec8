package fetch

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func (p project) lockHas(want string) {
	p.Helper()
	if lock, _ := os.ReadFile(filepath.Join(p.dir, "cluster.lock")); !strings.Contains(string(lock), want) {
		p.Errorf("the lock lacks %q:\n%s", want, lock)
	}
}

func TestAnIndexCanPointToARegistry(t *testing.T) {
	p, registry, private := newProject(t), testserver.NewRegistry(t, open), testserver.NewRegistry(t, login)
	var url string
	for _, version := range []string{"1.0.0", "1.1.0+build", "2.0.0", "3.0.0"} {
		url = registry.PushChart(t, webChart(t, version, "first"))
	}
	index := fmt.Sprintf(`entries: {web: [{version: 1.0.0, urls: ["%[1]s:1.0.0"]}, {version: 1.1.0+build, urls: ["%[1]s:1.1.0+build"]},
  {version: 2.0.0, urls: ["%[1]s"]}, {version: 0.1.0, urls: ["%[2]s:0.1.0"]}]}`, url, private.PushChart(t, webChart(t, "0.1.0", "first")))
	repo := testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{"index.yaml": index}), login)
	auth := config.Auth{Username: login.Username, Password: login.Password, PlainHTTP: true}
	for wanted, version := range map[string]string{"1.0.0": "1.0.0", "^1": "1.1.0+build", "": "2.0.0"} {
		ref := ChartRef{repo.URL, "web", wanted}
		p.pin(func(f *Fetcher) error { return p.chartIs(f, ref, auth, version) })
		p.lockHas("version: " + version)
		p.ok(p.chartIs(p.run(Options{}), ref, auth, version))
		p.ok(p.chartIs(p.run(Options{Offline: true}), ref, anonymous, version))
	}
	// The registry has the repository's password, but is another host.
	p.fails(p.chartIs(p.run(Options{Pin: true}), ChartRef{repo.URL, "web", "0.1.0"}, auth, ""), "/charts/web:0.1.0: HTTP 401")
}

func TestAnArchiveKeepsItsDigestWhateverItsContentEncoding(t *testing.T) {
	_, archive := testserver.PackageChart(t, webChart(t, "1.0.0", "first"))
	var twice bytes.Buffer
	compressor := gzip.NewWriter(&twice)
	_, _ = compressor.Write(archive)
	_ = compressor.Close()
	for name, body := range map[string][]byte{"only labelled": archive, "compressed again": twice.Bytes()} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			url := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/index.yaml" {
					_, _ = io.WriteString(w, "entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}")
					return
				}
				w.Header().Set("Content-Encoding", "gzip")
				_, _ = w.Write(body)
			})
			for _, ref := range []ChartRef{{Repo: url, Name: "web"}, {Name: url + "/web.tgz"}} {
				p.pin(func(f *Fetcher) error { return p.chartIs(f, ref, anonymous, "1.0.0") })
				p.lockHas(digest(archive))
				p.ok(p.chartIs(p.run(Options{}), ref, anonymous, "1.0.0"))
			}
		})
	}
}

func TestAStoredRepositorysTLSSettingsAreUsed(t *testing.T) {
	repo := testserver.NewChartRepo(t, open)
	repo.PushChart(t, webChart(t, "1.0.0", "first"))
	server := httptest.NewUnstartedServer(http.StripPrefix("/team", http.FileServer(http.Dir(repo.Dir))))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	p := newProject(t)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	p.ok(err)
	p.write(map[string]string{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	t.Chdir(p.dir)
	fetchWith := func(settings string) error {
		// The second entry also matches, but less closely.
		p.write(map[string]string{"repositories.yaml": fmt.Sprintf(
			"repositories:\n- {name: team, url: '%[1]s/team', certFile: cert.pem, keyFile: key.pem, %[2]s}\n- {name: all, url: '%[1]s'}", server.URL, settings)})
		return p.chartIs(p.run(Options{}), ChartRef{Repo: server.URL + "/team", Name: "web"}, anonymous, "1.0.0")
	}
	p.ok(fetchWith("insecure_skip_tls_verify: true"))
	p.ok(fetchWith("caFile: cert.pem"))
	p.fails(fetchWith("insecure_skip_tls_verify: false"), "unknown authority")
}

func TestAReplyThatIsNoIndexIsNotAMissingChart(t *testing.T) {
	p := newProject(t)
	url := serveFunc(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"error": "try later"}`) })
	p.fails(p.chartIs(p.run(Options{}), ChartRef{Repo: url, Name: "web"}, anonymous, ""), "index.yaml has no entries")
}
