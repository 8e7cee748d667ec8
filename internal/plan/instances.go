package plan

import (
	"context"
	"errors"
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

var errUnserved = errors.New("the version is not served")

// narrowing is a check that a CRD's resources must pass.
type narrowing struct {
	// readAs is the version at which they are read.
	readAs string
	// change is nil where they only have to be readable.
	change *validate.SchemaChange
	// needsConversion says that the check stands for a conversion that a migration lacks.
	needsConversion bool
	// unserved is the version that the check stands for, if no request shows the resources as they are stored in it.
	unserved string
}

// findNarrowings compares each version with itself, and, where nothing converts, the versions in which
// resources may be stored with the one in which they are stored next.
func findNarrowings(crd, live *unstructured.Unstructured, migration *Migration) (found []narrowing) {
	wanted, storage := versionsOf(crd)
	present, oldStorage := versionsOf(live)
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	byWebhook := convertsByWebhook(crd) || migration != nil && convertsByWebhook(migration.Both)
	served := slices.IndexFunc(present, func(v crdVersion) bool { return v["served"] == true })
	for _, old := range present {
		readAs, unserved := old.name(), ""
		if old["served"] != true && (byWebhook || served < 0 || !slices.Contains(stored, old.name())) {
			continue
		} else if old["served"] != true {
			readAs, unserved = present[served].name(), old.name()
		}
		if i := slices.IndexFunc(wanted, func(v crdVersion) bool { return v.name() == old.name() }); i >= 0 {
			if change := validate.Narrowing(old.schema(), wanted[i].schema()); change != nil {
				found = append(found, narrowing{readAs: readAs, change: change})
			}
		}
		moves := old.name() != storage.name() && slices.Contains(stored, old.name()) &&
			(migration != nil || oldStorage.name() != storage.name() || convertsByWebhook(live))
		switch {
		case moves && !byWebhook:
			if change := validate.Narrowing(old.schema(), storage.schema()); change != nil {
				found = append(found, narrowing{readAs, change, migration != nil, unserved})
			}
		case migration != nil && old.name() == storage.name() && convertsByWebhook(live):
			found = append(found, narrowing{readAs: readAs, needsConversion: true})
		}
	}
	return found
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
	var losses, invalid, unconverted harmList
	for _, n := range step.narrowings {
		err := p.Client.EachPage(ctx, kube.Query{Kind: kind.WithVersion(n.readAs)}, func(page []*unstructured.Unstructured) error {
			for _, resource := range page {
				if n.change == nil {
					break
				}
				if n.needsConversion && n.unserved != "" {
					return errUnserved
				}
				id := object.IDOf(resource)
				lost, broken := n.harmTo(ctx, resource, plan, planned[id])
				if n.needsConversion {
					unconverted.add(id, "would lose ", lost)
					unconverted.add(id, "would not be valid: ", broken)
				} else {
					losses.add(id, "would lose ", lost)
					invalid.add(id, "would no longer be valid: ", broken)
				}
			}
			return nil
		})
		switch {
		case err == nil:
		case errors.Is(err, errUnserved):
			return nil, fmt.Errorf("it cannot be migrated, since its resources may have fields that only %s shows; serve that version again in an earlier run", n.unserved)
		case n.needsConversion:
			return nil, fmt.Errorf("it cannot be migrated, since its resources cannot be read as %s: %w; see to the conversion webhook, or to the right to list them", n.readAs, err)
		case p.RefuseLoss && !p.Consent.Has(consent.DeleteData):
			return nil, NeedsConsent(step.Entry.ID, consent.DeleteData, fmt.Sprintf(
				"its schema narrows, and its resources cannot be read to check them: %v; fix that, or {consent}", err))
		default:
			warnings = append(warnings, fmt.Sprintf("%s: %s narrows, and its resources cannot be read to check them: %v", step.Entry.Source, step.Entry.ID, err))
		}
	}
	if len(unconverted.named) > 0 {
		return nil, fmt.Errorf("moving its resources to %s needs a conversion webhook, and it has none; add one, or edit them first:\n%s", step.Migration.Storage, &unconverted)
	}
	var refusal error
	if len(losses.named) > 0 && p.RefuseLoss && !p.Consent.Has(consent.DeleteData) {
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

// harmTo leaves out a resource that the plan deletes, and the fields that it removes. One that it writes has
// been validated against the new CRD. A migration comes first, so only a deletion counts there.
func (n narrowing) harmTo(ctx context.Context, resource *unstructured.Unstructured, plan *Plan, step *Step) (lost, invalid []string) {
	id := object.IDOf(resource)
	lost, invalid = n.change.Check(ctx, resource)
	switch {
	case len(lost)+len(invalid) == 0, slices.ContainsFunc(plan.Removals, func(r *Removal) bool { return r.ID == id && r.Action == report.Delete }):
		return nil, nil
	case step == nil || !step.Writes() || n.needsConversion:
		return lost, invalid
	}
	remaining := resource.Object
	for _, field := range slices.Backward(step.Fields) { // so that a list's indexes hold
		if path, err := fieldpath.Parse(field.Path); err == nil && field.New == nil {
			remaining = fields.Without(remaining, path)
		}
	}
	lost, _ = n.change.Check(ctx, &unstructured.Unstructured{Object: remaining})
	return lost, nil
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
