package state

import (
	"context"
	"path"
	"slices"
	"strings"
)

const (
	pulumiHistoryPrefix = ".pulumi/history/"
	// HistoryLimit is the number of updates that are kept of each stack.
	HistoryLimit = 10
)

// Update is one entry of a stack's history, as Pulumi wrote it. Names sort by time.
type Update struct {
	Name string
	Data []byte
}

func (s *Store) historyPrefix() string { return pulumiHistoryPrefix + s.deployment + "/" }

// ReadHistory returns a stack's updates, oldest first.
func (s *Store) ReadHistory(ctx context.Context, stack string) ([]Update, error) {
	keys, err := s.historyKeys(ctx, stack)
	if err != nil {
		return nil, err
	}
	var updates []Update
	for _, key := range keys {
		data, found, err := s.read(ctx, key)
		if err != nil {
			return nil, err
		}
		if found { // a run may have dropped it since the listing
			updates = append(updates, Update{path.Base(key), data})
		}
	}
	return updates, nil
}

// AddToHistory stores an update, and drops the stack's oldest beyond HistoryLimit.
func (s *Store) AddToHistory(ctx context.Context, stack string, update Update) error {
	keys, err := s.historyKeys(ctx, stack)
	if err != nil {
		return err
	}
	key := s.historyPrefix() + stack + "/" + update.Name
	if err := s.write(ctx, key, update.Data); err != nil {
		return err
	}
	if !slices.Contains(keys, key) {
		keys = append(keys, key)
	}
	return s.trimHistory(ctx, stack, keys, HistoryLimit)
}

// trimHistory removes all but the last of a stack's keys.
func (s *Store) trimHistory(ctx context.Context, stack string, keys []string, keep int) (err error) {
	for err == nil && len(keys) > keep {
		if err = s.remove(ctx, keys[0]); err == nil {
			keys = keys[1:]
		}
	}
	s.historyMu.Lock()
	defer s.historyMu.Unlock()
	s.history[stack] = keys
	return err
}

// historyKeys lists all stacks at its first call, because in the cluster one stack's listing costs as much.
func (s *Store) historyKeys(ctx context.Context, stack string) ([]string, error) {
	s.historyMu.Lock()
	defer s.historyMu.Unlock()
	if s.history == nil {
		keys, err := s.list(ctx, s.historyPrefix())
		if err != nil {
			return nil, err
		}
		slices.Sort(keys)
		s.history = map[string][]string{}
		for _, key := range keys {
			name, _, _ := strings.Cut(strings.TrimPrefix(key, s.historyPrefix()), "/")
			s.history[name] = append(s.history[name], key)
		}
	}
	return slices.Clone(s.history[stack]), nil
}
