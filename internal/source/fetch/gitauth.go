package fetch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// withCredentialHelper calls try. If the server asks for a login and git is installed, it
// calls try again with the credentials from git's credential helpers.
func withCredentialHelper(ctx context.Context, url string, auth config.Auth, try func(config.Auth) error) error {
	err := try(auth)
	if !errors.Is(err, transport.ErrAuthenticationRequired) || hasCredentials(auth) || strings.Contains(url, "\n") || sandbox.From(ctx) != nil {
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
	auth.Username, auth.Password = fields["username"], fields["password"]
	return try(auth)
}
