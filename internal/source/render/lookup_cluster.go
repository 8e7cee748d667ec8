package render

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

// LookupIn returns an Env's Lookup for a cluster. It passes each object that it finds to seen.
func LookupIn(client *kube.Client, seen func(*unstructured.Unstructured)) func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	return func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		wanted := schema.FromAPIVersionAndKind(apiVersion, kind)
		if catalog := client.Catalog(); !catalog.Serves(wanted) {
			if _, served := catalog.Kind(wanted.GroupKind()); !served && !catalog.IsNotServed(wanted.GroupKind()) {
				return nil, fmt.Errorf("the server of the API group %s does not answer; try again once it does", wanted.Group)
			}
			return map[string]any{}, nil
		}
		found := map[string]any{}
		var err error
		if name == "" {
			items := []any{}
			list, listErr := client.List(ctx, kube.Query{Kind: wanted, Namespace: namespace})
			for _, item := range list {
				items = append(items, item.Object)
				seen(item)
			}
			found, err = map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "items": items}, listErr
		} else if served, _ := client.Catalog().Kind(wanted.GroupKind()); namespace != "" || !served.Namespaced {
			id := object.ID{Group: wanted.Group, Kind: kind, Namespace: namespace, Name: name}
			live, getErr := client.Get(ctx, id, wanted.Version, kube.FullObject)
			if err = getErr; live != nil {
				found = live.Object
				seen(live)
			}
		}
		if apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("%w; the chart looks this up, so allow it in the Role", err)
		}
		return found, err
	}
}
