package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestListNeedsNoConfig(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.useOwnCluster()
	p.start("list").exits(0).says("No deployments")

	plain := p.env
	p.env = append(p.env, passphraseEnv, "NAME=hidden-4kq9")
	for name, text := range map[string]string{
		"default": "sources: [{name: a, files: a.yaml, namespace: first}, {name: b, files: a.yaml, namespace: second}]",
		"own":     "state: {backend: 'kubernetes://team'}\ntimeout: 2s\nsources: [{name: a, files: a.yaml, namespace: third, wait: [{kind: ConfigMap, condition: Never}]}]",
		"outside": "state: {backend: 'file://./state'}\nsources: [{name: a, files: a.yaml, namespace: fourth}]",
		"sealed":  "state: {backend: 'file://./state'}\nsources: [{name: a, files: a.yaml, namespace: '${{ secret.NAME }}'}]",
	} {
		p.write(map[string]string{"a.yaml": configMaps("a", 2), name + ".yaml": "apiVersion: kdeploy/v1\nname: " + name + "\n" + text})
		p.start("up", "-c", name+".yaml").exits(map[string]int{"own": 1}[name])
	}
	list := func(args ...string) string {
		var rows []string
		for _, d := range p.start(append(args, "list", "--json")...).exits(0).report().Deployments {
			status := report.Status("none")
			if d.LastRun != nil {
				status = d.LastRun.Status
			}
			rows = append(rows, fmt.Sprint(d.Name, " ", strings.Replace(d.Backend, p.dir, "", 1), " ", d.Sources, " ", d.Objects, " ", status, " ", d.Message != ""))
		}
		return strings.Join(rows, "\n")
	}
	equal(t, "with the passphrase", list("--backend", "file://state"), "outside file:///state [a] 2 done false\nsealed file:///state [a] 2 done false")

	p.env = plain
	equal(t, "the cluster", list(), "default kubernetes://kdeploy-system [a b] 4 done false\noutside  [] 3 none false\nown kubernetes://team [a] 2 failed false\nsealed  [] 3 none false")
	equal(t, "one namespace", list("--backend", "kubernetes://team"), "own kubernetes://team [a] 2 failed false")
	p.start("list").exits(0).says(`(?m)^default +- +1 +2 +4 +done +\d{4}-.* kubernetes://kdeploy-system$`).says(`outside .* not in this cluster`)

	p.kubeconfig = "/dev/null"
	equal(t, "a folder", list("--backend", "file://state"), "outside file:///state [a] 2 done false\nsealed file:///state [] 0 none true")
}
