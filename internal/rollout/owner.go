package rollout

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

var (
	// ErrOtherOwner is the error of a destroy whose Options.Owner is not the stored one.
	ErrOtherOwner = errors.New("the deployment has another owner")
	// ErrNoState is the error of reading the outputs of a deployment that does not exist.
	ErrNoState = errors.New("no state")
)

// Standing is what a Pulumi resource must know of its deployment, beyond the report.
type Standing struct {
	Owner      string
	ClusterUID types.UID
	// Changed says that the run has begun to write, and Destroyed that the last one was a destroy that left some objects.
	Changed, Destroyed bool
	// Unfinished says that the last run has failed.
	Unfinished bool
	// Outputs are nil if one of them is not known.
	Outputs map[string]engine.Output
	// Stacks are the keys of the config's Pulumi stacks.
	Stacks []string
}

// Standing is for the end of an operation.
func (r *Run) Standing() Standing {
	standing := Standing{Changed: r.changing}
	for _, s := range r.stackSources {
		standing.Stacks = append(standing.Stacks, s.stack.Key())
	}
	if r.session != nil {
		inv := r.session.Inventory
		standing.Owner, standing.ClusterUID, standing.Destroyed = inv.Owner, inv.Cluster, inv.Destroyed
		standing.Unfinished = inv.LastRun != nil && inv.LastRun.Status != inventory.RunDone
	}
	if standing.Outputs, _ = r.resolveOwnOutputs(); len(r.config.Outputs) == 0 { // the operation has reported an error
		standing.Outputs = map[string]engine.Output{}
	}
	return standing
}

func (r *Run) checkOwner() error {
	if r.opts.Owner != "" && r.session.Found() && r.session.Inventory.Owner != r.opts.Owner {
		return ErrOtherOwner
	}
	return nil
}
