package saved

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Item is a Subject of the present plan, with what its digests are made of.
type Item struct {
	Subject
	SecretID object.SecretID
	// Origin is the file or template.
	Origin string
	// Declared is nil for a deletion.
	Declared  map[string]any
	Generated []fieldpath.Path
	// Inputs identifies a chart's or a project's inputs. It may hold secrets, so only a keyed digest includes it.
	Inputs string
	// Replaced, if set, returns the changes to the live object.
	Replaced func() []fieldpath.Change
}

// Digests makes a plan's digests.
type Digests struct {
	// Keyed is the digest with the deployment's data key, and nil if no key is stored.
	Keyed func([]byte) string
	Mask  *redact.Mask
}

func (d Digests) key() string {
	if d.Keyed == nil {
		return ""
	}
	return d.Keyed([]byte(fileKind))
}

func (d Digests) of(values ...any) string {
	data, _ := json.Marshal(values) // the planner has encoded all of it before
	if d.Keyed != nil {
		return d.Keyed(data)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// listedID is an item's identity as the file has it. Without a key a secret name is masked, since a plain digest confirms a guess.
func (d Digests) listedID(item Item) object.ID {
	if d.Keyed == nil {
		return item.SecretID.Hide(item.ID, d.Mask.Text)
	}
	return item.SecretID.Alias(item.ID, d.Keyed)
}

// Add adds the items that change something.
func (p *Plan) Add(items []Item, d Digests) {
	p.Key, p.Changes = d.key(), []Change{}
	for _, item := range items {
		if !item.changes() {
			continue
		}
		change, unpinned := Change{Subject: item.Subject}, d.unpinned(item)
		change.ID = d.listedID(item)
		for _, path := range unpinned {
			if change.Unpinned = append(change.Unpinned, path.String()); path.String() == "metadata.name" && covers(item.Generated, path) {
				change.Name, change.Template = "", item.Origin
			}
		}
		change.Declared, change.Live = d.digests(item, unpinned)
		p.Changes = append(p.Changes, change)
	}
}

func (s Subject) changes() bool {
	return s.Action != string(report.Same) && s.Action != string(report.Keep)
}

// unpinned returns the generated fields. Without a key it adds the secret ones, since a plain digest confirms a guess.
func (d Digests) unpinned(item Item) (paths []fieldpath.Path) {
	add := func(path fieldpath.Path) {
		// The path is written to the file, so it ends before a key that is secret itself.
		if i := slices.IndexFunc(path, func(step fieldpath.Step) bool { return d.Mask.Contains(step.Key) }); i >= 0 {
			path = path[:max(i, 1)]
		}
		if item.IsSecret() && !item.Hook && path[0].Key == "stringData" {
			path = slices.Concat(fieldpath.Path{}.Key("data"), path[1:])
		}
		if !covers(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range item.Generated {
		add(path)
	}
	if d.Keyed != nil || !item.IsSecret() && !d.Mask.MayHold(item.Declared) {
		return paths
	}
	fieldpath.Walk(item.Declared, func(at fieldpath.Path, value any) bool {
		switch value.(type) {
		case map[string]any, []any:
			if fields.IsEmpty(value) && len(at) > 0 && d.Mask.MayHold(at.String()) {
				add(at)
			}
		default:
			if item.isSecretData(at) || d.Mask.MayHold(value) || d.Mask.MayHold(at.String()) {
				add(at)
			}
		}
		return true
	})
	return paths
}

func (item Item) isSecretData(at fieldpath.Path) bool {
	return item.IsSecret() && (at[0].Key == "data" || at[0].Key == "stringData")
}

func covers(patterns []fieldpath.Path, at fieldpath.Path) bool {
	return slices.ContainsFunc(patterns, func(pattern fieldpath.Path) bool { return pattern.Covers(at) })
}

func (d Digests) digests(item Item, unpinned []fieldpath.Path) (declared, live string) {
	if item.Declared != nil {
		inputs := ""
		if d.Keyed != nil && (len(unpinned) > 0 || item.Group == report.PulumiResource) {
			inputs = item.Inputs
		}
		declared = d.of(pinnedPart(item.Declared, unpinned), inputs)
	}
	if item.Replaced == nil {
		return declared, ""
	}
	var replaced []any
	for _, change := range item.Replaced() {
		isSecret := item.isSecretData(change.Path) || d.Mask.MayHold(change.Old) || slices.ContainsFunc(unpinned, change.Path.MayOverlap)
		switch {
		case d.Keyed != nil:
			replaced = append(replaced, change.Path.String(), change.Old)
		case !isSecret && !d.Mask.MayHold(change.Path.String()):
			replaced = append(replaced, change.Path.String(), change.Old)
		}
	}
	return declared, d.of(replaced...)
}

func pinnedPart(declared map[string]any, unpinned []fieldpath.Path) any {
	if len(unpinned) == 0 {
		return declared
	}
	var parts []any
	fieldpath.Walk(declared, func(at fieldpath.Path, value any) bool {
		parts = append(parts, at.String())
		switch value.(type) {
		case map[string]any, []any:
		default:
			if !covers(unpinned, at) {
				parts = append(parts, value)
			}
		}
		return !covers(unpinned, at)
	})
	return parts
}
