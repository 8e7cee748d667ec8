package plan

import (
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/internal/redact"
)

// changedSecrets names the secrets of a source that an object will hold, and does not hold yet.
// It compares with the live object, so it needs no record, and holds after a rollback or a lost state too.
// Used has, by name, a secret's value and what expressions have made of it.
func changedSecrets(step *Step, used map[string][]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(used)) {
		mask := &redact.Mask{}
		if mask.Add(used[name]...); mask.MayHold(step.Object.Object) && !mask.MayHold(step.Live.Object) {
			names = append(names, name)
		}
	}
	return names
}
