package history

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// Sources returns a revision's sources, for desired.Restored.
func (l *Log) Sources(ctx context.Context, r *Revision) ([]*desired.Source, error) {
	var sources []*desired.Source
	// An object that has moved under --only is also in the source that was carried over, which comes later.
	seen := map[object.ID]bool{}
	for _, digest := range r.Sources {
		var stored storedSource
		if err := l.decode(ctx, digest, &stored); err != nil {
			return nil, err
		}
		// A source has a further record for the objects that CarryOverObjects has added.
		i := slices.IndexFunc(sources, func(source *desired.Source) bool { return source.Name == stored.Name })
		if i < 0 {
			i, sources = len(sources), append(sources, stored.settings())
		} else {
			sources[i].Secrets = append(sources[i].Secrets, stored.Secrets...)
		}
		source := sources[i]
		for _, digest := range stored.Objects {
			o, err := l.object(ctx, digest, source.Name)
			if err != nil {
				return nil, err
			}
			if !seen[o.ID()] {
				seen[o.ID()], source.Objects = true, append(source.Objects, o)
			}
		}
		if stored.Release != nil {
			if err := l.restoreRelease(ctx, source, stored.Release); err != nil {
				return nil, err
			}
		}
	}
	return sources, nil
}

// SourceWithRelease returns the revision's source that has the release with that key and digest, without its objects. It returns nil if there is none.
func (l *Log) SourceWithRelease(ctx context.Context, r *Revision, key, digest string) (*desired.Source, error) {
	for _, content := range r.Sources {
		var stored storedSource
		if err := l.decode(ctx, content, &stored); err != nil {
			return nil, err
		}
		if stored.Release != nil && stored.Release.Digest == digest && stored.Namespace+"/"+stored.Release.Name == key {
			source := stored.settings()
			return source, l.restoreRelease(ctx, source, stored.Release)
		}
	}
	return nil, nil
}

// restored stands for a path or a URL, of which only the kind of source still matters.
const restored = "restored"

func (s *storedSource) settings() *desired.Source {
	source := &desired.Source{
		Name: s.Name, Config: config.Source{Name: s.Name, Namespace: s.Namespace, CreateNamespace: &s.CreateNamespace, Timeout: s.Timeout, Settle: s.Settle},
		SkipsWait: s.SkipsWait, Wait: s.Wait, After: s.After, AfterApply: s.AfterApply, Depth: s.Depth, Secrets: s.Secrets,
	}
	if s.Kustomize {
		source.Config.Kustomize = restored
	}
	for _, condition := range s.Conditions {
		source.Conditions = append(source.Conditions, config.Condition(condition))
	}
	return source
}

func (l *Log) object(ctx context.Context, digest, source string) (*object.Object, error) {
	var stored storedObject
	if err := l.decode(ctx, digest, &stored); err != nil {
		return nil, err
	}
	o := &object.Object{Unstructured: &unstructured.Unstructured{Object: stored.Manifest}, Source: source, HasUnknownFields: stored.HasUnknownFields}
	var errs [3]error
	o.Ignored, errs[0] = restoreMarks(stored.Ignored)
	o.Hidden, errs[1] = restoreMarks(stored.Hidden)
	o.Adjusted, errs[2] = restoreMarks(stored.Adjusted)
	return o, errors.Join(errs[:]...)
}

func (l *Log) restoreRelease(ctx context.Context, source *desired.Source, stored *storedRelease) error {
	for _, hook := range stored.Hooks {
		o, err := l.object(ctx, hook.Object, source.Name)
		if err != nil {
			return err
		}
		source.Hooks = append(source.Hooks, render.Hook{Object: o, Events: hook.Events, Weight: hook.Weight, DeletePolicies: hook.DeletePolicies})
	}
	if stored.Rendering != nil {
		var err error
		stored.Rendering = stored.Rendering.WithTemplates(func(digest string) (text string) {
			if err == nil {
				err = l.decode(ctx, digest, &text)
			}
			return text
		})
		if err != nil {
			return err
		}
	}
	if source.Config.Release = stored.Name; source.Config.Kustomize == "" {
		source.Config.Chart = restored
	}
	source.Release = release.Restore(source.Config, stored.Rendering, stored.Digest)
	return nil
}
