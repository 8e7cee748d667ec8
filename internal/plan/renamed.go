package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// renamedReleases warns of a new chart source that looks like one that has left the config. Its release is named
// after it, and most of its objects after the release, so they would all be made anew.
func renamedReleases(set *desired.Set, plan *Plan, inv *inventory.Inventory) []string {
	var warnings []string
	for _, source := range set.Sources {
		if source.Release == nil || source.Config.Kustomize != "" || cmp.Or(source.Config.Release, source.Name) != source.Name {
			continue
		}
		for _, key := range formerReleases(set, plan, inv, source) {
			if namespace, release, _ := strings.Cut(key, "/"); namespace == source.Config.Namespace {
				warnings = append(warnings, fmt.Sprintf("%s: this installs a new release, and the release %q is deleted; "+
					"if the source %q was only renamed, set `release: %[2]s` to keep its objects", source.Name, release, inv.Releases[key].Source))
			}
		}
	}
	return warnings
}

// formerReleases returns the keys of the releases that have left the config, and that a chart's new release looks like.
func formerReleases(set *desired.Set, plan *Plan, inv *inventory.Inventory, source *desired.Source) []string {
	if _, known := inv.Releases[source.Release.Key()]; known {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inv.Releases)), func(key string) bool {
		inUse := slices.ContainsFunc(set.Sources, func(s *desired.Source) bool { return s.Release != nil && s.Release.Key() == key })
		return inUse || !remakes(plan, source.Name, inv.Releases[key].Source)
	})
}

// checkEmptyVolumes refuses a StatefulSet, or a chart's claim, that is made under a new name while its data stays under the old one.
func (p *Planner) checkEmptyVolumes(ctx context.Context, set *desired.Set, plan *Plan) error {
	if p.Consent.Has(consent.DeleteData) || set.Restores() {
		return nil
	}
	var errs []error
	leaving := leavingWithData(set, plan)
	for _, step := range plan.Steps {
		if step.Action != report.Create || !hasVolumes(step.Entry.ID) {
			continue
		}
		for _, old := range leaving {
			replaces, err := p.replacesWithEmpty(ctx, set, plan, step, old)
			if replaces {
				step.Status, err = report.Failed, NeedsConsent(step.Entry.ID, consent.DeleteData, fmt.Sprintf(
					"%s would start empty, in place of %s, which has the data and leaves the config; "+
						"give it its earlier name and namespace (in a chart, with `release`), or {consent} to go on without that data", step.Entry.ID, old.ID))
			}
			errs = append(errs, fault.WithSource(step.Entry.Source, err))
		}
	}
	return fault.Join(errs...)
}

func hasVolumes(id object.ID) bool {
	return id.IsStatefulSet() || id.Is("", "PersistentVolumeClaim")
}

// leavingWithData does not use the plan's removals, which lack what --only leaves for a later run.
func leavingWithData(set *desired.Set, plan *Plan) []inventory.Entry {
	declared := map[object.ID]bool{}
	for _, o := range set.Objects() {
		declared[o.ID()] = true
	}
	return inventory.Select(plan.Owned, func(entry inventory.Entry) bool {
		if !hasVolumes(entry.ID) || declared[entry.ID] {
			return false
		}
		source := set.Source(entry.Source)
		return source == nil || len(source.Objects) > 0
	})
}

// replacesWithEmpty reports whether the step makes the successor of old, and finds no volumes of its own.
func (p *Planner) replacesWithEmpty(ctx context.Context, set *desired.Set, plan *Plan, step *Step, old inventory.Entry) (bool, error) {
	isClaim := old.Is("", "PersistentVolumeClaim")
	if old.Kind != step.Entry.Kind || isClaim && !p.isClaimOfRenamedRelease(set, plan, step, old) {
		return false, nil
	}
	live, err := p.Client.Get(ctx, old.ID, "", kube.FullObject)
	if err != nil {
		return false, fmt.Errorf("read %s, which left the config: %w", old.ID, err)
	}
	if live == nil || isClaim {
		return live != nil, nil
	}
	if old.Source != step.Entry.Source && (set.Source(old.Source) != nil || !sharesImage(live, step.Object.Unstructured)) {
		return false, nil
	}
	hadVolumes, err := p.hasClaims(ctx, live)
	if err != nil || !hadVolumes || len(claimTemplates(step.Object.Unstructured)) == 0 {
		return false, err
	}
	findsVolumes, err := p.hasClaims(ctx, step.Object.Unstructured)
	return err == nil && !findsVolumes, err
}

