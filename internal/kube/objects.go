package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Detail is how much of an object the server sends back.
type Detail bool

// Metadata asks for PartialObjectMetadata, which saves encoding and decoding a large object such as a CRD.
const (
	FullObject Detail = false
	Metadata   Detail = true
)

// Resource returns a dynamic client. The namespace is ignored for cluster-wide kinds.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	resource, found, err := c.locate(ctx, kind)
	if err != nil {
		return nil, err
	}
	if !found.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(resource).Namespace(namespace), nil
}

// Get returns nil for an object that does not exist. An empty version is the preferred one.
func (c *Client) Get(ctx context.Context, id object.ID, version string, detail Detail) (*unstructured.Unstructured, error) {
	live, err := c.send(ctx, http.MethodGet, id, version, detail, func(*rest.Request) {})
	if c.isAbsent(ctx, id, err) {
		return nil, nil
	}
	return live, err
}

// Query selects objects of one kind. An empty namespace is every namespace.
type Query struct {
	Kind      schema.GroupVersionKind
	Namespace string
	Labels    string
	Limit     int
	Detail    Detail
}

// List returns the objects that a query selects.
func (c *Client) List(ctx context.Context, query Query) ([]*unstructured.Unstructured, error) {
	objects, _, err := c.listFrom(ctx, query, "")
	return objects, err
}

// EachPage lists a few hundred objects at a time, so that any number of them fits in memory.
func (c *Client) EachPage(ctx context.Context, query Query, visit func([]*unstructured.Unstructured) error) error {
	query.Limit = 250
	for token := ""; ; {
		page, next, err := c.listFrom(ctx, query, token)
		// After some minutes the server has only a newer list, and says where to go on in that.
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) && status.ErrStatus.Continue != "" {
			token = status.ErrStatus.Continue
			continue
		}
		if err == nil {
			err = visit(page)
		}
		if token = next; err != nil || token == "" {
			return err
		}
	}
}

func (c *Client) listFrom(ctx context.Context, query Query, token string) (_ []*unstructured.Unstructured, next string, _ error) {
	id := object.ID{Group: query.Kind.Group, Kind: query.Kind.Kind, Namespace: query.Namespace}
	list, err := c.send(ctx, http.MethodGet, id, query.Kind.Version, FullObject, func(r *rest.Request) {
		if query.Labels != "" {
			r.Param("labelSelector", query.Labels)
		}
		if token != "" {
			r.Param("continue", token)
		}
		if query.Limit > 0 {
			r.Param("limit", strconv.Itoa(query.Limit))
		}
		if query.Detail == Metadata {
			r.SetHeader("Accept", acceptAs("PartialObjectMetadataList"))
		}
	})
	if err != nil {
		return nil, "", err
	}
	items, _ := list.Object["items"].([]any)
	objects := make([]*unstructured.Unstructured, 0, len(items))
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			live := &unstructured.Unstructured{Object: fields}
			live.SetGroupVersionKind(list.GroupVersionKind())
			objects = append(objects, live)
		}
	}
	return objects, list.GetContinue(), nil
}

// ApplyOptions are the options of a server-side apply.
type ApplyOptions struct {
	DryRun, Force bool
	Reply         Detail
}

// Apply applies an object server-side and returns the server's response.
func (c *Client) Apply(ctx context.Context, u *unstructured.Unstructured, opts ApplyOptions) (*unstructured.Unstructured, error) {
	body, err := object.YAMLSafeJSON(u.Object) // the server reads an apply patch as YAML
	if err != nil {
		return nil, err
	}
	id := object.IDOf(u)
	ctx = context.WithValue(ctx, objectKey{}, id)
	return c.send(ctx, http.MethodPatch, id, u.GroupVersionKind().Version, opts.Reply, func(r *rest.Request) {
		r.SetHeader("Content-Type", string(types.ApplyPatchType)).Body(body).
			Param("fieldManager", Manager).Param("force", strconv.FormatBool(opts.Force))
		// An apply refuses unknown fields regardless. Validation would only parse the body a second time, for duplicate keys.
		r.Param("fieldValidation", metav1.FieldValidationIgnore)
		if opts.DryRun {
			r.Param("dryRun", metav1.DryRunAll)
		}
	})
}

