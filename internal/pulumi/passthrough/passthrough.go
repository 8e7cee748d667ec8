// Package passthrough runs the embedded Pulumi CLI on a deployment's state.
package passthrough

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// Run gives the CLI a copy of the stacks, and stores what it changed under
// the lock. So a command that only reads needs no right to write. It returns the CLI's exit code.
func Run(ctx context.Context, cfg *config.Config, kubeconfig string, args []string, streams engine.Streams) (code int, err error) {
	if slices.Contains([]string{"up", "update", "preview", "destroy", "down", "refresh", "import"}, args[0]) {
		return 0, fmt.Errorf("pulumi %s would go around kdeploy's plan and inventory; use kdeploy up, preview or destroy", args[0])
	}
	s, err := project.Connect(ctx, cfg, session.Options{Kubeconfig: kubeconfig}, &redact.Mask{})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.Close(ctx)) }()
	folder, err := engine.NewFolder(cfg.Name)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, folder.Remove()) }()
	if err := copyStacks(ctx, s, folder); err != nil {
		return 0, err
	}
	before, err := folder.Checkpoints()
	if err != nil {
		return 0, err
	}
	if code, err = folder.Pulumi(ctx, args, s.Store.EngineKey(), streams); err != nil || code != 0 {
		return code, err
	}
	after, err := folder.Checkpoints()
	if err != nil || maps.EqualFunc(before, after, bytes.Equal) {
		return 0, err
	}
	return 0, store(ctx, s, before, after)
}

func copyStacks(ctx context.Context, s *session.Session, folder *engine.Folder) error {
	stacks, err := s.Store.Stacks(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Client.Parallel)
	for _, stack := range stacks {
		group.Go(func() error {
			stored, found, err := s.Store.ReadCheckpoint(ctx, stack)
			if !found {
				return err
			}
			// One that is damaged, or cannot be decrypted, goes in as it is, so that it can still be looked at or removed.
			if c, err := checkpoint.ForEngine(ctx, s.Store, stored); err == nil {
				if stored, err = json.Marshal(c); err != nil {
					return err
				}
			}
			history, err := s.Store.ReadHistory(ctx, stack)
			if err != nil {
				return err
			}
			return folder.PutStack(stack, stored, history)
		})
	}
	return group.Wait()
}

// store also marks the changed stacks, so that the next up brings them back in line with the inventory.
func store(ctx context.Context, s *session.Session, before, after map[string][]byte) error {
	ctx, stale, err := s.Lock(ctx, func(string) {})
	if err != nil {
		return err
	}
	if stale || !s.Found() {
		return errors.New("the state is missing or has changed meanwhile, so Pulumi's changes were not stored; run the command again after kdeploy up")
	}
	for stack := range after {
		if _, inCluster := state.Namespace(s.Store.Location()); !inCluster && !state.IsOwnStack(stack) {
			return fmt.Errorf("the stack %s was not stored, since a Pulumi project may have that name here; manage other stacks with the stock CLI", stack)
		}
	}
	for _, stack := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if !bytes.Equal(before[stack], after[stack]) {
			s.Inventory.Stacks[stack] = ""
		}
	}
	if err := s.Save(ctx); err != nil {
		return err
	}
	for stack, edited := range after {
		if !bytes.Equal(edited, before[stack]) {
			err = errors.Join(err, storeCheckpoint(ctx, s.Store, stack, edited))
		}
	}
	for stack := range before {
		if after[stack] == nil {
			err = errors.Join(err, s.Store.RemoveStack(ctx, stack))
		}
	}
	return err
}

func storeCheckpoint(ctx context.Context, store *state.Store, stack string, data []byte) error {
	c, err := checkpoint.Decode(data)
	if err == nil {
		data, err = checkpoint.ForState(ctx, store, c)
	}
	if err != nil {
		return fmt.Errorf("stack %s: %w", stack, err)
	}
	return store.WriteCheckpoint(ctx, stack, data)
}
