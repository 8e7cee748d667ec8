package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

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
	ctx        context.Context // Helm's engine passes none
	env        Env
	namespace  string
	withStatus bool
	results    map[query]map[string]any
	queries    []query // those that the templates made
}

// get returns a copy, because templates can edit what they get.
func (l *lookups) get(q query) (map[string]any, error) {
	found, known := l.results[q]
	if !known && l.env.Lookup != nil {
		live, err := l.env.Lookup(l.ctx, q.APIVersion, q.Kind, q.Namespace, q.Name)
		if err != nil {
			return nil, fmt.Errorf("lookup of %s: %w", object.ID{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}, err)
		}
		if l.results == nil {
			l.results = map[query]map[string]any{}
		}
		found, l.results[q] = live, live
	}
	if len(found) == 0 {
		return map[string]any{}, nil
	}
	return runtime.DeepCopyJSON(found), nil
}

// record returns the lookups to store with the release. It omits the release's own
// objects: applying the release changes them, which must not cause another rendering.
func (l *lookups) record(own ...[]*object.Object) ([]RecordedLookup, error) {
	isOwn := l.ownObjectMatcher(own)
	var recorded []RecordedLookup
	for _, q := range l.queries {
		if isOwn(q) {
			continue
		}
		digest, err := l.digest(q, isOwn)
		if err != nil {
			return nil, err
		}
		recorded = append(recorded, RecordedLookup{q, digest})
	}
	return recorded, nil
}

func (l *lookups) unchanged(recorded []RecordedLookup, own ...[]*object.Object) (bool, error) {
	isOwn := l.ownObjectMatcher(own)
	for _, before := range recorded {
		if digest, err := l.digest(before.query, isOwn); err != nil || digest != before.Digest {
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

func (l *lookups) digest(q query, isOwn func(query) bool) (string, error) {
	found, err := l.get(q)
	if err != nil {
		return "", err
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

// GetClientFor makes lookups an engine.ClientProvider.
func (l *lookups) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return lookupClient{lookups: l, query: query{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// lookupClient has the three methods that Helm's lookup calls.
type lookupClient struct {
	dynamic.NamespaceableResourceInterface
	lookups *lookups
	query   query
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.query.Namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.query.Name = name
	found, err := c.lookup()
	return &unstructured.Unstructured{Object: found}, err
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := c.lookup()
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(found)
	return list, nil
}

func (c lookupClient) lookup() (map[string]any, error) {
	if !slices.Contains(c.lookups.queries, c.query) {
		c.lookups.queries = append(c.lookups.queries, c.query)
	}
	found, err := c.lookups.get(c.query)
	if err == nil && len(found) == 0 {
		err = apierrors.NewNotFound(schema.GroupResource{Resource: c.query.Kind}, c.query.Name)
	}
	return found, err
}
