package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// concurrentSources is well above the number of cores, because most sources wait for a download.
const concurrentSources = 8

// render fills in every source's objects, with their namespaces.
func (b *builder) render(ctx context.Context) error {
	defer b.collectSecrets()
	env := b.newEnv()
	defer env.Worker.Close()
	if b.live != nil {
		env.KubeVersion, env.Lookup = b.live.Client.Version.GitVersion, render.LookupIn(b.live.Client, b.addLookedUpSecret)
		env.APIVersions = b.live.Client.Catalog().APIVersions()
	}
	if err := b.load(ctx, env); err != nil {
		return err
	}
	if b.late == "" {
		if err := b.checkUpgrade(); err != nil { // only now is it known which kustomizations have charts
			return err
		}
	}

	// Charts see the CRDs that this run installs, and their templates can add
	// more. So they are rendered again until no new API appears.
	var err error
	for pass := 0; pass <= len(b.work); pass++ {
		b.Kinds = definitionsIn(b.Objects())
		versions := slices.Compact(slices.Sorted(slices.Values(slices.Concat(env.APIVersions, b.Kinds.apiVersions()))))
		if pass > 0 && len(versions) == len(env.APIVersions) {
			break
		}
		env.APIVersions = versions
		err = b.renderCharts(ctx, env, pass == 0)
	}
	if err != nil {
		return err
	}
	for _, source := range b.work {
		b.placeInNamespace(source)
		if source.chartOutput != nil && !b.opts.SkipValuesReview {
			b.warnOfValues(source, source.chartOutput.Rendering.Review)
		}
	}
	return nil
}

// newEnv has no cluster yet. The caller must close its worker.
func (b *builder) newEnv() render.Env {
	env := render.Env{Dir: b.config.Dir, Fetcher: b.fetcher, KubeVersion: b.config.Cluster.KubeVersion, FindGenerated: b.opts.FindGenerated, Temporary: b.opts.Past}
	env.Parser, env.Worker, env.Timeout = b.config.Parser(), render.NewWorker(), b.config.SourceTimeout
	return env
}

func (b *builder) load(ctx context.Context, shared render.Env) error {
	warnings := map[*Source]*render.InputWarnings{}
	for _, source := range b.work {
		warnings[source] = render.NewInputWarnings(b.config, source.Config)
	}
	err := b.eachSource(func(source *Source) error {
		env := shared
		env.InputWarnings = warnings[source]
		if source.HandedOver != nil {
			return b.loadHandedOver(ctx, env, source)
		}
		return source.tolerateFetchError(ctx, b.loadWithOutputs(ctx, env, source))
	})
	b.Warnings = append(b.Warnings, b.fetcher.Warnings()...)
	for _, source := range b.work {
		b.warn(source, warnings[source].List()...)
	}
	// A file that has not been read may use a variable.
	mayBeUnread := func(s *Source) bool {
		return s.Config.Substitute && (s.isUnknown() && s.sketch == nil || s.HandedOver != nil)
	}
	if b.late == "" && !slices.ContainsFunc(b.work, mayBeUnread) {
		b.Warnings = append(b.Warnings, b.config.UnusedVars()...)
	}
	return err
}

// eachSource works on all sources at once, and reports every failure.
func (b *builder) eachSource(work func(*Source) error) error {
	var group errgroup.Group
	group.SetLimit(concurrentSources)
	errs := make([]error, len(b.work))
	for i, source := range b.work {
		group.Go(func() error {
			errs[i] = fault.WithSource(source.Name, fault.CatchPanic(func() error { return work(source) }))
			return nil
		})
	}
	return fault.Join(append(errs, group.Wait())...)
}

// load renders files and kustomizations. A chart is only loaded, with its crds/ folder; renderChart runs its templates.
func (s *Source) load(ctx context.Context, env render.Env) (err error) {
	switch s.Config.Kind() {
	case config.ChartSource:
		if s.HandedOver != nil {
			return nil
		}
		if s.chart, err = render.LoadChart(ctx, env, s.Config); err == nil {
			s.Objects, s.Secrets = s.chart.CRDs(), s.chart.Secrets()
		}
		return err
	case config.KustomizeSource:
		return s.loadKustomization(ctx, env)
	}
	output, err := render.Files(ctx, env, s.Config)
	if err == nil {
		s.Objects, s.Secrets = output.Objects, output.Secrets
	}
	return err
}

func (b *builder) renderChart(ctx context.Context, env render.Env, source *Source) (err error) {
	var output *render.Output
	env.Secrets = slices.Concat(b.config.Secrets(), source.Uses.Secrets, source.derived)
	env.ReviewValues = source.Selected && !b.opts.SkipValuesReview
	switch {
	case source.kustomization != nil:
		output, err = b.buildKustomization(ctx, env, source)
	case source.chart == nil:
		return nil
	case b.live == nil:
		output, err = source.chart.RenderLike(ctx, env, b.earlierOutput(source))
	default:
		var readErr error
		env.IsOwned = func(id object.ID) bool {
			id.Namespace = b.namespaceFor(source, id)
			return b.live.Inventory.Objects[id].Source != ""
		}
		env.IsInFiles, env.ChangesEveryTime = b.isInFiles(source), b.changesEveryTime(source)
		source.Release.Forced = slices.Contains(b.opts.Upgrade, source.Name)
		output, err = release.NewManager(b.live).Render(ctx, source.Release, source.chart, env, func(objects []*object.Object) bool {
			found, err := b.anyExists(ctx, source, objects)
			readErr = cmp.Or(readErr, err)
			return found
		})
		err = cmp.Or(readErr, err)
	}
	if err != nil {
		source.LooksUp = source.chart != nil && source.chart.LooksUp()
		source.failsWithoutCluster = b.opts.NoClusterYet
		return err
	}
	source.Objects, source.Hooks, source.Secrets = output.Objects, output.Hooks, output.Secrets
	source.chartOutput, source.LooksUp, source.failsWithoutCluster = output, len(output.Rendering.Lookups) > 0, false
	return b.addTests(ctx, source)
}

// anyExists reports whether the cluster has one of the objects although the inventory does not list it.
// Objects that may not or cannot be read so far are left for the plan to report.
func (b *builder) anyExists(ctx context.Context, source *Source, objects []*object.Object) (bool, error) {
	errFound := errors.New("found")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.live.Client.Parallel)
	for _, o := range objects {
		id := o.ID()
		id.Namespace = b.namespaceFor(source, id)
		inventoried := b.live.Inventory.Objects[id].Source != "" // an entry that was rebuilt from its label has none
		// A kustomization's objects keep their names under another source, so there they count.
		if id.IsCRD() || id.IsNamespace() || inventoried && source.kustomization == nil || !b.live.Client.Catalog().Serves(o.GroupVersionKind()) {
			continue
		}
		group.Go(func() error {
			return fault.CatchPanic(func() error {
				switch live, err := b.live.Client.Get(ctx, id, "", kube.Metadata); {
				case live != nil:
					return errFound
				case err == nil || apierrors.IsForbidden(err) || kube.IsWebhookDown(err) || kube.IsUnknownKind(err):
					return nil
				default:
					return fmt.Errorf("read %s, to tell an install from an upgrade: %w", id, err)
				}
			})
		})
	}
	if err := group.Wait(); !errors.Is(err, errFound) {
		return false, err
	}
	return true, nil
}
