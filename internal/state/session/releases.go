package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

const releaseFormat = 1

// Release is what is stored, encrypted, of a chart's release.
type Release struct {
	Rendered *render.Release
	// DeleteHooks are kept as transformed, because destroy renders nothing.
	DeleteHooks []render.Hook
	// Secrets are the values to keep out of those hooks' errors and logs.
	Secrets []string
}

type storedRelease struct {
	Version     int             `json:"version"`
	Rendered    *render.Release `json:"rendered"`
	DeleteHooks []storedHook    `json:"deleteHooks,omitempty"`
	Secrets     []string        `json:"secrets,omitempty"`
}

type storedHook struct {
	Object         *unstructured.Unstructured `json:"object"`
	Events         []string                   `json:"events"`
	Weight         int                        `json:"weight,omitempty"`
	DeletePolicies []string                   `json:"deletePolicies,omitempty"`
}

func releaseName(key string) string { return "releases/" + key }

// ReadRelease returns the zero Release for one that is not stored.
func (s *Session) ReadRelease(ctx context.Context, key string) (Release, error) {
	record, known := s.Inventory.Releases[key]
	if !known {
		return Release{}, nil
	}
	data, found, err := s.Store.ReadSealed(ctx, releaseName(key))
	if err != nil || !found {
		return Release{}, err
	}
	var stored storedRelease
	if err := json.Unmarshal(data, &stored); err != nil {
		return Release{}, fmt.Errorf("the stored release %s is damaged: %w; restore the state from a backup", key, err)
	}
	if stored.Version > releaseFormat {
		return Release{}, fmt.Errorf("the stored release %s has format %d; upgrade kdeploy", key, stored.Version)
	}
	release := Release{Rendered: stored.Rendered, Secrets: stored.Secrets}
	for _, hook := range stored.DeleteHooks {
		release.DeleteHooks = append(release.DeleteHooks, render.Hook{
			Object: &object.Object{Unstructured: hook.Object, Source: record.Source},
			Events: hook.Events, Weight: hook.Weight, DeletePolicies: hook.DeletePolicies,
		})
	}
	return release, nil
}

// WriteRelease stores a render with the delete hooks among hooks.
func (s *Session) WriteRelease(ctx context.Context, key string, rendered *render.Release, hooks []render.Hook, secrets []string) error {
	stored := storedRelease{Version: releaseFormat, Rendered: rendered}
	for _, hook := range hooks {
		if slices.Contains(hook.Events, "pre-delete") || slices.Contains(hook.Events, "post-delete") {
			stored.DeleteHooks = append(stored.DeleteHooks, storedHook{hook.Object.Unstructured, hook.Events, hook.Weight, hook.DeletePolicies})
			stored.Secrets = secrets
		}
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return s.patiently(ctx, func() error { return s.Store.WriteSealed(ctx, releaseName(key), data) })
}

// RemoveRelease drops a release from the store and from the inventory in memory.
func (s *Session) RemoveRelease(ctx context.Context, key string) error {
	if err := s.Store.Remove(ctx, releaseName(key)); err != nil {
		return err
	}
	delete(s.Inventory.Releases, key)
	return nil
}
