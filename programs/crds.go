package programs

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// CRDShard registers CRDs by reference: each is a name and a digest of its
// content. Their provider is kdeploy's own, so the program runs only in kdeploy's stacks.
func CRDShard(digests map[string]string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		for _, name := range slices.Sorted(maps.Keys(digests)) {
			inputs := pulumi.Map{"name": pulumi.String(name), "digest": pulumi.String(digests[name])}
			if err := ctx.RegisterResource("kdeploy:index:CustomResourceDefinition", name, inputs, &crd{}); err != nil {
				return err
			}
		}
		return nil
	}
}

type crd struct{ pulumi.CustomResourceState }