// CheckCreate says whether the server would accept the object if its name were free.
func (c *Client) CheckCreate(ctx context.Context, u *unstructured.Unstructured) error {
	resource, err := c.Resource(ctx, u.GroupVersionKind(), u.GetNamespace())
	if err != nil {
		return err
	}
	_, err = resource.Create(ctx, u, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: Manager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// MergePatch sends a JSON merge patch and returns the object's new metadata.
func (c *Client) MergePatch(ctx context.Context, id object.ID, version string, patch map[string]any) (*unstructured.Unstructured, error) {
	return c.MergePatchAs(ctx, Manager, id, version, patch)
}

// MergePatchAs is MergePatch in the name of another field manager.
func (c *Client) MergePatchAs(ctx context.Context, manager string, id object.ID, version string, patch map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, http.MethodPatch, id, version, Metadata, func(r *rest.Request) {
		r.SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", manager).Body(body)
	})
}

// SetManagedFields replaces the managedFields of an object that has not changed since it was read, and removes
// those annotations from it.
func (c *Client) SetManagedFields(ctx context.Context, live *unstructured.Unstructured, entries []metav1.ManagedFieldsEntry, annotations ...string) error {
	removed := map[string]any{}
	for _, key := range annotations {
		removed[key] = nil
	}
	_, err := c.MergePatch(ctx, object.IDOf(live), live.GroupVersionKind().Version, map[string]any{"metadata": map[string]any{
		"uid": live.GetUID(), "resourceVersion": live.GetResourceVersion(), "managedFields": entries, "annotations": removed,
	}})
	return err
}

// DryRunUpdate returns what the server would store if live were changed into changed. It sends a patch, since a Role
// for kdeploy need not allow update.
func (c *Client) DryRunUpdate(ctx context.Context, live, changed *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return c.update(ctx, live, changed, func(r *rest.Request) { r.Param("dryRun", metav1.DryRunAll) })
}

// Update makes that change, unless the object has been written to since it was read.
func (c *Client) Update(ctx context.Context, live, changed *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	unversioned := live.DeepCopy()
	unversioned.SetResourceVersion("") // so that the patch has it
	return c.update(ctx, unversioned, changed, func(*rest.Request) {})
}

func (c *Client) update(ctx context.Context, live, changed *unstructured.Unstructured, customize func(*rest.Request)) (*unstructured.Unstructured, error) {
	before, beforeErr := json.Marshal(live.Object)
	after, afterErr := json.Marshal(changed.Object)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, err
	}
	return c.send(ctx, http.MethodPatch, object.IDOf(live), live.GroupVersionKind().Version, FullObject, func(r *rest.Request) {
		customize(r.SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", Manager).Body(patch))
	})
}

// SetStoredVersions replaces a CRD's status.storedVersions.
func (c *Client) SetStoredVersions(ctx context.Context, crd *unstructured.Unstructured, versions []string) error {
	body, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": crd.GetUID()}, "status": map[string]any{"storedVersions": versions}})
	if err == nil {
		_, err = c.send(ctx, http.MethodPatch, object.IDOf(crd), "v1", Metadata, func(r *rest.Request) {
			r.SubResource("status").SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", Manager).Body(body)
		})
	}
	return err
}

// Delete requests the deletion of the object with that UID, and does not wait for it. An absent object is no error.
func (c *Client) Delete(ctx context.Context, id object.ID, uid types.UID) error {
	return c.delete(ctx, id, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// DeleteAlone is Delete for an object that has not changed since it was read. What it owns stays.
func (c *Client) DeleteAlone(ctx context.Context, live *unstructured.Unstructured) error {
	unchanged := &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	return c.delete(ctx, object.IDOf(live), metav1.DeleteOptions{Preconditions: unchanged, PropagationPolicy: new(metav1.DeletePropagationOrphan)})
}

// CheckDelete says whether the server would accept DeleteAlone.
func (c *Client) CheckDelete(ctx context.Context, id object.ID) error {
	return c.delete(ctx, id, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}, PropagationPolicy: new(metav1.DeletePropagationOrphan)})
}

func (c *Client) delete(ctx context.Context, id object.ID, options metav1.DeleteOptions) error {
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	_, err = c.send(ctx, http.MethodDelete, id, "", Metadata, func(r *rest.Request) {
		r.SetHeader("Content-Type", "application/json").Body(body)
		for _, value := range options.DryRun {
			r.Param("dryRun", value) // the server reads the body, and a proxy or an audit log the URL
		}
	})
	if c.isAbsent(ctx, id, err) {
		return nil
	}
	return err
}

// AwaitGone waits until the object with that UID no longer exists. If ctx
// ends first, the error names the finalizers that hold it.
func (c *Client) AwaitGone(ctx context.Context, id object.ID, uid types.UID, waiting func(error)) error {
	detail := Metadata
	if id.IsNamespace() {
		detail = FullObject
	}
	return Retry(ctx, waiting, func() (again bool, err error) {
		live, err := c.Get(ctx, id, "", detail)
		switch {
		case IsUnknownKind(err) && c.Catalog().IsNotServed(id.GroupKind()):
			err = c.CheckKindRemoved(ctx, id.GroupKind())
			return err != nil, err
		case err != nil || live == nil || live.GetUID() != uid:
			return IsWebhookDown(err) || IsUnknownKind(err) || apierrors.IsNotFound(err), err
		case len(live.GetFinalizers()) > 0:
			return true, fmt.Errorf("it waits for the finalizer %s; see to the controller that should remove it", strings.Join(live.GetFinalizers(), ", "))
		case id.IsNamespace():
			return true, whyTerminating(live)
		default:
			return true, errors.New("it is still being deleted")
		}
	})
}

func (c *Client) send(ctx context.Context, method string, id object.ID, version string, detail Detail, customize func(*rest.Request)) (*unstructured.Unstructured, error) {
	resource, kind, err := c.locate(ctx, id.GroupKind().WithVersion(version))
	if err != nil {
		return nil, err
	}
	root := "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	request := c.raw.Verb(method).AbsPath(root, resource.Group, resource.Version).
		NamespaceIfScoped(id.Namespace, kind.Namespaced && id.Namespace != "").Resource(resource.Resource).
		SetHeader("Accept", "application/json")
	if id.Name != "" {
		request.Name(id.Name)
	}
	if detail == Metadata {
		request.SetHeader("Accept", acceptAs("PartialObjectMetadata"))
	}
	customize(request)

	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	reply := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(body, &reply.Object); err != nil {
		return nil, err
	}
	reply.SetGroupVersionKind(resource.GroupVersion().WithKind(id.Kind))
	return reply, nil
}

func acceptAs(kind string) string {
	return "application/json;as=" + kind + ";g=meta.k8s.io;v=v1,application/json"
}
