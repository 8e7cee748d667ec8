package fields

import (
	"encoding/json"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// mapOf reads the inside of a YAML flow mapping. Whole numbers become int64, as in a server's reply.
func mapOf(t *testing.T, text string) map[string]any {
	t.Helper()
	var fields map[string]any
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &fields); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return fields
}

// applied returns a manager's entry. Its fields are written for mapOf.
func applied(t *testing.T, manager, fields string) Entry {
	t.Helper()
	raw, err := json.Marshal(mapOf(t, fields))
	if err != nil {
		t.Fatal(err)
	}
	return Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(raw))}
}

// liveObject has the managers "us" and "them".
func liveObject(t *testing.T, content, ours, theirs string) *unstructured.Unstructured {
	t.Helper()
	live := &unstructured.Unstructured{Object: mapOf(t, content)}
	live.SetManagedFields([]Entry{applied(t, "us", ours), applied(t, "them", theirs)})
	return live
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
