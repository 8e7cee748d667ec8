package impact

import (
	"bytes"
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object"
)

// configs are the ConfigMaps and Secrets among the changes, also those that stay the same.
type configs map[object.ID]Change

func configChanges(changes []Change) configs {
	found := configs{}
	for _, c := range changes {
		if c.ID.IsConfig() {
			found[c.ID] = c
		}
	}
	return found
}

// ChangesConfig reports whether the object is a ConfigMap or a Secret whose content changes.
func (c Change) ChangesConfig() bool { return c.ID.IsConfig() && c.changesKey("") }

// changesKey takes "" for any key. A deletion changes all of them.
func (c Change) changesKey(key string) bool {
	if c.Before == c.After || c.After == nil {
		return c.Before != c.After
	}
	var before object.ConfigData
	if c.Before != nil {
		before = object.ConfigDataOf(c.Before.Unstructured, c.After.Ignored)
	}
	after := object.ConfigDataOf(c.After.Unstructured, c.After.Ignored)
	if key == "" {
		return !maps.EqualFunc(before, after, bytes.Equal)
	}
	old, had := before[key]
	value, has := after[key]
	return had != has || !bytes.Equal(old, value)
}

// staleIn names the objects with a change that does not reach a workload's running pods.
func (configs configs) staleIn(workload *object.Object) (names []string) {
	for _, use := range object.ConfigUses(workload.Unstructured) {
		c := configs[use.ID]
		switch {
		case c.Before == nil && !use.Optional: // the pods wait for it, or what they have is not known
		case use.Refreshed && (c.Before == nil || c.Before.Object["immutable"] != true): // the kubelet does not watch an immutable object
		case c.changesKey(use.Key):
			names = append(names, use.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// restartCauses names the objects for which restart-on-config restarts a workload.
func (configs configs) restartCauses(c Change) (names []string) {
	const transform = "restart-on-config"
	var readsAny bool
	for _, ref := range object.ConfigRefs(c.After.Unstructured) {
		config, known := configs[ref.ID]
		if readsAny = readsAny || known; config.changesKey("") && (config.After != nil || ref.Optional) {
			names = append(names, ref.String())
		}
	}
	// A rendered workload has the mark, and gets its digest only from the planner.
	before, after := object.ConfigDigestOf(c.Before.Unstructured), object.ConfigDigestOf(c.After.Unstructured)
	was, is := before != "" || c.Before.RestartsOnConfig && readsAny, after != "" || c.After.RestartsOnConfig && readsAny
	switch {
	case was != is && len(names) == 0, was && !is:
		return []string{"the transform " + transform}
	case before != after && len(names) == 0:
		return []string{"its config in an earlier run"}
	case before != after, c.After.RestartsOnConfig:
		return names
	default:
		return nil
	}
}
