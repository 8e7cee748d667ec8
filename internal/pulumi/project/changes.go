package project

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	providerTypes = "pulumi:providers:"
	unknownValue  = "(known once applied)"
	// secretMark starts the digest that stands for a secret while values are compared.
	secretMark = "\x00secret "
)

// Plan is what an update or a destroy does, and how far it got.
type Plan struct {
	// Changes include the resources that stay the same.
	Changes []*Change
	// Outputs are as the preview saw them, and nil if it saw none.
	Outputs output.Values
	// Renewed are the outputs that have another value in every run, such as a token, in a stack that has no changes.
	Renewed  output.Values
	Warnings []string

	byURN map[resource.URN]*Change
	// root is the change of the stack itself, which has the outputs. It is nil where those stay the same.
	root *Change
	// constraints hold the update to the preview. They are nil for a stack that does not exist, and so has nothing to lose.
	constraints *apitype.DeploymentPlanV1
	// secrets are those that the preview has seen, which the messages of the update may quote.
	secrets []string
}

// Change is what happens to one resource.
type Change struct {
	report.Change
	// Real is false for a component or a provider, which exist only in the state.
	Real bool

	// retained says that a deletion only takes the resource out of the stack.
	retained bool
	// onlyOptions marks an update that the engine's events call the same.
	onlyOptions bool
	// inputs are the new ones. They come from an event, which hides secrets.
	inputs output.Values
	// secretInputs are the inputs that change and hold a secret, with its value.
	secretInputs output.Values
}

// Destroys reports whether the change deletes something that exists.
func (c *Change) Destroys() bool {
	return c.Real && !c.retained && (c.Action == report.Delete || c.Action == report.Replace)
}

func (c *Change) retain(retained bool) {
	if c.retained = retained; retained && c.Real && c.Action == report.Delete {
		c.Reason = "it only leaves the stack, since it has retainOnDelete"
	}
}

// Needs returns the consents that the change requires. Nothing says which resources hold data, so all count as if they did.
func (c *Change) Needs() (needs consent.Set) {
	if c.Real && c.Action == report.Replace {
		needs |= consent.AllowReplace
	}
	if c.Destroys() {
		needs |= consent.DeleteData
	}
	return needs
}

// isCoveredBy reports whether the change needs no consent beyond that for an accepted one, which may be nil.
func (c *Change) isCoveredBy(accepted *Change) bool {
	return c.Needs() == 0 || accepted != nil && accepted.Action == c.Action && accepted.Needs().Has(c.Needs())
}

// Clone returns a copy for Up or Destroy to note their results in. The copy of nil is nil.
func (p *Plan) Clone() *Plan {
	if p == nil {
		return nil
	}
	clone := new(*p)
	clone.Changes, clone.Warnings, clone.byURN = nil, slices.Clone(p.Warnings), map[resource.URN]*Change{}
	copies := map[*Change]*Change{}
	for _, change := range p.Changes {
		copies[change] = new(*change)
		clone.Changes = append(clone.Changes, copies[change])
	}
	for urn, change := range p.byURN {
		clone.byURN[urn] = copies[change]
	}
	clone.root = cmp.Or(copies[p.root], p.root)
	return clone
}

// HasChanges reports whether there is anything to update.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Action != report.Same && c.Action != report.Keep })
}

func (p *Plan) hasVerifiedChanges() bool {
	return slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Action != report.Same && c.Verified })
}

func (p *Plan) add(urn resource.URN, change *Change) {
	if p.byURN == nil {
		p.byURN = map[resource.URN]*Change{}
	}
	p.Changes, p.byURN[urn] = append(p.Changes, change), change
}

func isReal(custom, external bool, kind tokens.Type) bool {
	return custom && !external && !strings.HasPrefix(string(kind), providerTypes)
}

// isListed leaves out what the program does not declare: the stack itself, and default providers.
func isListed(urn resource.URN) bool {
	return urn.Type() != resource.RootStackType && !isDefaultProvider(urn)
}

func isDefaultProvider(urn resource.URN) bool {
	return strings.HasPrefix(string(urn.Type()), providerTypes) && strings.HasPrefix(urn.Name(), "default")
}

func nameOf(source string, urn resource.URN) report.Object {
	return report.Object{Source: source, APIVersion: report.PulumiResource, Kind: string(urn.Type()), Name: urn.Name()}
}

