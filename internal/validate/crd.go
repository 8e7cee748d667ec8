package validate

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kdeploy/kdeploy/internal/object"
)

// crd is a CustomResourceDefinition, whose versions are compiled on first use.
type crd struct {
	*object.Object
	// compiled holds nil for a version that is broken or not served.
	compiled map[string]*versionSchema
}

// versionSchema is one version's schema in the three forms that the server uses.
type versionSchema struct {
	structural *structural.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// servedVersion is an entry of a CRD's spec.versions.
type servedVersion struct {
	name   string
	index  int
	schema any
}

func indexCRDs(objects []*object.Object) map[schema.GroupKind]*crd {
	crds := map[schema.GroupKind]*crd{}
	for _, o := range objects {
		if !o.ID().IsCRD() || o.GroupVersionKind().Version != "v1" {
			continue
		}
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		crds[schema.GroupKind{Group: group, Kind: kind}] = &crd{Object: o, compiled: map[string]*versionSchema{}}
	}
	return crds
}

func (c *crd) served() []servedVersion {
	declared, _, _ := unstructured.NestedFieldNoCopy(c.UnstructuredContent(), "spec", "versions")
	versions, _ := declared.([]any)
	var served []servedVersion
	for i, entry := range versions {
		version, _ := entry.(map[string]any)
		if name, _ := version["name"].(string); version["served"] == true {
			root, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
			served = append(served, servedVersion{name: name, index: i, schema: root})
		}
	}
	return served
}

// compile prepares a version. Only the first call returns the violations in the CRD itself.
func (c *crd) compile(name string) (violations []violation) {
	if _, done := c.compiled[name]; done {
		return nil
	}
	c.compiled[name] = nil
	for _, version := range c.served() {
		if version.name == name {
			at := field.NewPath("spec", "versions").Index(version.index).Child("schema", "openAPIV3Schema")
			c.compiled[name], violations = compileSchema(version.schema, at)
		}
	}
	return violations
}

func compileSchema(root any, at *field.Path) (*versionSchema, []violation) {
	unusable := func(err error) (*versionSchema, []violation) {
		return nil, []violation{{at.String(), fmt.Sprintf("is not a valid schema: %v", err)}}
	}
	var declared apiextensionsv1.JSONSchemaProps
	if err := convert(root, &declared); err != nil {
		return unusable(err)
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&declared, &props, nil); err != nil {
		return unusable(err)
	}
	shape, err := structural.NewStructural(&props)
	if err != nil {
		return unusable(err)
	}
	if errs := structural.ValidateStructural(at, shape); len(errs) > 0 {
		return nil, violationsOf(errs)
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return unusable(err)
	}
	return &versionSchema{structural: shape, openAPI: openAPI, rules: cel.NewValidator(shape, true, celconfig.PerCallLimit)}, nil
}

// convert copies a value as the server would receive it, so 3.0 becomes 3.
func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}
