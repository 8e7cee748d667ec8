package impact

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// restartOf returns how many of a workload's pods are replaced, and why.
func restartOf(c Change, configs configs) (pods int, reason string) {
	before, after := workloadOf(c.Before.Unstructured), workloadOf(c.After.Unstructured)
	running := min(before.replicas, after.replicas)
	if c.Replaced {
		return running, "it is replaced"
	}
	causes, versionLabels := causesOf(templateChanges(c))
	switch causes = append(causes, configs.restartCauses(c)...); {
	case len(causes) > 0:
		return after.rolled(running), "a change of " + list(causes)
	case len(versionLabels) == 1:
		return after.rolled(running), "only the version label " + versionLabels[0] + " changes"
	case len(versionLabels) > 1:
		return after.rolled(running), "only the version labels " + list(versionLabels) + " change"
	case after.rolled(running) > before.rolled(running):
		return max(after.rolled(running)-before.updated, 0), "a rollout that was held back goes on"
	default:
		return 0, ""
	}
}

// downtimeOf says why a workload that restarts has no ready pod for a while. A disruption budget does not limit a rollout.
func downtimeOf(c Change, restartsAll bool) string {
	w := workloadOf(c.After.Unstructured)
	switch _, unavailable := w.rolloutLimits(); {
	case c.Replaced:
		return "it is deleted before it is created again"
	case !restartsAll || !w.isCounted || unavailable < w.replicas:
		return ""
	case w.strategy.Type == "Recreate":
		return "the strategy Recreate stops all pods first"
	case w.replicas == 1:
		return "its only pod stops before the new one is ready"
	default:
		return "maxUnavailable lets all pods stop at once"
	}
}

// templateChanges have paths from the template's root.
func templateChanges(c Change) []fieldpath.Change {
	if c.Before == c.After || c.ID.Is("", "Pod") {
		return nil
	}
	templateOf := func(workload map[string]any) map[string]any {
		for _, mark := range c.After.Ignored {
			workload = fields.Without(workload, mark.Path)
		}
		return object.PodTemplate(&unstructured.Unstructured{Object: workload})
	}
	before, after := templateOf(c.Before.Object), templateOf(c.After.Object)
	normalBefore, beforeErr := normalized(before)
	normalAfter, afterErr := normalized(after)
	if beforeErr != nil || afterErr != nil {
		return fieldpath.Diff(before, after)
	}
	return fieldpath.Diff(normalBefore, normalAfter)
}

// normalized spells a pod template as the server does. It fails if that would lose a field.
func normalized(template map[string]any) (map[string]any, error) {
	var typed corev1.PodTemplateSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(template, &typed, true); err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
}

// causesOf names the fields that change, images first. It leaves the digest of restart-on-config to restartCauses.
func causesOf(changes []fieldpath.Change) (causes, versionLabels []string) {
	var marks []string
	for _, change := range changes {
		path := change.Path
		switch {
		case path[0].Key == "metadata":
			for _, key := range metadataKeys(change, "labels") {
				if isVersionLabel(key) {
					versionLabels = append(versionLabels, key)
				} else {
					marks = append(marks, "the label "+key)
				}
			}
			for _, key := range metadataKeys(change, "annotations") {
				if key != object.ConfigDigestAnnotation {
					marks = append(marks, "the annotation "+key)
				}
			}
			if len(path) > 1 && path[1].Key != "labels" && path[1].Key != "annotations" {
				marks = append(marks, path.String())
			}
		case len(path) > 3 && (path[1].Key == "containers" || path[1].Key == "initContainers"):
			causes = append(causes, path[3].Key)
		default:
			causes = append(causes, path[min(1, len(path)-1)].Key)
		}
	}
	slices.Sort(causes)
	causes = slices.Compact(causes)
	if i := slices.Index(causes, "image"); i > 0 {
		causes = slices.Insert(slices.Delete(causes, i, i+1), 0, "image")
	}
	return append(causes, marks...), versionLabels
}

// metadataKeys returns the labels or annotations that a change of the metadata touches, also where it adds or removes all of them.
func metadataKeys(change fieldpath.Change, field string) (keys []string) {
	entries := func(value any) map[string]any {
		for _, step := range slices.Backward(change.Path) {
			value = map[string]any{step.Key: value}
		}
		found, _, _ := unstructured.NestedFieldNoCopy(value.(map[string]any), "metadata", field)
		entries, _ := found.(map[string]any)
		return entries
	}
	for _, entry := range fieldpath.Diff(entries(change.Old), entries(change.New)) {
		keys = append(keys, entry.Path[0].Key)
	}
	return keys
}

func isVersionLabel(key string) bool {
	return slices.Contains([]string{"helm.sh/chart", "app.kubernetes.io/version", "chart", "version"}, key)
}
