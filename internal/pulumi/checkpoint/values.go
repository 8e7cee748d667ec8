package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/internal/output"
)

// Decrypters gives the decrypter for a checkpoint's secrets provider.
type Decrypters func(context.Context, *apitype.SecretsProvidersV1) (config.Decrypter, error)

// Outputs returns a stack's outputs. A secret that cannot be decrypted is unavailable, and the others can still be used.
func Outputs(ctx context.Context, deployment *apitype.DeploymentV3, decrypters Decrypters) output.Values {
	if deployment == nil {
		return output.Values{}
	}
	decrypter := sync.OnceValues(func() (config.Decrypter, error) { return decrypters(ctx, deployment.SecretsProviders) })
	for _, r := range deployment.Resources {
		if r.Type == resource.RootStackType && r.Parent == "" {
			return withExactIntegers(Values(r.Outputs, func(ciphertext string) (string, error) {
				d, err := decrypter()
				if err != nil {
					return "", err
				}
				return d.DecryptValue(ctx, ciphertext)
			}))
		}
	}
	return output.Values{}
}

// withExactIntegers puts the outputs under output.ExactPrefix in place of those that have digits as text.
func withExactIntegers(values output.Values) output.Values {
	for key, stored := range maps.Clone(values) {
		name, isExact := strings.CutPrefix(key, output.ExactPrefix)
		if !isExact {
			continue
		}
		delete(values, key)
		secret, isSecret := stored.(output.Secret)
		if isSecret {
			stored = secret.Value
		}
		var value any
		if text, _ := stored.(string); utiljson.Unmarshal([]byte(text), &value) != nil {
			continue // it cannot be decrypted, and neither can the output itself
		}
		if values[name] = value; isSecret {
			values[name] = output.Secret{Value: value}
		}
	}
	return values
}

// Values converts properties as Pulumi serializes them. Unknown ones are pending, and whole numbers become integers.
func Values(properties map[string]any, decrypt func(ciphertext string) (string, error)) output.Values {
	values := make(output.Values, len(properties))
	for name, property := range properties {
		values[name] = convert(property, decrypt)
	}
	return values
}

func convert(property any, decrypt func(string) (string, error)) any {
	switch v := property.(type) {
	case string:
		if v == plugin.UnknownStringValue {
			return output.Pending()
		}
	case float64:
		if v == math.Trunc(v) && math.Abs(v) <= 1<<53 {
			return int64(v)
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = convert(item, decrypt)
		}
		return items
	case map[string]any:
		if v[sig.Key] == sig.Secret {
			return convertSecret(v, decrypt)
		}
		return Values(v, decrypt)
	}
	return property
}

func convertSecret(secret map[string]any, decrypt func(string) (string, error)) any {
	var err error
	plaintext, isPlain := secret["plaintext"].(string)
	if !isPlain {
		ciphertext, _ := secret["ciphertext"].(string)
		plaintext, err = decrypt(ciphertext)
	}
	var value any
	if err == nil {
		err = json.Unmarshal([]byte(plaintext), &value)
	}
	if err != nil {
		return output.Unavailable{Err: fmt.Errorf("it is a secret that cannot be decrypted: %w", err)}
	}
	return output.Secret{Value: convert(value, decrypt)}
}
