package plugin

import (
	"context"
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/kdeploy/kdeploy/internal/consent"
)

const resourceType = "kdeploy:index:Deployment"

// baseSchema lacks the version and the consents.
//
//go:embed schema.json
var baseSchema []byte

func (s *server) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	var spec schema.PackageSpec
	if err := json.Unmarshal(baseSchema, &spec); err != nil {
		return nil, err
	}
	spec.Version = s.version
	for _, c := range consent.All() {
		spec.Resources[resourceType].InputProperties[c.Name] = schema.PropertySpec{
			TypeSpec:    schema.TypeSpec{Type: "boolean"},
			Description: strings.ToUpper(c.Help[:1]) + c.Help[1:] + ".",
		}
	}
	data, err := json.Marshal(spec)
	return &pulumirpc.GetSchemaResponse{Schema: string(data)}, err
}
