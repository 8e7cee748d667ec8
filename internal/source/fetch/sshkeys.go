package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// sshKeys are the keys to offer, and why others are missing.
type sshKeys struct {
	signers  []ssh.Signer
	problems []string
}

// loadSSHKeys orders the keys as ssh does, which matters where each belongs to another account: the agent's
// that the config names, the agent's others, and then the files. The agent is in use until ctx ends.
func loadSSHKeys(ctx context.Context, settings sshSettings) sshKeys {
	keys := sshKeys{problems: settings.problems}
	inAgent, err := agentKeys(ctx)
	if err != nil {
		keys.problems = append(keys.problems, fmt.Sprintf("the SSH agent does not answer: %v", err))
	}
	paths := slices.Clone(settings.identityFiles)
	if home, err := os.UserHomeDir(); err == nil && (len(paths) == 0 || !settings.identitiesOnly) {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			paths = append(paths, filepath.Join(home, ".ssh", name))
		}
	}
	var inFiles []ssh.Signer
	for _, path := range paths {
		signer, public, err := readSSHKey(path)
		named := slices.Contains(settings.identityFiles, path)
		switch i := slices.IndexFunc(inAgent, hasPublicKey(public)); {
		case i >= 0 && (named || settings.identitiesOnly):
			keys.add(inAgent[i])
		case err == nil:
			inFiles = append(inFiles, signer)
		case i < 0 && (named || !errors.Is(err, fs.ErrNotExist)):
			keys.problems = append(keys.problems, fmt.Sprintf("the key %s was skipped: %v", path, err))
		}
	}
	if !settings.identitiesOnly {
		keys.add(inAgent...)
	}
	keys.add(inFiles...)
	return keys
}

// add skips repeats, because a server allows only a few tries.
func (k *sshKeys) add(signers ...ssh.Signer) {
	for _, signer := range signers {
		if !slices.ContainsFunc(k.signers, hasPublicKey(signer.PublicKey())) {
			k.signers = append(k.signers, signer)
		}
	}
}

func hasPublicKey(public ssh.PublicKey) func(ssh.Signer) bool {
	return func(signer ssh.Signer) bool {
		return public != nil && bytes.Equal(signer.PublicKey().Marshal(), public.Marshal())
	}
}

func agentKeys(ctx context.Context) ([]ssh.Signer, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, nil
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return agent.NewClient(conn).Signers()
}

// readSSHKey can return the public half together with an error, for a key that only the agent can use.
func readSSHKey(path string) (ssh.Signer, ssh.PublicKey, error) {
	data, err := limited.Settings.ReadFile(path)
	var signer ssh.Signer
	if err == nil {
		signer, err = ssh.ParsePrivateKey(data)
	}
	if err == nil {
		return signer, signer.PublicKey(), nil
	}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return nil, locked.PublicKey, err
	}
	if beside, err := limited.Settings.ReadFile(path + ".pub"); err == nil {
		data = beside
	}
	public, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return nil, public, err
}
