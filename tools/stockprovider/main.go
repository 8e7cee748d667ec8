// Command stockprovider is Pulumi's own Kubernetes provider, for the tests and the benchmark.
// It has a module of its own, because its dependencies import packages that k8s.io has removed, which stops go mod tidy.
// tools/install.sh builds it, with two edits to those dependencies. Tidy this module with -e,
// and keep it at kdeploy's versions to share the build cache.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() { provider.Serve("kubernetes", "4.32.0", nil, nil) }
