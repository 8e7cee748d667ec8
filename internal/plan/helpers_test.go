package plan

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// newPlanner has no client. Its deployment is "shop", and its one secret is "hunter2".
func newPlanner() *Planner {
	p := &Planner{
		Deployment: "shop", Inventory: inventory.New(), StateFound: true, LockNamespace: "kdeploy-system", Mask: &redact.Mask{},
		Digest: func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) },
	}
	p.Mask.Add("hunter2")
	return p
}

// mapOf reads the inside of a YAML flow mapping. Whole numbers become int64, as in a server's reply.
func mapOf(t *testing.T, text string) map[string]any {
	t.Helper()
	var fields map[string]any
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &fields); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return fields
}

// idOf takes a kind as Kind or Kind.group.
func idOf(kind, name string) object.ID {
	parsed := schema.ParseGroupKind(kind)
	return object.ID{Group: parsed.Group, Kind: parsed.Kind, Name: name}
}

// objectOf is named "web" unless its fields say otherwise.
func objectOf(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{Object: mapOf(t, fields)}
	u.SetGroupVersionKind(schema.ParseGroupKind(kind).WithVersion("v1"))
	if u.GetName() == "" {
		u.SetName("web")
	}
	return u
}

// stepFor returns a step whose manifest is prepared.
func stepFor(t *testing.T, p *Planner, o *object.Object) *Step {
	t.Helper()
	step := &Step{Object: o, Entry: inventory.Entry{ID: o.ID()}}
	if err := p.prepareManifest(step); err != nil {
		t.Fatal(err)
	}
	return step
}

func marks(transform, path string) []object.Mark {
	if path == "" {
		return nil
	}
	return []object.Mark{{Path: fieldpath.MustParse(path), Transform: transform}}
}

// content leaves out the object's type and metadata.
func content(u *unstructured.Unstructured) map[string]any {
	fields := u.DeepCopy().Object
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(fields, key)
	}
	return fields
}

func describe(fields []report.Field) []string {
	var lines []string
	for _, field := range fields {
		line := fmt.Sprintf("%s: %v -> %v", field.Path, field.Old, field.New)
		if field.Transform != "" {
			line += " (" + field.Transform + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
