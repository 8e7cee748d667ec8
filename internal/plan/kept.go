package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// When one of a few fields leaves the manifest, the server puts the old value back, so a dry run shows no change.
// An address or a node port may stay, since the server could have allocated that very one. The others are seen to here.

// staysHeadless reports whether `clusterIP: None` has left a Service's manifest.
func staysHeadless(live, send *unstructured.Unstructured) bool {
	if !object.IDOf(live).Is("", "Service") || textAt(live.Object, "spec", "clusterIP") != corev1.ClusterIPNone {
		return false
	}
	addresses, _, _ := unstructured.NestedSlice(send.Object, "spec", "clusterIPs")
	if textAt(send.Object, "spec", "clusterIP") != "" || len(addresses) > 0 || textAt(send.Object, "spec", "type") == string(corev1.ServiceTypeExternalName) {
		return false
	}
	return wasDeclared(live, "spec", "clusterIP") || wasDeclared(live, "spec", "clusterIPs")
}

// headlessError is what the server would say if it did not put the old value back.
func headlessError(live *unstructured.Unstructured) error {
	return apierrors.NewInvalid(live.GroupVersionKind().GroupKind(), live.GetName(),
		field.ErrorList{field.Forbidden(field.NewPath("spec", "clusterIP"), "a headless Service cannot get an address")})
}

// withResets spells out the values that a new object would get.
func withResets(id object.ID, body map[string]any, live *unstructured.Unstructured) map[string]any {
	set := func(text string, keys ...string) {
		body = fields.Rewrite(body, body, pathOf(keys), func(fieldpath.Path, any, any) any { return text })
	}
	if policy := []string{"spec", "ipFamilyPolicy"}; id.Is("", "Service") && textAt(body, policy...) == "" {
		families, _, _ := unstructured.NestedSlice(body, "spec", "ipFamilies")
		// A headless Service without a selector has another default.
		hasAddress := !slices.Contains([]string{"", corev1.ClusterIPNone}, textAt(live.Object, "spec", "clusterIP"))
		if hasAddress && len(families) < 2 && strings.HasSuffix(textAt(live.Object, policy...), "DualStack") && wasDeclared(live, policy...) {
			set(string(corev1.IPFamilyPolicySingleStack), policy...)
		}
	}
	if pod := id.PodSpecKeys(); pod != nil {
		// The server fills in each of these two from the other.
		name, alias := slices.Concat(pod, []string{"serviceAccountName"}), slices.Concat(pod, []string{"serviceAccount"})
		want, got := cmp.Or(textAt(body, name...), textAt(body, alias...)), textAt(live.Object, name...)
		differs := cmp.Or(want, "default") != cmp.Or(got, "default")
		if differs && textAt(body, name...) == "" && (want != "" || wasDeclared(live, name...) || wasDeclared(live, alias...)) {
			set(want, name...)
			set(want, alias...)
		}
	}
	return body
}

// wasDeclared reports whether our last apply set the field, and nobody else has set it too.
func wasDeclared(live *unstructured.Unstructured, keys ...string) bool {
	ours, theirs := fields.Owners(live, kube.Manager, pathOf(keys))
	return ours && !theirs
}

func pathOf(keys []string) (path fieldpath.Path) {
	for _, key := range keys {
		path = path.Key(key)
	}
	return path
}

func textAt(fields map[string]any, keys ...string) string {
	text, _, _ := unstructured.NestedString(fields, keys...)
	return text
}
