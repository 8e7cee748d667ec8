package stacks_test

import (
	"reflect"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/programs"
	"github.com/kdeploy/kdeploy/stacks"
)

func TestThePublicStructsHaveEveryConsent(t *testing.T) {
	sentToPulumi := programs.DeploymentArgs{}.ElementType()
	fieldTypes := map[reflect.Type]reflect.Type{
		reflect.TypeFor[stacks.Options]():          reflect.TypeFor[bool](),
		reflect.TypeFor[stacks.ConsentError]():     reflect.TypeFor[bool](),
		reflect.TypeFor[programs.DeploymentArgs](): reflect.TypeFor[pulumi.BoolPtrInput](),
		sentToPulumi: reflect.TypeFor[*bool](),
	}
	for _, c := range consent.All() {
		for public, want := range fieldTypes {
			if field, _ := public.FieldByName(c.Field()); field.Type != want {
				t.Errorf("%v lacks the field %s %v", public, c.Field(), want)
			}
		}
		if field, _ := sentToPulumi.FieldByName(c.Field()); field.Tag.Get("pulumi") != c.Name {
			t.Errorf("%v.%s is not sent as %s", sentToPulumi, c.Field(), c.Name)
		}
	}
}
