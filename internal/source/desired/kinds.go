package desired

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

// defaultNamespace is not the kubeconfig's, or the same config would move its
// objects when it is run from another machine.
const defaultNamespace = "default"

// Definition is what a CRD says about its kind.
type Definition struct {
	CRD        *object.Object
	Kind       schema.GroupKind
	Plural     string
	Namespaced bool
	// Versions are all that it lists, and Served those that can be used.
	Versions, Served []string
}

// Definitions are keyed by the kind that they define.
type Definitions map[schema.GroupKind]Definition

// DefinitionOf reads a CRD without copying its schemas.
func DefinitionOf(crd *object.Object) Definition {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(crd.Object, path...)
		return value
	}
	definition := Definition{
		CRD:    crd,
		Kind:   schema.GroupKind{Group: text("spec", "group"), Kind: text("spec", "names", "kind")},
		Plural: text("spec", "names", "plural"), Namespaced: text("spec", "scope") == "Namespaced",
	}
	value, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := value.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name, _ := version["name"].(string)
		definition.Versions = append(definition.Versions, name)
		if version["served"] == true {
			definition.Served = append(definition.Served, name)
		}
	}
	return definition
}

func definitionsIn(objects []*object.Object) Definitions {
	all := Definitions{}
	for _, o := range objects {
		if o.ID().IsCRD() {
			definition := DefinitionOf(o)
			all[definition.Kind] = definition
		}
	}
	return all
}

func (d Definitions) apiVersions() []string {
	var all []string
	for kind, definition := range d {
		for _, version := range definition.Served {
			all = append(all, kind.Group+"/"+version, kind.Group+"/"+version+"/"+kind.Kind)
		}
	}
	return all
}

func (b *builder) placeInNamespace(source *Source) {
	for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
		if namespace := b.namespaceFor(source, o.ID()); namespace != o.GetNamespace() {
			o.SetNamespace(namespace)
		}
	}
}

// namespaceFor assumes that an unknown kind is namespaced.
func (b *builder) namespaceFor(source *Source, id object.ID) string {
	namespaced := !builtInClusterKind(id)
	if b.live != nil {
		if kind, served := b.live.Client.Catalog().Kind(id.GroupKind()); served {
			namespaced = kind.Namespaced
		}
	}
	if definition, defined := b.Kinds[id.GroupKind()]; defined {
		namespaced = definition.Namespaced
	}
	if !namespaced {
		return ""
	}
	return cmp.Or(id.Namespace, source.Config.Namespace)
}

// builtInClusterKind stands in for discovery where there is no cluster.
func builtInClusterKind(id object.ID) bool {
	switch id.Group {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io",
		"flowcontrol.apiserver.k8s.io", "node.k8s.io":
		return true
	case "", "certificates.k8s.io", "networking.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io",
		"scheduling.k8s.io", "storage.k8s.io":
		return slices.Contains([]string{
			"Namespace", "Node", "PersistentVolume", "CertificateSigningRequest", "ClusterTrustBundle",
			"IngressClass", "IPAddress", "ServiceCIDR", "ClusterRole", "ClusterRoleBinding", "DeviceClass",
			"ResourceSlice", "PriorityClass", "CSIDriver", "CSINode", "StorageClass", "VolumeAttachment",
			"VolumeAttributesClass",
		}, id.Kind)
	default:
		return false
	}
}
