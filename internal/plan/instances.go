package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/validate"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// maxNamedInstances is the number of resources that are named for each CRD and kind of harm.
const maxNamedInstances = 50

// narrowing is a check that a CRD's resources must pass.
type narrowing struct {
	// readAs is the version at which they are read.
	readAs string
	// change is nil where they only have to be readable.
	change *validate.SchemaChange
	// needsConversion says that the check stands for a conversion that a migration lacks.
	needsConversion bool
	// unserved is the version that the check stands for, if the change drops fields of it that no served version shows.
	unserved string
}

// findNarrowings compares each version with itself, and, where nothing converts, the versions in which
// resources may be stored with the one in which they are stored next.
func findNarrowings(crd, live *unstructured.Unstructured, migration *Migration) (found []narrowing) {
	wanted, storage := versionsOf(crd)
	present, oldStorage := versionsOf(live)
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	byWebhook := convertsByWebhook(crd) || migration.Rewrites() && convertsByWebhook(migration.Both)
	for _, old := range present {
		isStored := slices.Contains(stored, old.name())
		if old["served"] != true && (byWebhook || !isStored) {
			continue
		}
		readAs, showsAll := servedView(old, present)
		compare := func(next crdVersion, needsConversion bool) {
			n := narrowing{readAs: readAs, change: validate.Narrowing(old.schema(), next.schema()), needsConversion: needsConversion}
			if !showsAll && validate.DropsFields(old.schema(), next.schema()) {
				n.unserved = old.name()
			}
			if n.change != nil {
				found = append(found, n)
			}
		}
		if i := slices.IndexFunc(wanted, func(v crdVersion) bool { return v.name() == old.name() }); i >= 0 {
			compare(wanted[i], false)
		}
		moves := isStored && old.name() != storage.name() && (migration.Rewrites() || oldStorage.name() != storage.name() || convertsByWebhook(live))
		switch {
		case moves && !byWebhook:
			compare(storage, migration.Rewrites())
		case migration.Rewrites() && old.name() == storage.name() && convertsByWebhook(live):
			found = append(found, narrowing{readAs: readAs, needsConversion: true})
		}
	}
	return found
}

// servedView returns the version at which to read the resources that are stored in a version, and whether it shows all their fields.
func servedView(stored crdVersion, all []crdVersion) (name string, showsAll bool) {
	if stored["served"] == true {
		return stored.name(), true
	}
	name = stored.name()
	for _, version := range all {
		if version["served"] != true {
			continue
		}
		if name = version.name(); !validate.DropsFields(stored.schema(), version.schema()) {
			return name, true
		}
	}
	return name, false
}

// checkInstances reads the resources of the CRDs whose schemas narrow. It adds warnings to the plan, and returns the refusals.
func (p *Planner) checkInstances(ctx context.Context, plan *Plan) error {
	steps := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *Step) bool { return len(step.narrowings) == 0 || !step.Writes() })
	if len(steps) == 0 {
		return nil
	}
	planned := map[object.ID]*Step{}
	for _, step := range plan.Steps {
		planned[step.Entry.ID] = step
	}
	warnings, errs := make([][]string, len(steps)), make([]error, len(steps))
	p.forEach(len(steps), func(i int) {
		step := steps[i]
		if warnings[i], errs[i] = p.checkInstancesOf(ctx, step, plan, planned); errs[i] != nil {
			step.Status = report.Failed
		}
		errs[i] = fault.WithSource(step.Entry.Source, fault.Prefix(step.Entry.String()+": ", errs[i]))
	})
	plan.Warnings = append(plan.Warnings, slices.Concat(warnings...)...)
	return fault.Join(errs...)
}

