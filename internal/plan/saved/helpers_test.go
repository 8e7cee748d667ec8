package saved

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
)

// digestsWith knows the secrets hunter2 and hunter3. It has no data key if key is empty.
func digestsWith(key string) Digests {
	d := Digests{Mask: &redact.Mask{}}
	d.Mask.Add("hunter2", "hunter3")
	if key != "" {
		d.Keyed = func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(append([]byte(key), data...))) }
	}
	return d
}

// itemOf returns an item of the source "web" for an object named "app". Content is the inside of a YAML flow mapping.
func itemOf(t *testing.T, action, kind, content string, edits ...func(*Item)) Item {
	t.Helper()
	item := Item{Subject: Subject{Source: "web", ID: object.ID{Kind: kind, Name: "app"}, Action: action, Verified: true}, Origin: "app.yaml"}
	if content != "" {
		if err := yaml.Unmarshal([]byte("{"+content+"}"), &item.Declared); err != nil {
			t.Fatal(err)
		}
	}
	if action != "create" {
		item.UID = "1"
	}
	for _, edit := range edits {
		edit(&item)
	}
	return item
}

func generating(path string) func(*Item) {
	return func(item *Item) { item.Generated = append(item.Generated, fieldpath.MustParse(path)) }
}

func replacing(path string, old any) func(*Item) {
	return func(item *Item) {
		item.Replaced = func() []fieldpath.Change { return []fieldpath.Change{{Path: fieldpath.MustParse(path), Old: old}} }
	}
}

// save writes a plan of the items, and returns the file's path.
func save(t *testing.T, d Digests, items ...Item) string {
	t.Helper()
	p, path := &Plan{}, filepath.Join(t.TempDir(), "plan.json")
	p.Add(items, d)
	if err := p.Write(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustRead(t *testing.T, path string) *Plan {
	t.Helper()
	p, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// expectError wants no error if want is empty, and otherwise one line that contains it.
func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n")) {
		t.Errorf("got the error %q, want %q", fmt.Sprint(err), want)
	}
}
