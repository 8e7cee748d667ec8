// Package helmimport writes a config for the Helm releases in a cluster, or adds them to one. It renders what it is about
// to write, and compares that with what Helm has deployed. It only reads the cluster.
package helmimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	releasecommon "helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// Options say what to import.
type Options struct {
	// Namespace and Releases are empty for all.
	Namespace string
	Releases  []string
	// Charts say by a release's name where its chart is.
	Charts  map[string]string
	Offline bool
}

// Result is what an import has written, and what is left for the user.
type Result struct {
	Files       []string
	Variables   []Variable
	Differences []Difference
	// Gaps are the sources whose chart was not found.
	Gaps, Warnings []string
}

type importer struct {
	Result
	opts    Options
	client  *kube.Client
	target  *Target
	fetcher *fetch.Fetcher
	repos   *fetch.HelmRepos
	worker  *render.Worker
	// declared is what the target has already.
	declared *declared
	// sourceNames and variableNames are those that are taken.
	sourceNames, variableNames names
}

// Import writes a source for each release that the target lacks. It writes all files or none.
func Import(ctx context.Context, client *kube.Client, target *Target, opts Options) (_ *Result, err error) {
	im := &importer{opts: opts, client: client, target: target, sourceNames: maps.Clone(target.sourceNames)}
	if im.declared, err = target.readDeclared(ctx, opts.Offline); err != nil {
		return nil, err
	}
	im.variableNames = im.declared.variableNames
	releases, err := im.chooseReleases(ctx)
	if err != nil || len(releases) == 0 {
		return &im.Result, err
	}
	if im.fetcher, err = fetch.New(fetch.Options{Offline: opts.Offline}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, im.fetcher.Close()) }()
	if im.repos, err = im.fetcher.HelmRepos(); err != nil {
		return nil, err
	}
	im.worker = render.NewWorker()
	defer im.worker.Close()

	// The releases get their names first, so that a source of added objects takes none of them.
	var sources []*source
	for _, r := range releases {
		sources = append(sources, &source{name: im.sourceNames.take(sourceName(r, releases)), release: r})
	}
	var entries []string
	files := map[string][]byte{}
	for _, s := range sources {
		written, err := im.importRelease(ctx, s)
		if err != nil {
			return nil, fmt.Errorf("the release %s in %s: %w", s.release.Name, s.release.Namespace, err)
		}
		entries, im.Variables = append(entries, written.entries...), append(im.Variables, written.variables...)
		im.variableNames = written.variableNames
		maps.Copy(files, written.files)
	}
	im.Warnings = slices.Concat(im.Warnings, target.warnings, im.declared.warnings)
	im.Files, err = target.write(entries, files, client.Context)
	return &im.Result, err
}

// chooseReleases returns none without an error only if the config has them all.
func (im *importer) chooseReleases(ctx context.Context) ([]*helmstore.Release, error) {
	opts := im.opts
	// Flux can store a release in another namespace than its objects.
	all, damaged, err := helmstore.List(ctx, im.client, "", opts.Releases...)
	if apierrors.IsForbidden(err) && opts.Namespace != "" {
		all, damaged, err = helmstore.List(ctx, im.client, opts.Namespace, opts.Releases...)
	} else if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; name a namespace with -n", err)
	}
	if err != nil {
		return nil, err
	}
	var found []*helmstore.Release
	for _, r := range all {
		if r.Namespace != cmp.Or(opts.Namespace, r.Namespace) {
			continue
		}
		if _, err := r.Objects(ctx); err != nil {
			damaged = append(damaged, r.Damaged(err))
		} else {
			found = append(found, r)
		}
	}
	if err := im.checkFound(found, damaged); err != nil {
		return nil, err
	}
	for _, damage := range damaged {
		im.Warnings = append(im.Warnings, "not imported: "+damage.Error())
	}

	var chosen []*helmstore.Release
	for _, r := range found {
		isSame := func(other *helmstore.Release) bool { return other.Name == r.Name && other.Namespace == r.Namespace }
		isAtHome := func(other *helmstore.Release) bool { return isSame(other) && other.StoredIn == other.Namespace }
		switch {
		case im.declared.releases[r.Namespace+"/"+r.Name]:
		case slices.ContainsFunc(chosen, isSame) || !isAtHome(r) && slices.ContainsFunc(found, isAtHome):
			im.warn(r, "it has a second record, in the namespace %s, which is not imported", r.StoredIn)
		default:
			chosen = append(chosen, r)
		}
	}
	return chosen, nil
}

