// Package checkpoint moves Pulumi checkpoints between the state and the engine. In the state their secrets are
// encrypted as the stock Pulumi CLI expects. The engine has neither the passphrase nor the user's credentials,
// so it gets them encrypted with the deployment's engine key.
package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state"
)

// Checkpoint is a stack's state, in Pulumi's format.
type Checkpoint struct {
	apitype.VersionedCheckpoint
	Checkpoint apitype.CheckpointV3 `json:"checkpoint"`
}

// New returns the checkpoint of a stack that has never been updated.
func New(project, stack string) *Checkpoint {
	c := &Checkpoint{}
	c.Version, c.Checkpoint.Stack = apitype.DeploymentSchemaVersionCurrent, tokens.QName("organization/"+project+"/"+stack)
	return c
}

// Decode reads a checkpoint.
func Decode(data []byte) (*Checkpoint, error) {
	c := &Checkpoint{}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, fmt.Errorf("its checkpoint is damaged: %w", err)
	}
	return c, nil
}

func (c *Checkpoint) resources() []apitype.ResourceV3 {
	if c.Checkpoint.Latest == nil {
		return nil
	}
	return c.Checkpoint.Latest.Resources
}

// ForEngine decodes a stored checkpoint, and encrypts its secrets with the engine key.
func ForEngine(ctx context.Context, store *state.Store, stored []byte) (*Checkpoint, error) {
	c, err := Decode(stored)
	if err != nil {
		return nil, err
	}
	return c, c.reencrypt(ctx, store, store.EngineCipher())
}

// ForState encodes a checkpoint from the engine, with its secrets under the state's secrets provider.
func ForState(ctx context.Context, store *state.Store, c *Checkpoint) ([]byte, error) {
	cipher, err := store.CheckpointCipher(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.reencrypt(ctx, store, cipher); err != nil {
		return nil, err
	}
	return json.Marshal(c)
}

func (c *Checkpoint) reencrypt(ctx context.Context, store *state.Store, to state.Cipher) error {
	latest := c.Checkpoint.Latest
	if latest == nil {
		return nil
	}
	var secrets []map[string]any
	for _, r := range latest.Resources {
		secrets = appendSecrets(appendSecrets(secrets, r.Inputs), r.Outputs)
	}
	provider := latest.SecretsProviders
	latest.SecretsProviders = &to.Provider
	if len(secrets) == 0 {
		return nil
	}
	from, err := store.Decrypter(ctx, provider)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		ciphertext, _ := secret["ciphertext"].(string)
		plaintext, err := from.DecryptValue(ctx, ciphertext)
		if err != nil {
			return fmt.Errorf("decrypt a secret in its checkpoint: %w", err)
		}
		if secret["ciphertext"], err = to.EncryptValue(ctx, plaintext); err != nil {
			return err
		}
	}
	return nil
}

func appendSecrets(secrets []map[string]any, value any) []map[string]any {
	switch value := value.(type) {
	case map[string]any:
		if value[sig.Key] == sig.Secret {
			return append(secrets, value)
		}
		for _, child := range value {
			secrets = appendSecrets(secrets, child)
		}
	case []any:
		for _, item := range value {
			secrets = appendSecrets(secrets, item)
		}
	}
	return secrets
}

// URNs returns the resources that stand for the given objects.
func (c *Checkpoint) URNs(ids []object.ID) []string {
	wanted := sets.New(ids...)
	var urns []string
	for _, r := range c.resources() {
		metadata, _ := r.Inputs["metadata"].(map[string]any)
		namespace, _ := metadata["namespace"].(string)
		name, _ := metadata["name"].(string)
		if wanted.Has(ObjectID(r.URN, namespace, name)) {
			urns = append(urns, string(r.URN))
		}
	}
	return urns
}

// ObjectID identifies a resource's object, given the namespace and name in its inputs' metadata.
// The resource's type is kubernetes:GROUP/VERSION:KIND, or kdeploy's own for a CRD, which has no metadata.
func ObjectID(urn resource.URN, namespace, name string) object.ID {
	if !urn.IsValid() {
		return object.ID{}
	}
	pkg, rest, _ := strings.Cut(string(urn.Type()), ":")
	if pkg == "kdeploy" {
		return object.ID{Group: object.CRDKind().Group, Kind: object.CRDKind().Kind, Name: urn.Name()}
	}
	apiVersion, kind, _ := strings.Cut(rest, ":")
	group := schema.FromAPIVersionAndKind(strings.TrimPrefix(apiVersion, "core/"), kind).Group
	return object.ID{Group: group, Kind: kind, Namespace: namespace, Name: name}
}
