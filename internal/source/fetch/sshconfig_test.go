package fetch

import (
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

func TestTheURLWinsOverSSHsConfigAndAnEarlierFileOverALaterOne(t *testing.T) {
	p := newProject(t)
	p.write(map[string]string{
		"own":    "Host work\n  HostName git.example.com\n  Port 2222\nHost short\n  HostName %h.example.com\nMatch all\n  Port 1\n",
		"system": "Host work\n  Port 443\n  User robot\n",
	})
	for url, want := range map[string]string{
		"git@work:team/app.git":       "git@git.example.com:2222",
		"ssh://work/team/app.git":     "robot@git.example.com:2222",
		"ssh://git@work:22/app.git":   "git@git.example.com:22",
		"git@short:app.git":           "git@short.example.com:22",
		"ssh://git@[::1]:2022/ap.git": "git@[::1]:2022",
	} {
		endpoint, err := transport.NewEndpoint(url)
		p.ok(err)
		got := readSSHSettings([]string{filepath.Join(p.dir, "own"), filepath.Join(p.dir, "gone"), filepath.Join(p.dir, "system")}, url, endpoint)
		if got.user+"@"+got.address != want || got.problems != nil {
			t.Errorf("%s: got %+v, want %s", url, got, want)
		}
	}
}
