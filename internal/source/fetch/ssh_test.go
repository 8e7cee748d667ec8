package fetch

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func (p project) startAgent(keys ...ed25519.PrivateKey) {
	keyring := agent.NewKeyring()
	for _, key := range keys {
		p.ok(keyring.Add(agent.AddedKey{PrivateKey: key}))
	}
	dir, err := os.MkdirTemp("", "agent") // the test's own folder is too long for a socket's name
	p.ok(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	p.ok(err)
	p.Cleanup(func() { p.ok(errors.Join(listener.Close(), os.Remove(dir))) })
	p.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
}

func TestKeysAreFoundAsSSHFindsThem(t *testing.T) {
	git := testserver.NewGit(t, open)
	first := git.Commit(t, "repo", map[string]string{"base/a.yaml": "one"})
	git.Commit(t, "repo", map[string]string{"base/a.yaml": "two"})
	member, signer := testserver.NewSSHKey(t)
	stranger, strangerSigner := testserver.NewSSHKey(t)
	unknown, _ := testserver.NewSSHKey(t)
	server := git.ServeSSH(t, signer.PublicKey(), strangerSigner.PublicKey())
	plain, err := ssh.MarshalPrivateKey(member, "")
	locked, lockedErr := ssh.MarshalPrivateKeyWithPassphrase(member, "", []byte("phrase"))
	if err := errors.Join(err, lockedErr); err != nil {
		t.Fatal(err)
	}
	key, lockedKey := string(pem.EncodeToMemory(plain)), string(pem.EncodeToMemory(locked))

	type files = map[string]string
	type keys = []ed25519.PrivateKey
	for name, tc := range map[string]struct {
		files       files
		agent       keys // nil for no agent
		goneAgent   bool
		url, failed string
	}{
		"a default key":                      {files: files{"id_ed25519": key}},
		"the agent":                          {agent: keys{unknown, member}},
		"an empty agent":                     {files: files{"id_ed25519": key}, agent: keys{}},
		"an agent without the right key":     {files: files{"id_rsa": key}, agent: keys{unknown}},
		"an agent that is gone":              {files: files{"id_ed25519": key}, goneAgent: true},
		"IdentityFile":                       {files: files{"my key": key, "config": "Host 127.0.0.1\r\n  IdentityFile ~/.ssh/gone\r\n  IdentityFile \"~/.ssh/my key\"\r\n"}},
		"a Match block and tokens":           {files: files{"git@127.0.0.1": key, "config": "Match user other\n  User other\n  Port 1\nHost *\n  IdentityFile %d/.ssh/%r@%h\n"}},
		"User":                               {files: files{"id_ed25519": key, "config": "User git\n"}, url: "ssh://" + server.Host + "/repo.git"},
		"IdentitiesOnly":                     {files: files{"work": key, "config": "IdentityFile ~/.ssh/work\nIdentitiesOnly yes\n"}, agent: keys{stranger}},
		"a named key that the agent unlocks": {files: files{"work": lockedKey, "config": "IdentityFile ~/.ssh/work\n"}, agent: keys{stranger, member}},
		"a named public key": {
			files: files{"work.pub": string(ssh.MarshalAuthorizedKey(signer.PublicKey())), "config": "IdentityFile ~/.ssh/work.pub\n"}, agent: keys{stranger, member},
		},
		"a locked key":         {files: files{"id_ed25519": lockedKey}, failed: "id_ed25519 was skipped: ssh: this private key is passphrase protected; add a key"},
		"no key":               {agent: keys{}, failed: "add a key with ssh-add or IdentityFile"},
		"another account":      {agent: keys{stranger}, failed: `the server says "Repository not found."`},
		"an unknown host":      {files: files{"id_ed25519": key, "known_hosts": ""}, failed: "key is unknown; check the host's key"},
		"a changed host key":   {files: files{"id_ed25519": key, "known_hosts": strings.Fields(server.KnownHosts)[0] + " " + string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}, failed: "key mismatch"},
		"a missing repository": {files: files{"id_ed25519": key}, url: "ssh://git@" + server.Host + "/gone.git", failed: "does not appear to be a git repository"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write(files{".ssh/known_hosts": server.KnownHosts})
			testserver.WriteFiles(t, filepath.Join(p.dir, ".ssh"), tc.files)
			if tc.agent != nil {
				p.startAgent(tc.agent...)
			} else if tc.goneAgent {
				t.Setenv("SSH_AUTH_SOCK", filepath.Join(p.dir, "gone"))
			}
			if tc.url == "" {
				tc.url = "ssh://git@" + server.Host + "/repo.git"
			}
			err := p.repoHas(p.run(Options{}), GitURL{Repo: tc.url}, anonymous, "two")
			if tc.failed != "" {
				p.fails(err, tc.failed)
				return
			}
			p.ok(err)
			p.ok(p.repoHas(p.run(Options{}), GitURL{Repo: tc.url, Ref: first}, anonymous, "one"))
		})
	}
}

func TestASilentSSHServerCanBeCancelled(t *testing.T) {
	p := newProject(t)
	p.write(map[string]string{".ssh/known_hosts": ""})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.ok(err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if conn, err := listener.Accept(); err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = conn.Read(make([]byte, 1))
		}
	}()
	if _, err := p.run(Options{}).Git(ctx, GitURL{Repo: "ssh://git@" + listener.Addr().String() + "/repo.git"}, anonymous); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
