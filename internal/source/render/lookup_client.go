package render

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// lookupProvider is the worker's side of lookup. It asks the parent, which has the credentials.
type lookupProvider struct {
	ask     worker.Ask
	answers map[query][]byte
}

// GetClientFor makes lookupProvider an engine.ClientProvider.
func (p *lookupProvider) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return lookupClient{provider: p, query: query{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// get decodes anew for each call, because templates can edit what they get.
func (p *lookupProvider) get(q query) (found map[string]any, err error) {
	if _, known := p.answers[q]; !known {
		question, err := json.Marshal(q)
		if err != nil {
			return nil, err
		}
		p.answers[q] = p.ask(question)
	}
	if err = utiljson.Unmarshal(p.answers[q], &found); err == nil && len(found) == 0 {
		err = apierrors.NewNotFound(schema.GroupResource{Resource: q.Kind}, q.Name)
	}
	return found, err
}

// lookupClient has the three methods that Helm's lookup calls.
type lookupClient struct {
	dynamic.NamespaceableResourceInterface
	provider *lookupProvider
	query    query
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.query.Namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.query.Name = name
	found, err := c.provider.get(c.query)
	return &unstructured.Unstructured{Object: found}, err
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := c.provider.get(c.query)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(found)
	return list, nil
}
