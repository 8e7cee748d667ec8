package desired

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kdeploy/kdeploy/internal/object"
)

// dropDuplicates keeps the last of the list items that have the same key. It covers the lists in which Kubernetes
// accepts duplicates from Helm, but not from a server-side apply. Hooks are not applied, so they keep theirs.
func (b *builder) dropDuplicates(context.Context) error {
	for _, source := range b.work {
		for _, o := range source.Objects {
			d := deduplicator{builder: b, source: source, object: o}
			d.metadata(mapAt(o.Object, "metadata"))
			if o.ID().Is("", "ServiceAccount") {
				d.keepLast(o.Object, "secrets", byField("name"), nil)
			}
			if keys := o.ID().PodSpecKeys(); keys != nil {
				d.pod(mapAt(o.Object, keys[:len(keys)-1]...))
			}
		}
	}
	return nil
}

type deduplicator struct {
	*builder
	source *Source
	object *object.Object
}

func (d deduplicator) metadata(metadata map[string]any) {
	d.keepLast(metadata, "finalizers", func(item any) string { return fmt.Sprint(item) }, nil)
	d.keepLast(metadata, "ownerReferences", byField("uid"), nil)
}

func (d deduplicator) pod(pod map[string]any) {
	spec := mapAt(pod, "spec")
	d.keepLast(spec, "imagePullSecrets", byField("name"), nil)
	d.keepLast(spec, "hostAliases", byField("ip"), func(dropped, next map[string]any, _ []any) {
		next["hostnames"] = slices.Concat(listAt(dropped, "hostnames"), listAt(next, "hostnames"))
	})
	for _, item := range slices.Concat(listAt(spec, "initContainers"), listAt(spec, "containers")) {
		container := mapAt(item)
		d.keepLast(container, "env", byField("name"), func(dropped, _ map[string]any, between []any) { inlineVariable(dropped, between) })
		d.keepLast(container, "ports", byPort, func(dropped, next map[string]any, _ []any) {
			if name, _ := dropped["name"].(string); name != "" && next["name"] == nil {
				next["name"] = name
			} else if name != "" && name != next["name"] {
				d.usePortNumber(pod, container, name, dropped["containerPort"])
			}
		})
	}
}

// keepLast removes each item whose key comes again. Before that, save can move what must not be lost to the
// next item with that key, or to the items up to and including that one.
func (d deduplicator) keepLast(parent map[string]any, list string, keyOf func(any) string, save func(dropped, next map[string]any, between []any)) {
	items := listAt(parent, list)
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = keyOf(item)
	}
	kept := make([]any, 0, len(items))
	for i, key := range keys {
		distance := slices.Index(keys[i+1:], key) + 1
		if distance == 0 || key == "" {
			kept = append(kept, items[i])
			continue
		}
		if save != nil {
			save(mapAt(items[i]), mapAt(items[i+distance]), items[i+1:i+distance+1])
		}
		if !slices.Contains(keys[:i], key) {
			d.warn(d.source, fmt.Sprintf("%s: %s: %s has %s more than once; the last one is used", d.object.Origin, d.object.ID(), list, key))
		}
	}
	if len(kept) < len(items) {
		parent[list] = kept
	}
}

func byField(name string) func(any) string {
	return func(item any) string {
		key, _ := mapAt(item)[name].(string)
		return key
	}
}

func byPort(item any) string {
	if number := mapAt(item)["containerPort"]; number != nil {
		return fmt.Sprintf("%v/%s", number, cmp.Or(byField("protocol")(item), "TCP"))
	}
	return ""
}

// inlineVariable keeps the meaning of a $(NAME) that refers to a definition that is dropped.
func inlineVariable(dropped map[string]any, later []any) {
	if dropped["valueFrom"] != nil {
		return
	}
	inline := strings.NewReplacer("$$", "$$", "$("+byField("name")(dropped)+")", byField("value")(dropped))
	for _, item := range later {
		if value, isText := mapAt(item)["value"].(string); isText {
			mapAt(item)["value"] = inline.Replace(value)
		}
	}
}

// usePortNumber puts the number in place of a port's name that is dropped: in the container's probes and
// lifecycle handlers, and in the source's Services that select the pod.
func (d deduplicator) usePortNumber(pod, container map[string]any, name string, number any) {
	replace := func(fields map[string]any, key string) {
		if fields[key] == name {
			fields[key] = number
		}
	}
	for _, handler := range slices.Concat(slices.Collect(maps.Values(container)), slices.Collect(maps.Values(mapAt(container, "lifecycle")))) {
		replace(mapAt(handler, "httpGet"), "port")
		replace(mapAt(handler, "tcpSocket"), "port")
	}
	podLabels, _, _ := unstructured.NestedNullCoercingStringMap(pod, "metadata", "labels")
	for _, o := range d.source.Objects {
		selector, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector")
		if o.ID().Is("", "Service") && o.GetNamespace() == d.object.GetNamespace() && len(selector) > 0 &&
			labels.SelectorFromValidatedSet(selector).Matches(labels.Set(podLabels)) {
			for _, port := range listAt(mapAt(o.Object, "spec"), "ports") {
				replace(mapAt(port), "targetPort")
			}
		}
	}
}

// mapAt returns nil where there is no map. Wrong types are for validation to report.
func mapAt(value any, keys ...string) map[string]any {
	fields, _ := value.(map[string]any)
	for _, key := range keys {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

func listAt(fields map[string]any, key string) []any {
	items, _ := fields[key].([]any)
	return items
}
