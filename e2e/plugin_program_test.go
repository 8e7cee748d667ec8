package e2e

import (
	"regexp"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/script"
)

func TestADeploymentResourceWhoseProgramIsBesideItsProject(t *testing.T) {
	t.Parallel()
	const words = "first\n::error::second <{%reset%}>\n<{%reset%}>::error::third ##[error]fourth \x1b[2J"
	c := newProject(t, map[string]string{
		"project/Pulumi.yaml":            "{name: platform, runtime: yaml, main: ../program}",
		"program/Main.yaml":              "resources: {app: {type: 'kdeploy:index:Deployment'}}",
		"project/cluster.yaml":           script.Config("{name: app, chart: ./chart}"),
		"project/chart/Chart.yaml":       chartYAML,
		"project/chart/words.txt":        words,
		"project/chart/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {text: plain}}",
	}).withPulumi()
	pulumi := func(args ...string) *process { return c.pulumi(append(args, "--cwd", "project")...) }
	pulumi("stack", "init", "test").succeeds()
	pulumi("up", "--yes", "--skip-preview").succeeds()
	equal(t, "the data", c.kubectl("get", "configmap/a", "-o", "jsonpath={.data.text}"), "plain")

	// A chart's words stay text, in a diff and in an error.
	staysText := func(run *process) {
		equal(t, "a command in "+run.output(), regexp.MustCompile(`(?m)^\s*::|##\[|\x1b`).FindString(run.says("::error::second").output()), "")
	}
	c.write(map[string]string{"project/chart/templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {text: {{ .Files.Get "words.txt" | toJson }} }}`})
	staysText(pulumi("preview", "--diff").succeeds())
	c.write(map[string]string{"project/chart/templates/a.yaml": `{{ fail (.Files.Get "words.txt") }}`})
	staysText(pulumi("preview").fails())
}
