package desired

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

func TestWhatTheClusterShowsOfASource(t *testing.T) {
	// Each object is its kind, and what is true of it.
	for name, test := range map[string]struct {
		objects []string
		want    sighting
	}{
		"nothing exists":                       {[]string{"Service", "ConfigMap"}, absent},
		"only what an uninstall leaves":        {[]string{"Service", "Namespace exists", "Secret exists", "PersistentVolumeClaim exists"}, absent},
		"another tool has a part":              {[]string{"Service", "ConfigMap exists"}, theirs},
		"a source of Secrets alone":            {[]string{"Namespace", "Secret exists"}, theirs},
		"only the namespace of such a source":  {[]string{"Namespace exists", "Secret"}, absent},
		"an install was killed":                {[]string{"Service listed", "ConfigMap exists labelled listed"}, ours},
		"an install, and a lost state":         {[]string{"Service", "ConfigMap exists labelled"}, ours},
		"half a handover, and a lost state":    {[]string{"Service exists", "ConfigMap exists labelled"}, theirs},
		"a managed source has a foreign part":  {[]string{"Service exists", "ConfigMap exists labelled listed"}, ours},
		"Helm has taken a managed source over": {[]string{"Service exists labelled listed", "ConfigMap exists labelled listed helm"}, theirs},
		"an adoption from Helm was killed":     {[]string{"ConfigMap exists labelled listed helm adopting"}, ours},
	} {
		t.Run(name, func(t *testing.T) {
			var objects []*object.Object
			lives, inv := map[object.ID]*unstructured.Unstructured{}, inventory.New()
			for _, text := range test.objects {
				u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": strings.Fields(text)[0], "metadata": map[string]any{"name": "a"}}}
				id, live := object.IDOf(u), u.DeepCopy()
				objects = append(objects, &object.Object{Unstructured: u})
				if live.SetUID("1"); strings.Contains(text, "exists") {
					lives[id] = live
				}
				if strings.Contains(text, "labelled") {
					live.SetLabels(map[string]string{kube.OwnerLabel: "shop"})
				}
				if strings.Contains(text, "helm") {
					live.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "helm"}})
				}
				if strings.Contains(text, "listed") {
					inv.Objects[id] = inventory.Entry{ID: id, Source: "app", Adopting: strings.Contains(text, "adopting")}
				}
			}
			if got := sight(objects, lives, inv, "shop"); got != test.want {
				t.Errorf("got %d, want %d", got, test.want)
			}
		})
	}
}
