package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Forgetting is as stacks.Forgetting.
type Forgetting struct {
	Sources     []string
	All, ToHelm bool
}

// Forget takes sources out of the state, and deletes nothing.
func Forget(ctx context.Context, req Request, what Forgetting) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		if what.All == (len(what.Sources) > 0) {
			return Result{}, errors.New("either name the sources to forget, or ask for all of them")
		}
		if err := d.open(ctx); err != nil {
			return Result{}, err
		}
		partings, err := d.planForget(ctx, what)
		if err != nil {
			return Result{}, err
		}
		ctx, stale, err := d.lock(ctx)
		if err == nil && stale {
			partings, err = d.planForget(ctx, what)
		}
		if err != nil {
			return Result{}, err
		}
		why := purpose{command: commandForget, config: d.Config}
		if !what.All {
			why.only = what.Sources
		}
		x := newExecution(d, newPlan(why), nil)
		d.start(x)
		if _, err = d.part(ctx, x.plan, partings...); err == nil {
			err = d.finishDepartures(ctx, x.plan.selects)
		}
		if err == nil {
			err = d.removeUnusedRecords(ctx, x.plan)
		}
		err = d.finish(ctx, x, err)
		result := x.result()
		for _, one := range partings {
			if one.source != "" && err == nil {
				result.Report.Sources = append(result.Report.Sources, one.describe())
			}
		}
		return result, err
	})
}

func (one *parting) describe() report.Source {
	source := report.Source{Name: one.source, Status: report.HandedOver, Objects: len(one.entries), Handover: report.Handover{Status: report.Done}}
	if one.helm != nil {
		source.Handover.To = string(config.HandOverToHelm)
	}
	return source
}

// planForget fails for whatever it can foresee, so that nothing is let go of then.
func (d *Deployment) planForget(ctx context.Context, what Forgetting) (partings []*parting, _ error) {
	inv := d.session.Inventory
	known, names := inv.KnownSources(), union(what.Sources, nil)
	if what.All {
		if !d.session.Found() {
			return nil, fmt.Errorf("%s has %w of %q; if it was lost, kdeploy up rebuilds it", d.session.Store.Location(), ErrNoState, d.Config.Name)
		}
		names = append(known, "") // an entry that was rebuilt from its label has no source
	}
	for _, name := range names {
		if !what.All && !slices.Contains(known, name) {
			return nil, fmt.Errorf("the state of %q has no source %q; it has [%s]", d.Config.Name, name, strings.Join(known, ", "))
		}
		one := &parting{source: name, entries: inventory.Select(inv.Objects, func(entry inventory.Entry) bool { return entry.Source == name })}
		one.releases = slices.DeleteFunc(slices.Sorted(maps.Keys(inv.Releases)), func(key string) bool { return inv.Releases[key].Source != name })
		if err := inParallel(d.session.Client.Parallel, one.entries, func(entry inventory.Entry) error {
			_, err := d.readMetadata(ctx, entry.ID)
			return fault.Prefix(fmt.Sprintf("read %s: ", entry.ID), err)
		}); err != nil {
			return nil, fault.WithSource(name, err)
		}
		partings = append(partings, one)
	}
	if what.ToHelm {
		return partings, d.addHelmRecords(ctx, partings, what.All)
	}
	return partings, nil
}

// addHelmRecords renders the charts from the config, since the state has neither a chart's files nor its values.
func (d *Deployment) addHelmRecords(ctx context.Context, partings []*parting, skipsOthers bool) error {
	inv := d.session.Inventory
	why := d.previewing(commandUp)
	why.only, why.config = nil, new(*why.config)
	why.config.Sources = slices.Clone(why.config.Sources)
	var charts []*parting
	for _, one := range partings {
		i := slices.IndexFunc(why.config.Sources, func(source config.Source) bool {
			return source.Name == one.source && (source.Enabled == nil || *source.Enabled)
		})
		// A kustomization with helmCharts has a release here, which Helm could not upgrade.
		isChart := slices.ContainsFunc(one.releases, func(key string) bool { return inv.Releases[key].LeftAt == 0 }) &&
			(i < 0 || why.config.Sources[i].Kind() == config.ChartSource)
		isBegun := slices.ContainsFunc(inv.Departures, func(departure inventory.Departure) bool { return departure.Source == one.source })
		switch {
		case isChart && i >= 0:
			why.config.Sources[i].Handover = ""
			charts, why.only = append(charts, one), append(why.only, one.source)
		case isChart:
			return fault.WithSource(one.source, errors.New("the config lacks it, and Helm's record needs its chart and its values; put it back until it is forgotten"))
		case !skipsOthers && !isBegun:
			return fault.WithSource(one.source, errors.New("it is no chart that kdeploy manages, so it cannot go to Helm; forget it without --to"))
		}
	}
	if len(charts) == 0 {
		return nil
	}
	d.Desired.Selection.Only = why.only
	p, err := planUp(ctx, d, why, nil)
	if p.set == nil {
		return err
	}
	// What would stop an up, such as drift, does not stop this.
	var errs []error
	for _, one := range charts {
		u := p.sources[slices.IndexFunc(p.sources, func(u *sourceUnit) bool { return u.name == one.source })]
		if u.Waiting || !u.Release.IsDeployed() {
			err = errors.New("what is deployed differs from the config, so Helm's record would be wrong; run kdeploy up first")
		} else {
			one.helm, err = helmRecordOf(ctx, u)
		}
		errs = append(errs, fault.WithSource(one.source, err))
	}
	return fault.Join(append(errs, ctx.Err())...)
}
