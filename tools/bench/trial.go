package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

type step string

const (
	firstRun   step = "first run"
	unchanged  step = "nothing changed"
	emptyCache step = "nothing changed, empty cache"
	oneChange  step = "one change"
	oneAdded   step = "one object added"
	preview    step = "preview, nothing changed"
	previewAll step = "preview of all environments, nothing changed"
	start      step = "start and exit"
	coldDiff   step = "diff, empty cache"
	warmDiff   step = "diff"
)

// trial is one tool's steps, one after another on one fresh cluster.
type trial struct {
	name   string
	tool   tool
	isPeer bool
	binary string // another kdeploy than the one under test
	work   workload
	steps  []step
	shards int           // 0 leaves the choice to kdeploy
	delay  time.Duration // added to each API request
	crowd  *workload     // on the cluster beforehand
	// environments is how many the config has for previewAll.
	environments int
	onRealNode   bool
}

// A tool prepares itself, untimed, and returns what carries out a step.
type tool func(context.Context, *lab, trial) (func(step) error, error)

func (b bench) runTrial(ctx context.Context, t trial, record func(step, sample)) (err error) {
	if t.onRealNode {
		return b.startRealNodeTrial(ctx, t, record)
	}
	cluster, err := localcluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	if t.crowd != nil {
		crowding := trial{tool: peer, work: *t.crowd, steps: []step{firstRun}}
		if err := b.runSteps(ctx, cluster, crowding, func(step, sample) {}); err != nil {
			return fmt.Errorf("fill the cluster: %w", err)
		}
		awaitDiscovery(ctx, *t.crowd)
	}
	return b.runSteps(ctx, cluster, t, record)
}

func (b bench) runSteps(ctx context.Context, cluster *localcluster.Cluster, t trial, record func(step, sample)) error {
	l, err := b.newLab(ctx, cluster, t)
	if err != nil {
		return err
	}
	run, err := t.tool(ctx, l, t)
	if err != nil {
		return err
	}
	for i, step := range t.steps {
		if i == 1 {
			awaitDiscovery(ctx, t.work)
		}
		got, err := l.timeStep(ctx, t.work, step, run)
		if err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
		record(step, got)
	}
	return nil
}

// newLab works inside the cluster's folder, which goes with the cluster however this process ends.
func (b bench) newLab(ctx context.Context, cluster *localcluster.Cluster, t trial) (*lab, error) {
	dir, err := os.MkdirTemp(filepath.Dir(cluster.Kubeconfig()), "bench-")
	if err != nil {
		return nil, err
	}
	kubectl, err := localcluster.Tool("kubectl")
	if err != nil {
		return nil, err
	}
	l := &lab{cluster: cluster, dir: dir, binary: cmp.Or(t.binary, b.binary), tools: filepath.Dir(kubectl), kubeconfig: cluster.Kubeconfig()}
	if t.delay > 0 {
		l.kubeconfig, _, err = cluster.Proxy(func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(t.delay)
				next.ServeHTTP(w, r)
			})
		})
		if err != nil {
			return nil, err
		}
	}
	if t.work.namespace != "" {
		client, err := kubernetes.NewForConfig(cluster.RESTConfig())
		if err != nil {
			return nil, err
		}
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.work.namespace}}
		if _, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	return l, errors.Join(os.Mkdir(l.home(), 0o700), t.work.write(dir))
}
