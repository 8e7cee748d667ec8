// Package desired turns a config into the objects that it asks for: rendered,
// transformed, merged, validated and ordered.
package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/internal/validate"
)

// Options say how to build a Set.
type Options struct {
	// Only selects sources. The others are still rendered, so that an object that moved to one is not pruned.
	Only []string
	// Selection is what Only was resolved from. It words the remedy where a run needs another source.
	Selection selection.Selection
	// Upgrade names charts to render again, with new generated values.
	Upgrade []string
	// Secrets says which secrets the selected sources require. The others require none.
	Secrets secretstore.Need
	// Offline reads remote inputs from the cache.
	Offline bool
	Edits   []Edit
	// Outputs is nil where none are known.
	Outputs *output.Table
	// Waiting names the sources to leave unrendered. One that only lacks outputs has no Blocker.
	Waiting map[string]*Blocker
	// NoClusterYet says that the run is about to make the cluster, where a chart that fails so far may render.
	NoClusterYet bool
	// FindGenerated is as in render.Env.
	FindGenerated bool
	// SkipValuesReview leaves out the warnings about values that a chart ignores.
	SkipValuesReview bool
	// Tests says which test hooks the selected charts get.
	Tests Tests

	// Tolerates reports whether the set can do without a source that fails. That one is then waiting, with the error as its Blocker.
	Tolerates func(*Source, error) bool
	// Past says that the config is an earlier commit's, in a temporary folder.
	Past bool
	// Like returns a set whose charts give their generated values to those of the same release. It may block until that is built.
	Like func() *Set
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
	// Needs has the dependencies that the config states: needs, and the use of an output.
	Needs *graph.Graph
	// Revision is set for a set that a rollback restores, and Undo for one that reverses a run.
	Revision int
	Undo     *Undo

	only      []string
	selection selection.Selection
	// late is the source that this set was built for in mid-run.
	late string
	mask *redact.Mask
}

// Source is a source with its objects, and its settings filled in.
type Source struct {
	Config   config.Source
	Name     string
	Selected bool
	Timeout  time.Duration
	Settle   time.Duration
	// SkipsWait is the config's wait: false. Wait is true all the same for a source that another needs.
	SkipsWait, Wait bool
	Conditions      []config.Condition

	Objects []*object.Object
	// CRDs must be established before the source starts. Other sources may own them.
	CRDs []object.ID
	// After names the sources that must be finished first, and AfterApply those that must be applied.
	After, AfterApply []string
	Depth             int
	ConfigOrder       ConfigOrder

	Hooks []render.Hook
	// Tests are empty unless Options.Tests asks for them.
	Tests   []render.Hook
	Secrets []string
	// derived are the texts that were made with a secret which the mask would not find in them.
	derived []string
	// UsedSecrets holds, by name, the config's secrets in the source, and what expressions have made of them.
	UsedSecrets   map[string][]string
	unreadSecrets []error
	// StandIns are those that a sandbox has put into the source's settings and files.
	StandIns []string
	// Release is nil except for charts, and for kustomizations with helmCharts.
	Release *release.Release

	// HandedOver is set for a source that another tool has. It has no objects.
	HandedOver *HandedOver

	// Uses says whose outputs the source uses, and LooksUp that its chart reads objects other than its own.
	Uses    output.Use
	LooksUp bool
	// Waiting is set for a deferred source that cannot be rendered before the sources that it needs are done. It has no objects.
	Waiting bool
	Blocker *Blocker

	// outputs has answered the source's expressions. It is nil for a source that was restored.
	outputs             *output.Reader
	failsWithoutCluster bool
	transforms          []config.Transform
	chart               *render.Chart
	// kustomization is set only if it has charts. It is then built when charts are rendered.
	kustomization *render.Kustomization
	chartOutput   *render.Output
	// sketch holds the objects of a waiting source as they load with placeholders. It only guides the order of the sources.
	sketch []*object.Object
	// fetchErr is set for a source that is unavailable.
	fetchErr error
}

// Selects reports whether the run includes a source, which need not be in the config any more.
func (s *Set) Selects(source string) bool { return s.only == nil || slices.Contains(s.only, source) }

// HowToSelect is the remedy for a run that needs a source which is not selected.
func (s *Set) HowToSelect(source string) string { return s.selection.HowToInclude(source) }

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
		return nil, fault.Masked(err, mask.Message)
	}
	for _, source := range set.Sources {
		if source.Waiting && source.Selected {
			set.Warnings = append(set.Warnings, source.NotRendered())
		}
	}
	for i, warning := range set.Warnings {
		set.Warnings[i] = mask.Message(warning)
	}
	return set, nil
}

// Empty is the Set that destroy plans with.
func Empty(only []string) *Set { return &Set{only: only} }

// Build builds a Set, for the cluster of live unless that is nil. It adds the secrets that it finds to mask, also
// when it fails. A source is waiting if it lacks outputs, or has an error that its needs may repair.
func Build(ctx context.Context, cfg *config.Config, live *session.Session, mask *redact.Mask, opts Options) (*Set, error) {
	ctx = secretstore.Once(ctx)
	for {
		set := newSet(cfg, mask, opts.Only)
		set.selection = opts.Selection
		b := &builder{Set: set, config: cfg, live: live, opts: opts, work: set.withObjects()}
		err := b.build(ctx)
		if err == nil {
			return set, nil
		}
		more := set.Repairable(err)
		maps.Copy(more, b.blockersForSecrets(err))
		for name, own := range fault.BySource(err) {
			if source := set.Source(name); source != nil && opts.Tolerates != nil && opts.Tolerates(source, own) {
				more[name] = &Blocker{Err: own}
			}
		}
		maps.DeleteFunc(more, func(name string, _ *Blocker) bool { _, listed := opts.Waiting[name]; return listed })
		if len(more) == 0 || ctx.Err() != nil {
			return nil, b.withStandInHints(err)
		}
		maps.Copy(more, opts.Waiting)
		opts.Waiting = more
	}
}

