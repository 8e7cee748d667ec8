package kube

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// whyTerminating quotes what the namespace controller waits for. That may be an unavailable APIService,
// which blocks the deletion of every namespace, even of an empty one.
func whyTerminating(live *unstructured.Unstructured) error {
	var namespace corev1.Namespace
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &namespace); err != nil {
		return err
	}
	var reasons []string
	for _, condition := range namespace.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		reasons = append(reasons, condition.Message)
		if condition.Type == corev1.NamespaceDeletionDiscoveryFailure {
			reasons = append(reasons, "repair or delete that APIService")
		}
	}
	if len(reasons) == 0 {
		return errors.New("its contents are being deleted")
	}
	return fmt.Errorf("its contents are being deleted: %s", strings.Join(reasons, "; "))
}
