package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

const (
	// identityKey is an output, and secret, since a backend's URL may hold a password.
	identityKey     = "identity"
	identityVersion = 1
)

// identity leads to the deployment's state without its files, which may have changed or gone by the time of a delete.
type identity struct {
	Version int `json:"version"`
	place
	// Dir starts at the Pulumi project, and the other paths at Dir.
	Dir             string          `json:"dir"`
	Environment     string          `json:"environment,omitempty"`
	Context         string          `json:"context,omitempty"`
	Kubeconfig      string          `json:"kubeconfig,omitempty"`
	Backend         string          `json:"backend"`
	SecretsProvider string          `json:"secretsProvider,omitempty"`
	History         int             `json:"history,omitempty"`
	Timeout         time.Duration   `json:"timeout,omitempty"`
	Stacks          []identityStack `json:"stacks,omitempty"`
}

// place is what makes two deployments the same one.
type place struct {
	Name string `json:"name"`
	// Cluster is the UID of kube-system, where that is known.
	Cluster types.UID `json:"cluster,omitempty"`
}

// identityStack is a source that is a Pulumi stack, from which the kubeconfig may come.
type identityStack struct {
	Name     string   `json:"name"`
	Pulumi   string   `json:"pulumi,omitempty"`
	Stack    string   `json:"stack,omitempty"`
	StackRef string   `json:"stackRef,omitempty"`
	Backend  string   `json:"backend,omitempty"`
	Needs    []string `json:"needs,omitempty"`
}

func (p place) isOtherThan(other place) bool {
	return p.Name != other.Name || p.Cluster != "" && other.Cluster != "" && p.Cluster != other.Cluster
}

// checkoutOf returns the folder whose files move with the project: its git repository's, or its own.
func checkoutOf(project string) string {
	for dir := project; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return project
}

func identityOf(cfg *config.Config, cluster types.UID) (resource.PropertyValue, error) {
	project, err := projectDir()
	checkout := checkoutOf(project)
	relative := func(from, path string) string {
		if inside, err := filepath.Rel(checkout, path); err == nil && filepath.IsLocal(inside) {
			path, _ = filepath.Rel(from, path)
		}
		return path
	}
	backend := func(url string) string {
		if folder, isFolder := strings.CutPrefix(url, "file://"); isFolder {
			return "file://" + relative(cfg.Dir, folder)
		}
		return url
	}
	id := identity{
		Version: identityVersion, place: place{cfg.Name, cluster}, Dir: relative(project, cfg.Dir), Environment: cfg.Environment,
		Context: cfg.Cluster.Context, Kubeconfig: cfg.Cluster.Kubeconfig,
		Backend: backend(cfg.State.Backend), SecretsProvider: cfg.State.SecretsProvider, History: cfg.State.History, Timeout: cfg.Timeout,
	}
	sources := desired.Needs(cfg)
	for _, s := range cfg.Sources {
		if s.IsStack() {
			id.Stacks = append(id.Stacks, identityStack{s.Name, relative(cfg.Dir, s.Pulumi), s.Stack, s.StackRef, backend(s.Backend), sources.Needs(s.Name)})
		}
	}
	data, encodeErr := json.Marshal(id)
	return resource.MakeSecret(resource.NewProperty(string(data))), errors.Join(err, encodeErr)
}

func readIdentity(outputs resource.PropertyMap) (*identity, error) {
	var id identity
	value := revealed(outputs[identityKey])
	if !value.IsString() || json.Unmarshal([]byte(value.StringValue()), &id) != nil {
		return nil, errors.New("the resource's state does not say which deployment it is; a Deployment is not imported, but declared, and then takes over the one that exists")
	}
	if id.Version > identityVersion {
		return nil, fmt.Errorf("the resource's state has format %d, and this kdeploy reads up to %d; upgrade kdeploy", id.Version, identityVersion)
	}
	return &id, nil
}

func (id *identity) config() (*config.Config, error) {
	cfg := &config.Config{
		Name: id.Name, Dir: id.Dir, Environment: id.Environment, Timeout: id.Timeout,
		Cluster: config.Cluster{Context: id.Context, Kubeconfig: id.Kubeconfig},
		State:   config.State{Backend: id.Backend, SecretsProvider: id.SecretsProvider, History: id.History},
	}
	for _, s := range id.Stacks {
		cfg.Sources = append(cfg.Sources, config.Source{Name: s.Name, Pulumi: s.Pulumi, Stack: s.Stack, StackRef: s.StackRef, Backend: s.Backend, Needs: s.Needs})
	}
	project, err := projectDir()
	if !filepath.IsAbs(cfg.Dir) {
		cfg.Dir = filepath.Join(project, cfg.Dir)
	}
	return cfg, err
}
