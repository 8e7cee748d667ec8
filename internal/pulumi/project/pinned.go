package project

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/kdeploy/kdeploy/internal/output"
)

// variesMark stands for a value that is another in every run.
const variesMark = "(generated)"

// Pinned returns the changes that a saved plan holds the run to. Those include the stack's outputs, even where they are not listed.
func (p *Plan) Pinned() []*Change {
	if p.root == nil || slices.Contains(p.Changes, p.root) {
		return p.Changes
	}
	return append(slices.Clone(p.Changes), p.root)
}

// Inputs returns the new inputs as JSON, or the stack's new outputs. Only the second result depends on a secret.
func (c *Change) Inputs() (public, secret string) {
	if c.inputs != nil {
		hidden := output.Map(c.inputs, func(marked any) any {
			if _, isSecret := marked.(output.Secret); isSecret {
				return output.Secret{}
			}
			return marked
		})
		data, _ := json.Marshal(withDigests(hidden.(map[string]any))) // it was JSON before
		public = string(data)
	}
	if len(c.secretInputs) > 0 {
		data, _ := json.Marshal(withDigests(c.secretInputs))
		secret = string(data)
	}
	return public, secret
}

// pinSecrets keeps those of the new values that hold a secret.
func (c *Change) pinSecrets(values output.Values) {
	c.secretInputs = maps.Clone(values)
	maps.DeleteFunc(c.secretInputs, func(_ string, value any) bool {
		_, secrets, _ := output.Reveal(value)
		return secrets == nil
	})
}

// unpin takes the same change from another preview, which may lack it.
func (c *Change) unpin(again *Change) {
	if again != nil && c.inputs != nil {
		c.inputs = whereEqual(c.inputs, again.inputs).(map[string]any)
		c.secretInputs = whereEqual(c.secretInputs, again.secretInputs).(map[string]any)
	}
}

// whereEqual copies a value, with variesMark for each part in which the other differs.
func whereEqual(value, other any) any {
	switch v := value.(type) {
	case map[string]any:
		theirs, _ := other.(map[string]any)
		fields := map[string]any{}
		for key, field := range v {
			fields[key] = whereEqual(field, theirs[key])
		}
		return fields
	case []any:
		if theirs, _ := other.([]any); len(theirs) == len(v) {
			items := make([]any, len(v))
			for i := range v {
				items[i] = whereEqual(v[i], theirs[i])
			}
			return items
		}
	}
	if reflect.DeepEqual(value, other) {
		return value
	}
	return variesMark
}
