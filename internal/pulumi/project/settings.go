package project

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/secrets/cloud"
	"github.com/pulumi/pulumi/pkg/v3/secrets/passphrase"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	pulumiworkspace "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/state"
)

// ownSettings returns the project's Pulumi.STACK.yaml, and its path if it exists.
func (s *Stack) ownSettings() (_ *pulumiworkspace.ProjectStack, path string, _ error) {
	if s.dir == "" {
		return &pulumiworkspace.ProjectStack{Config: config.Map{}}, "", nil
	}
	project, file, err := loadProject(s.dir)
	if err != nil {
		return nil, "", err
	}
	path = filepath.Join(s.dir, project.StackConfigDir, "Pulumi."+s.shortName()+filepath.Ext(file))
	if err := limited.Settings.CheckFiles(path); err != nil {
		return nil, "", err
	}
	loaded, err := pulumiworkspace.LoadProjectStack(nil, project, path)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	if _, err := os.Stat(path); err != nil {
		path = ""
	}
	// The copy lacks the file's text, over which Pulumi would merge it when it is saved.
	return &pulumiworkspace.ProjectStack{
		SecretsProvider: loaded.SecretsProvider, EncryptedKey: loaded.EncryptedKey, EncryptionSalt: loaded.EncryptionSalt,
		Config: loaded.Config, Environment: loaded.Environment,
	}, path, nil
}

// keepSecretsProvider takes the provider from the state where the settings name none. Pulumi would switch to a new passphrase.
func keepSecretsProvider(settings *pulumiworkspace.ProjectStack, snapshot *Snapshot) error {
	switch stored := snapshot.deployment.SecretsProviders; {
	case stored == nil || settings.SecretsProvider != "" || settings.EncryptionSalt != "":
	case stored.Type == passphrase.Type:
		return passphrase.EditProjectStack(settings, stored.State)
	case stored.Type == cloud.Type:
		return cloud.EditProjectStack(settings, stored.State)
	}
	return nil
}

// checkCreatable fails if a stack that is missing should not or cannot be made.
func (s *Stack) checkCreatable() error {
	settings, path, err := s.ownSettings()
	if err != nil {
		return err
	}
	if path != "" && s.backendIsDefault {
		return fmt.Errorf("%s exists, and the stack is not in %s, so it probably lives elsewhere; set backend on the source to where it is, or is to be made",
			filepath.Base(path), s.location)
	}
	_, err = s.providerForNew(settings)
	return err
}

// providerForNew returns the secrets provider of a new stack. It is empty for the backend's default.
func (s *Stack) providerForNew(settings *pulumiworkspace.ProjectStack) (string, error) {
	switch {
	case settings.SecretsProvider != "" || settings.EncryptionSalt != "" || s.inCloud():
		return settings.SecretsProvider, nil
	case strings.Contains(s.secretsProvider, "://"):
		return s.secretsProvider, nil
	default:
		return "", fault.Prefix("a new stack's secrets are encrypted, and ", state.CheckPassphrase())
	}
}

// scratchKey is a key that is only ever in the scratch folder's settings, and never when the program runs.
func scratchKey() config.Key { return config.MustMakeKey("kdeploy", "scratch") }

// encrypt has the CLI encrypt a value, since only that can for every secrets provider. The settings get the key that it may have made.
func (w *workspace) encrypt(ctx context.Context, settings *pulumiworkspace.ProjectStack, plaintext string) (string, error) {
	// Pulumi takes one line break off its input.
	if _, err := w.command(ctx, strings.NewReader(plaintext+"\n"), "config", "set", "--secret", scratchKey().String()); err != nil {
		return "", err
	}
	written, err := w.takeKeyFromScratch(settings)
	if err != nil {
		return "", err
	}
	return written[scratchKey()].Value(config.NopDecrypter)
}

// takeKeyFromScratch copies the secrets provider from the scratch folder's settings, and returns their config.
func (w *workspace) takeKeyFromScratch(settings *pulumiworkspace.ProjectStack) (config.Map, error) {
	written, err := pulumiworkspace.LoadProjectStack(nil, &pulumiworkspace.Project{Name: tokens.PackageName(w.project)}, w.settingsFile())
	if err != nil {
		return nil, err
	}
	settings.SecretsProvider, settings.EncryptedKey, settings.EncryptionSalt = written.SecretsProvider, written.EncryptedKey, written.EncryptionSalt
	return written.Config, nil
}
