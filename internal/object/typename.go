package object

// TypeName names the JSON type of a field's value for a message, as in "must be a map, not a list".
func TypeName(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	default:
		return "a number"
	}
}
