package stacks

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Owner runs operations for something that tracks a deployment in a state of its own, as the Pulumi resource does.
// Its methods always return an Outcome, also when they fail.
type Owner struct {
	// Token identifies the owner. Up stores it, and Destroy fails with ErrOtherOwner if another one is stored.
	Token string
	// StacksInUse are the PulumiStacks of other deployments. Destroy leaves them as they are.
	StacksInUse []string
	// Secrets are masked, in addition to the config's.
	Secrets []string
}

// Outcome is an operation's report, and the state in which the operation has left the deployment.
type Outcome struct {
	Report *report.Report
	// Token is that of the Owner whose Up came last.
	Token string
	// ClusterUID is the UID of kube-system, or empty if that is not known.
	ClusterUID types.UID
	// Changed is true if this operation began to write.
	Changed bool
	// Unfinished is true if the last run that wrote has failed.
	Unfinished bool
	// Destroyed is true if the deployment was destroyed, and its state remains only to list kept objects.
	Destroyed bool
	// Outputs are the config's top-level outputs, or nil if one of them is not known yet.
	Outputs map[string]Output
	// PulumiStacks identify the stacks of the config's Pulumi projects.
	PulumiStacks []string
}

// Up is the function Up, and stores the Token.
func (o Owner) Up(ctx context.Context, cfg *config.Config, opts Options) (*Outcome, error) {
	return o.perform(ctx, cfg, opts, rollout.Up)
}

// Preview is the function Preview.
func (o Owner) Preview(ctx context.Context, cfg *config.Config, opts Options) (*Outcome, error) {
	return o.perform(ctx, cfg, opts, rollout.Preview)
}

// Destroy is the function Destroy, unless the deployment has another owner.
func (o Owner) Destroy(ctx context.Context, cfg *config.Config, opts Options) (*Outcome, error) {
	return o.perform(ctx, cfg, opts, rollout.Destroy)
}

// Read reads the state, with the Outputs that the last Up stored. It fails with ErrNoState if there is none.
func (o Owner) Read(ctx context.Context, cfg *config.Config, opts Options) (*Outcome, error) {
	return o.perform(ctx, cfg, opts, rollout.Outputs)
}
