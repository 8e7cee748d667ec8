package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/programs"
)

// This test is not parallel, because the Automation API finds the CLI on this process's PATH.
func TestNewDeploymentInAGoProgram(t *testing.T) {
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 2)}).withPulumi()
	p.sources("outputs: {greeting: '${{ vars.word }} ${{ secret.NAME }}'}", "{name: app, files: a.yaml}")
	t.Setenv("PATH", filepath.Dir(toolOrSkip(t, "pulumi")))
	t.Chdir(p.dir)
	env := map[string]string{"KUBECONFIG": p.kubeconfig}
	for _, pair := range p.env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	stack, err := auto.NewStackInlineSource(t.Context(), "test", "platform", func(ctx *pulumi.Context) error {
		deployment, err := programs.NewDeployment(ctx, "app", &programs.DeploymentArgs{
			Vars: pulumi.Map{"word": pulumi.String("hello")}, Secrets: pulumi.StringMap{"NAME": pulumi.String("nobody")}, DeleteData: pulumi.Bool(true),
		})
		if err == nil {
			ctx.Export("greeting", deployment.Outputs.MapIndex(pulumi.String("greeting")))
			ctx.Export("created", deployment.Summary.MapIndex(pulumi.String("create")))
		}
		return err
	}, auto.WorkDir(p.dir), auto.EnvVars(env))
	must(t, err)
	result, err := stack.Up(t.Context())
	must(t, err)
	equal(t, "the greeting", result.Outputs["greeting"], auto.OutputValue{Value: "hello nobody", Secret: true})
	equal(t, "the objects", result.Outputs["created"].Value, any(2.0))
	_, err = stack.Preview(t.Context(), optpreview.ExpectNoChanges())
	must(t, err)
	_, err = stack.Destroy(t.Context())
	must(t, err)
	equal(t, "the namespace", p.kubectl("get", "namespace", p.id, "--ignore-not-found"), "")
}
