// Package object holds the one type that flows through the pipeline, and the
// identity by which kdeploy knows an object.
package object

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Object is a Kubernetes object, with where it came from and the fields
// that transforms marked.
type Object struct {
	*unstructured.Unstructured

	Source string
	// Origin is the file or URL, with a line where one is known.
	Origin string

	// Keep objects are never deleted.
	Keep bool
	// RestartsOnConfig workloads restart when a ConfigMap or Secret of the config that they read changes.
	RestartsOnConfig bool
	// YieldsToInstalled is set for a CRD that must not replace another version which somebody else has installed.
	YieldsToInstalled bool
	// Ignored fields are set at creation, and left to other field managers from then on.
	Ignored []Mark
	// Hidden fields are written by admission controllers, and are left out of diffs.
	Hidden []Mark
	// Adjusted fields may be changed by admission controllers. The live value is accepted
	// for as long as the declared value does not change.
	Adjusted []Mark
	// Edited fields were changed by a transform.
	Edited []Mark
	// Generated fields get another value at each rendering. They are looked for only when a plan is saved.
	Generated []fieldpath.Path
	// SecretID says whether the name or the namespace was made with a secret.
	SecretID SecretID
	// HasUnknownFields is set for a built-in kind with fields that only a server newer than kdeploy can judge.
	HasUnknownFields bool
}

// Helm's annotation for objects that are never deleted.
const (
	KeepAnnotation = "helm.sh/resource-policy"
	KeepPolicy     = "keep"
)

// HasKeepPolicy reports whether an object carries that annotation.
func HasKeepPolicy(u *unstructured.Unstructured) bool {
	return u.GetAnnotations()[KeepAnnotation] == KeepPolicy
}

// Mark is a field path, with the name of the transform that marked it.
type Mark struct {
	Path      fieldpath.Path
	Transform string
}

// ID returns the object's identity.
func (o *Object) ID() ID { return IDOf(o.Unstructured) }

// ID identifies an object. It omits the API version and the source, which can both change
// while the live object stays the same.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// SecretID says which parts of an ID hold a secret.
type SecretID struct {
	Name      bool `json:"name,omitempty"`
	Namespace bool `json:"namespace,omitempty"`
}

// Any reports whether a part does.
func (s SecretID) Any() bool { return s.Name || s.Namespace }

// Hide passes those parts of an ID through hide.
func (s SecretID) Hide(id ID, hide func(string) string) ID {
	if s.Name {
		id.Name = hide(id.Name)
	}
	if s.Namespace {
		id.Namespace = hide(id.Namespace)
	}
	return id
}

// Alias is the ID for a record that is not encrypted. Digest must be keyed.
func (s SecretID) Alias(id ID, digest func([]byte) string) ID {
	return s.Hide(id, func(part string) string { return fmt.Sprintf("secret-%.16s", digest([]byte("name "+part))) })
}

// SecretIDOf asks isSecret about each part of an ID.
func SecretIDOf(id ID, isSecret func(string) bool) SecretID {
	return SecretID{Name: isSecret(id.Name), Namespace: isSecret(id.Namespace)}
}

// IDOf returns the identity of a planned or live object.
func IDOf(u *unstructured.Unstructured) ID {
	kind := u.GroupVersionKind()
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: u.GetNamespace(), Name: u.GetName()}
}

// GroupKind returns the object's kind with its API group.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// Is reports whether the object is of the given group and kind.
func (id ID) Is(group, kind string) bool { return id.Group == group && id.Kind == kind }

// Compare orders identities by group, kind, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Group, other.Group), cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name))
}

// IsCRD reports whether the object is a CustomResourceDefinition.
func (id ID) IsCRD() bool { return id.GroupKind() == CRDKind() }

// CRDKind is the kind of CustomResourceDefinitions.
func CRDKind() schema.GroupKind {
	return schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}

// IsNamespace reports whether the object is a Namespace.
func (id ID) IsNamespace() bool { return id.Is("", "Namespace") }

// IsSecret reports whether the object is a Secret.
func (id ID) IsSecret() bool { return id.Is("", "Secret") }

// IsJob reports whether the object is a Job.
func (id ID) IsJob() bool { return id.Is("batch", "Job") }

// IsStatefulSet reports whether the object is a StatefulSet.
func (id ID) IsStatefulSet() bool { return id.Is("apps", "StatefulSet") }

// String is Kind/namespace/name, or Kind/name.
func (id ID) String() string {
	if id.Namespace == "" {
		return fmt.Sprintf("%s/%s", id.Kind, id.Name)
	}
	return fmt.Sprintf("%s/%s/%s", id.Kind, id.Namespace, id.Name)
}