func (p *Planner) checkInstancesOf(ctx context.Context, step *Step, plan *Plan, planned map[object.ID]*Step) (warnings []string, _ error) {
	kind := desired.DefinitionOf(step.Object).Kind
	refusesLoss := p.RefuseLoss && !p.Consent.Has(consent.DeleteData)
	var losses, invalid, mistyped, unconverted harmList
	for _, n := range step.narrowings {
		err := p.Client.EachPage(ctx, kube.Query{Kind: kind.WithVersion(n.readAs)}, func(page []*unstructured.Unstructured) error {
			if n.change == nil {
				return nil
			}
			if n.unserved != "" && len(page) > 0 {
				return fmt.Errorf("they may have fields that only %s shows; serve that version again in an earlier run", n.unserved)
			}
			for _, resource := range page {
				id := object.IDOf(resource)
				harm := n.harmTo(ctx, resource, plan, planned[id])
				if n.needsConversion {
					unconverted.add(id, "would lose ", harm.Lost)
					unconverted.add(id, "would not be valid: ", harm.Invalid)
				} else {
					losses.add(id, "would lose ", harm.Lost)
					invalid.add(id, "would no longer be valid: ", harm.Invalid)
					mistyped.add(id, "has ", harm.Mistyped)
				}
			}
			return nil
		})
		switch {
		case err == nil:
		case n.needsConversion && n.unserved != "":
			return nil, fmt.Errorf("it cannot be migrated, since its resources cannot be checked: %w", err)
		case n.needsConversion:
			return nil, fmt.Errorf("it cannot be migrated, since its resources cannot be read as %s: %w; see to the conversion webhook, or to the right to list them", n.readAs, err)
		case refusesLoss && (p.Writing || !kube.IsRBACForbidden(err)): // a preview often has fewer rights than its up
			return nil, NeedsConsent(step.Entry.ID, consent.DeleteData, fmt.Sprintf(
				"its schema narrows, and its resources cannot be read to check them: %v; fix that, or {consent}", err))
		default:
			warnings = append(warnings, fmt.Sprintf("%s: %s narrows, and its resources cannot be read to check them: %v", step.Entry.Source, step.Entry.ID, err))
		}
	}
	if len(unconverted.named) > 0 {
		return nil, fmt.Errorf("moving its resources to %s needs a conversion webhook, and it has none; add one, or edit them first:\n%s", step.Migration.Storage, &unconverted)
	}
	if len(mistyped.named) > 0 {
		return nil, fmt.Errorf("its new schema gives stored fields another type, so the server would refuse every apply of these resources; "+
			"use new names for the fields, or remove them from the resources in an earlier run:\n%s", &mistyped)
	}
	var refusal error
	if len(losses.named) > 0 && refusesLoss {
		refusal = NeedsConsent(step.Entry.ID, consent.DeleteData, "its new schema drops stored data; keep those fields, or {consent}:\n"+losses.String())
		losses = harmList{}
	}
	for _, harm := range []harmList{losses, invalid} {
		if len(harm.named) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: under the new schema of %s:\n%s", step.Entry.Source, step.Entry.ID, &harm))
		}
	}
	return warnings, refusal
}

// harmTo leaves out a resource that the plan deletes, and the fields that it removes or sets. One that it writes has
// been validated against the new CRD. A migration comes first, so only a deletion counts there.
func (n narrowing) harmTo(ctx context.Context, resource *unstructured.Unstructured, plan *Plan, step *Step) validate.Harm {
	harm := n.change.Check(ctx, resource)
	switch {
	case len(harm.Lost)+len(harm.Invalid) == 0, plan.Deletes(object.IDOf(resource)):
		return validate.Harm{}
	case step == nil || !step.Writes() || n.needsConversion:
		return harm
	}
	remaining := resource.Object
	for _, field := range slices.Backward(step.Fields) { // so that a list's indexes hold
		if path, err := fieldpath.Parse(field.Path); err == nil && field.Old != nil {
			remaining = fields.Without(remaining, path)
		}
	}
	// The CRD is written first, so a value of the wrong type stops even the apply that would correct it.
	return validate.Harm{Lost: n.change.Check(ctx, &unstructured.Unstructured{Object: remaining}).Lost, Mistyped: harm.Mistyped}
}

// harmList names the first resources, and counts the rest.
type harmList struct {
	named []string
	more  int
}

func (h *harmList) add(id object.ID, what string, details []string) {
	line := fmt.Sprintf("  %s %s%s", id, what, strings.Join(details, ", "))
	switch {
	case len(details) == 0 || slices.Contains(h.named, line):
	case len(h.named) < maxNamedInstances:
		h.named = append(h.named, line)
	default:
		h.more++
	}
}

func (h *harmList) String() string {
	if h.more > 0 {
		return fmt.Sprintf("%s\n  and %d more", strings.Join(h.named, "\n"), h.more)
	}
	return strings.Join(h.named, "\n")
}