// actionOf is empty for a step that only reads.
func actionOf(op apitype.OpType) report.Action {
	switch op {
	case apitype.OpSame:
		return report.Same
	case apitype.OpCreate:
		return report.Create
	case apitype.OpUpdate:
		return report.Update
	case apitype.OpDelete:
		return report.Delete
	case apitype.OpImport:
		return report.Adopt
	case apitype.OpReplace, apitype.OpCreateReplacement, apitype.OpDeleteReplaced, apitype.OpImportReplacement:
		return report.Replace
	default:
		return ""
	}
}

// changeOf returns nil for a step that is not reported.
func (w *workspace) changeOf(step apitype.StepEventMetadata) *Change {
	urn, action := resource.URN(step.URN), actionOf(step.Op)
	current := step.New
	if current == nil {
		current = step.Old
	}
	if action == "" || current == nil || current.External || !isListed(urn) {
		return nil
	}
	change := &Change{
		Change: report.Change{Action: action, Verified: true, Object: nameOf(w.Source, urn)},
		Real:   isReal(current.Custom, current.External, urn.Type()),
	}
	if step.New != nil {
		change.inputs = valuesOf(step.New.Inputs)
	}
	change.retain(step.Old != nil && step.Old.RetainOnDelete && current.RetainOnDelete)
	if step.Old == nil || step.New == nil {
		return change
	}
	if action != report.Same {
		before, after := valuesOf(step.Old.Inputs), valuesOf(step.New.Inputs)
		change.Fields = w.diff(before, after)
		// An event hides a secret's value, and says only that the property differs.
		for _, key := range slices.Concat(step.Diffs, step.Keys) {
			shown := slices.ContainsFunc(change.Fields, func(field report.Field) bool { return strings.HasPrefix(field.Path, key) })
			if _, secrets, _ := output.Reveal(after[key]); secrets != nil && !shown {
				change.Fields = append(change.Fields, report.Field{Path: key, Old: redact.Placeholder, New: redact.Placeholder})
			}
		}
	}
	if len(step.Keys) > 0 {
		change.Reason = "cannot be changed in place: " + strings.Join(step.Keys, ", ")
	}
	// To the engine these are no change, but they reach the state only through an update.
	options := func(s *apitype.StepEventStateMetadata) map[string]any {
		urn := resource.URN(s.URN)
		return map[string]any{"options": map[string]any{"protect": s.Protect, "retainOnDelete": s.RetainOnDelete, "name": urn.Name(), "type": string(urn.QualifiedType())}}
	}
	if fields := w.diff(options(step.Old), options(step.New)); len(fields) > 0 {
		change.Fields = append(change.Fields, fields...)
		if action == report.Same {
			change.Action = report.Update
		}
	}
	return change
}

// valuesOf converts the properties of a plan or an event. In an event all secrets have the same value.
func valuesOf(properties map[string]any) output.Values {
	return checkpoint.Values(properties, func(string) (string, error) { return "null", nil })
}

// newValuesOf returns the properties that a plan adds or updates.
func newValuesOf(diff apitype.PlanDiffV1) output.Values {
	values := valuesOf(diff.Adds)
	maps.Copy(values, valuesOf(diff.Updates))
	return values
}

// diff shows that a secret has changed, and not how.
func (w *workspace) diff(before, after output.Values) []report.Field {
	var fields []report.Field
	for _, change := range fieldpath.Diff(withDigests(before), withDigests(after)) {
		if key := change.Path[0].Key; !strings.HasPrefix(key, "__") {
			fields = append(fields, report.Field{Path: w.mask.Text(change.Path.String()), Old: w.shown(change.Old), New: w.shown(change.New)})
		}
	}
	return fields
}

func withDigests(values output.Values) map[string]any {
	return output.Map(values, func(marked any) any {
		plain, _, err := output.Reveal(marked)
		if errors.Is(err, output.ErrPending) {
			return unknownValue
		}
		data, _ := json.Marshal(plain) // it was JSON before
		return fmt.Sprintf("%s%x", secretMark, sha256.Sum256(data))
	}).(map[string]any)
}

func (w *workspace) shown(value any) any {
	switch v := value.(type) {
	case string:
		if strings.HasPrefix(v, secretMark) {
			return redact.Placeholder
		}
	case map[string]any:
		for key, field := range v {
			v[key] = w.shown(field)
		}
	case []any:
		for i, item := range v {
			v[i] = w.shown(item)
		}
	}
	return w.mask.Value(value)
}
