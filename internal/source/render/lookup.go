package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

// RecordedLookup is a lookup call that a chart made, with a digest of its result.
type RecordedLookup struct {
	query
	Digest string `json:"digest"`
}

type query struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// lookups serves the lookup calls of one rendering, and caches their results.
type lookups struct {
	env        Env
	namespace  string
	withStatus bool
	results    map[query]map[string]any
	used       map[query]bool
}

func (c *Chart) newLookups(env Env) *lookups {
	return &lookups{env: env, namespace: c.namespace(), withStatus: c.content.readsStatus, results: map[query]map[string]any{}, used: map[query]bool{}}
}

// get returns what is cached, which the caller must not edit.
func (l *lookups) get(ctx context.Context, q query) (map[string]any, error) {
	if _, known := l.results[q]; !known && l.env.Lookup != nil {
		live, err := l.env.Lookup(ctx, q.APIVersion, q.Kind, q.Namespace, q.Name)
		if err != nil {
			return nil, fmt.Errorf("lookup of %s: %w", object.ID{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}, err)
		}
		l.results[q] = live
	}
	return l.results[q], nil
}

// cached never asks the cluster. An object that has not been looked up yet is not found.
func (l *lookups) cached(_ context.Context, q query) (map[string]any, error) {
	return l.results[q], nil
}

// use is get for a lookup that the rendering depends on.
func (l *lookups) use(ctx context.Context, q query) (map[string]any, error) {
	l.used[q] = true
	return l.get(ctx, q)
}

func (l *lookups) usedOtherThan(own ...[]*object.Object) bool {
	isOwn := l.ownObjectMatcher(own)
	for q := range l.used {
		if !isOwn(q) {
			return true
		}
	}
	return false
}

// record returns the lookups to store with the release. It omits the release's own
// objects: applying the release changes them, which must not cause another rendering.
func (l *lookups) record(ctx context.Context, own ...[]*object.Object) ([]RecordedLookup, error) {
	isOwn := l.ownObjectMatcher(own)
	var recorded []RecordedLookup
	for q := range l.used {
		if isOwn(q) {
			continue
		}
		digest, err := l.digest(ctx, q, isOwn)
		if err != nil {
			return nil, err
		}
		recorded = append(recorded, RecordedLookup{q, digest})
	}
	return recorded, nil
}

func (l *lookups) unchanged(ctx context.Context, recorded []RecordedLookup, own ...[]*object.Object) (bool, error) {
	isOwn := l.ownObjectMatcher(own)
	for _, before := range recorded {
		if digest, err := l.digest(ctx, before.query, isOwn); err != nil || digest != before.Digest {
			return false, err
		}
	}
	return true, nil
}

func (l *lookups) ownObjectMatcher(own [][]*object.Object) func(query) bool {
	ids := map[object.ID]bool{}
	for _, o := range slices.Concat(own...) {
		id := o.ID()
		id.Namespace = cmp.Or(id.Namespace, l.namespace)
		ids[id] = true
	}
	return func(q query) bool {
		group := schema.FromAPIVersionAndKind(q.APIVersion, q.Kind).Group
		return ids[object.ID{Group: group, Kind: q.Kind, Namespace: cmp.Or(q.Namespace, l.namespace), Name: q.Name}]
	}
}

func (l *lookups) digest(ctx context.Context, q query, isOwn func(query) bool) (string, error) {
	found, err := l.get(ctx, q)
	if err != nil {
		return "", err
	}
	if found = runtime.DeepCopyJSON(found); found == nil {
		found = map[string]any{}
	}
	items := []any{found}
	if q.Name == "" {
		items, _ = found["items"].([]any)
	}
	var kept []map[string]any
	for _, item := range items {
		fields, _ := item.(map[string]any)
		u := unstructured.Unstructured{Object: fields}
		if isOwn(query{q.APIVersion, q.Kind, u.GetNamespace(), u.GetName()}) {
			continue
		}
		for _, noise := range [][]string{
			{"metadata", "resourceVersion"}, {"metadata", "managedFields"}, {"metadata", "generation"},
			{"status", "conditions"}, {"status", "observedGeneration"}, {"status", "images"},
		} {
			unstructured.RemoveNestedField(fields, noise...)
		}
		if !l.withStatus {
			delete(fields, "status")
		}
		kept = append(kept, fields)
	}
	data, err := json.Marshal(kept)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data)), err
}
