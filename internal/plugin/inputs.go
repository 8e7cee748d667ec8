package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"google.golang.org/protobuf/types/known/structpb"
	kjson "sigs.k8s.io/json"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/output"
)

// inputs are the resource's, as its schema describes them.
type inputs struct {
	Config      []string           `json:"config"`
	Environment string             `json:"environment"`
	Vars        map[string]any     `json:"vars"`
	Secrets     map[string]*string `json:"secrets"`
	Kubeconfig  *string            `json:"kubeconfig"`
	Context     *string            `json:"context"`
	Test        bool               `json:"test"`

	// consent has the inputs that are named in the table of consents.
	consent consent.Set
	// masked are the texts in those that Pulumi marks as secret.
	masked []string
}

func decode(properties *structpb.Struct) (resource.PropertyMap, error) {
	return plugin.UnmarshalProperties(properties, plugin.MarshalOptions{KeepUnknowns: true, KeepSecrets: true})
}

func encode(properties resource.PropertyMap) (*structpb.Struct, error) {
	return plugin.MarshalProperties(properties, plugin.MarshalOptions{KeepUnknowns: true, KeepSecrets: true})
}

func revealed(value resource.PropertyValue) resource.PropertyValue {
	if value.IsSecret() {
		return value.SecretValue().Element
	}
	return value
}

// givenByUser leaves out what Check adds, and the inputs that are not set.
func givenByUser(properties resource.PropertyMap) resource.PropertyMap {
	given := properties.Copy()
	maps.DeleteFunc(given, func(key resource.PropertyKey, value resource.PropertyValue) bool {
		return key == changesKey || value.IsNull()
	})
	return given
}

func marked(value resource.PropertyValue) any {
	return value.MapRepl(nil, func(v resource.PropertyValue) (any, bool) {
		if v.IsSecret() {
			return output.Secret{Value: marked(v.SecretValue().Element)}, true
		}
		return nil, false
	})
}

// readInputs takes properties without unknowns.
func readInputs(properties resource.PropertyMap) (*inputs, error) {
	in := &inputs{}
	plain, masked, err := output.Reveal(marked(resource.NewProperty(givenByUser(properties))))
	if err != nil {
		return nil, err
	}
	named, _ := plain.(map[string]any)
	for _, c := range consent.All() {
		value, present := named[c.Name]
		given, isBool := value.(bool)
		if present && !isBool {
			return nil, fmt.Errorf("the input %s must be true or false", c.Name)
		}
		if given {
			in.consent |= c.Set
		}
		delete(named, c.Name)
	}
	data, err := json.Marshal(named)
	if err != nil {
		return nil, err
	}
	unknown, err := kjson.UnmarshalStrict(data, in, kjson.DisallowUnknownFields)
	if err := cmp.Or(append(unknown, err)...); err != nil {
		return nil, fmt.Errorf("the inputs: %w; see docs/pulumi.md for their names and types", err)
	}
	// Falling back to the current context could select another cluster.
	for name, text := range map[string]*string{"kubeconfig": in.Kubeconfig, "context": in.Context} {
		if text != nil && *text == "" {
			return nil, fmt.Errorf("the input %s is empty; give it a value, or leave it out", name)
		}
	}
	in.masked = masked
	return in, nil
}

func (in *inputs) load(ctx context.Context) (*config.Config, error) {
	dir, err := projectDir()
	if err != nil {
		return nil, err
	}
	paths := append([]string{}, in.Config...)
	if len(paths) == 0 {
		paths = []string{"cluster.yaml"}
	}
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(dir, path)
		}
	}
	secrets := map[string]string{}
	for name, value := range in.Secrets {
		if value != nil {
			secrets[name] = *value
		}
	}
	cfg, err := config.Load(ctx, paths, config.LoadOptions{
		Environment: in.Environment, TypedVars: in.Vars, Masked: in.masked, Secrets: secrets,
		LookupEnv: func(name string) (string, bool) {
			if value, given := secrets[name]; given {
				return value, true
			}
			return os.LookupEnv(name)
		},
	})
	if err != nil {
		return nil, err
	}
	if own := cfg.Cluster.Context; in.Context != nil && cfg.Environment != "" && own != "" && own != *in.Context {
		return nil, fmt.Errorf("the environment %s has the context %q, and the input context is %q; leave that out", cfg.Environment, own, *in.Context)
	}
	in.selectCluster(cfg)
	return cfg, nil
}

func (in *inputs) selectCluster(cfg *config.Config) {
	if in.Kubeconfig != nil {
		cfg.Cluster.Kubeconfig = *in.Kubeconfig
	}
	if in.Context != nil {
		cfg.Cluster.Context = *in.Context
	}
}
