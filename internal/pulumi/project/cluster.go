package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// ErrNoCluster says that cluster.kubeconfig comes from a stack that has no outputs.
var ErrNoCluster = errors.New("there is no cluster yet")

// Kubeconfig resolves cluster.kubeconfig. The text is meaningless if the use has pending sources.
func Kubeconfig(cfg *config.Config, outputs *output.Table, stores secretstore.Reader, mask *redact.Mask) (string, output.Use, error) {
	reader := outputs.Reader(mask)
	value, _, err := cfg.ResolveAt("cluster.kubeconfig", reader, stores)
	text, isText := value.(string)
	if err == nil && !isText {
		var data []byte
		data, err = json.Marshal(value) // some providers give it as a map
		text = string(data)
	}
	return text, reader.Use(), err
}

// ClusterSources names the sources that cluster.kubeconfig comes from.
func ClusterSources(cfg *config.Config) []string {
	_, use, _ := Kubeconfig(cfg, nil, secretstore.Without(), &redact.Mask{}) // its errors come up when the values are known
	return use.Sources
}

// Connect opens the deployment on the cluster that the stacks' stored outputs lead to, unless opts has a kubeconfig.
func Connect(ctx context.Context, cfg *config.Config, opts session.Options, mask *redact.Mask) (*session.Session, error) {
	if opts.Kubeconfig != "" {
		return session.Open(ctx, cfg, opts)
	}
	outputs, makeCluster := &output.Table{}, ClusterSources(cfg)
	for _, source := range cfg.Sources {
		if !slices.Contains(makeCluster, source.Name) || !source.IsStack() {
			continue
		}
		stack, err := Locate(cfg, source)
		var snapshot *Snapshot
		if err == nil {
			snapshot, err = stack.Read(ctx)
		}
		if err != nil {
			return nil, fault.WithSource(source.Name, err)
		}
		if values := snapshot.Outputs(ctx); len(values) > 0 {
			outputs.Set(source.Name, values)
		}
		opts.ClusterStacks = append(opts.ClusterStacks, stack.Key())
	}
	if opts.KubeconfigText != "" {
		return session.Open(ctx, cfg, opts)
	}
	text, use, err := Kubeconfig(cfg, outputs, secretstore.NewReader(ctx, secretstore.All), mask)
	if err != nil {
		return nil, err
	}
	if len(use.Pending) > 0 {
		return nil, fmt.Errorf("%w: cluster.kubeconfig comes from %s, which has no outputs; run kdeploy up, or pass --kubeconfig", ErrNoCluster, strings.Join(use.Pending, ", "))
	}
	opts.KubeconfigText = text
	return session.Open(ctx, cfg, opts)
}
