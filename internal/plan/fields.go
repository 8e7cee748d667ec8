package plan

import (
	"slices"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (p *Planner) fields(step *Step, changes []fieldpath.Change) []report.Field {
	var fields []report.Field
	for _, change := range changes {
		fields = append(fields, p.field(step, change))
	}
	return fields
}

// field masks a change for the report.
func (p *Planner) field(step *Step, change fieldpath.Change) report.Field {
	return maskedField(p.Mask, step, change)
}

func maskedField(mask *redact.Mask, step *Step, change fieldpath.Change) report.Field {
	field := report.Field{Path: mask.Text(change.Path.String()), Old: mask.Value(change.Old), New: mask.Value(change.New)}
	if step.Entry.IsSecret() && change.Path[0].Key == "data" {
		field.Old, field.New = hide(change.Old), hide(change.New)
	}
	// The mask does not know a secret's previous value, so old values at these paths are always hidden.
	if overlapsAny(step.Entry.SecretPaths, change.Path) {
		field.Old = hide(change.Old)
	}
	for _, mark := range step.Object.Edited {
		if overlaps(mark.Path, change.Path) {
			field.Transform = mark.Transform
		}
	}
	return field
}

func overlaps(pattern, changed fieldpath.Path) bool {
	return pattern[:min(len(pattern), len(changed))].Covers(changed)
}

// overlapsAny takes a path that cannot be read to cover everything.
func overlapsAny(patterns []string, changed fieldpath.Path) bool {
	return slices.ContainsFunc(patterns, func(text string) bool {
		pattern, err := fieldpath.Parse(text)
		return err != nil || overlaps(pattern, changed)
	})
}

// HideSecretFields hides the values in an earlier run's report that were not known to be secret then.
func HideSecretFields(fields []report.Field, entry inventory.Entry) {
	for i, field := range fields {
		changed, _ := fieldpath.Parse(field.Path) // one that cannot be read overlaps everything
		if overlapsAny(entry.AllSecretPaths(), changed) {
			fields[i].Old, fields[i].New = hide(field.Old), hide(field.New)
		}
	}
}

// maskSecretID hides a name wholly if the run does not know the secret in it, as after a rotation or in a destroy.
func maskSecretID(mask *redact.Mask, entry inventory.Entry) {
	if entry.SecretID.Name && !mask.Contains(entry.Name) {
		mask.Add(entry.Name)
	}
	if entry.SecretID.Namespace && !mask.Contains(entry.Namespace) {
		mask.Add(entry.Namespace)
	}
}

// hide keeps a map's keys, and nothing else.
func hide(value any) any {
	fields, isMap := value.(map[string]any)
	if value == nil {
		return nil
	}
	if !isMap {
		return redact.Placeholder
	}
	hidden := make(map[string]any, len(fields))
	for key, child := range fields {
		hidden[key] = hide(child)
	}
	return hidden
}

// secretPaths adds the places where the manifest holds a secret to those recorded.
func (p *Planner) secretPaths(step *Step) []string {
	paths := slices.Clone(step.Entry.SecretPaths)
	var walk func(value any, at fieldpath.Path)
	walk = func(value any, at fieldpath.Path) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				if p.Mask.Contains(key) {
					walk(key, at)
				} else {
					walk(child, append(at, fieldpath.Step{Key: key}))
				}
			}
		case []any:
			for i, item := range value {
				// An item without a name can change its index, so the path covers every item.
				step := fieldpath.ItemStep(item, i)
				if step.Kind != fieldpath.Named || p.Mask.Contains(step.Key) {
					step = fieldpath.Step{Kind: fieldpath.Every}
				}
				walk(item, append(at, step))
			}
		default:
			if p.Mask.Value(value) != value {
				paths = append(paths, at.String())
			}
		}
	}
	for key, value := range step.manifest.Object {
		if !step.Entry.IsCRD() && (!step.Entry.IsSecret() || key != "data") {
			walk(value, fieldpath.Path{}.Key(key))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
