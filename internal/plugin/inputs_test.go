package plugin

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/kdeploy/kdeploy/internal/consent"
)

// A null removes a chart's default. Pulumi's Go and YAML SDKs drop it from a map, so they cannot show this.
func TestANullInAVariableIsKept(t *testing.T) {
	vars := map[string]any{"values": map[string]any{"gone": nil}}
	given, err := structpb.NewStruct(map[string]any{"vars": vars, "context": nil})
	if err != nil {
		t.Fatal(err)
	}
	in, err := inputsIn(given)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(in.Vars, vars) || in.Context != nil {
		t.Errorf("got the variables %v and the context %v", in.Vars, in.Context)
	}
}

func TestEveryConsentIsAnInput(t *testing.T) {
	response, err := (&server{}).GetSchema(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var spec schema.PackageSpec
	if err := json.Unmarshal([]byte(response.Schema), &spec); err != nil {
		t.Fatal(err)
	}
	for _, c := range consent.All() {
		if property := spec.Resources[resourceType].InputProperties[c.Name]; property.Type != "boolean" {
			t.Errorf("the schema has %s as %+v", c.Name, property)
		}
		for _, tc := range []struct {
			value resource.PropertyValue
			want  consent.Set
		}{
			{resource.NewProperty(true), c.Set},
			{resource.MakeSecret(resource.NewProperty(true)), c.Set},
			{resource.NewProperty(false), 0},
			{resource.NewNullProperty(), 0},
		} {
			if in, err := readInputs(resource.PropertyMap{resource.PropertyKey(c.Name): tc.value}); err != nil || in.consent != tc.want {
				t.Errorf("%s: %v gives %+v and the error %v", c.Name, tc.value, in, err)
			}
		}
		if _, err := readInputs(resource.PropertyMap{resource.PropertyKey(c.Name): resource.NewProperty("false")}); err == nil {
			t.Errorf("%s takes text", c.Name)
		}
	}
}