func (p *Planner) isClaimOfRenamedRelease(set *desired.Set, plan *Plan, step *Step, old inventory.Entry) bool {
	source := set.Source(step.Entry.Source)
	spec, _ := step.Object.Object["spec"].(map[string]any)
	if source.Release == nil || spec["volumeName"] != nil || spec["dataSource"] != nil || spec["dataSourceRef"] != nil {
		return false
	}
	return slices.ContainsFunc(formerReleases(set, plan, p.Inventory, source), func(key string) bool {
		return p.Inventory.Releases[key].Source == old.Source && strings.Replace(old.Name, path.Base(key), path.Base(source.Release.Key()), 1) == step.Entry.Name
	})
}

// hasClaims reports whether a claim of the StatefulSet's first pod exists. One that may not be read is taken to exist if the StatefulSet does.
func (p *Planner) hasClaims(ctx context.Context, statefulSet *unstructured.Unstructured) (bool, error) {
	first, _, _ := unstructured.NestedInt64(statefulSet.Object, "spec", "ordinals", "start")
	for _, template := range claimTemplates(statefulSet) {
		id := object.ID{Kind: "PersistentVolumeClaim", Namespace: statefulSet.GetNamespace(), Name: fmt.Sprintf("%s-%s-%d", template, statefulSet.GetName(), first)}
		switch claim, err := p.Client.Get(ctx, id, "", kube.Metadata); {
		case kube.IsRBACForbidden(err):
			return statefulSet.GetUID() != "", nil
		case err != nil:
			return false, fmt.Errorf("read %s: %w", id, err)
		case claim != nil:
			return true, nil
		}
	}
	return false, nil
}

func claimTemplates(statefulSet *unstructured.Unstructured) []string {
	return textsOf(statefulSet, []string{"spec", "volumeClaimTemplates"}, "metadata", "name")
}

// sharesImage tells a renamed source from an unrelated one. The tags may differ.
func sharesImage(a, b *unstructured.Unstructured) bool {
	names := func(statefulSet *unstructured.Unstructured) (names []string) {
		for _, image := range textsOf(statefulSet, []string{"spec", "template", "spec", "containers"}, "image") {
			image, _, _ = strings.Cut(image, "@")
			name, _, _ := strings.Cut(path.Base(image), ":")
			names = append(names, name)
		}
		return names
	}
	others := names(b)
	return slices.ContainsFunc(names(a), func(name string) bool { return slices.Contains(others, name) })
}

// textsOf returns one field of each item in a list.
func textsOf(u *unstructured.Unstructured, list []string, field ...string) (texts []string) {
	items, _, _ := unstructured.NestedSlice(u.Object, list...)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text, _, _ := unstructured.NestedString(fields, field...)
		texts = append(texts, text)
	}
	return texts
}

// remakes reports whether a source creates objects, and has nearly the same number of each kind as the former one.
func remakes(plan *Plan, source, former string) bool {
	surplus, total, creates := map[string]int{}, 0, false
	for _, step := range plan.Steps {
		if step.Entry.Source == source && !step.Entry.Implicit {
			surplus[step.Entry.Kind]++
			total, creates = total+1, creates || step.Action == report.Create
		}
	}
	for _, entry := range plan.Owned {
		if entry.Source == former && !entry.Implicit {
			surplus[entry.Kind]--
		}
	}
	different := 0
	for _, count := range surplus {
		different += max(count, -count)
	}
	return creates && different <= total/4
}
