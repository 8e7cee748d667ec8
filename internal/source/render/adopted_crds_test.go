package render

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestWhichCRDExtendsAnother(t *testing.T) {
	crd := func(versions string) (fields map[string]any) {
		if err := yaml.Unmarshal([]byte("spec: {versions: ["+versions+"]}"), &fields); err != nil {
			t.Fatal(err)
		}
		return fields
	}
	version := func(name, properties string) string {
		return "{name: " + name + ", schema: {openAPIV3Schema: {properties: {spec: {properties: {" + properties + "}}}}}},"
	}
	inChart := version("v1", "a: {}, b: {}")
	for installed, want := range map[string]bool{
		inChart:                                     false,
		version("v1", "a: {}, b: {}, c: {}"):        true,
		version("v2", "") + inChart:                 true,
		version("v1", "a: {}"):                      false,
		version("v1", "a: {}, c: {}, d: {}"):        false,
		version("v1", "a: {description: x}, b: {}"): false,
		"": false,
	} {
		if got := extendsCRD(crd(installed), crd(inChart)); got != want {
			t.Errorf("%s: got %v, want %v", installed, got, want)
		}
	}
}
