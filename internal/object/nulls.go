package object

// WithoutNulls copies a value, and leaves out the fields that hold null.
func WithoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, child := range value {
			if child != nil {
				fields[key] = WithoutNulls(child)
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = WithoutNulls(item)
		}
		return items
	default:
		return value
	}
}
