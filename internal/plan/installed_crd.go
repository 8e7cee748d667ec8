package plan

import (
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// leaveInstalledCRD uses another owner's CRD as it is, if the chart's copy differs and yields to it. It reports whether it did.
// Changes and dryRunErr are the result of comparing the two.
func (p *Planner) leaveInstalledCRD(step *Step, changes []fieldpath.Change, dryRunErr error) bool {
	if !step.Object.YieldsToInstalled {
		return false
	}
	if dryRunErr != nil {
		changes = p.LocalChanges(step)
	}
	// A label or an annotation that is only added, or the owner label, does not make it another version.
	differs := func(c fieldpath.Change) bool {
		return c.Path[0].Key == "spec" || c.Old != nil && c.Path[len(c.Path)-1].Key != kube.OwnerLabel
	}
	if !slices.ContainsFunc(changes, differs) {
		return false
	}
	step.Decision, step.narrowings = Decision{Action: report.Same, Verified: true, Unowned: true}, nil
	if p.Consent.Has(consent.Adopt) {
		step.Warning = fmt.Sprintf("%s: the cluster has another version of %s than the chart's crds/ folder; as under Helm, it is left as it is",
			step.Entry.Source, step.Entry.ID)
	}
	return true
}
