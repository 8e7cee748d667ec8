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

// Holds reports whether Value would hide anything in a JSON value.
func (m *Mask) Holds(value any) bool {
	return !m.isEmpty() && anyText(value, func(text string, isKey bool) bool {
		return isKey && len(m.findParts(text)) > 0 || !isKey && m.Contains(text)
	})
}

// MayHold is Holds that also finds a short secret inside longer text. There it may well stand
// by chance, so MayHold suits a choice of what to encrypt.
func (m *Mask) MayHold(value any) bool {
	m.mu.RLock()
	short := m.short
	m.mu.RUnlock()
	return !m.isEmpty() && anyText(value, func(text string, _ bool) bool {
		return m.Contains(text) || slices.ContainsFunc(short, func(secret string) bool { return strings.Contains(text, secret) })
	})
}

func (m *Mask) isEmpty() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.whole) == 0
}

// anyText reports whether test is true of a key or a scalar in a JSON value.
func anyText(value any, test func(text string, isKey bool) bool) bool {
	switch v := value.(type) {
	case nil:
		return false
	case string:
		return test(v, false)
	case float64:
		return test(strconv.FormatFloat(v, 'f', -1, 64), false)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return anyText(item, test) })
	case map[string]any:
		for key, field := range v {
			if test(key, true) || anyText(field, test) {
				return true
			}
		}
		return false
	default:
		return test(fmt.Sprint(v), false)
	}
}
