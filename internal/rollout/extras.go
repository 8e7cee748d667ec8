package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// extras leaves out those that the run removes, which are among its changes.
func (r *Run) extras() (extras []report.Extra) {
	steps := r.plan.Steps
	for _, s := range r.sources {
		steps = slices.Concat(steps, s.withheld)
	}
	for _, step := range steps {
		for _, extra := range step.Extras {
			extras = append(extras, report.Extra{Object: nameOf(step.Entry), Path: extra.Path, Value: extra.Old, By: r.mask.Text(extra.By)})
		}
	}
	for _, left := range r.plan.LeftBehind {
		if r.selects(left.Source) && !slices.ContainsFunc(r.plan.Removals, func(removal *plan.Removal) bool { return removal.ID == left.ID && removal.Action == report.Delete }) {
			extras = append(extras, report.Extra{Object: nameOf(inventory.Entry{ID: left.ID, Version: left.Version, Source: left.Source}), By: "the Helm release " + left.Release})
		}
	}
	return extras
}

// withExtras adds its extras to the error of an object that is not ready, since they may be the cause.
func (s *source) withExtras(err error) error {
	return fault.Map(err, func(_ string, one error) error {
		notReady, found := errors.AsType[*ready.NotReadyError](one)
		i := slices.IndexFunc(s.steps, func(step *plan.Step) bool { return found && step.Entry.ID == notReady.ID && len(step.Extras) > 0 })
		if i < 0 {
			return one
		}
		var fields []string
		for _, extra := range s.steps[i].Extras {
			fields = append(fields, fmt.Sprintf("%s (by %s)", extra.Path, extra.By))
		}
		return fmt.Errorf("%w\n  it has extras that the config lacks, which %s removes: %s", one, consent.RemoveExtras, strings.Join(fields, ", "))
	})
}
