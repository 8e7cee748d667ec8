// Package crdschema turns CustomResourceDefinitions into JSON Schemas for editors.
package crdschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Files returns a draft-07 JSON Schema for each served version of each CRD,
// under the relative name group/kind_version.json, in lower case.
func Files(crds []*unstructured.Unstructured) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, crd := range crds {
		if err := addFiles(files, crd); err != nil {
			return nil, fmt.Errorf("CustomResourceDefinition/%s: %w", crd.GetName(), err)
		}
	}
	return files, nil
}

func addFiles(files map[string][]byte, crd *unstructured.Unstructured) error {
	spec := asMap(crd.Object["spec"])
	var kind schema.GroupVersionKind
	kind.Group, _ = spec["group"].(string)
	kind.Kind, _ = asMap(spec["names"])["kind"].(string)
	versions := asList(spec["versions"])
	if len(versions) == 0 {
		return errors.New("spec.versions is empty; an apiextensions.k8s.io/v1 CRD lists at least one")
	}
	for i, entry := range versions {
		version := asMap(entry)
		if version["served"] != true {
			continue
		}
		kind.Version, _ = version["name"].(string)
		name, err := fileName(kind)
		if err != nil {
			return err
		}
		root := asMap(asMap(version["schema"])["openAPIV3Schema"])
		if root == nil {
			return fmt.Errorf("spec.versions[%d].schema.openAPIV3Schema is missing; every version needs one", i)
		}
		content, err := json.MarshalIndent(document(kind, root), "", "  ")
		if err != nil {
			return err
		}
		content = append(content, '\n')
		if other, taken := files[name]; taken && !bytes.Equal(other, content) {
			return fmt.Errorf("%s %s is defined twice, with different schemas; remove one", kind.GroupVersion(), kind.Kind)
		}
		files[name] = content
	}
	return nil
}

// fileName validates the group, kind and version as the API server does, which also keeps
// the path from leaving the output folder.
func fileName(kind schema.GroupVersionKind) (string, error) {
	lowerKind := strings.ToLower(kind.Kind)
	switch {
	case len(validation.IsDNS1123Subdomain(kind.Group)) > 0:
		return "", fmt.Errorf("spec.group %q must be a domain name such as example.com", kind.Group)
	case len(validation.IsDNS1035Label(lowerKind)) > 0:
		return "", fmt.Errorf("spec.names.kind %q must be a name such as Widget", kind.Kind)
	case len(validation.IsDNS1035Label(kind.Version)) > 0:
		return "", fmt.Errorf("spec.versions: %q must be a name such as v1beta1", kind.Version)
	}
	return fmt.Sprintf("%s/%s_%s.json", kind.Group, lowerKind, kind.Version), nil
}

func document(kind schema.GroupVersionKind, root node) node {
	out := convert(root, closed)
	addResourceFields(out)
	properties := asMap(out["properties"])
	properties["apiVersion"] = node{"type": "string", "const": kind.GroupVersion().String()}
	properties["kind"] = node{"type": "string", "const": kind.Kind}
	out["$schema"] = "http://json-schema.org/draft-07/schema#"
	out["title"] = fmt.Sprintf("%s (%s)", kind.Kind, kind.GroupVersion())
	return out
}
