package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// MayHold reports whether a JSON value has a secret anywhere. Unlike Value it also finds a short secret inside
// longer text, where it may well stand by chance, so it suits a choice of what to encrypt.
func (m *Mask) MayHold(value any) bool {
	m.mu.RLock()
	empty, short := len(m.whole) == 0, m.short
	m.mu.RUnlock()
	var holds func(value any) bool
	holds = func(value any) bool {
		switch v := value.(type) {
		case nil:
			return false
		case string:
			return m.Contains(v) || slices.ContainsFunc(short, func(secret string) bool { return strings.Contains(v, secret) })
		case float64:
			return holds(strconv.FormatFloat(v, 'f', -1, 64))
		case []any:
			return slices.ContainsFunc(v, holds)
		case map[string]any:
			for key, field := range v {
				if holds(key) || holds(field) {
					return true
				}
			}
			return false
		default:
			return holds(fmt.Sprint(v))
		}
	}
	return !empty && holds(value)
}
