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

// RecordedLookup is a question that a chart asked the cluster, with a digest of the answer.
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

// lookups answers one rendering's calls of lookup, each once, and remembers them.
type lookups struct {
	ctx        context.Context // Helm's engine passes none
	env        Env
	namespace  string
	withStatus bool
	answers    map[query]map[string]any
	asked      []query // by the templates
}

// answer returns a copy, because templates can edit what they get.
func (l *lookups) answer(q query) (map[string]any, error) {
	found, known := l.answers[q]
	if !known && l.env.Lookup != nil {
		live, err := l.env.Lookup(l.ctx, q.APIVersion, q.Kind, q.Namespace, q.Name)
		if err != nil {
			return nil, fmt.Errorf("lookup of %s: %w", object.ID{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}, err)
		}
		if l.answers == nil {
			l.answers = map[query]map[string]any{}
		}
		found, l.answers[q] = live, live
	}
	if len(found) == 0 {
		return map[string]any{}, nil
	}
	return runtime.DeepCopyJSON(found), nil
}

// record leaves out the release's own objects: they change because of the
// release, and must not make it render again.
func (l *lookups) record(own ...[]*object.Object) ([]RecordedLookup, error) {
	isOwn := l.matcher(own)
	var recorded []RecordedLookup
	for _, q := range l.asked {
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
	isOwn := l.matcher(own)
	for _, before := range recorded {
		if digest, err := l.digest(before.query, isOwn); err != nil || digest != before.Digest {
			return false, err
		}
	}
	return true, nil
}

func (l *lookups) matcher(own [][]*object.Object) func(query) bool {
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
	found, err := l.answer(q)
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
	found, err := c.ask()
	return &unstructured.Unstructured{Object: found}, err
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := c.ask()
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(found)
	return list, nil
}

func (c lookupClient) ask() (map[string]any, error) {
	if !slices.Contains(c.lookups.asked, c.query) {
		c.lookups.asked = append(c.lookups.asked, c.query)
	}
	found, err := c.lookups.answer(c.query)
	if err == nil && len(found) == 0 {
		err = apierrors.NewNotFound(schema.GroupResource{Resource: c.query.Kind}, c.query.Name)
	}
	return found, err
}
