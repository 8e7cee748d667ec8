package history

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

// Snapshot is the sources of a revision, without their CRDs. It is cheap to make, since only Put encodes a content, and only a new one.
type Snapshot struct {
	digest func([]byte) string
	config *config.Config
	mask   *redact.Mask

	// sources are digests, and carried the names of those that CarryOver has added.
	sources, carried []string
	contents         map[string]func() any
}

// NewSnapshot returns one without sources. Digest is keyed with the data key, and mask has the secrets of the run.
func NewSnapshot(digest func([]byte) string, cfg *config.Config, mask *redact.Mask) *Snapshot {
	return &Snapshot{digest: digest, config: cfg, mask: mask, contents: map[string]func() any{}}
}

// Digest is the same for snapshots that a rollback could not tell apart.
func (s *Snapshot) Digest() string {
	return s.digest([]byte(strings.Join(slices.Sorted(slices.Values(s.sources)), "")))
}

// manifest is an object as it is sent, with the digest that the planner gave it, if any.
type manifest struct {
	*object.Object
	digest string
}

func manifestOf(step *plan.Step) manifest {
	o := *step.Object
	o.Unstructured = step.Manifest()
	return manifest{&o, step.Digest()}
}

// Add adds a source that has been planned.
func (s *Snapshot) Add(source *desired.Source, steps []*plan.Step) {
	var manifests []manifest
	for _, step := range steps {
		if !step.Entry.IsCRD() && step.Manifest() != nil {
			manifests = append(manifests, manifestOf(step))
		}
	}
	s.add(source, manifests)
}

func (s *Snapshot) add(source *desired.Source, manifests []manifest) {
	given := source.Config
	stored := storedSource{
		Name: source.Name, Namespace: given.Namespace, CreateNamespace: given.CreateNamespace == nil || *given.CreateNamespace,
		Kustomize: given.Kind() == config.KustomizeSource, SkipsWait: source.SkipsWait, Wait: source.Wait, Timeout: given.Timeout,
		Settle: given.Settle, After: source.After, AfterApply: source.AfterApply, Depth: source.Depth,
	}
	for _, condition := range source.Conditions {
		stored.Conditions = append(stored.Conditions, storedCondition(condition))
	}
	for _, m := range manifests {
		stored.Objects = append(stored.Objects, s.addObject(m))
	}
	if source.Release != nil {
		stored.Release = s.addRelease(source)
	}
	digest := s.digestOf(stored)
	s.sources = append(s.sources, digest)
	s.contents[digest] = func() any {
		stored.Secrets = s.secretsOf(source, manifests)
		return stored
	}
}

func (s *Snapshot) digestOf(content any) string {
	data, _ := json.Marshal(content) // the planner has encoded all of it before
	return s.digest(data)
}

func (s *Snapshot) addObject(m manifest) string {
	content := func() any {
		return storedObject{m.Unstructured.Object, storeMarks(m.Ignored), storeMarks(m.Hidden), storeMarks(m.Adjusted), m.HasUnknownFields}
	}
	if m.digest == "" {
		m.digest = s.digestOf(content())
	}
	s.contents[m.digest] = content
	return m.digest
}

func (s *Snapshot) addRelease(source *desired.Source) *storedRelease {
	rendering, digest := source.Release.Content()
	stored := &storedRelease{Name: cmp.Or(source.Config.Release, source.Name), Digest: digest}
	for _, hook := range source.Hooks {
		stored.Hooks = append(stored.Hooks, storedHook{s.addObject(manifest{Object: hook.Object}), hook.Events, hook.Weight, hook.DeletePolicies})
	}
	if rendering != nil {
		stored.Rendering = rendering.WithTemplates(func(text string) string {
			digest := s.digest([]byte("template " + text))
			s.contents[digest] = func() any { return text }
			return digest
		})
		stored.Rendering.Revision = 0
		stored.Rendering.Review = nil // a run that only adds it makes no revision
	}
	return stored
}

// secretsOf leaves out those of the run's secrets that are not in the source, such as the password of a registry.
func (s *Snapshot) secretsOf(source *desired.Source, manifests []manifest) []string {
	var objects []any
	for _, m := range manifests {
		objects = append(objects, m.Unstructured.Object)
	}
	for _, hook := range source.Hooks {
		objects = append(objects, hook.Object.Object)
	}
	objects = slices.DeleteFunc(objects, func(o any) bool { return !s.mask.MayHold(o) })
	secrets, known := slices.Clone(source.Secrets), &redact.Mask{}
	for _, secret := range s.config.Secrets() {
		one := &redact.Mask{}
		if one.Add(secret); one.MayHold(objects) {
			secrets = append(secrets, secret)
		}
	}
	// A secret from elsewhere, as from a lookup, is known only by the text around it.
	known.Add(secrets...)
	fieldpath.Walk(objects, func(_ fieldpath.Path, value any) bool {
		if text, isText := value.(string); isText && s.mask.Contains(known.Text(text)) {
			secrets = append(secrets, text)
		}
		return true
	})
	return slices.Compact(slices.Sorted(slices.Values(secrets)))
}

// CarryOver adds those sources of an earlier revision that the run has not looked at.
func (s *Snapshot) CarryOver(ctx context.Context, l *Log, from *Revision, carries func(source string) bool) error {
	carriedBefore := slices.Clone(s.carried)
	for _, digest := range from.Sources {
		var source storedSource
		if err := l.decode(ctx, digest, &source); err != nil {
			return err
		}
		if !carries(source.Name) || slices.Contains(carriedBefore, source.Name) {
			continue
		}
		s.sources, s.carried = append(s.sources, digest), append(s.carried, source.Name)
		for _, part := range append(source.parts(), digest) {
			s.contents[part] = nil // it is stored already
		}
	}
	return nil
}

// CarryOverObjects adds single objects as an earlier revision has them, in a further record of their source.
// Wanted holds their IDs by source, and the result those that the revision lacks.
func (s *Snapshot) CarryOverObjects(ctx context.Context, l *Log, from *Revision, wanted map[string][]object.ID) (map[string][]object.ID, error) {
	missing := maps.Clone(wanted)
	for _, digest := range from.Sources {
		var source storedSource
		if err := l.decode(ctx, digest, &source); err != nil {
			return nil, err
		}
		all := source.Objects
		source.Objects, source.Release = nil, nil
		for _, part := range all {
			if len(missing[source.Name]) == 0 {
				break
			}
			o, err := l.object(ctx, part, source.Name)
			if err != nil {
				return nil, err
			}
			if i := slices.Index(missing[source.Name], o.ID()); i >= 0 {
				missing[source.Name] = slices.Delete(slices.Clone(missing[source.Name]), i, i+1)
				source.Objects, s.contents[part] = append(source.Objects, part), nil // it is stored already
			}
		}
		if len(source.Objects) > 0 {
			digest = s.digestOf(source)
			s.sources, s.contents[digest] = append(s.sources, digest), func() any { return source }
		}
	}
	return missing, nil
}
