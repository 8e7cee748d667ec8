package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
)

// Checkpoints are stored where Pulumi's self-managed backend looks for them, with the deployment as the project.
const (
	pulumiStacksPrefix = ".pulumi/stacks/"
	pulumiMetaKey      = ".pulumi/meta.yaml"
	pulumiMeta         = "version: 1\n"
	checkpointSuffix   = ".json"
)

// The deployment's own stacks have these names. Others under its name are those of a Pulumi project that is named
// like it, and guard real resources: the state neither lists nor removes them.
const (
	SourceStackPrefix = "src-"
	ShardPrefix       = "crds-"
	OutputsStack      = "outputs"
)

// IsOwnStack reports whether a name is one that the deployment keeps for itself.
func IsOwnStack(name string) bool {
	return strings.HasPrefix(name, SourceStackPrefix) || strings.HasPrefix(name, ShardPrefix) || name == OutputsStack
}

// listOwn lists the keys of the deployment's own stacks under a prefix.
func (s *Store) listOwn(ctx context.Context, prefix string) ([]string, error) {
	keys, err := s.list(ctx, prefix)
	if _, inCluster := Namespace(s.location); inCluster {
		return keys, err // which holds no project's stack
	}
	return slices.DeleteFunc(keys, func(key string) bool {
		stack, _, _ := strings.Cut(strings.TrimPrefix(key, prefix), "/")
		stack, _, _ = strings.Cut(stack, checkpointSuffix)
		return !IsOwnStack(stack) && !strings.HasPrefix(stack, atomicfile.TempPrefix)
	}), err
}

// ReadCheckpoint returns a stack's checkpoint.
func (s *Store) ReadCheckpoint(ctx context.Context, stack string) (data []byte, found bool, err error) {
	key, err := s.checkpointKey(stack)
	if err != nil {
		return nil, false, err
	}
	return s.read(ctx, key)
}

// WriteCheckpoint replaces a stack's checkpoint, all or nothing. It is stored as given.
func (s *Store) WriteCheckpoint(ctx context.Context, stack string, data []byte) error {
	key, err := s.checkpointKey(stack)
	if err != nil {
		return err
	}
	if err := s.ensureKey(ctx); err != nil {
		return err
	}
	if err := s.ensureMeta(ctx); err != nil {
		return err
	}
	return s.write(ctx, key, data)
}

// RemoveStack deletes a stack's history and checkpoint, if it has any.
func (s *Store) RemoveStack(ctx context.Context, stack string) error {
	key, err := s.checkpointKey(stack)
	if err != nil {
		return err
	}
	history, err := s.historyKeys(ctx, stack)
	if err == nil {
		err = s.trimHistory(ctx, stack, history, 0)
	}
	if err != nil {
		return err
	}
	return s.remove(ctx, key)
}

// Stacks returns the sorted names of the deployment's own stacks that have a checkpoint.
func (s *Store) Stacks(ctx context.Context) ([]string, error) {
	keys, err := s.listOwn(ctx, s.checkpointPrefix())
	if err != nil {
		return nil, err
	}
	var stacks []string
	for _, key := range keys {
		if stack, ok := strings.CutSuffix(strings.TrimPrefix(key, s.checkpointPrefix()), checkpointSuffix); ok {
			stacks = append(stacks, stack)
		}
	}
	slices.Sort(stacks)
	return stacks, nil
}

func (s *Store) checkpointPrefix() string { return pulumiStacksPrefix + s.deployment + "/" }

func (s *Store) checkpointKey(stack string) (string, error) {
	if stack == "" || strings.ContainsAny(stack, `/\`) {
		return "", fmt.Errorf("%q cannot name a stack", stack)
	}
	return s.checkpointPrefix() + stack + checkpointSuffix, nil
}

// ensureMeta writes the file that tells Pulumi that stacks are grouped by project.
func (s *Store) ensureMeta(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hasMeta {
		return nil
	}
	_, found, err := s.read(ctx, pulumiMetaKey)
	if err == nil && !found {
		err = s.writeMeta(ctx)
	}
	s.hasMeta = err == nil
	return err
}

func (s *Store) writeMeta(ctx context.Context) error {
	keys, err := s.list(ctx, pulumiStacksPrefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if !strings.Contains(strings.TrimPrefix(key, pulumiStacksPrefix), "/") {
			return nil // someone's stack in Pulumi's older layout, which the file would hide from them
		}
	}
	return s.write(ctx, pulumiMetaKey, []byte(pulumiMeta))
}

// removeUnusedMeta removes Pulumi's meta file once no stack is left, so that purging the last deployment empties the backend.
func (s *Store) removeUnusedMeta(ctx context.Context) error {
	keys, err := s.list(ctx, pulumiStacksPrefix)
	if err != nil || len(keys) > 0 {
		return err
	}
	return s.remove(ctx, pulumiMetaKey)
}
