package plan

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
)

// Where an apply removes the last key of a map, the server puts a null in its place, and a list that loses its last item goes.
// A built-in kind reads either as empty. A custom resource is refused, or stored so. A patch therefore empties them first.

// emptiedFirst returns what a custom resource must become before its apply. It is nil if the apply can do it all.
func emptiedFirst(step *Step) *unstructured.Unstructured {
	if step.Entry.IsCRD() || scheme.Scheme.Recognizes(step.Live.GroupVersionKind()) {
		return nil
	}
	return fields.Emptied(step.Live, step.Send, kube.Manager)
}

// planEmptying sets step.Stripped, if the server accepts the object as it is between the patch and the apply.
func (p *Planner) planEmptying(ctx context.Context, step *Step, emptied *unstructured.Unstructured) error {
	_, err := p.Client.DryRunUpdate(ctx, step.Live, emptied)
	if failsValidation(err) {
		return finalError{fmt.Errorf("a map or list must be emptied ahead of the other changes, and then: %w; leave it out of the manifest for one run", err)}
	}
	if err == nil {
		step.Stripped = emptied
	}
	return err
}
