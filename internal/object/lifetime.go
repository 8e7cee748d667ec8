package object

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// RunsOnce reports whether creating such an object runs code to its end.
func (id ID) RunsOnce() bool { return id.IsJob() || id.Is("", "Pod") }

// JobTTL returns how long after its end a Job removes itself, and whether it does.
func JobTTL(u *unstructured.Unstructured) (ttl time.Duration, expires bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "ttlSecondsAfterFinished")
	seconds, _ := value.(int64)
	return time.Duration(seconds) * time.Second, value != nil && IDOf(u).IsJob()
}

// TokenAccount returns the ServiceAccount of a token Secret. The cluster deletes the Secret whenever that is missing.
func TokenAccount(u *unstructured.Unstructured) (account ID, isToken bool) {
	if !IDOf(u).IsSecret() || u.Object["type"] != string(corev1.SecretTypeServiceAccountToken) {
		return ID{}, false
	}
	return ID{Kind: "ServiceAccount", Namespace: u.GetNamespace(), Name: u.GetAnnotations()[corev1.ServiceAccountNameKey]}, true
}

// HoldsData reports whether deleting the object deletes data. That is also true of a StatefulSet whose claims go with it.
func HoldsData(u *unstructured.Unstructured) bool {
	id := IDOf(u)
	policy, _, _ := unstructured.NestedString(u.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	templates, _, _ := unstructured.NestedSlice(u.Object, "spec", "volumeClaimTemplates")
	return id.IsNamespace() || id.Is("", "PersistentVolumeClaim") || id.Is("", "PersistentVolume") ||
		id.IsStatefulSet() && policy == "Delete" && len(templates) > 0
}

// MayOutlastUninstall reports whether such an object is commonly there although its program is not installed.
func (id ID) MayOutlastUninstall() bool {
	return id.IsNamespace() || id.IsCRD() || id.IsSecret() || id.Is("", "PersistentVolumeClaim") || id.Is("", "PersistentVolume") ||
		id.Is("", "ServiceAccount") && id.Name == "default"
}

// HasSucceeded reports whether a live Job or Pod has run to a good end.
func HasSucceeded(u *unstructured.Unstructured) bool {
	completed, _, _ := unstructured.NestedString(u.Object, "status", "completionTime")
	phase, _, _ := unstructured.NestedString(u.Object, "status", "phase")
	return IDOf(u).RunsOnce() && (completed != "" || phase == string(corev1.PodSucceeded))
}
