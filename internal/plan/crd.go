package plan

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

// Migration rewrites a CRD's resources, so that it can drop versions in which some may be stored.
type Migration struct {
	desired.Definition
	Dropped []string
	// Storage is the version in which they are stored afterwards.
	Storage string
	// Both is the new CRD with the dropped versions still served. Trial is set where a webhook converts: it
	// keeps the old storage version too, so that nothing depends on the conversion before that has been seen to work.
	Trial, Both *unstructured.Unstructured
}

// checkCRDChange returns the stored versions that the change drops, which takes a migration.
func checkCRDChange(crd *object.Object, live *unstructured.Unstructured, mayMigrate bool) (dropped []string, _ error) {
	wanted := desired.DefinitionOf(crd)
	if wanted.Namespaced != desired.DefinitionOf(&object.Object{Unstructured: live}).Namespaced {
		return nil, finalError{fmt.Errorf("its scope would change, which takes deleting it with every %s; undo the change, or use a new kind", wanted.Kind.Kind)}
	}
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	dropped = slices.DeleteFunc(stored, func(version string) bool { return slices.Contains(wanted.Versions, version) })
	if len(dropped) > 0 && !mayMigrate {
		return nil, NeedsConsent(crd.ID(), consent.MigrateCRDs, fmt.Sprintf("it drops the stored version %s, which would leave objects unreadable; "+
			"keep that version, or {consent} to rewrite them first", strings.Join(dropped, ", ")))
	}
	return dropped, nil
}

// crdVersion is an entry of spec.versions.
type crdVersion map[string]any

func (v crdVersion) name() string { name, _ := v["name"].(string); return name }

func (v crdVersion) schema() map[string]any {
	root, _, _ := unstructured.NestedFieldNoCopy(v, "schema", "openAPIV3Schema")
	fields, _ := root.(map[string]any)
	return fields
}

// versionsOf copies no schema.
func versionsOf(crd *unstructured.Unstructured) (all []crdVersion, storage crdVersion) {
	value, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	items, _ := value.([]any)
	for _, item := range items {
		version, _ := item.(map[string]any)
		if all = append(all, version); version["storage"] == true {
			storage = version
		}
	}
	return all, storage
}

func convertsByWebhook(crd *unstructured.Unstructured) bool {
	strategy, _, _ := unstructured.NestedString(crd.Object, "spec", "conversion", "strategy")
	return strategy == "Webhook"
}

func newMigration(crd *object.Object, send, live *unstructured.Unstructured, dropped []string) *Migration {
	wanted, storage := versionsOf(send)
	present, oldStorage := versionsOf(live)
	stage := func(storedAs string) *unstructured.Unstructured {
		var versions []any
		for _, version := range slices.Concat(wanted, slices.DeleteFunc(slices.Clone(present), func(v crdVersion) bool { return !slices.Contains(dropped, v.name()) })) {
			version = maps.Clone(version)
			version["served"] = version["served"] == true || version.name() == storage.name() || slices.Contains(dropped, version.name())
			version["storage"], versions = version.name() == storedAs, append(versions, map[string]any(version))
		}
		fields := maps.Clone(send.Object)
		spec, _ := fields["spec"].(map[string]any)
		spec = maps.Clone(spec)
		fields["spec"], spec["versions"] = spec, versions
		if convertsByWebhook(live) && !convertsByWebhook(send) {
			spec["conversion"], _, _ = unstructured.NestedFieldNoCopy(live.Object, "spec", "conversion")
		}
		return &unstructured.Unstructured{Object: fields}
	}
	m := &Migration{Definition: desired.DefinitionOf(crd), Dropped: dropped, Storage: storage.name(), Both: stage(storage.name())}
	if convertsByWebhook(m.Both) {
		m.Trial = stage(oldStorage.name())
	}
	return m
}

// dryRunUpdate tries a migration's CRD with both versions, since the server takes the final one only afterwards.
func (p *Planner) dryRunUpdate(ctx context.Context, step *Step, takeover func(conflict) bool) (*unstructured.Unstructured, error) {
	if step.Migration == nil {
		return p.dryRun(ctx, step, takeover)
	}
	final := step.Send
	step.Send = step.Migration.Both
	result, err := p.dryRun(ctx, step, takeover)
	if step.Send = final; err != nil {
		return nil, err
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(final.Object, "spec", "versions")
	return result, unstructured.SetNestedField(result.Object, versions, "spec", "versions")
}

// ManagersAfterwards moves a resource's managers off the versions that go. Moved is false if it has none there.
func (m *Migration) ManagersAfterwards(entries []metav1.ManagedFieldsEntry) (_ []metav1.ManagedFieldsEntry, moved bool) {
	return fields.AtVersion(entries, m.Kind.Group+"/"+m.Storage), slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return !slices.Contains(m.Versions, path.Base(entry.APIVersion))
	})
}

// metadataOf drops a CRD's schemas to save memory, since a run can hold hundreds.
func metadataOf(live *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "metadata": live.Object["metadata"],
	}}
}
