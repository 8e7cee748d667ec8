package helmstore

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	chart3 "helm.sh/helm/v3/pkg/chart"
	release3 "helm.sh/helm/v3/pkg/release"
	driver3 "helm.sh/helm/v3/pkg/storage/driver"
	time3 "helm.sh/helm/v3/pkg/time"

	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

// The end-to-end tests read what the Helm 4 CLI has stored. Helm 3 writes an unset time as an empty string.
func TestAReleaseThatHelm3StoredIsRead(t *testing.T) {
	const namespace = "default"
	s := kubetest.Start(t)
	s.Must(driver3.NewSecrets(s.Client.Typed.CoreV1().Secrets(namespace)).Create("sh.helm.release.v1.web.v3", &release3.Release{
		Name: "web", Namespace: namespace, Version: 3,
		Info:     &release3.Info{Status: release3.StatusDeployed, LastDeployed: time3.Now()},
		Chart:    &chart3.Chart{Metadata: &chart3.Metadata{Name: "site"}, Templates: []*chart3.File{{Name: "templates/a.yaml", Data: []byte("text")}}},
		Config:   map[string]any{"replicas": 2},
		Hooks:    []*release3.Hook{{Name: "migrate"}},
		Manifest: "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n",
	}))
	found, err := Find(t.Context(), s.Client, namespace, "web")
	s.Must(err)
	if found == nil {
		t.Fatal("the release was not found")
	}
	objects, err := found.Objects(t.Context())
	s.Must(err)
	got := fmt.Sprintf("%d %s %s %v %s %s", found.Version, found.Info.Status, found.Chart.Templates[0].Data, found.Config, found.Hooks[0].Name, objects[0].ID())
	if want := "3 deployed text map[replicas:2] migrate ConfigMap/a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	for _, code := range []int{http.StatusNotFound, http.StatusForbidden} {
		s.Case(fmt.Sprint("a namesake whose record gives ", code, " is passed over"), func(s *kubetest.Space) {
			s.Create("{apiVersion: v1, kind: Secret, metadata: {name: namesake, labels: {owner: helm, name: web}}}")
			client := s.Spy(func(w http.ResponseWriter, r *http.Request) bool {
				isRefused := strings.HasSuffix(r.URL.Path, "/secrets/namesake")
				if isRefused {
					kubetest.Refuse(w, code, "refused")
				}
				return isRefused
			})
			if found, err := Find(s.Context(), client, s.Namespace, "web"); found != nil || err != nil {
				s.Errorf("got %v and %v, want no release", found, err)
			}
			all, damaged, err := List(s.Context(), client, "", "web")
			s.Must(err)
			if len(all) != 1 || (len(damaged) > 0) != (code == http.StatusForbidden) {
				s.Errorf("got %d releases and %v, want the other release, and a forbidden record named", len(all), damaged)
			}
		})
	}

	s.Case("a record that inflates to 700 MiB is refused", func(s *kubetest.Space) {
		var part bytes.Buffer
		writer, err := gzip.NewWriterLevel(&part, gzip.BestCompression)
		s.Must(err)
		_, err = writer.Write(bytes.Repeat([]byte(" "), 10<<20))
		s.Must(errors.Join(err, writer.Close()))
		s.Create(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: large, labels: {owner: helm, name: large}}, stringData: {release: %s}}",
			base64.StdEncoding.EncodeToString(bytes.Repeat(part.Bytes(), 70))))
		_, err = Find(s.Context(), s.Client, s.Namespace, "large")
		s.Says(err, "Secret/"+s.Namespace+"/large", "larger than the limit of 64 MiB")
	})
}

func TestADamagedRecordIsAnError(t *testing.T) {
	const good = `{"name": "a", "namespace": "b", "info": {}, "chart": {"metadata": {}}, "config": {"id": 9007199254740993}}`
	encode := func(record string) []byte { return []byte(base64.StdEncoding.EncodeToString([]byte(record))) }
	if r, err := decode(encode(good)); err != nil || r.Config["id"] != int64(9007199254740993) {
		t.Fatalf("got %v and %v for a good record", r, err)
	}
	for _, edit := range [][2]string{
		{good, ""}, {good, "null"}, {good, "\x1f\x8b"}, {`"info": {}`, `"info": null`}, {`"metadata": {}`, ""},
		{`"config"`, `"hooks": [null], "config"`}, {`"metadata": {}`, `"metadata": {}, "templates": [null]`},
		{`"metadata": {}`, `"metadata": {}, "files": [null]`}, {`"metadata": {}`, `"metadata": {"dependencies": [null]}`},
		{`"a"`, `"a]\nstate: {}"`}, {`"a"`, `"../a"`}, {`"b"`, `"b; ls"`},
	} {
		record := strings.Replace(good, edit[0], edit[1], 1)
		if _, err := decode(encode(record)); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got the error %q", record, err)
		}
	}
}
