package e2e

import (
	"regexp"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestTheQuestionNamesTheCluster(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("environments: {prod: {}}", "{name: app, files: a.yaml}")
	reached := p.expect(report.Summary{Create: 1}, "up", "-e", "prod").Cluster
	run := p.startOnTerminal("n\n", "destroy", "-e", "prod").exits(1)
	eventually(t, "the terminal has been read", func() bool { return regexp.MustCompile("not confirmed").MatchString(run.output()) })
	run.says(regexp.QuoteMeta("Environment prod. Context " + reached.Context + " (" + reached.Server + "). Destroy " + p.id + "?"))
}
