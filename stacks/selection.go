package stacks

import (
	"context"
	"errors"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/selection"
)

func (o Options) selection() selection.Selection {
	return selection.Selection{Only: o.Only, Skip: o.Skip, Selector: o.Selector, Together: o.together}
}

// forAll returns the options for environments that run together, of which only some may have a selected source.
func (o Options) forAll(configs []*config.Config) Options {
	o.together = nil
	if len(configs) > 1 {
		for _, cfg := range configs {
			o.together = append(o.together, cfg.Sources...)
		}
	}
	return o
}

// selectedIn returns the names of each config's selected sources, for an operation that reads no state.
func (o Options) selectedIn(ctx context.Context, configs []*config.Config) ([][]string, error) {
	chosen := o.forAll(configs).selection()
	selected := make([][]string, len(configs))
	for i, cfg := range configs {
		all := selection.NamesOf(cfg.Sources)
		switch names, err := chosen.Names(ctx, cfg, all); {
		case errors.Is(err, selection.ErrOnlyElsewhere):
		case err != nil:
			return nil, err
		case names == nil:
			selected[i] = all
		default:
			selected[i] = names
		}
	}
	return selected, nil
}
