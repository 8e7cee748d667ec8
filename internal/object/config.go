package object

import (
	"maps"
	"path"
	"slices"
	"strings"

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

// ConfigUse is one place where a pod reads a ConfigMap or a Secret.
type ConfigUse struct {
	ConfigRef
	// Key is empty where the pod gets all keys.
	Key string
	// Refreshed is true of a volume, whose files the kubelet keeps up to date. Variables and subPath mounts are set when a container starts.
	Refreshed bool
}

// ConfigRefs returns what a workload's containers get as variables or as files, sorted.
func ConfigRefs(workload *unstructured.Unstructured) []ConfigRef {
	required := map[ID]bool{}
	for _, use := range ConfigUses(workload) {
		required[use.ID] = required[use.ID] || !use.Optional
	}
	var refs []ConfigRef
	for _, id := range slices.SortedFunc(maps.Keys(required), ID.Compare) {
		refs = append(refs, ConfigRef{id, !required[id]})
	}
	return refs
}

// ConfigUses returns every place where a workload's pods read a ConfigMap or a Secret.
func ConfigUses(workload *unstructured.Unstructured) (uses []ConfigUse) {
	add := func(kind, nameKey string, references, mounts []map[string]any, isVolume bool) {
		for _, reference := range references {
			name, _ := reference[nameKey].(string)
			if name == "" {
				continue
			}
			ref := ConfigRef{ID{Kind: kind, Namespace: workload.GetNamespace(), Name: name}, reference["optional"] == true}
			key, _ := reference["key"].(string)
			uses = append(uses, ConfigUse{ref, key, isVolume})
			for _, mount := range mounts {
				for _, key := range subPathKeys(mount, mapsAt(reference, "items")) {
					uses = append(uses, ConfigUse{ref, key, false})
				}
			}
		}
	}
	for _, pod := range mapsAt(workload.Object, IDOf(workload).PodSpecKeys()...) {
		containers := []any{pod["containers"], pod["initContainers"]}
		add("ConfigMap", "name", mapsAt(containers, "env", "valueFrom", "configMapKeyRef"), nil, false)
		add("Secret", "name", mapsAt(containers, "env", "valueFrom", "secretKeyRef"), nil, false)
		add("ConfigMap", "name", mapsAt(containers, "envFrom", "configMapRef"), nil, false)
		add("Secret", "name", mapsAt(containers, "envFrom", "secretRef"), nil, false)
		for _, volume := range mapsAt(pod, "volumes") {
			name, _ := volume["name"].(string)
			mounts := slices.DeleteFunc(mapsAt(containers, "volumeMounts"), func(mount map[string]any) bool { return mount["name"] != name })
			add("ConfigMap", "name", mapsAt(volume, "configMap"), mounts, true)
			add("Secret", "secretName", mapsAt(volume, "secret"), mounts, true)
			add("ConfigMap", "name", mapsAt(volume, "projected", "sources", "configMap"), mounts, true)
			add("Secret", "name", mapsAt(volume, "projected", "sources", "secret"), mounts, true)
		}
	}
	return uses
}

// subPathKeys returns the keys that a mount takes by subPath from a volume with those items. The key "" stands for any.
func subPathKeys(mount map[string]any, items []map[string]any) (keys []string) {
	subPath, _ := mount["subPath"].(string)
	switch expression, _ := mount["subPathExpr"].(string); {
	case expression != "":
		return []string{""}
	case subPath == "":
		return nil
	case len(items) == 0:
		return []string{path.Clean(subPath)}
	}
	for _, item := range items {
		key, _ := item["key"].(string)
		if file, _ := item["path"].(string); strings.HasPrefix(path.Clean(file)+"/", path.Clean(subPath)+"/") {
			keys = append(keys, key)
		}
	}
	return keys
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
