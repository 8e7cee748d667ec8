package apply

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichManagersOutlastAnAdoption(t *testing.T) {
	entry := func(manager string, operation metav1.ManagedFieldsOperationType, subresource, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, Subresource: subresource, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	const replicas, paused = `{"f:spec": {".": {}, "f:replicas": {}}}`, `{"f:spec": {".": {}, "f:paused": {}}}`
	for _, tc := range []struct {
		name  string
		other metav1.ManagedFieldsEntry
		want  []string
	}{
		{"a client-side tool goes", entry("helm", "Update", "", replicas), []string{"kdeploy"}},
		{"a client-side tool goes although it shares no field", entry("helm", "Update", "", paused), []string{"kdeploy"}},
		{"our own client-side entry goes", entry("kdeploy", "Update", "", paused), []string{"kdeploy"}},
		{"a server-side tool that shares a field goes", entry("flux", "Apply", "", replicas), []string{"kdeploy"}},
		{"a server-side tool that shares only a parent stays", entry("flux", "Apply", "", paused), []string{"flux", "kdeploy"}},
		{"the manager of a subresource stays", entry("autoscaler", "Update", "scale", replicas), []string{"autoscaler", "kdeploy"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			for _, remaining := range remainingManagers([]metav1.ManagedFieldsEntry{tc.other, entry("kdeploy", "Apply", "", replicas)}) {
				got = append(got, remaining.Manager)
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
