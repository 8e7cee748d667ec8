package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/secretblob"
)

// Stored is a deployment that a backend holds.
type Stored struct {
	Name, Location string
	// Inventory is nil if Err says why it cannot be read.
	Inventory *inventory.Inventory
	Err       error
}

// BackendsIn returns a backend for each namespace that holds some deployment's state.
func BackendsIn(ctx context.Context, client *kube.Client) (backends []string, _ error) {
	secrets, err := client.List(ctx, kube.Query{Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Labels: secretblob.OwnerLabel, Detail: kube.Metadata})
	if err != nil {
		return nil, fmt.Errorf("look for states in the cluster: %w", err)
	}
	for _, secret := range secrets {
		backends = append(backends, "kubernetes://"+secret.GetNamespace())
	}
	return slices.Compact(slices.Sorted(slices.Values(backends))), nil
}

// List reads the inventories in one backend, in no order. Client may be nil for a backend outside the cluster.
func List(ctx context.Context, client *kube.Client, options state.Options) (all []Stored, _ error) {
	if client != nil {
		options.Cluster = client.Typed
	}
	records, location, err := state.ReadOfEach(ctx, options, inventoryName)
	for name, data := range records {
		stored := Stored{Name: name, Location: location}
		if options.Deployment = name; state.IsSealed(data) {
			data, stored.Err = readSealed(ctx, options)
		}
		if stored.Err == nil {
			stored.Inventory, stored.Err = inventory.Decode(data)
		}
		all = append(all, stored)
	}
	return all, err
}

func readSealed(ctx context.Context, options state.Options) ([]byte, error) {
	store, err := state.Open(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("its inventory is encrypted: %w", err)
	}
	data, _, err := store.ReadSealed(ctx, inventoryName)
	return data, errors.Join(err, store.Close())
}
