package rollout

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// write is one object that a run has written or deleted, or has tried to.
type write struct {
	// entry is the object's entry in the run's plan.
	entry inventory.Entry
	// before is the object as it was just before. It is nil if there was none.
	before *unstructured.Unstructured
	// declared is what the run applied. It is nil for a deletion.
	declared *object.Object
	// done is false if the request failed, or if its reply was lost.
	done bool
	// destroys is true if the run deleted the object, also if only to replace it.
	destroys bool
	// recreates is true if a copy may have taken the place of a StatefulSet. That counts as the same object.
	recreates bool
	// grown are the claims of a StatefulSet that the run has grown.
	grown []object.ID
	// ofHook is true for an object that only its hook can make again.
	ofHook bool
	// adopts is true if the object was not the deployment's.
	adopts bool
	// removesExtras is true if the run removed fields of other managers.
	removesExtras bool
}

// journal returns the run's writes in a stable order, without those to objects that it has handed over.
func (x *execution) journal() []write {
	writes := map[object.ID]write{}
	for _, removal := range slices.Concat(x.deletedFirst, x.plan.objects.Removals) {
		if attempted := removal.Action == report.Delete && removal.Status != ""; removal.Live != nil && (attempted || removal.BecomesHook) {
			writes[removal.ID] = write{entry: removal.Entry, before: removal.Live, done: attempted && removal.Status == report.Done, destroys: true, ofHook: removal.LeftByHook}
		}
	}
	for _, w := range x.writer.Journal() {
		step, deletion := w.Step, writes[w.Step.Entry.ID]
		var grown []object.ID
		for _, growth := range step.Grown {
			grown = append(grown, growth.ID())
		}
		writes[step.Entry.ID] = write{
			entry: step.Entry, before: cmp.Or(deletion.before, w.Before), declared: step.Object, done: step.Status == report.Done,
			destroys: deletion.destroys || w.Destroys, adopts: w.Adopts, removesExtras: len(step.Removes) > 0, recreates: w.Recreates, grown: grown,
		}
	}
	maps.DeleteFunc(writes, func(id object.ID, _ write) bool { return x.letGo[id] })
	return slices.SortedFunc(maps.Values(writes), func(a, b write) int { return a.entry.Compare(b.entry.ID) })
}

// reversal is what an undo does about one write.
type reversal int

const (
	// reverseNothing is for a write that had no effect, or whose object somebody else has deleted or made anew since.
	reverseNothing reversal = iota
	// reverseByDeleting is for an object that the run created.
	reverseByDeleting
	// reverseByRestoring applies the earlier content.
	reverseByRestoring
	// reverseWithoutRunning is for a deleted Job, or a Pod that had succeeded. Making it again would run it again, so only its successor is deleted.
	reverseWithoutRunning
	// irreversible is for an object that is still being deleted.
	irreversible
)

// reversal takes the object as it is now, which is nil if there is none.
func (w write) reversal(now *unstructured.Unstructured, deployment string) reversal {
	isOurs := now != nil && now.GetLabels()[kube.OwnerLabel] == deployment
	isSame := now != nil && w.before != nil && now.GetUID() == w.before.GetUID()
	switch {
	case w.before == nil || w.before.GetDeletionTimestamp() != nil:
		if isOurs && !isSame && (!w.done || now.GetUID() == w.entry.UID) {
			return reverseByDeleting
		}
		return reverseNothing
	case isSame && now.GetDeletionTimestamp() != nil:
		return irreversible
	case w.recreates && now != nil:
		return reverseByRestoring
	case isSame:
		// The label shows that a deletion or an adoption has failed. A hook that takes an object over removes the label.
		untouched := w.declared == nil && isOurs || w.adopts && !isOurs
		if untouched || now.GetResourceVersion() == w.before.GetResourceVersion() {
			return reverseNothing
		}
		return reverseByRestoring
	case !w.destroys:
		return reverseNothing
	case w.entry.IsJob() || object.HasSucceeded(w.before):
		return reverseWithoutRunning
	default:
		return reverseByRestoring
	}
}
