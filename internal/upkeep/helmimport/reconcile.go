package helmimport

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/transform"
	"github.com/kdeploy/kdeploy/internal/upkeep/starter"
)

// Difference is one between what a chart prints and what Helm has deployed. See stacks.ImportedDifference.
type Difference struct {
	Source, Object, Path string
	CarriedOver          bool
}

// reconcile gives the source the values, the transforms and the files with which it renders what Helm has deployed,
// as far as that is safe, and notes every difference.
func (im *importer) reconcile(ctx context.Context, s *source) error {
	r := s.release
	loaded, err := im.loadWithHelmsValues(ctx, s)
	if err != nil {
		return err
	}
	replay, err := loaded.chart.Replay(ctx, loaded.env, r.Release)
	if err != nil {
		return err
	}
	for _, o := range slices.Concat(replay.Printed, replay.InHelm, replay.Occasional) {
		o.SetNamespace(r.IDOf(o, im.client.Catalog()).Namespace)
	}
	crds := loaded.chart.CRDs()
	s.transforms = im.setUnservedAside(s, replay, crds)

	pairs := pairObjects(replay.Printed, replay.InHelm, replay.Occasional)
	found := differencesIn(s.name, pairs)
	if !loaded.chart.IsChartOf(r.Release) || !loaded.chart.HasValuesOf(r.Release) {
		// What such a chart prints differently is its own change, and no post-renderer's.
		im.warn(r, "its chart is not exactly the %q %q that Helm has deployed, so the adoption is an upgrade", r.Chart.Name(), r.Chart.Metadata.Version)
		im.Differences = append(im.Differences, found...)
		return nil
	}
	if len(found) == 0 {
		return nil
	}

	carrying := *s
	more, added := carryOver(pairs, len(crds) > 0)
	carrying.transforms, carrying.added = slices.Concat(s.transforms, more), added
	if len(added) > 0 {
		carrying.addedName = im.sourceNames.take(s.name + "-added")
	}
	remaining, err := im.check(ctx, &carrying, replay)
	if err == nil {
		*s = carrying
	} else {
		im.warn(r, "its differences from Helm's manifest cannot be carried over: %s", s.secrets.hide(err.Error(), s.values))
		remaining = found
	}
	for _, difference := range found {
		if !slices.Contains(remaining, difference) {
			difference.CarriedOver = true
			im.Differences = append(im.Differences, difference)
		}
	}
	im.Differences = append(im.Differences, remaining...)
	return nil
}

// loadWithHelmsValues adds to the source's values those that only Helm's stored chart has.
func (im *importer) loadWithHelmsValues(ctx context.Context, s *source) (*loadedSource, error) {
	// The values can enable a dependency, whose defaults then need not be among them, and so on for each level of nesting.
	const maxRounds = 5
	for round := 1; ; round++ {
		loaded, err := im.load(ctx, s)
		if err != nil || !loaded.chart.IsChartOf(s.release.Release) || round == maxRounds {
			return loaded, err
		}
		values, err := loaded.chart.ValuesOf(s.release.Release)
		if err != nil || len(values)+len(s.values) == 0 || reflect.DeepEqual(values, s.values) {
			return loaded, err
		}
		s.values = values
	}
}

// setUnservedAside takes Helm's objects out of the replay whose API the cluster no longer serves, and their like among the printed ones.
// It returns the transforms for those that the chart still prints in that way.
func (im *importer) setUnservedAside(s *source, replay *render.Replay, crds []*object.Object) (transforms []config.Transform) {
	catalog, all := im.client.Catalog(), slices.Clone(replay.Printed)
	isUnserved := func(o *object.Object) bool {
		_, isServedOtherwise := catalog.Kind(o.ID().GroupKind())
		definesIt := func(crd *object.Object) bool {
			kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
			return crd.ID().IsCRD() && kind == o.GetKind() && strings.HasSuffix(crd.GetName(), "."+o.ID().Group)
		}
		return !catalog.Serves(o.GroupVersionKind()) && (isServedOtherwise || catalog.IsNotServed(o.ID().GroupKind())) &&
			!slices.ContainsFunc(slices.Concat(crds, all), definesIt)
	}
	replay.InHelm = slices.DeleteFunc(replay.InHelm, func(old *object.Object) bool {
		if !isUnserved(old) {
			return false
		}
		outcome := "the chart no longer prints it"
		replay.Printed = slices.DeleteFunc(replay.Printed, func(o *object.Object) bool {
			if o.GetKind() != old.GetKind() || o.GetName() != old.GetName() {
				return false
			}
			switch kind, isServedOtherwise := catalog.Kind(o.ID().GroupKind()); {
			case !isUnserved(o):
				outcome = "the chart now prints it as " + o.GetAPIVersion()
			case isServedOtherwise:
				apiVersion := o.ID().GroupKind().WithVersion(kind.Versions[0]).GroupVersion().String()
				outcome = "a transform makes it " + apiVersion + ", whose fields may differ"
				transforms = append(transforms, config.Transform{Name: "patch", Match: matchOf(o, all), Merge: map[string]any{"apiVersion": apiVersion}})
			default:
				outcome = "a transform excludes it"
				transforms = append(transforms, config.Transform{Name: "exclude", Match: matchOf(o, all)})
			}
			return true
		})
		im.warn(s.release, "Helm has %s/%s as %s, which the cluster no longer serves; %s", old.GetKind(), old.GetName(), old.GetAPIVersion(), outcome)
		return true
	})
	return transforms
}

