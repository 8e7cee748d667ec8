package stacks_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumiconfig "github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestAnInlineProgramFeedsASourceAndIsAskedAbout(t *testing.T) {
	t.Setenv("PULUMI_CONFIG_PASSPHRASE", "correct horse")
	t.Setenv("PULUMI_HOME", t.TempDir())
	c := newErrorCase(t)
	withStash := true
	program := func(ctx *pulumi.Context) error {
		var settings struct{ Name, Key string }
		pulumiconfig.RequireObject(ctx, "settings", &settings)
		ctx.Export("name", pulumi.String(settings.Name))
		ctx.Export("key", pulumi.ToSecret(pulumi.String(settings.Key)))
		if !withStash {
			return nil
		}
		_, err := pulumi.NewStash(ctx, "stash", &pulumi.StashArgs{Input: pulumi.String("a")})
		return err
	}
	settings := map[string]string{"name": "first", "key": secretName}
	cfg := &config.Config{
		Name: c.namespace,
		Dir:  testserver.WriteFiles(t, t.TempDir(), map[string]string{"app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '${{ outputs.infra.name }}'}}"}),
		Sources: []config.Source{
			// A source's password is a secret wherever else it stands.
			{Name: "infra", Program: program, Backend: "file://state", Config: map[string]any{"settings": settings}, Auth: config.Auth{Password: secretName}},
			{Name: "app", Namespace: c.namespace, Files: []string{"app.yaml"}, Substitute: true},
		},
		Outputs: map[string]any{"name": "${{ outputs.infra.name }}", "key": "key=${{ outputs.infra.key }}"},
	}
	opts := stacks.Options{Kubeconfig: cluster.Kubeconfig()}
	result, err := stacks.Up(t.Context(), cfg, opts)
	c.must(err)
	outputs, err := stacks.Outputs(t.Context(), cfg, opts)
	c.must(err)
	if got := fmt.Sprint(result.Summary.Create, result.Outputs, outputs); got != "2 map[key:[secret] name:first] map[key:{key="+secretName+" true} name:{first false}]" {
		t.Errorf("got %s", got)
	}

	// The deletion shows only once the deferred source is rendered, and is asked about then.
	settings["name"] = "second"
	var asked []report.Summary
	opts.Confirm = func(plan *report.Report) bool { asked = append(asked, plan.Summary); return false }
	if _, err := stacks.Up(t.Context(), cfg, opts); !errors.Is(err, stacks.ErrNotConfirmed) || len(asked) != 1 || asked[0] != (report.Summary{Delete: 1}) {
		t.Errorf("asked about %+v, and ended with %v", asked, err)
	}

	withStash = false
	_, err = stacks.Preview(t.Context(), cfg, opts)
	if needs, ok := errors.AsType[*stacks.ConsentError](err); !ok || !needs.DeleteData || needs.Source != "infra" || needs.Object != "pulumi:index:Stash/stash" {
		t.Errorf("got %v", err)
	}
}
