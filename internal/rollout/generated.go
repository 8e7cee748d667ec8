package rollout

import (
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// generatedSecrets are the passwords and keys that a plan's charts have generated, which a chart may put into any kind of object.
// They are kept out of the run's own mask, where one that is also part of a name would hide that name.
type generatedSecrets struct {
	mask redact.Mask
	// paths holds, by object, the fields that are made of one, perhaps in a form that the mask cannot find.
	paths map[string][]fieldpath.Path
}

// generatedSecretsOf returns nil if there are none.
func generatedSecretsOf(p *Plan) *generatedSecrets {
	secrets := &generatedSecrets{paths: map[string][]fieldpath.Path{}}
	for _, u := range p.sources {
		if u.Release == nil {
			continue
		}
		for _, value := range u.Release.Generated() {
			if value.Key != "" {
				secrets.mask.Add(value.Key) // its certificate is public
			} else if len(value.Fields) > 0 {
				secrets.mask.Add(value.Text)
			}
			for _, field := range value.Fields {
				text, owner, _ := strings.Cut(field, " of ")
				if path, err := fieldpath.Parse(text); err == nil {
					secrets.paths[owner] = append(secrets.paths[owner], path)
				}
			}
		}
	}
	if len(secrets.paths) == 0 {
		return nil
	}
	return secrets
}

func (g *generatedSecrets) pathsIn(id object.ID) []fieldpath.Path {
	// A template may leave the namespace to the source.
	return slices.Concat(g.paths[id.String()], g.paths[id.Kind+"/"+id.Name])
}

func (g *generatedSecrets) hideIn(change report.Change, id object.ID) report.Change {
	if g == nil {
		return change
	}
	if change.Body != nil {
		for _, path := range g.pathsIn(id) {
			if path.Exists(change.Body) {
				change.Body = fields.Rewrite(change.Body, change.Body, path, func(fieldpath.Path, any, any) any { return redact.Placeholder })
			}
		}
		change.Body, _ = g.mask.Value(change.Body).(map[string]any)
	}
	change.Fields = g.hideInFields(change.Fields, id)
	return change
}

func (g *generatedSecrets) hideInFields(changed []report.Field, id object.ID) []report.Field {
	if g == nil {
		return changed
	}
	changed = slices.Clone(changed)
	for i, field := range changed {
		changed[i].Old, changed[i].New = g.mask.Value(field.Old), g.mask.Value(field.New)
	}
	var generated inventory.Entry
	for _, path := range g.pathsIn(id) {
		generated.SecretPaths = append(generated.SecretPaths, path.String())
	}
	plan.HideSecretFields(changed, generated)
	return changed
}
