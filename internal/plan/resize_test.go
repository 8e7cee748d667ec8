package plan

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kdeploy/kdeploy/internal/object"
)

func TestSizeChangesGoByQuantityAndByName(t *testing.T) {
	templates := func(sizes string) string {
		var items []string
		for pair := range strings.FieldsSeq(sizes) {
			name, size, _ := strings.Cut(pair, "=")
			items = append(items, fmt.Sprintf("{metadata: {name: %s}, spec: {resources: {requests: {storage: %s}}}}", name, size))
		}
		return "spec: {volumeClaimTemplates: [" + strings.Join(items, ", ") + "]}"
	}
	for _, test := range []struct{ declared, ignored, want string }{
		{"data=1Gi logs=1G", "", ""},
		{"data=1024Mi logs=1000000000", "", ""},
		{"data=1.5Gi logs=1G", "", "data: 1Gi to 1536Mi;"},
		{"logs=1Gi data=1G", "", "data: 1Gi to 1G;logs: 1G to 1Gi;"},
		{"new=2Gi", "", ""},
		{"data=much", "", ""},
		{"data=2Gi logs=1G", "spec.volumeClaimTemplates", ""},
		{"data=2Gi logs=1G", "spec.volumeClaimTemplates[*].spec.resources", ""},
	} {
		p := newPlanner()
		step := stepFor(t, p, &object.Object{Unstructured: objectOf(t, "StatefulSet.apps", templates(test.declared)), Ignored: marks("ignore", test.ignored)})
		step.Live = objectOf(t, "StatefulSet.apps", templates("data=1Gi logs=1G"))
		got := ""
		for _, change := range p.sizeChanges(step) {
			got += fmt.Sprintf("%s: %s to %s;", change.template, &change.from, &change.to)
		}
		expect(t, test.declared+" "+test.ignored, got, test.want)
	}
}

func TestOnlyAStatefulSetsOwnClaimsGrow(t *testing.T) {
	statefulSet := objectOf(t, "StatefulSet.apps", "metadata: {name: db, uid: set}, spec: {replicas: 2, ordinals: {start: 1}, selector: {matchLabels: {app: db}}}")
	for metadata, want := range map[string]bool{
		"name: data-db-2":                        true,
		"name: data-db-0":                        false,
		"name: data-db-3":                        false,
		"name: data-db-3, labels: {app: db}":     true,
		"name: data-db-3, labels: {app: other}":  false,
		"name: data-db-01, labels: {app: db}":    false,
		"name: data-db--1, labels: {app: db}":    false,
		"name: data-db-old-1, labels: {app: db}": false,
		"name: logs-db-1, labels: {app: db}":     false,

		"name: data-db-1, ownerReferences: [{kind: StatefulSet, uid: set, controller: true}]":                            true,
		"name: data-db-1, ownerReferences: [{kind: Pod, name: db-1, controller: true}]":                                  true,
		"name: data-db-1, ownerReferences: [{kind: Cluster, uid: other, controller: true}]":                              false,
		"name: data-db-1, labels: {kdeploy.io/deployment: shop}, managedFields: [{manager: kdeploy, operation: Apply}]":  false,
		"name: data-db-1, labels: {kdeploy.io/deployment: shop}, managedFields: [{manager: kdeploy, operation: Update}]": true,
	} {
		claim := objectOf(t, "PersistentVolumeClaim", "metadata: {"+metadata+"}")
		expect(t, metadata, isClaimOf(claim, statefulSet, "data") && !hasOtherOwner(claim, statefulSet), want)
	}
}

func TestAQuotaMustHaveRoomForAllClaimsTogether(t *testing.T) {
	growth := Growth{objectOf(t, "PersistentVolumeClaim", "spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}"), resource.MustParse("2Gi")}
	for _, test := range []struct {
		name     corev1.ResourceName
		hard     string
		exceeded bool
	}{
		{"requests.storage", "5Gi", false},
		{"requests.storage", "4Gi", true},
		{"fast.storageclass.storage.k8s.io/requests.storage", "4Gi", true},
		{"slow.storageclass.storage.k8s.io/requests.storage", "4Gi", false},
	} {
		quota := corev1.ResourceQuota{Status: corev1.ResourceQuotaStatus{
			Hard: corev1.ResourceList{test.name: resource.MustParse(test.hard)}, Used: corev1.ResourceList{test.name: resource.MustParse("3Gi")},
		}}
		expect(t, fmt.Sprint(test.name, " of ", test.hard), exceededQuota([]corev1.ResourceQuota{quota}, []Growth{growth, growth}) != nil, test.exceeded)
	}
}