// checkFound fails unless there is a release, and each that the options name.
func (im *importer) checkFound(found []*helmstore.Release, damaged []*helmstore.DamagedError) error {
	where := cmp.Or(im.opts.Namespace, "any namespace") + " of " + im.client.Host
	for _, name := range slices.Concat(im.opts.Releases, slices.Sorted(maps.Keys(im.opts.Charts))) {
		if slices.ContainsFunc(found, func(r *helmstore.Release) bool { return r.Name == name }) {
			continue
		}
		if i := slices.IndexFunc(damaged, func(e *helmstore.DamagedError) bool { return e.Release == name }); i >= 0 {
			return damaged[i]
		}
		return fmt.Errorf("there is no Helm release %q to import in %s; see helm list --all-namespaces", name, where)
	}
	if len(found) > 0 {
		return nil
	}
	errs := []error{fmt.Errorf("there is no Helm release to import in %s; check the context", where)}
	for _, damage := range damaged {
		errs = append(errs, damage)
	}
	return errors.Join(errs...)
}

// sourceName returns a DNS label, with room for a suffix.
func sourceName(r *helmstore.Release, all []*helmstore.Release) string {
	name := r.Name
	if slices.ContainsFunc(all, func(other *helmstore.Release) bool { return other != r && other.Name == r.Name }) {
		name += "-" + r.Namespace
	}
	name = strings.ReplaceAll(name, ".", "-")
	return strings.TrimRight(name[:min(len(name), 53)], "-")
}

func (im *importer) importRelease(ctx context.Context, s *source) (_ *sourceText, err error) {
	r := s.release
	s.values = r.Config
	if s.secrets, err = newSecretFinder(ctx, r); err != nil {
		return nil, err
	}
	if s.chart, err = im.locateChart(ctx, r); err != nil {
		return nil, err
	}
	im.warnOfUnfinished(ctx, r)
	if strings.Contains(r.Manifest, fluxLabelPrefix+"name") {
		im.warn(r, "Flux manages it; suspend its HelmRelease before you adopt it")
	}
	const remedy = "so its values or a post-renderer's changes may be missing; read the preview closely, or delete the source and its files and import it again with --chart"
	if s.chart.isUnknown {
		im.Gaps = append(im.Gaps, s.name)
		im.warn(r, "without its chart it is not compared with Helm's manifest, %s", remedy)
	} else if err := im.reconcile(ctx, s); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		im.warn(r, "it is not compared with Helm's manifest, %s. The cause: %s", remedy, s.secrets.hide(err.Error(), s.values))
	}
	return s.text(im.variableNames)
}

// warnOfUnfinished says which revision is imported if the latest has failed, and what failed ones have left in the cluster.
func (im *importer) warnOfUnfinished(ctx context.Context, r *helmstore.Release) {
	if r.Info.Status != releasecommon.StatusDeployed {
		im.warn(r, "no revision is deployed, so revision %d is imported, whose status is %q; the cluster may not have its values yet", r.Version, r.LastStatus)
	} else if r.LastRevision != r.Version {
		im.warn(r, "revision %d has the status %q, so the deployed revision %d is imported; the adoption reverts what has changed since", r.LastRevision, r.LastStatus, r.Version)
	}
	unfinished, err := r.UnfinishedObjects(ctx, im.client)
	if err != nil {
		im.warn(r, "not all of its failed revisions can be read: %v", err)
	}
	seen := map[object.ID]bool{}
	deployed, _ := r.Objects(ctx) // chooseReleases has checked them
	for _, o := range deployed {
		seen[r.IDOf(o, im.client.Catalog())] = true
	}
	for _, o := range unfinished {
		id := r.IDOf(o, im.client.Catalog())
		if seen[id] {
			continue
		}
		seen[id] = true
		if live, _ := im.client.Get(ctx, id, "", kube.Metadata); live != nil { // the preview reports one that cannot be read
			im.warn(r, "a failed revision has left %s, which the config lacks; `kdeploy up --adopt --remove-extras` deletes it", id)
		}
	}
}

func (im *importer) warn(r *helmstore.Release, format string, args ...any) {
	im.Warnings = append(im.Warnings, r.Name+": "+fmt.Sprintf(format, args...))
}

// names is a set of those that are taken.
type names map[string]bool

// take adds a number to a name that is taken already.
func (n names) take(name string) string {
	free := name
	for i := 2; n[free]; i++ {
		free = fmt.Sprint(name, i)
	}
	n[free] = true
	return free
}
