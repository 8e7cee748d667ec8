package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/clients"
	helmv4 "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider/helm/v4"
	kustomizev2 "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider/kustomize/v2"
	components "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider/resource"
	yamlv2 "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider/yaml/v2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumiprovider "github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"helm.sh/helm/v3/pkg/cli"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Construct hands a ConfigFile, a Directory or a Chart to the Kubernetes provider's own implementation.
func (s *Server) Construct(ctx context.Context, request *pulumirpc.ConstructRequest) (*pulumirpc.ConstructResponse, error) {
	newComponent := map[string]components.ResourceProviderFactory{
		"kubernetes:yaml/v2:ConfigFile":     yamlv2.NewConfigFileProvider,
		"kubernetes:kustomize/v2:Directory": kustomizev2.NewDirectoryProvider,
		"kubernetes:helm.sh/v4:Chart":       helmv4.NewChartProvider,
	}[request.GetType()]
	address := s.engineAddress.Load()
	if newComponent == nil || address == nil {
		return nil, fmt.Errorf("cannot construct a %s", request.GetType())
	}
	clientSet, err := s.offlineClientSet()
	if err != nil {
		return nil, err
	}
	component := newComponent(&components.ResourceProviderOptions{
		ClientSet: clientSet, HelmOptions: &components.HelmOptions{HelmDriver: "memory", EnvSettings: cli.New()},
	})
	engine, err := grpc.NewClient(*address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	// Construct leaves its connections open, and this process goes on to other stacks.
	closeConnections := engine.Close
	response, err := pulumiprovider.Construct(ctx, request, engine, func(
		program *pulumi.Context, typ, name string, inputs pulumiprovider.ConstructInputs, options pulumi.ResourceOption,
	) (*pulumiprovider.ConstructResult, error) {
		closeConnections = program.Close
		return component.Construct(program, typ, name, inputs, options)
	})
	return response, errors.Join(err, closeConnections())
}

// offlineClientSet tells the components each member's scope, which is all that they would ask the cluster.
func (s *Server) offlineClientSet() (*clients.DynamicClientSet, error) {
	scopes := map[schema.GroupKind]string{}
	for id := range s.plan.Actions {
		if scopes[id.GroupKind()] = "Namespaced"; id.Namespace == "" {
			scopes[id.GroupKind()] = "Cluster"
		}
	}
	clientSet := &clients.DynamicClientSet{}
	for kind, scope := range scopes {
		crd := &unstructured.Unstructured{Object: map[string]any{
			"spec": map[string]any{"group": kind.Group, "names": map[string]any{"kind": kind.Kind}, "scope": scope},
		}}
		crd.SetGroupVersionKind(object.CRDKind().WithVersion("v1"))
		// The components know the core group's kinds, and the cache refuses an empty group.
		if kind.Group != "" {
			if err := clientSet.CRDCache.AddCRD(crd); err != nil {
				return nil, err
			}
		}
	}
	return clientSet, nil
}
