package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
)

// withEnvironments deploys once, and previews a config whose environments all lead to that deployment.
// So each does the work of a cluster of its own, and one cluster is enough.
func withEnvironments(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	deploy, err := kdeploy(ctx, l, t)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := clientcmd.LoadFromFile(l.kubeconfig)
	if err != nil {
		return nil, err
	}
	overlay := "environments:\n"
	for i := range t.environments {
		name := fmt.Sprint("cluster-", i)
		kubeconfig.Contexts[name] = kubeconfig.Contexts[kubeconfig.CurrentContext]
		overlay += fmt.Sprintf("  %s: {context: %[1]s}\n", name)
	}
	l.kubeconfig = filepath.Join(l.dir, "kubeconfig")
	run := func(step step) error {
		if step != previewAll {
			return deploy(step)
		}
		var report struct {
			Environments map[string]struct{ Summary summary }
		}
		err := l.runKdeploy(ctx, &report, "preview", "--config=cluster.yaml", "--config=environments.yaml", "-e", "*")
		if err == nil && len(report.Environments) != t.environments {
			err = fmt.Errorf("kdeploy previewed %d environments, not %d", len(report.Environments), t.environments)
		}
		for _, environment := range report.Environments {
			err = errors.Join(err, environment.Summary.check(step, t.work))
		}
		return err
	}
	return run, errors.Join(clientcmd.WriteToFile(*kubeconfig, l.kubeconfig), writeFile(l.dir, "environments.yaml", overlay))
}
