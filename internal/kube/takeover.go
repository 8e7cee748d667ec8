package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/fields"
)

// IsOurManager is also true for the managers under which an adopted object keeps its extras.
func IsOurManager(manager string) bool {
	return manager == Manager || strings.HasPrefix(manager, LeftByPrefix)
}

// TakenOverBy returns the field manager of another deployment tool that has written the object, or "".
// A tool is known by that name, or by the mark that it sets. The mark alone says nothing, since an adoption leaves it in place.
func TakenOverBy(live *unstructured.Unstructured) string {
	tools := []string{"helm", "helm-controller", "kustomize-controller", "argocd-controller", "argocd-application-controller"}
	marks := fieldset.NewSet(
		fieldset.MakePathOrDie("metadata", "annotations", "meta.helm.sh/release-name"),
		fieldset.MakePathOrDie("metadata", "annotations", "argocd.argoproj.io/tracking-id"),
		fieldset.MakePathOrDie("metadata", "labels", "kustomize.toolkit.fluxcd.io/name"),
		fieldset.MakePathOrDie("metadata", "labels", "helm.toolkit.fluxcd.io/name"),
	)
	for _, entry := range live.GetManagedFields() {
		if entry.Subresource == "" && !IsOurManager(entry.Manager) &&
			(slices.Contains(tools, entry.Manager) || !fields.Of(entry).Intersection(marks).Empty()) {
			return entry.Manager
		}
	}
	return ""
}
