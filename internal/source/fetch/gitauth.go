package fetch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/kdeploy/kdeploy/config"
)

// gitAuth returns nil where go-git's default works: the password in the URL, or the SSH agent.
func gitAuth(url string, auth config.Auth) (transport.AuthMethod, error) {
	endpoint, err := transport.NewEndpoint(url)
	switch {
	case err != nil:
		return nil, errors.New("not a valid git URL")
	case IsHTTP(url) && hasCredentials(auth):
		return &githttp.BasicAuth{Username: auth.Username, Password: auth.Password}, nil
	case IsHTTP(url) || os.Getenv("SSH_AUTH_SOCK") != "":
		return nil, nil
	}
	home, _ := os.UserHomeDir() // without one, no key is found
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if key, err := gitssh.NewPublicKeysFromFile(endpoint.User, filepath.Join(home, ".ssh", name), ""); err == nil {
			return key, nil
		}
	}
	return nil, errors.New("no SSH agent is running, and ~/.ssh has no key without a passphrase; add one, or use an https URL with `auth`")
}

// withCredentialHelper calls try. If the server asks for a login and git is installed, it
// calls try again with the credentials from git's credential helpers.
func withCredentialHelper(ctx context.Context, url string, options *git.FetchOptions, try func() error) error {
	err := try()
	if !errors.Is(err, transport.ErrAuthenticationRequired) || options.Auth != nil || strings.Contains(url, "\n") {
		return err
	}
	fill := exec.CommandContext(ctx, "git", "-c", "credential.interactive=false", "credential", "fill")
	fill.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=")
	fill.Stdin = strings.NewReader("url=" + Redact(url) + "\n")
	answer, fillErr := fill.Output()
	if fillErr != nil {
		return err
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(answer)) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		fields[key] = value
	}
	options.Auth = &githttp.BasicAuth{Username: fields["username"], Password: fields["password"]}
	return try()
}
