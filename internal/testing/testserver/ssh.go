package testserver

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH serves a Git's repositories as /NAME.git, to the user "git".
type SSH struct {
	// Host is the address and port.
	Host string
	// KnownHosts is the server's line for a known_hosts file.
	KnownHosts string
}

// NewSSHKey returns a new private key, and the same as a signer.
func NewSSHKey(t testing.TB) (ed25519.PrivateKey, ssh.Signer) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return private, signer
}

// ServeSSH lets in the member's key. It lets in the strangers' too, and then shows
// them no repository, as a hosting service does with another account's key.
func (g *Git) ServeSSH(t testing.TB, member ssh.PublicKey, strangers ...ssh.PublicKey) SSH {
	settings := &ssh.ServerConfig{PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		for i, known := range append([]ssh.PublicKey{member}, strangers...) {
			if conn.User() == "git" && bytes.Equal(key.Marshal(), known.Marshal()) {
				return &ssh.Permissions{ExtraData: map[any]any{"member": i == 0}}, nil
			}
		}
		return nil, errors.New("unknown user or key")
	}}
	_, hostKey := NewSSHKey(t)
	settings.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go g.serveSSH(conn, settings)
		}
	}()
	host := listener.Addr().String()
	return SSH{Host: host, KnownHosts: knownhosts.Line([]string{host}, hostKey.PublicKey()) + "\n"}
}

func (g *Git) serveSSH(conn net.Conn, settings *ssh.ServerConfig) {
	server, channels, global, err := ssh.NewServerConn(conn, settings)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		var asked struct{ Command string }
		if request := <-requests; request != nil && ssh.Unmarshal(request.Payload, &asked) == nil {
			_ = request.Reply(true, nil)
			if server.Permissions.ExtraData["member"] == true {
				g.uploadPack(channel, strings.Trim(strings.TrimPrefix(asked.Command, "git-upload-pack "), "'/"))
			} else {
				_, _ = io.WriteString(channel.Stderr(), "Repository not found.\n")
			}
		}
		_ = channel.Close()
	}
}

func (g *Git) uploadPack(channel ssh.Channel, repo string) {
	command := exec.Command(g.program, "upload-pack", "--", repo)
	command.Dir, command.Env = g.Dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	command.Stdout, command.Stderr = channel, channel.Stderr()
	// With the channel as Stdin, Run would wait for the client to close it.
	if stdin, err := command.StdinPipe(); err == nil {
		go func() {
			_, _ = io.Copy(stdin, channel)
			_ = stdin.Close()
		}()
		_ = command.Run() // the client sees the failure
	}
}
