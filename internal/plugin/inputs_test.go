package plugin

import (
	"reflect"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"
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
