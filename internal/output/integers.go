package output

import "strconv"

// ExactPrefix starts the name of the stack output that has another one as JSON text, because ForPulumi has changed it.
// No output of a config can have such a name.
const ExactPrefix = "kdeploy:exact:"

// ForPulumi returns a copy of a value with the digits of each integer beyond 2^53 in its place, since Pulumi's numbers are floats.
func ForPulumi(value any) (_ any, changed bool) {
	const maxExact = 1 << 53
	var convert func(any) any
	convert = func(value any) any {
		switch v := value.(type) {
		case int:
			return convert(int64(v))
		case int64:
			if v > maxExact || v < -maxExact {
				changed = true
				return strconv.FormatInt(v, 10)
			}
		case []any:
			items := make([]any, len(v))
			for i, item := range v {
				items[i] = convert(item)
			}
			return items
		case map[string]any:
			fields := make(map[string]any, len(v))
			for key, field := range v {
				fields[key] = convert(field)
			}
			return fields
		}
		return value
	}
	converted := convert(value)
	return converted, changed
}
