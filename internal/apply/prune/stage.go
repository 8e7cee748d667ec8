package prune

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
)

type phase int

const (
	// customResources go before any controller, whichever source holds that.
	customResources phase = iota
	bySource
	// hookLeftovers may be needed by any release's delete hooks.
	hookLeftovers
	crds
	namespaces
	// boundVolumes wait for claims that go with a Namespace, or with an earlier source.
	boundVolumes
)

// turn orders the deletions of one wave.
type turn int

const (
	// declared objects go first, since a controller would make their children again.
	declared turn = iota
	undeclared
)

// stage is a group of deletions that run at once.
type stage struct {
	phase phase
	depth int
	wave  apply.Wave
	turn  turn
}

func (t stage) compare(other stage) int {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(other.depth, t.depth), cmp.Compare(other.wave, t.wave), cmp.Compare(t.turn, other.turn))
}

func stageOf(removal *plan.Removal, uninstalls []release.Uninstall) stage {
	wave := apply.WaveOf(removal.ID)
	switch {
	case removal.Last:
		return stage{phase: boundVolumes}
	case removal.LeftByHook && (wave != apply.CustomResources || removal.Live == nil):
		return stage{phase: hookLeftovers, wave: wave}
	case removal.IsNamespace():
		return stage{phase: namespaces}
	case removal.IsCRD():
		return stage{phase: crds}
	case wave == apply.CustomResources && !awaitsHook(removal, uninstalls):
		return stage{customResources, removal.Depth, wave, declared}
	default:
		return stage{bySource, removal.Depth, wave, declared}
	}
}

func awaitsHook(removal *plan.Removal, uninstalls []release.Uninstall) bool {
	return slices.ContainsFunc(uninstalls, func(u release.Uninstall) bool { return u.Source == removal.Source && len(u.PreDelete.Hooks) > 0 })
}

// stagesOfUndeclared returns when the undeclared resources of a CRD or a Namespace are deleted. That is before any controller,
// unless a pre-delete hook may need them. It is repeated before the workloads of the CRD's own source, since another
// source's workloads may have made them again.
func stagesOfUndeclared(holder *plan.Removal, removals []*plan.Removal, uninstalls []release.Uninstall) []stage {
	if len(holder.Undeclared) == 0 {
		return nil
	}
	first, own := stage{customResources, 0, apply.CustomResources, undeclared}, stage{bySource, holder.Depth, apply.CustomResources, undeclared}
	for _, other := range removals {
		sameGroup := func(resource *unstructured.Unstructured) bool {
			return resource.GroupVersionKind().Group == other.Group
		}
		afterHook := stage{bySource, other.Depth, apply.CustomResources, undeclared}
		if awaitsHook(other, uninstalls) && afterHook.compare(first) > 0 && (other == holder || slices.ContainsFunc(holder.Undeclared, sameGroup)) {
			first = afterHook
		}
	}
	if first.compare(own) >= 0 {
		return []stage{first}
	}
	return []stage{first, own}
}
