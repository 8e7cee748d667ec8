package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
)

// Value returns a deep copy of a JSON-like value in which strings and map keys are masked, and numbers that
// contain a secret are replaced by Placeholder. A value of any other type is masked in its JSON form.
func (m *Mask) Value(value any) any {
	switch v := value.(type) {
	case nil, bool:
		return v
	case string:
		return m.Text(v)
	case float64:
		return m.number(v, strconv.FormatFloat(v, 'f', -1, 64))
	case int, int32, int64, uint, uint32, uint64, json.Number:
		return m.number(v, fmt.Sprint(v))
	case []any:
		if v == nil {
			return v
		}
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = m.Value(item)
		}
		return items
	case map[string]any:
		if v == nil {
			return v
		}
		fields := make(map[string]any, len(v))
		for key, field := range v {
			// A short secret such as "name" or "app" equals a key only by chance.
			fields[replace(key, m.findParts(key))] = m.Value(field)
		}
		return fields
	default:
		return m.asJSON(v)
	}
}

func (m *Mask) number(value any, text string) any {
	if m.Contains(text) {
		return Placeholder
	}
	return value
}

// asJSON masks a value in its JSON form. A value that has none is replaced whole.
func (m *Mask) asJSON(value any) any {
	data, err := json.Marshal(value)
	if err != nil {
		return Placeholder
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return Placeholder
	}
	return m.Value(decoded)
}