// check loads the source from its text, and returns the differences that its transforms and files leave.
func (im *importer) check(ctx context.Context, s *source, replay *render.Replay) ([]Difference, error) {
	loaded, err := im.load(ctx, s)
	if err != nil {
		return nil, err
	}
	// The adoption starts from Helm's manifest, which the transforms must leave as it is.
	adopted, err := transform.Apply(loaded.transforms, copiesOf(slices.DeleteFunc(slices.Clone(replay.InHelm), isHook)), transform.Env{})
	if err != nil {
		return nil, err
	}
	for _, p := range pairObjects(adopted.Objects, replay.InHelm, nil) {
		if !isHook(p.object()) && (p.printed == nil || len(p.changes()) > 0) {
			return nil, errors.New("the transforms would change " + p.object().ID().String())
		}
	}
	transformed, err := transform.Apply(loaded.transforms, copiesOf(replay.Printed), transform.Env{})
	if err != nil {
		return nil, err
	}
	return differencesIn(s.name, pairObjects(slices.Concat(transformed.Objects, loaded.added), replay.InHelm, replay.Occasional)), nil
}

// loadedSource is a source as a run reads it.
type loadedSource struct {
	env        render.Env
	chart      *render.Chart
	transforms []config.Transform
	added      []*object.Object
}

// load writes the source to a temporary folder as a config of its own, and reads it from there. Its secrets stay in memory.
func (im *importer) load(ctx context.Context, s *source) (_ *loadedSource, err error) {
	moved := *s
	if s.chart.absolute != "" {
		moved.chart.chart = s.chart.absolute
	}
	text, err := moved.text(im.variableNames)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kdeploy-import-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "cluster.yaml")
	if _, err := starter.CreateAll(append(filesIn(dir, text.files), starter.File{Path: path, Content: newConfig("import", "", text.entries)})); err != nil {
		return nil, err
	}
	cfg, err := config.Load(ctx, []string{path}, config.LoadOptions{LookupEnv: func(name string) (string, bool) {
		value, isSet := text.secrets[name]
		return value, isSet
	}})
	if err != nil {
		return nil, err
	}

	resolve := func(source config.Source) (*config.Resolved, error) {
		return cfg.Resolve(source.Name, nil, secretstore.NewReader(ctx, secretstore.All))
	}
	chart, err := resolve(cfg.Sources[0])
	if err != nil {
		return nil, err
	}
	loaded := &loadedSource{transforms: chart.Source.Transforms, env: render.Env{
		Dir: dir, Fetcher: im.fetcher, Parser: cfg.Parser(), Evaluate: chart.Evaluate, Worker: im.worker, Timeout: cfg.SourceTimeout,
		KubeVersion: im.client.Version.GitVersion, APIVersions: im.client.Catalog().APIVersions(),
		Lookup: render.LookupIn(im.client, func(live *unstructured.Unstructured) {
			s.secrets.lookedUp = append(s.secrets.lookedUp, object.SecretData(live)...)
		}),
	}}
	if loaded.chart, err = render.LoadChart(ctx, loaded.env, chart.Source); err != nil || len(s.added) == 0 {
		return loaded, err
	}
	added, err := resolve(cfg.Sources[1])
	if err != nil {
		return nil, err
	}
	files, err := render.Files(ctx, loaded.env, added.Source)
	if err != nil {
		return nil, err
	}
	loaded.added = files.Objects
	return loaded, nil
}
