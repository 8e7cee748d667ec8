package project

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

const (
	// recordName is sealed, because a backend's URL may hold a password.
	recordName    = "projects"
	recordVersion = 1
)

// record is what it takes to destroy the deployment's projects once the config no longer has them.
type record struct {
	Version int `json:"version"`
	// Stacks are by Stack.Key, as in the inventory.
	Stacks map[string]recordedStack `json:"stacks"`
}

// recordedStack has paths that start at the config's folder.
type recordedStack struct {
	Backend string `json:"backend"`
	Project string `json:"project"`
	Name    string `json:"name"`
	Dir     string `json:"dir,omitempty"`
	Runtime string `json:"runtime,omitempty"`
	Depth   int    `json:"depth,omitempty"`
}

func readRecord(ctx context.Context, s *session.Session) (map[string]recordedStack, error) {
	stored := record{Version: recordVersion, Stacks: map[string]recordedStack{}}
	data, found, err := s.Store.ReadSealed(ctx, recordName)
	if found {
		err = json.Unmarshal(data, &stored)
	}
	if stored.Version > recordVersion {
		return nil, fmt.Errorf("the record of Pulumi projects has format %d, and this kdeploy reads up to %d; upgrade kdeploy", stored.Version, recordVersion)
	}
	return stored.Stacks, err
}

// Recorded returns the stacks that the deployment has run, the deepest first.
func Recorded(ctx context.Context, cfg *config.Config, s *session.Session) ([]*Stack, error) {
	if len(s.Inventory.Projects) == 0 {
		return nil, nil
	}
	recorded, err := readRecord(ctx, s)
	if err != nil {
		return nil, err
	}
	var stacks []*Stack
	for key, source := range s.Inventory.Projects {
		entry, found := recorded[key]
		if !found {
			return nil, fmt.Errorf("the state lists the stack %s, and has lost its record; run kdeploy forget %s, which leaves the stack as it is", key, source)
		}
		stack := &Stack{Source: source, Depth: entry.Depth, project: entry.Project, name: entry.Name, runtime: entry.Runtime, key: key}
		if entry.Dir != "" {
			if stack.dir, err = absolute(cfg.Dir, entry.Dir); err != nil {
				return nil, err
			}
		}
		if err := stack.setBackend(entry.Backend, cfg.Dir, cfg.Dir); err != nil {
			return nil, err
		}
		stacks = append(stacks, stack)
	}
	slices.SortFunc(stacks, func(a, b *Stack) int { return cmp.Or(b.Depth-a.Depth, cmp.Compare(a.Key(), b.Key())) })
	return stacks, nil
}

// IsRecorded reports whether the state lists the stack, and for which source.
func (s *Stack) IsRecorded(state *session.Session) (source string, listed bool) {
	state.WithInventory(func(inv *inventory.Inventory) { source, listed = inv.Projects[s.Key()] })
	return source, listed
}

// Record adds stacks that exist to the state, before they are updated. The caller saves the inventory.
func Record(ctx context.Context, cfg *config.Config, s *session.Session, stacks []*Stack) error {
	if len(stacks) == 0 {
		return nil
	}
	before, err := readRecord(ctx, s)
	if err != nil {
		return err
	}
	after, sources := maps.Clone(before), map[string]string{}
	s.WithInventory(func(inv *inventory.Inventory) { maps.Copy(sources, inv.Projects) })
	maps.DeleteFunc(after, func(key string, _ recordedStack) bool { return sources[key] == "" })
	for _, stack := range stacks {
		entry := recordedStack{Backend: stack.backend, Project: stack.project, Name: stack.name, Runtime: stack.runtime, Depth: stack.Depth}
		if strings.HasPrefix(stack.location, "file://") {
			entry.Backend = stack.location
		}
		if stack.dir != "" {
			entry.Dir = relativeTo(cfg.Dir, stack.dir)
		}
		after[stack.Key()], sources[stack.Key()] = entry, stack.Source
	}
	if !maps.Equal(before, after) {
		data, err := json.Marshal(record{recordVersion, after})
		if err == nil {
			err = s.RetryWrite(ctx, func() error { return s.Store.WriteSealed(ctx, recordName, data) })
		}
		if err != nil {
			return err
		}
	}
	s.WithInventory(func(inv *inventory.Inventory) { inv.Projects = sources })
	return nil
}
