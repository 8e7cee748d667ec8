package redact

import (
	"encoding/base64"
	"testing"
)

func TestMayHoldFindsASecretAnywhereInAValue(t *testing.T) {
	mask := maskOf("correct-horse", "q7z", "48151623")
	for name, c := range map[string]struct {
		value any
		want  bool
	}{
		"inside text":          {"db://app:correct-horse@db", true},
		"inside base64":        {base64.StdEncoding.EncodeToString([]byte("app:correct-horse")), true},
		"short, inside text":   {"db://app:q7z@db", true},
		"short, as base64":     {base64.StdEncoding.EncodeToString([]byte("q7z")), true},
		"a key":                {map[string]any{"correct-horse": nil}, true},
		"deep in a list":       {map[string]any{"env": []any{"a", map[string]any{"value": "q7z"}}}, true},
		"an integer":           {int64(48151623), true},
		"a float":              {float64(48151623), true},
		"a part of the secret": {"correct", false},
		"other values":         {map[string]any{"a": []any{nil, true, 1.5, int64(2), ""}}, false},
	} {
		if got := mask.MayHold(c.value); got != c.want {
			t.Errorf("%s: MayHold(%v) = %v, want %v", name, c.value, got, c.want)
		}
	}
	if maskOf().MayHold("correct-horse") {
		t.Error("an empty mask finds a secret")
	}
}
