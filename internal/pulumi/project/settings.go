package project

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/secrets/cloud"
	"github.com/pulumi/pulumi/pkg/v3/secrets/passphrase"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	pulumiworkspace "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/internal/fault"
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

// secretConfig is a value that only the CLI can encrypt for every secrets provider.
type secretConfig struct {
	key, value string
	isPath     bool
}

// setPlainConfig lays the source's config over the stack's own, and returns the secret parts that it left out.
func (w *workspace) setPlainConfig(settings config.Map) (secrets []secretConfig, _ error) {
	var withoutSecrets func(name string, nested bool, value any) any
	withoutSecrets = func(name string, nested bool, value any) any {
		switch v := value.(type) {
		case map[string]any:
			fields := map[string]any{}
			for key, field := range v {
				fields[key] = withoutSecrets(fmt.Sprintf("%s[%q]", name, key), true, field)
			}
			return fields
		case []any:
			items := []any{}
			for i, item := range v {
				items = append(items, withoutSecrets(fmt.Sprintf("%s[%d]", name, i), true, item))
			}
			return items
		}
		if !w.mask.MayHold(value) {
			return value
		}
		secrets = append(secrets, secretConfig{name, fmt.Sprint(value), nested})
		return ""
	}
	// The round trip gives JSON's types to the values of a Config that was built in code.
	var values map[string]any
	data, err := json.Marshal(w.opts.Config)
	if err == nil {
		err = utiljson.Unmarshal(data, &values)
	}
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		qualified := name
		if !strings.Contains(name, ":") {
			qualified = w.project + ":" + name
		}
		key, err := config.ParseKey(qualified)
		if err != nil {
			return nil, fmt.Errorf("config: %w", err)
		}
		if values[name] == nil {
			delete(settings, key)
		} else {
			settings[key] = configValue(withoutSecrets(qualified, false, values[name]))
		}
	}
	return secrets, nil
}

func configValue(value any) config.Value {
	data, _ := json.Marshal(value) // it was JSON before
	switch v := value.(type) {
	case string:
		return config.NewTypedValue(v, config.TypeString)
	case bool:
		return config.NewTypedValue(string(data), config.TypeBool)
	case int64:
		return config.NewTypedValue(string(data), config.TypeInt)
	case float64:
		return config.NewTypedValue(string(data), config.TypeFloat)
	default:
		return config.NewObjectValue(string(data))
	}
}
