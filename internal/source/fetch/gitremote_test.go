package fetch

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestAServerThatInsistsOnMultiACKIsServed(t *testing.T) {
	p, git := newProject(t), testserver.NewGit(t, open)
	first := git.Commit(t, "repo", map[string]string{"base/a.yaml": "one"})
	git.Commit(t, "repo", map[string]string{"base/a.yaml": "two"})
	url := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "multi_ack is required", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		git.Config.Handler.ServeHTTP(w, r)
	})
	for ref, want := range map[string]string{"main": "two", first: "one"} {
		p.ok(p.repoHas(p.run(Options{}), GitURL{Repo: url + "/repo.git", Ref: ref}, anonymous, want))
	}
	if !slices.Contains(transport.UnsupportedCapabilities, capability.MultiACKDetailed) {
		t.Error("go-git's settings were changed for the whole program")
	}
}