func (b *builder) build(ctx context.Context) (err error) {
	defer func() { b.mask.Add(b.config.Secrets()...) }()
	if b.late == "" {
		if err := b.checkUpgrade(); err != nil {
			return err
		}
	}
	lockFile := filepath.Join(b.config.Dir, "cluster.lock")
	if err := sandbox.From(ctx).Check(lockFile); err != nil {
		return fmt.Errorf("%s: %w", lockFile, err)
	}
	b.fetcher, err = fetch.New(fetch.Options{LockFile: lockFile, Offline: b.opts.Offline, PastPins: b.opts.Past})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.fetcher.Close()) }()

	for _, stage := range []func(context.Context) error{
		b.markRecordedHandovers, b.render, b.skipHandedOver, b.checkReleases, b.transform, b.checkNamesKnown, b.findHandovers,
		b.checkGenerated, b.dropDuplicates, b.merge, b.coverUnavailable, b.validate, b.order, b.markSecretNames,
	} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

type builder struct {
	*Set
	config  *config.Config
	live    *session.Session
	fetcher *fetch.Fetcher
	opts    Options
	// work are the sources to render. The others have no objects, or are rendered already.
	work []*Source

	lookedUpMu sync.Mutex
	// lookedUp holds the data of the Secrets that charts have read from the cluster.
	lookedUp []string
}

func newSet(cfg *config.Config, mask *redact.Mask, only []string) *Set {
	set := &Set{only: only, mask: mask, Warnings: cfg.Warnings()}
	for _, given := range EnabledSources(cfg) {
		source := NewSource(cfg, given)
		source.Selected, set.Sources = set.Selects(given.Name), append(set.Sources, source)
	}
	return set
}

// NewSource returns a selected source with its settings, and without objects.
func NewSource(cfg *config.Config, given config.Source) *Source {
	source := &Source{Name: given.Name, Selected: true, Timeout: cfg.SourceTimeout(given), Settle: cfg.SourceSettle(given), Wait: cfg.Wait == nil || *cfg.Wait}
	if given.Wait != nil {
		source.Wait = !given.Wait.Skip
	}
	source.SkipsWait = !source.Wait
	source.configure(given)
	return source
}

// configure is called again once the outputs are filled in.
func (s *Source) configure(given config.Source) {
	s.Config = given
	s.Config.Namespace = cmp.Or(given.Namespace, defaultNamespace)
	if given.Kind() == config.ChartSource {
		s.Release = release.New(s.Config)
	}
	if given.Wait != nil {
		s.Conditions = given.Wait.Conditions
	}
}

// withObjects leaves out the Pulumi stacks.
func (s *Set) withObjects() []*Source {
	return slices.DeleteFunc(slices.Clone(s.Sources), func(source *Source) bool { return source.Config.IsStack() })
}

func (b *builder) checkUpgrade() error {
	for _, name := range b.opts.Upgrade {
		if source := b.Source(name); source == nil || !source.mayHaveChart() || !source.Selected {
			return fmt.Errorf("--upgrade %s: this run has no chart of that name", name)
		}
	}
	return nil
}

// checkReleases finds what the config alone cannot show, since a namespace may come from an output.
func (b *builder) checkReleases(context.Context) error {
	owners := map[string]string{}
	for _, source := range b.Sources {
		if source.Release == nil || source.Waiting {
			continue
		}
		key := source.Release.Key()
		if owner, taken := owners[key]; taken {
			return fmt.Errorf("the sources %q and %q both install the release %s; change the release or the namespace of one of them", owner, source.Name, key)
		}
		owners[key] = source.Name
	}
	return nil
}

func (b *builder) validate(ctx context.Context) error {
	// Of the other sources only the CRDs matter, which are read and not changed.
	objects := slices.DeleteFunc(b.Objects(), func(o *object.Object) bool { return b.late != "" && o.Source != b.late && !o.ID().IsCRD() })
	var errs []error
	for _, source := range b.work {
		objects = append(objects, hookObjects(source)...)
		for _, condition := range source.Conditions {
			if !source.isUnknown() && !slices.ContainsFunc(source.Objects, func(o *object.Object) bool { return ready.Matches(condition, o.ID()) }) {
				errs = append(errs, fault.WithSource(source.Name, fmt.Errorf("wait: no %s of this source matches the condition %s; check its kind and name",
					strings.TrimSpace(condition.Kind+" "+condition.Name), cmp.Or(condition.Condition, condition.Ready, condition.Failed))))
			}
		}
	}
	for _, problem := range validate.Objects(ctx, objects) {
		if slices.Contains(b.work, b.Source(problem.Source)) && !b.leftToServer(problem) {
			errs = append(errs, fault.WithSource(problem.Source, problem.Err))
		}
	}
	return fault.Join(append(errs, ctx.Err())...)
}

// hookObjects includes those of the tests.
func hookObjects(source *Source) []*object.Object {
	var objects []*object.Object
	for _, hook := range slices.Concat(source.Hooks, source.Tests) {
		objects = append(objects, hook.Object)
	}
	return objects
}
