package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

const hookAnnotation = "helm.sh/hook"

// Hook is an object that a chart wants created around an install, upgrade or delete.
type Hook struct {
	Object *object.Object
	// Events have Helm's names, such as pre-install.
	Events []string
	Weight int
	// DeletePolicies is before-hook-creation where the chart names none, as in Helm.
	DeletePolicies []string
}

func annotation(u *unstructured.Unstructured, key string) (string, bool) {
	value, ok, _ := unstructured.NestedString(u.Object, "metadata", "annotations", key)
	return value, ok
}

func annotationList(u *unstructured.Unstructured, key string) []string {
	value, _ := annotation(u, key)
	return strings.Fields(strings.ToLower(strings.ReplaceAll(value, ",", " ")))
}

// hookEvents returns a hook's events. It returns none for a test hook, or if an event is
// unknown, since Helm then skips the hook.
func hookEvents(u *unstructured.Unstructured) []string {
	var events []string
	for _, event := range annotationList(u, hookAnnotation) {
		switch event {
		case "test", "test-success":
		case "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback":
			events = append(events, event)
		default:
			return nil
		}
	}
	return events
}

// hookPreparer returns a function that reports whether an object is a hook that never runs. It also names a hook
// that has only a generateName, the same way in every rendering, so that its next run replaces it.
func hookPreparer(release string) func(*unstructured.Unstructured) (skip bool) {
	seen := map[string]int{}
	return func(u *unstructured.Unstructured) bool {
		_, isHook := annotation(u, hookAnnotation)
		if prefix := u.GetGenerateName(); isHook && prefix != "" && u.GetName() == "" {
			seen[prefix]++
			// As the API server does, cut the prefix to 58 characters and add five.
			u.SetName(fmt.Sprintf("%.58s%.5s", prefix, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, release, "/", prefix, "/", seen[prefix])))))
		}
		return isHook && len(hookEvents(u)) == 0
	}
}

// splitHooks separates the hooks and sorts them by weight and name. Rendered must be in
// install order, which breaks ties.
func splitHooks(rendered []*object.Object) (objects []*object.Object, hooks []Hook) {
	for _, o := range rendered {
		hook := Hook{Object: o, Events: hookEvents(o.Unstructured), DeletePolicies: annotationList(o.Unstructured, "helm.sh/hook-delete-policy")}
		if len(hook.Events) == 0 {
			objects = append(objects, o)
			continue
		}
		weight, _ := annotation(o.Unstructured, "helm.sh/hook-weight")
		hook.Weight, _ = strconv.Atoi(weight) // Helm, too, reads anything else as 0
		if len(hook.DeletePolicies) == 0 {
			hook.DeletePolicies = []string{"before-hook-creation"}
		}
		hooks = append(hooks, hook)
	}
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
	})
	return objects, hooks
}
