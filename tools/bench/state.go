package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// reportStateSizes prints how the state in the cluster grows over 50 runs, each of which changes something.
func (b bench) reportStateSizes(ctx context.Context, out io.Writer) error {
	if b.corpus == "" {
		return errors.New("-state needs KDEPLOY_CORPUS")
	}
	fmt.Fprintln(out, "| work | after run | Secrets | their data | of that, revisions |\n| --- | ---: | ---: | ---: | ---: |")
	return errors.Join(b.growState(ctx, out, "The platform", platform(b.corpus)), b.growState(ctx, out, "817 CRDs", crds(b.corpus, corpusCRDs)))
}

func (b bench) growState(ctx context.Context, out io.Writer, name string, work workload) (err error) {
	cluster, err := localcluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	t := trial{work: work}
	l, err := b.newLab(ctx, cluster, t)
	if err != nil {
		return err
	}
	run, err := kdeploy(ctx, l, t)
	if err == nil {
		err = run(firstRun)
	}
	for done := 1; err == nil; done++ {
		if slices.Contains([]int{1, 10, 25, 50}, done) {
			err = printStateSize(ctx, out, cluster, fmt.Sprintf("%s | %d", name, done))
		}
		if done == 50 {
			break
		}
		if done == 2 && err == nil {
			t.work.alsoChanged = 0
			run, err = kdeploy(ctx, l, t)
		}
		err = errors.Join(err, work.change(l.dir), run(oneChange))
	}
	return err
}

func printStateSize(ctx context.Context, out io.Writer, cluster *localcluster.Cluster, label string) error {
	client, err := kubernetes.NewForConfig(cluster.RESTConfig())
	if err != nil {
		return err
	}
	secrets, err := client.CoreV1().Secrets("kdeploy-system").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var all, revisions int
	for _, secret := range secrets.Items {
		for _, data := range secret.Data {
			if all += len(data); strings.HasPrefix(secret.Annotations["kdeploy.io/state-key"], "kdeploy/bench/history/") {
				revisions += len(data)
			}
		}
	}
	_, err = fmt.Fprintf(out, "| %s | %d | %d kB | %d kB |\n", label, len(secrets.Items), all/1000, revisions/1000)
	return err
}
