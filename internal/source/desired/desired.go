// Package desired turns a config into the objects that it asks for: rendered,
// transformed, merged, validated and ordered.
package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/internal/validate"
)

// Options say how to build a Set.
type Options struct {
	// Only selects sources. The others are still rendered, so that an object that moved to one is not pruned.
	Only []string
	// Offline reads remote inputs from the cache, and Pin writes cluster.lock.
	Offline, Pin bool
	Edits        []Edit
}

// Edit is a transform written in Go.
type Edit struct {
	Name  string
	Apply func(ctx context.Context, source string, u *unstructured.Unstructured) error
}

// Set is everything that a config asks for.
type Set struct {
	// Sources are in the config's order.
	Sources []*Source
	// Namespaces are created because a source uses them and none declares them.
	Namespaces []*object.Object
	// Kinds are those that the set's CRDs define.
	Kinds    Definitions
	Warnings []string
	Pins     int

	only []string
	mask *redact.Mask
}

// Source is a source with its objects, and its settings filled in.
type Source struct {
	Config   config.Source
	Name     string
	Selected bool
	Timeout  time.Duration
	// Wait is also true for a source that another needs.
	Wait       bool
	Conditions []config.Condition

	Objects []*object.Object
	// CRDs must be established before the source starts. Other sources may own them.
	CRDs []object.ID
	// After names the sources that must be finished first, and AfterApply those that must be applied.
	After, AfterApply []string
	Depth             int

	Hooks   []render.Hook
	Secrets []string
	// Release is nil except for charts.
	Release *release.Release

	chart       *render.Chart
	chartOutput *render.Output
	// fetchErr is set for a source that is unavailable.
	fetchErr error
}

// Selects reports whether --only includes a source, which need not be in the config any more.
func (s *Set) Selects(source string) bool { return len(s.only) == 0 || slices.Contains(s.only, source) }

// Source returns nil for a name that is not in the config.
func (s *Set) Source(name string) *Source {
	if i := slices.IndexFunc(s.Sources, func(source *Source) bool { return source.Name == name }); i >= 0 {
		return s.Sources[i]
	}
	return nil
}

// Objects returns every source's objects, without hooks.
func (s *Set) Objects() []*object.Object {
	var all []*object.Object
	for _, source := range s.Sources {
		all = append(all, source.Objects...)
	}
	return all
}

// Offline builds a Set without a cluster. Its errors show no secret.
func Offline(ctx context.Context, cfg *config.Config, opts Options) (*Set, error) {
	mask := &redact.Mask{}
	set, err := Build(ctx, cfg, nil, mask, opts)
	if err != nil {
		return nil, fault.Masked(err, mask.Text)
	}
	for i, warning := range set.Warnings {
		set.Warnings[i] = mask.Text(warning)
	}
	return set, nil
}

// Empty is the Set that destroy plans with.
func Empty(inv *inventory.Inventory, only []string) (*Set, error) {
	set := &Set{only: only}
	return set, set.checkOnly(inv.Sources())
}

// Build builds a Set, for the cluster of live unless that is nil. It adds the
// secrets that it finds to mask, also when it fails.
func Build(ctx context.Context, cfg *config.Config, live *session.Session, mask *redact.Mask, opts Options) (_ *Set, err error) {
	defer func() { mask.Add(cfg.Secrets()...) }()
	set := newSet(cfg, mask, opts.Only)
	var deployed []string
	if live != nil {
		deployed = live.Inventory.Sources()
	}
	if err := set.checkOnly(deployed); err != nil {
		return nil, err
	}
	fetcher, err := fetch.New(fetch.Options{LockFile: filepath.Join(cfg.Dir, "cluster.lock"), Offline: opts.Offline, Pin: opts.Pin})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, fetcher.Close()) }()

	b := &builder{Set: set, config: cfg, live: live, fetcher: fetcher, edits: opts.Edits}
	for _, stage := range []func(context.Context) error{b.render, b.transform, b.dropDuplicates, b.merge, b.coverUnavailable, b.validate, b.order} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	if opts.Pin {
		set.Pins, err = fetcher.WriteLock()
	}
	return set, err
}

type builder struct {
	*Set
	config  *config.Config
	live    *session.Session
	fetcher *fetch.Fetcher
	edits   []Edit

	lookedUpMu sync.Mutex
	// lookedUp holds the data of the Secrets that charts have read from the cluster.
	lookedUp []string
}

func newSet(cfg *config.Config, mask *redact.Mask, only []string) *Set {
	set := &Set{only: only, mask: mask, Warnings: cfg.Warnings()}
	for _, given := range cfg.Sources {
		if given.Enabled != nil && !*given.Enabled {
			continue
		}
		source := &Source{
			Config: given, Name: given.Name, Selected: set.Selects(given.Name),
			Timeout: cfg.SourceTimeout(given), Wait: cfg.Wait == nil || *cfg.Wait,
		}
		source.Config.Namespace = cmp.Or(given.Namespace, defaultNamespace)
		if given.Chart != "" {
			source.Release = release.New(source.Config)
		}
		if given.Wait != nil {
			source.Wait, source.Conditions = !given.Wait.Skip, given.Wait.Conditions
		}
		set.Sources = append(set.Sources, source)
	}
	return set
}

// checkOnly accepts the config's sources, and deployed ones that have left it.
func (s *Set) checkOnly(deployed []string) error {
	known := slices.Clone(deployed)
	for _, source := range s.Sources {
		known = append(known, source.Name)
	}
	slices.Sort(known)
	for _, name := range s.only {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--only %s: there is no such source; choose from %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

func (b *builder) validate(ctx context.Context) error {
	objects := b.Objects()
	var errs []error
	for _, source := range b.Sources {
		objects = append(objects, hookObjects(source)...)
		for _, condition := range source.Conditions {
			if source.fetchErr == nil && !slices.ContainsFunc(source.Objects, func(o *object.Object) bool { return ready.Matches(condition, o.ID()) }) {
				errs = append(errs, fault.WithSource(source.Name, fmt.Errorf("wait: no %s of this source matches the condition %s; check its kind and name",
					strings.TrimSpace(condition.Kind+" "+condition.Name), condition.Condition)))
			}
		}
	}
	for _, problem := range validate.Objects(ctx, objects) {
		if !b.leftToServer(problem) {
			errs = append(errs, fault.WithSource(problem.Source, problem.Err))
		}
	}
	return errors.Join(append(errs, ctx.Err())...)
}

func hookObjects(source *Source) []*object.Object {
	var objects []*object.Object
	for _, hook := range source.Hooks {
		objects = append(objects, hook.Object)
	}
	return objects
}
