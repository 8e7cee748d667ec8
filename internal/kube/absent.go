package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/object"
)

// IsObjectNotFound is true for the API server's 404 about an object. One that is about the URL may come from a
// proxy, or mean that an API version has gone, and does not say whether the object exists.
func IsObjectNotFound(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name != ""
}

// isAbsent reports whether err says that the object does not exist, or is a 404 for a kind that has been removed.
func (c *Client) isAbsent(ctx context.Context, id object.ID, err error) bool {
	if IsObjectNotFound(err) {
		return true
	}
	if !apierrors.IsNotFound(err) {
		return false
	}
	_, err = c.Refresh(ctx)
	return err == nil && c.CheckKindRemoved(ctx, id.GroupKind()) == nil
}

// CheckKindRemoved returns nil only if a kind has left the cluster, and its objects with it. Discovery alone
// cannot tell: it lacks custom and aggregated kinds for a moment after the API server starts.
func (c *Client) CheckKindRemoved(ctx context.Context, kind schema.GroupKind) error {
	catalog := c.Catalog()
	if !catalog.IsNotServed(kind) {
		return fmt.Errorf("the cluster still has the API group of %s", kind)
	}
	if scheme.Scheme.IsGroupRegistered(kind.Group) {
		return nil
	}
	served := map[string]bool{}
	for other, resource := range catalog.Kinds() {
		if other.Group == kind.Group {
			served[resource.Plural+"."+other.Group] = true
		}
	}
	crds, err := c.namesInGroup(ctx, object.CRDKind(), "", kind.Group)
	if err != nil {
		return fmt.Errorf("the cluster does not serve %s, and its CRD cannot be looked for: %w", kind, err)
	}
	for _, name := range crds {
		if served[name] {
			continue
		}
		crd, err := c.Get(ctx, object.ID{Group: object.CRDKind().Group, Kind: object.CRDKind().Kind, Name: name}, "", FullObject)
		if err != nil {
			return fmt.Errorf("the cluster does not serve %s, and the CRD %s cannot be read: %w", kind, name, err)
		}
		if crd == nil {
			continue
		}
		if defined, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind"); defined == kind.Kind {
			return fmt.Errorf("the cluster does not serve %s, although the CRD %s exists", kind, name)
		}
	}
	if len(served) > 0 {
		return nil
	}
	// The APIServices that the server manages itself stand for CRDs, and outlive them briefly.
	apiService := schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	services, err := c.namesInGroup(ctx, apiService, "!kube-aggregator.kubernetes.io/automanaged", kind.Group)
	if err != nil {
		return fmt.Errorf("the cluster does not serve %s, and its APIService cannot be looked for: %w", kind, err)
	}
	if len(services) > 0 {
		return fmt.Errorf("the cluster does not serve %s, although the APIService %s exists", kind, services[0])
	}
	return nil
}

// namesInGroup lists the CRDs or APIServices of an API group. Both are named <word>.<group>.
func (c *Client) namesInGroup(ctx context.Context, kind schema.GroupKind, labels, group string) ([]string, error) {
	all, err := c.List(ctx, Query{Kind: kind.WithVersion("v1"), Labels: labels, Detail: Metadata})
	var names []string
	for _, live := range all {
		if _, rest, _ := strings.Cut(live.GetName(), "."); rest == group {
			names = append(names, live.GetName())
		}
	}
	return names, err
}
