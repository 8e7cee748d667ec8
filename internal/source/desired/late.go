package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// loadWithOutputs loads even a source that lacks outputs, with placeholders, as far as that goes. So its
// remote inputs are checked, and every expression in its files is found. Then it holds the source.
func (b *builder) loadWithOutputs(ctx context.Context, env render.Env, source *Source) error {
	probe, err := b.resolve(ctx, source)
	env.Evaluate = probe.evaluate
	loads := err == nil && probe.resolved.IsLocated()
	if err == nil && !loads && len(probe.reader.Use().Pending) == 0 {
		err = errAddressUnknown
	}
	if loads {
		err = source.load(ctx, env)
	}
	if sandbox.From(ctx) != nil {
		source.StandIns = probe.standInsOf(source)
	}
	if source.Uses = probe.reader.Use(); loads && err == nil && len(source.Uses.Pending) == 0 {
		err = b.findShortSecrets(ctx, env, source, probe)
	}
	source.UsedSecrets = probe.resolved.UsedSecrets()
	if unread := probe.resolved.UnreadSecrets(); b.secretNeed(source) != secretstore.All {
		source.unreadSecrets = unread
	} else if unread != nil && err != nil {
		return err // no other source brings it, and a deferred source must not fail in mid-run
	}
	blocker, isWaiting := b.opts.Waiting[source.Name]
	if !isWaiting && len(source.Uses.Pending) == 0 {
		return err
	}
	// An error that neither a placeholder nor a stale value can have caused stands.
	_, isFetch := errors.AsType[*fetch.Error](err)
	if blocker == nil && err != nil && (source.Uses.Failed || isFetch || loads && source.Config.Kind() == config.ChartSource && !source.Config.Substitute) {
		return err
	}
	source.sketch = source.Objects
	source.Waiting, source.Blocker, source.Objects, source.chart, source.kustomization = true, blocker, nil, nil, nil
	return ctx.Err()
}

// resolve fills in the secrets and outputs in the source's settings, and returns what evaluates the expressions in its files.
func (b *builder) resolve(ctx context.Context, source *Source) (*shortSecretProbe, error) {
	reader := b.opts.Outputs.Reader(b.mask)
	resolved, err := b.config.Resolve(source.Name, reader, secretstore.NewReader(ctx, b.secretNeed(source)))
	source.configure(resolved.Source)
	source.outputs, source.transforms = reader, resolved.Transforms
	return &shortSecretProbe{config: b.config, resolved: resolved, reader: reader}, err
}

// Blocker is an error of a source that may go once its needs are done.
type Blocker struct {
	Err error
	// LooksUp says that any of its needs may repair it, and not only those whose outputs it uses.
	LooksUp bool
	// LacksSecrets says that no need can. A stand-in for a secret may have caused it, so it is only a warning.
	LacksSecrets bool
}

// Repairable returns, by source, those of the errors joined in err that may be blockers.
func (s *Set) Repairable(err error) map[string]*Blocker {
	repairable := map[string]*Blocker{}
	for name, own := range fault.BySource(err) {
		source := s.Source(name)
		if source == nil || source.Waiting || len(source.Uses.Pending) > 0 {
			continue
		}
		if looksUp := source.failsWithoutCluster || source.LooksUp && len(source.DependsOn()) > 0; looksUp || len(source.Uses.Sources) > 0 {
			repairable[name] = &Blocker{Err: own, LooksUp: looksUp}
		}
	}
	return repairable
}

// NotRendered is the warning about a source that is waiting.
func (s *Source) NotRendered() string {
	if s.Blocker != nil && s.Blocker.LacksSecrets {
		return fmt.Sprintf("%s: not rendered, since %s; so far: %s", s.Name, s.UnreadSecrets(), sandbox.WithoutStandIns(fault.List(s.Blocker.Err)[0].Message))
	} else if s.Blocker != nil {
		return fmt.Sprintf("%s: not rendered, since it may need what is not in the cluster yet; so far: %s", s.Name, fault.List(s.Blocker.Err)[0].Message)
	}
	return fmt.Sprintf("%s: not rendered, since it needs the outputs of %s", s.Name, strings.Join(s.Uses.Pending, ", "))
}

// Settles reports whether a plan of the set decides on the objects that a source had. Those of a waiting source stand.
func (s *Set) Settles(source string) bool {
	return s.Selects(source) && !s.IsWaiting(source) && (s.late == "" || s.late == source)
}

// IsWaiting is false for a name that is not in the config.
func (s *Set) IsWaiting(source string) bool {
	found := s.Source(source)
	return found != nil && found.Waiting
}

// BuildLate renders one source again, in mid-run. In the new set only that source is selected, and the
// others are as they were. The two sets share their objects.
func (s *Set) BuildLate(ctx context.Context, name string, cfg *config.Config, live *session.Session, opts Options) (*Set, error) {
	late := &Set{Needs: s.Needs.Clone(), only: s.only, selection: s.selection, late: name, mask: s.mask}
	b := &builder{Set: late, config: cfg, live: live, opts: opts}
	b.opts.Waiting = nil
	for _, earlier := range s.Sources {
		source := new(*earlier)
		source.Selected = false
		if earlier.Name == name {
			source = NewSource(cfg, earlier.Config)
			source.Wait, source.Depth, source.ConfigOrder, b.work = earlier.Wait, earlier.Depth, earlier.ConfigOrder, []*Source{source}
		}
		late.Sources = append(late.Sources, source)
	}
	if err := b.build(ctx); err != nil {
		return nil, err
	}
	if source := late.Source(name); source.Waiting {
		return nil, fmt.Errorf("the outputs of %s are still not known; run again", strings.Join(source.Uses.Pending, ", "))
	}
	return late, nil
}

// With returns a copy of the set that has the source which late was built for.
func (s *Set) With(late *Set) *Set {
	merged, source := new(*s), late.Source(late.late)
	merged.Sources, merged.Kinds, merged.Needs = slices.Clone(s.Sources), late.Kinds, late.Needs
	merged.Sources[slices.Index(s.Sources, s.Source(late.late))] = source
	declared := func(namespace *object.Object) bool {
		return slices.ContainsFunc(slices.Concat(source.Objects, late.Namespaces), func(o *object.Object) bool { return o.ID() == namespace.ID() })
	}
	merged.Namespaces = append(slices.DeleteFunc(slices.Clone(s.Namespaces), declared), late.Namespaces...)
	return merged
}
