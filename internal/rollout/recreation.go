package rollout

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

func (d *Deployment) recreator() apply.Recreator { return apply.Recreator{Session: d.session} }

// finishRecreation puts back a StatefulSet that an earlier run has left in the middle of a resize. For any other object it returns nil.
func (d *Deployment) finishRecreation(ctx context.Context, entry inventory.Entry, timeout time.Duration) (*unstructured.Unstructured, error) {
	var recreation *inventory.Recreation
	d.session.WithInventory(func(inv *inventory.Inventory) { recreation = inv.RecreationOf(entry.ID) })
	if recreation == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	live, err := d.recreator().Finish(ctx, recreation, func(error) {})
	if err != nil {
		return nil, fault.WithSource(entry.Source, fmt.Errorf("%s: %w", entry.ID, err))
	}
	return live, nil
}

// finishRecreations does that for the StatefulSets that have left the config. Their pods then go with them, or stay with them.
func (x *execution) finishRecreations(ctx context.Context) error {
	for _, removal := range x.plan.objects.Removals {
		live, err := x.d.finishRecreation(ctx, removal.Entry, x.plan.timeoutOf(removal.Source))
		if err != nil {
			return err
		}
		if live != nil {
			removal.Live = live
		}
	}
	return nil
}
