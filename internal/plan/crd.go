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

// Migration prepares a CRD's resources for the loss of versions. A resource that is stored in such a version could not
// be read afterwards, and one that has a field manager there could not be applied.
type Migration struct {
	desired.Definition
	// Dropped are the versions that leave the CRD.
	Dropped []string
	// Storage is the version in which the resources are stored when those go.
	Storage string
	// Both is the new CRD with the dropped versions still in it. It is nil if none of them is a stored version.
	Both *unstructured.Unstructured
	// Trial is set where a webhook converts. It is Both with the old storage version, so that nothing
	// depends on the conversion before that has been seen to work.
	Trial *unstructured.Unstructured
}

// Rewrites reports whether the resources move to another storage version. Otherwise only their managers move. M may be nil.
func (m *Migration) Rewrites() bool { return m != nil && m.Both != nil }

func (m *Migration) reason() string {
	if m.Rewrites() {
		return "its resources are first rewritten as " + m.Storage
	}
	return "its resources' field managers first leave " + strings.Join(m.Dropped, ", ")
}

// planCRDChange notes in the step what a CRD's resources need before it is updated.
func (p *Planner) planCRDChange(step *Step, live *unstructured.Unstructured) error {
	dropsStored, err := checkCRDChange(step.Object, live, p.Consent.Has(consent.MigrateCRDs))
	if err != nil || !dropsStored && !wasEstablished(live) {
		return err
	}
	step.Migration = newMigration(step.Object, step.Send, live, dropsStored)
	step.narrowings = findNarrowings(step.Send, live, step.Migration)
	return nil
}

// checkCRDChange reports whether the change drops a stored version, which requires consent.
func checkCRDChange(crd *object.Object, live *unstructured.Unstructured, mayMigrate bool) (dropsStored bool, _ error) {
	wanted := desired.DefinitionOf(crd)
	if wanted.Namespaced != desired.DefinitionOf(&object.Object{Unstructured: live}).Namespaced {
		return false, finalError{fmt.Errorf("its scope would change, which takes deleting it with every %s; undo the change, or use a new kind", wanted.Kind.Kind)}
	}
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	dropped := slices.DeleteFunc(stored, func(version string) bool { return slices.Contains(wanted.Versions, version) })
	if len(dropped) > 0 && !mayMigrate {
		return false, NeedsConsent(crd.ID(), consent.MigrateCRDs, fmt.Sprintf("it drops the stored version %s, which would leave objects unreadable; "+
			"keep that version, or {consent} to rewrite them first", strings.Join(dropped, ", ")))
	}
	return len(dropped) > 0, nil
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

// newMigration returns nil if every version stays.
func newMigration(crd *object.Object, send, live *unstructured.Unstructured, dropsStored bool) *Migration {
	wanted, storage := versionsOf(send)
	present, oldStorage := versionsOf(live)
	m := &Migration{Definition: desired.DefinitionOf(crd), Storage: oldStorage.name()}
	leaving := slices.DeleteFunc(present, func(v crdVersion) bool { return slices.Contains(m.Versions, v.name()) })
	for _, version := range leaving {
		m.Dropped = append(m.Dropped, version.name())
	}
	if len(leaving) == 0 {
		return nil
	}
	if !dropsStored {
		return m
	}
	stage := func(storedAs string) *unstructured.Unstructured {
		var versions []any
		for _, version := range slices.Concat(wanted, leaving) {
			version = maps.Clone(version)
			version["served"] = version["served"] == true || version.name() == storage.name()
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
	m.Storage, m.Both = storage.name(), stage(storage.name())
	if convertsByWebhook(m.Both) {
		m.Trial = stage(oldStorage.name())
	}
	return m
}

// dryRunUpdate tries a migration's CRD with both versions, since the server takes the final one only afterwards.
func (p *Planner) dryRunUpdate(ctx context.Context, step *Step, takeover func(conflict) bool) (*unstructured.Unstructured, error) {
	if !step.Migration.Rewrites() {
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
func (m *Migration) ManagersAfterwards(entries []metav1.ManagedFieldsEntry) (afterwards []metav1.ManagedFieldsEntry, moved bool) {
	var merged []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		version := path.Base(entry.APIVersion)
		// Those of the storage version are included, since a manager may have entries in both.
		if goes := !slices.Contains(m.Versions, version); goes || version == m.Storage {
			merged, moved = append(merged, entry), moved || goes
		} else {
			afterwards = append(afterwards, entry)
		}
	}
	return append(afterwards, fields.AtVersion(merged, m.Kind.Group+"/"+m.Storage)...), moved
}

// metadataOf drops a CRD's schemas to save memory, since a run can hold hundreds.
func metadataOf(live *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "metadata": live.Object["metadata"],
	}}
}

func wasEstablished(crd *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(crd.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == "Established" && condition["status"] == "True"
	})
}
