package redact

import (
	"slices"
	"testing"
)

func TestStandInKeepsTheShape(t *testing.T) {
	for secret, want := range map[string]string{"4709": "5811", "cafe-F00D": "dbaf-A11E", "Zz_g/ü": "Gg_h/x", "!?": "xx"} {
		if got := StandIn(secret); got != want {
			t.Errorf("%q: got %q, want %q", secret, got, want)
		}
	}
	if got, want := NearStandIn(`{"key": "abc"}`), `{"key": "abd"}`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDerivedFindsWhatChangesWithASecret(t *testing.T) {
	type fields = map[string]any
	known := &Mask{}
	known.Add("hunter22", "ivoufs33", "4711", "5822")
	for _, test := range []struct {
		name          string
		actual, other any
		want          []string
	}{
		{"upper case", fields{"a": "HUNTER22", "b": "same"}, fields{"a": "IVOUFS33", "b": "same"}, []string{"HUNTER22"}},
		{"a short secret in longer text", []any{"pin=4711"}, []any{"pin=5822"}, []string{"pin=4711"}},
		{"a number", []any{int64(4712), true}, []any{int64(5823), false}, []string{"4712"}},
		{"what the mask hides as it is", []any{"pw=hunter22", "4711"}, []any{"pw=ivoufs33", "5822"}, nil},
		{"that, beside a hash", "hunter22 0a1b2c", "ivoufs33 9f8e7d", []string{"hunter22 0a1b2c"}},
		{"one line of several", "level: info\n  pin: 4711\n", "level: info\n  pin: 5822\n", []string{"pin: 4711"}},
		{"a line too short to be found", "pin:\n4711", "pin:\n5822", []string{"pin:\n4711"}},
		{"a key", fields{"HUNTER22": "on"}, fields{"IVOUFS33": "on"}, []string{"HUNTER22"}},
		{"a field under a condition", fields{"a": "x", "optional": "value"}, fields{"a": "x"}, []string{"value"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := Derived(test.actual, test.other, known); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
