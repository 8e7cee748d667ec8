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

// TestEvent is the event of a chart's tests.
const TestEvent = "test"

// Hook is an object that a chart wants created around an install, upgrade or delete.
type Hook struct {
	Object *object.Object
	// Events have Helm's names, such as pre-install.
	Events []string
	Weight int
	// DeletePolicies is before-hook-creation where the chart names none, as in Helm.
	DeletePolicies []string
	// Installs is set if the hook's chart is new in a kustomization. An upgrade of the source is then an install for the hook.
	Installs bool
}

// RunsAt reports whether the hook belongs to an event of its source.
func (h Hook) RunsAt(event string) bool {
	if h.Installs {
		event = strings.Replace(event, "-upgrade", "-install", 1)
	}
	return slices.Contains(h.Events, event)
}

func annotation(u *unstructured.Unstructured, key string) (string, bool) {
	value, ok, _ := unstructured.NestedString(u.Object, "metadata", "annotations", key)
	return value, ok
}

func annotationList(u *unstructured.Unstructured, key string) []string {
	value, _ := annotation(u, key)
	return strings.Fields(strings.ToLower(strings.ReplaceAll(value, ",", " ")))
}

// allEvents returns a hook's events, or none if one is unknown, since Helm then skips the hook.
func allEvents(u *unstructured.Unstructured) []string {
	var events []string
	for _, event := range annotationList(u, hookAnnotation) {
		switch event {
		case TestEvent, "test-success":
			events = append(events, TestEvent)
		case "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback":
			events = append(events, event)
		default:
			return nil
		}
	}
	return events
}

// hookEvents leaves out the test event, so that a chart's tests are no part of what is deployed.
func hookEvents(u *unstructured.Unstructured) []string {
	return slices.DeleteFunc(allEvents(u), func(event string) bool { return event == TestEvent })
}

func isDeployed(u *unstructured.Unstructured) bool {
	_, isHook := annotation(u, hookAnnotation)
	return !isHook || len(hookEvents(u)) > 0
}

func isTest(u *unstructured.Unstructured) bool { return slices.Contains(allEvents(u), TestEvent) }

// hookPreparer returns a function that reports whether an object is not wanted. It also names a hook
// that has only a generateName, the same way in every rendering, so that its next run replaces it.
func hookPreparer(release string, wanted func(*unstructured.Unstructured) bool) func(*unstructured.Unstructured) (skip bool) {
	seen := map[string]int{}
	return func(u *unstructured.Unstructured) bool {
		_, isHook := annotation(u, hookAnnotation)
		if prefix := u.GetGenerateName(); isHook && prefix != "" && u.GetName() == "" {
			seen[prefix]++
			// As the API server does, cut the prefix to 58 characters and add five.
			u.SetName(fmt.Sprintf("%.58s%.5s", prefix, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, release, "/", prefix, "/", seen[prefix])))))
		}
		return !wanted(u)
	}
}

func newHook(o *object.Object, events []string) Hook {
	hook := Hook{Object: o, Events: events, DeletePolicies: annotationList(o.Unstructured, "helm.sh/hook-delete-policy")}
	weight, _ := annotation(o.Unstructured, "helm.sh/hook-weight")
	hook.Weight, _ = strconv.Atoi(weight) // Helm, too, reads anything else as 0
	if len(hook.DeletePolicies) == 0 {
		hook.DeletePolicies = []string{"before-hook-creation"}
	}
	return hook
}

// splitHooks separates the hooks and sorts them by weight and name. Rendered must be in
// install order, which breaks ties.
func splitHooks(rendered []*object.Object) (objects []*object.Object, hooks []Hook) {
	for _, o := range rendered {
		if events := hookEvents(o.Unstructured); len(events) > 0 {
			hooks = append(hooks, newHook(o, events))
		} else {
			objects = append(objects, o)
		}
	}
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
	})
	return objects, hooks
}
