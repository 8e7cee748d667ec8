package rollout

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/internal/selection"
)

// selectAmong resolves the request's selection for a first plan. The later plans of the run inherit the names.
func (b *planning) selectAmong(ctx context.Context, known ...[]string) error {
	only, err := b.d.Desired.Selection.Names(ctx, b.d.Config, slices.Concat(known...))
	if err == nil {
		b.only = only
	}
	return err
}

// selectedInConfig serves until the state is read, which may add sources that have left the config. It is nil if all are selected.
func (d *Deployment) selectedInConfig() []string {
	if d.Desired.Selection.IsAll() {
		return nil
	}
	return d.Desired.Selection.Matching(d.Config.Sources, selection.NamesOf(d.Config.Sources))
}

// deployedSources is empty while there is no state to read.
func (d *Deployment) deployedSources() []string {
	if d.session == nil {
		return nil
	}
	return d.session.Inventory.KnownSources()
}
