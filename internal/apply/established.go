package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/retry"
	"github.com/kdeploy/kdeploy/internal/source/desired"
)

const (
	// stallThreshold is how long discovery may show no new CRD before a pending one is read for a name conflict.
	stallThreshold  = 2 * time.Second
	minPollInterval = 25 * time.Millisecond
	maxPollInterval = time.Second
)

// WaitEstablished waits until the CRDs are served, and returns the errors of those that
// are not. Discovery lists a CRD once it is established, and costs one request for all of them.
func WaitEstablished(ctx context.Context, client *kube.Client, crds []desired.Definition, opts Options) map[object.ID]error {
	failures := map[object.ID]error{}
	pending, started, lastProgress := slices.Clone(crds), time.Now(), time.Now()
	dropServed := func(catalog *kube.Catalog) {
		before := len(pending)
		if pending = slices.DeleteFunc(pending, func(d desired.Definition) bool { return serves(catalog, d) }); len(pending) < before {
			lastProgress = time.Now()
		}
	}
	if dropServed(client.Catalog()); len(pending) == 0 {
		return failures
	}
	// A long wait polls less often, because discovery costs the server CPU.
	interval := func() time.Duration { return min(max(time.Since(started)/25, minPollInterval), maxPollInterval) }
	err := retry.Do(ctx, interval, func(int) (again bool, err error) {
		if client.Catalog().Age() > interval()/2 { // shards share one discovery poll
			if _, err := client.Refresh(ctx); err != nil {
				return false, err
			}
		}
		dropServed(client.Catalog())
		if len(pending) > 0 && time.Since(lastProgress) > stallThreshold {
			if refusal := nameConflict(ctx, client, pending[0].CRD.ID()); refusal != nil {
				failures[pending[0].CRD.ID()], pending = refusal, pending[1:]
			} else {
				pending, lastProgress = append(pending[1:], pending[0]), time.Now()
			}
		}
		if len(pending) == 0 {
			return false, nil
		}
		opts.Progress(len(crds)-len(pending), len(crds), fmt.Sprintf("%s: not established yet", pending[0].CRD.ID()))
		return true, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the API server does not serve it yet")
	}
	for _, definition := range pending {
		failures[definition.CRD.ID()] = fmt.Errorf("%s not established %s: %w", definition.CRD.ID(), ready.AfterTimeout(opts.Timeout), err)
	}
	return failures
}

func serves(catalog *kube.Catalog, definition desired.Definition) bool {
	kind, _ := catalog.Kind(definition.Kind)
	return !slices.ContainsFunc(definition.Served, func(version string) bool {
		return kind.Plural != definition.Plural || !slices.Contains(kind.Versions, version)
	})
}

func nameConflict(ctx context.Context, client *kube.Client, id object.ID) error {
	live, _ := client.Get(ctx, id, "", kube.FullObject) // the wait goes on without it
	if live == nil {
		return nil
	}
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == "NamesAccepted" && condition["status"] == "False" {
			return fmt.Errorf("%s cannot be established: %v; give it names that no other CRD of its group has", id, condition["message"])
		}
	}
	return nil
}
