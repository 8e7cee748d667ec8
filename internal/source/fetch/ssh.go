package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"
)

// sshSession runs git-upload-pack on a server. go-git's own transport cannot be cancelled
// while it connects, and takes the host's settings from a global variable.
type sshSession struct {
	conn    net.Conn
	command *ssh.Session
	in      io.WriteCloser
	out     io.Reader
	stderr  bytes.Buffer
}

func dialSSH(ctx context.Context, settings sshSettings, path string) (gitSession, error) {
	dialing, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	conn, err := proxy.Dial(dialing, "tcp", settings.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	session := &sshSession{conn: conn}
	client, err := logIn(ctx, conn, settings)
	if err == nil {
		err = session.start(client, path)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return session, nil
}

func logIn(ctx context.Context, conn net.Conn, settings sshSettings) (*ssh.Client, error) {
	const hostKeyAdvice = "check the host's key, and add it to ~/.ssh/known_hosts"
	knownHosts, err := gitssh.NewKnownHostsDb()
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, hostKeyAdvice)
	}
	keys := loadSSHKeys(ctx, settings)
	var advice string
	config := &ssh.ClientConfig{
		User: settings.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)},
		HostKeyAlgorithms: knownHosts.HostKeyAlgorithms(settings.address),
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			if err := knownHosts.HostKeyCallback()(host, remote, key); err != nil {
				return fmt.Errorf("%w; %s", err, hostKeyAdvice)
			}
			advice = "; " + strings.Join(append(keys.problems, "add a key with ssh-add or IdentityFile, or use an https URL with `auth`"), "; ")
			return conn.SetDeadline(time.Time{}) // the agent may ask the user before it signs
		},
	}
	if err := conn.SetDeadline(time.Now().Add(responseTimeout)); err != nil {
		return nil, err
	}
	client, channels, requests, err := ssh.NewClientConn(conn, settings.address, config)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, advice)
	}
	return ssh.NewClient(client, channels, requests), nil
}

func (s *sshSession) start(client *ssh.Client, path string) (err error) {
	if s.command, err = client.NewSession(); err != nil {
		return err
	}
	s.command.Stderr = &s.stderr
	if s.in, err = s.command.StdinPipe(); err != nil {
		return err
	}
	if s.out, err = s.command.StdoutPipe(); err != nil {
		return err
	}
	// The server gives the command to a shell.
	return s.command.Start("git-upload-pack '" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(path) + "'")
}

func (s *sshSession) AdvertisedReferencesContext(ctx context.Context) (*packp.AdvRefs, error) {
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()
	refs := packp.NewAdvRefs()
	err := refs.Decode(s.out)
	if errors.Is(err, packp.ErrEmptyInput) {
		_ = s.command.Wait() // for the rest of stderr
		err = io.ErrUnexpectedEOF
		if reason := strings.Join(strings.Fields(s.stderr.String()), " "); reason != "" {
			err = fmt.Errorf("the server says %.300q; check the address, and put // between the repository and the folder in it", reason)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return refs, err
}

// UploadPack needs no context, because the connection ends with that of dialSSH.
func (s *sshSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := errors.Join(request.UploadRequest.Encode(s.in), pktline.NewEncoder(s.in).EncodeString("done\n")); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(s.out))
}

func (s *sshSession) Close() error {
	_, _ = s.in.Write(pktline.FlushPkt) // lets a server that still waits for a request end without an error
	return s.conn.Close()
}
