package programs

import (
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Deployment is the resource kdeploy:index:Deployment. Its provider is the kdeploy binary under the name
// pulumi-resource-kdeploy, on PATH. Never give it DeleteBeforeReplace, which destroys it.
type Deployment struct {
	pulumi.CustomResourceState

	// Outputs are the config's top-level outputs.
	Outputs pulumi.MapOutput `pulumi:"outputs"`
	// Summary counts the objects of the last update by action, such as create and same.
	Summary pulumi.IntMapOutput `pulumi:"summary"`
}

// DeploymentArgs are all optional.
type DeploymentArgs struct {
	// Config names the files, relative to the Pulumi project. The default is cluster.yaml.
	Config      pulumi.StringArrayInput
	Environment pulumi.StringPtrInput
	// Vars win over the config's.
	Vars pulumi.MapInput
	// Secrets serve ${{ secret.NAME }}.
	Secrets pulumi.StringMapInput
	// Kubeconfig is a kubeconfig's text.
	Kubeconfig pulumi.StringPtrInput
	Context    pulumi.StringPtrInput
	// Test runs the charts' tests in each update.
	Test pulumi.BoolPtrInput
	// These give consent, as in stacks.Options.
	Adopt, ForceConflicts, AllowReplace, DeleteData, MigrateCRDs, RemoveExtras pulumi.BoolPtrInput
}

// deploymentArgs has the fields of DeploymentArgs, as Pulumi sends them.
type deploymentArgs struct {
	Config         []string          `pulumi:"config"`
	Environment    *string           `pulumi:"environment"`
	Vars           map[string]any    `pulumi:"vars"`
	Secrets        map[string]string `pulumi:"secrets"`
	Kubeconfig     *string           `pulumi:"kubeconfig"`
	Context        *string           `pulumi:"context"`
	Test           *bool             `pulumi:"test"`
	Adopt          *bool             `pulumi:"adopt"`
	ForceConflicts *bool             `pulumi:"forceConflicts"`
	AllowReplace   *bool             `pulumi:"allowReplace"`
	DeleteData     *bool             `pulumi:"deleteData"`
	MigrateCRDs    *bool             `pulumi:"migrateCRDs"`
	RemoveExtras   *bool             `pulumi:"removeExtras"`
}

// ElementType implements pulumi.Input.
func (DeploymentArgs) ElementType() reflect.Type { return reflect.TypeFor[deploymentArgs]() }

// NewDeployment registers a Deployment in a Pulumi program. Args may be nil.
func NewDeployment(ctx *pulumi.Context, name string, args *DeploymentArgs, opts ...pulumi.ResourceOption) (*Deployment, error) {
	if args == nil {
		args = &DeploymentArgs{}
	}
	var deployment Deployment
	if err := ctx.RegisterResource("kdeploy:index:Deployment", name, args, &deployment, opts...); err != nil {
		return nil, err
	}
	return &deployment, nil
}
