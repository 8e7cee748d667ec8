package rollout

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
)

func TestWhoOwnsTheFieldsOfADisownedObject(t *testing.T) {
	entry := func(manager string, operation metav1.ManagedFieldsOperationType, owned string) fields.Entry {
		return fields.Entry{Manager: manager, Operation: operation, APIVersion: "v1", FieldsV1: metav1.NewFieldsV1(owned)}
	}
	applied := entry("kdeploy", "Apply", `{"f:a":{},"f:spec":{"f:template":{"f:metadata":{"f:annotations":{"f:kdeploy.io/config-digest":{}}}}}}`)
	extras, edited := entry("kdeploy-left-by-helm", "Update", `{"f:b":{}}`), entry("kubectl-edit", "Update", `{"f:c":{}}`)
	for _, test := range []struct {
		name, helmRelease string
		entries           []fields.Entry
		want              []string
	}{
		{"a placeholder, if nobody is left", "", []fields.Entry{applied, extras}, []string{`handed-over Update {"f:metadata":{"f:name":{}}}`}},
		{"the other managers", "", []fields.Entry{applied, edited}, []string{`kubectl-edit Update {"f:c":{}}`}},
		{"Helm, except for the digest", "shop/app", []fields.Entry{applied, extras}, []string{`helm Update {"f:a":{}}`}},
		{"Helm, in one entry", "shop/app", []fields.Entry{entry("helm", "Update", `{"f:d":{}}`), applied}, []string{`helm Update {"f:a":{},"f:d":{}}`}},
	} {
		live := &unstructured.Unstructured{}
		live.SetManagedFields(test.entries)
		var got []string
		for _, entry := range disownedMetadata(live, test.helmRelease)["managedFields"].([]fields.Entry) {
			got = append(got, fmt.Sprint(entry.Manager, " ", entry.Operation, " ", entry.FieldsV1.GetRawString()))
		}
		expect(t, test.name, got, test.want)
	}
}
