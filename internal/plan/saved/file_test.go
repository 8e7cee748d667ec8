package saved

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

func TestAPlanIsReadAsItWasWritten(t *testing.T) {
	p := &Plan{
		Target: Target{Deployment: "shop", Environment: "prod", Cluster: "1", Server: "https://a", RollbackTo: 2},
		Only:   []string{"a"}, Upgrade: []string{"b"}, Deferred: []string{"c", "d"}, Unplanned: []string{"d"},
	}
	p.Add([]Item{itemOf(t, "update", "ConfigMap", "a: x", generating("a"), replacing("a", "y"))}, digestsWith("key"))
	path := filepath.Join(t.TempDir(), "plan.json")
	expectError(t, p.Write(path), "")
	if got := mustRead(t, path); !reflect.DeepEqual(got, p) {
		t.Errorf("got %+v, want %+v", got, p)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v and %v, want a file that only its owner can read", info, err)
	}
	expectError(t, p.Write(filepath.Join(path, "below")), "cannot save the plan as "+path)
}

func TestWhichFilesArePlans(t *testing.T) {
	const damaged = "is not a saved plan, or is damaged"
	for _, tc := range []struct{ name, text, want string }{
		{"format 1", `{"kind": "kdeploy plan", "version": 1}`, ""},
		{"with a byte-order mark and CRLF", "\ufeff{\"kind\": \"kdeploy plan\",\r\n\"version\": 1}", ""},
		{"a later format", `{"kind": "kdeploy plan", "version": 2}`, "has format 2, and this kdeploy reads up to 1"},
		{"a later format with other types", `{"changes": 1, "kind": "kdeploy plan", "version": 2}`, "upgrade kdeploy"},
		{"no format", `{"kind": "kdeploy plan"}`, damaged},
		{"another kind", `{"kind": "Pod", "version": 2}`, damaged},
		{"a wrong type", `{"kind": "kdeploy plan", "version": 1, "changes": 1}`, damaged},
		{"cut off", `{"kind": "kdeploy plan", "version": 1`, damaged},
		{"empty", "", damaged},
	} {
		t.Run(tc.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "plan.json")
			expectError(t, os.WriteFile(path, []byte(tc.text), 0o600), "")
			_, err := Read(path)
			expectError(t, err, tc.want)
		})
	}
}

func TestAMissingOrHugeFileIsRefused(t *testing.T) {
	path := save(t, digestsWith(""))
	_, err := Read(path + ".missing")
	expectError(t, err, "save one with kdeploy preview --out FILE")
	expectError(t, os.Truncate(path, manifest.MaxSize+1), "")
	_, err = Read(path)
	expectError(t, err, "too large to be a saved plan")
}

func TestAFileHoldsNoValueAndConfirmsNoGuess(t *testing.T) {
	for name, item := range map[string]func(secret string) Item{
		"a value":            func(s string) Item { return itemOf(t, "create", "Pod", "a: plain, b: 'db://"+s+"'") },
		"a key":              func(s string) Item { return itemOf(t, "create", "Pod", "m: {"+s+": plain}") },
		"an empty map's key": func(s string) Item { return itemOf(t, "create", "Pod", "m: {"+s+": {}}") },
		"an item's name":     func(s string) Item { return itemOf(t, "create", "Pod", "l: [{name: "+s+", a: plain}]") },
		"a generated path":   func(s string) Item { return itemOf(t, "create", "Pod", "m: {"+s+": plain}", generating("m."+s)) },
		"a Secret's data":    func(s string) Item { return itemOf(t, "create", "Secret", "data: {a: plain"+s[6:]+"}") },
		"a live value":       func(s string) Item { return itemOf(t, "update", "Pod", "a: plain", replacing("a", s)) },
		"a live key":         func(s string) Item { return itemOf(t, "update", "Pod", "a: plain", replacing("m."+s, "plain")) },
		"a chart's inputs": func(s string) Item {
			return itemOf(t, "create", "Pod", "a: plain", generating("a"), func(item *Item) { item.Inputs = s })
		},
	} {
		t.Run(name, func(t *testing.T) {
			file := func(key, secret string) []byte {
				data, err := os.ReadFile(save(t, digestsWith(key), item(secret)))
				if err != nil || bytes.Contains(data, []byte("hunter")) || bytes.Contains(data, []byte("plain")) {
					t.Errorf("got %v, and the file\n%s", err, data)
				}
				return data
			}
			file("key", "hunter2")
			if a, b := file("", "hunter2"), file("", "hunter3"); !bytes.Equal(a, b) {
				t.Errorf("without a key the file depends on the secret:\n%s\n%s", a, b)
			}
		})
	}
}
