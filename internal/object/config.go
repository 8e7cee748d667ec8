package object

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// ConfigDigestAnnotation is the annotation in a pod template by which the transform restart-on-config restarts a workload.
const ConfigDigestAnnotation = "kdeploy.io/config-digest"

// ConfigDigestPath is where a workload has that annotation.
func ConfigDigestPath() fieldpath.Path {
	return fieldpath.Path{}.Key("spec").Key("template").Key("metadata").Key("annotations").Key(ConfigDigestAnnotation)
}

// ConfigDigestOf returns the annotation's value, or "" for nil and for an object without it.
func ConfigDigestOf(u *unstructured.Unstructured) string {
	if u == nil || !IDOf(u).RollsOut() {
		return ""
	}
	value, _ := ConfigDigestPath().First(u.Object)
	text, _ := value.(string)
	return text
}

// RollsOut reports whether the object replaces its pods when their template changes.
func (id ID) RollsOut() bool {
	return id.Is("apps", "Deployment") || id.IsStatefulSet() || id.Is("apps", "DaemonSet")
}

// IsConfig reports whether the object is a ConfigMap or a Secret.
func (id ID) IsConfig() bool { return id.Is("", "ConfigMap") || id.IsSecret() }

// ConfigRef is a ConfigMap or a Secret that a workload's containers read.
type ConfigRef struct {
	ID
	// Optional is true if the pods can start without it.
	Optional bool
}

// ConfigRefs returns what a workload's containers get as variables or as files, sorted.
func ConfigRefs(workload *unstructured.Unstructured) []ConfigRef {
	required := map[ID]bool{}
	add := func(kind, nameKey string, references []map[string]any) {
		for _, reference := range references {
			if name, _ := reference[nameKey].(string); name != "" {
				id := ID{Kind: kind, Namespace: workload.GetNamespace(), Name: name}
				required[id] = required[id] || reference["optional"] != true
			}
		}
	}
	for _, pod := range mapsAt(workload.Object, IDOf(workload).PodSpecKeys()...) {
		for _, containers := range []string{"containers", "initContainers"} {
			add("ConfigMap", "name", mapsAt(pod, containers, "env", "valueFrom", "configMapKeyRef"))
			add("Secret", "name", mapsAt(pod, containers, "env", "valueFrom", "secretKeyRef"))
			add("ConfigMap", "name", mapsAt(pod, containers, "envFrom", "configMapRef"))
			add("Secret", "name", mapsAt(pod, containers, "envFrom", "secretRef"))
		}
		add("ConfigMap", "name", mapsAt(pod, "volumes", "configMap"))
		add("Secret", "secretName", mapsAt(pod, "volumes", "secret"))
		add("ConfigMap", "name", mapsAt(pod, "volumes", "projected", "sources", "configMap"))
		add("Secret", "name", mapsAt(pod, "volumes", "projected", "sources", "secret"))
	}
	var refs []ConfigRef
	for _, id := range slices.SortedFunc(maps.Keys(required), ID.Compare) {
		refs = append(refs, ConfigRef{id, !required[id]})
	}
	return refs
}

// mapsAt returns the maps under the keys, through every item of the lists on the way.
func mapsAt(value any, keys ...string) (found []map[string]any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, mapsAt(item, keys...)...)
		}
	case map[string]any:
		if len(keys) == 0 {
			return []map[string]any{value}
		}
		return mapsAt(value[keys[0]], keys[1:]...)
	}
	return found
}
