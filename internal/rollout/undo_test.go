package rollout

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// liveOf reads "UID VERSION", followed by "ours" or "terminating" if the object is. It returns nil for "".
func liveOf(text string) *unstructured.Unstructured {
	if text == "" {
		return nil
	}
	u, words := &unstructured.Unstructured{}, strings.Fields(text)
	u.SetUID(types.UID(words[0]))
	u.SetResourceVersion(words[1])
	if strings.Contains(text, "ours") {
		u.SetLabels(map[string]string{kube.OwnerLabel: "shop"})
	}
	if strings.Contains(text, "terminating") {
		u.SetDeletionTimestamp(new(metav1.Now()))
	}
	return u
}

func TestAnUndoReversesOnlyWhatItsRunWrote(t *testing.T) {
	// How is made of the words applied, done, destroys, adopts and job. A write that is done has made the UID "new".
	for _, c := range []struct {
		name, before, how, now string
		want                   reversal
	}{
		{"a creation", "", "applied done", "new 1 ours", reverseByDeleting},
		{"a creation whose reply was lost", "", "applied", "new 1 ours", reverseByDeleting},
		{"a creation that was refused", "", "applied", "", reverseNothing},
		{"a creation that found the name taken", "", "applied", "other 1", reverseNothing},
		{"a creation that somebody has made anew", "", "applied done", "other 1 ours", reverseNothing},
		{"a creation after waiting for a deletion", "old 1 ours terminating", "applied done", "new 2 ours", reverseByDeleting},
		{"a creation that is still waiting", "old 1 ours terminating", "applied", "old 1 ours terminating", reverseNothing},
		{"an update", "old 1 ours", "applied done", "old 2 ours", reverseByRestoring},
		{"an update that was refused", "old 1 ours", "applied", "old 1 ours", reverseNothing},
		{"an update of what somebody has deleted since", "old 1 ours", "applied done", "", reverseNothing},
		{"an adoption", "old 1", "applied done adopts", "old 2 ours", reverseByRestoring},
		{"an adoption that was refused", "old 1", "applied adopts", "old 2", reverseNothing},
		{"a replacement", "old 1 ours", "applied done destroys", "new 2 ours", reverseByRestoring},
		{"half a replacement", "old 1 ours", "applied destroys", "", reverseByRestoring},
		{"a replaced Job", "old 1 ours", "applied done destroys job", "new 2 ours", reverseWithoutRunning},
		{"a deletion", "old 1 ours", "done destroys", "", reverseByRestoring},
		{"a deleted Job", "old 1 ours", "done destroys job", "", reverseWithoutRunning},
		{"a deletion that was refused", "old 1 ours", "destroys", "old 2 ours", reverseNothing},
		{"a deletion that a finalizer holds", "old 1 ours", "destroys", "old 2 ours terminating", irreversible},
		{"an object that a hook has taken over", "old 1 ours", "destroys", "old 2", reverseByRestoring},
	} {
		is := func(word string) bool { return strings.Contains(c.how, word) }
		w := write{entry: inventory.Entry{UID: "new"}, before: liveOf(c.before), done: is("done"), destroys: is("destroys"), adopts: is("adopts")}
		if is("applied") {
			w.declared = &object.Object{}
		}
		if is("job") {
			w.entry.ID = object.ID{Group: "batch", Kind: "Job"}
		}
		expect(t, c.name, w.reversal(liveOf(c.now), "shop"), c.want)
	}
}

func TestAnOlderInventoryIsDatedFromTheHistory(t *testing.T) {
	// Later are the actions on the object since revision 4.
	for later, want := range map[string]int{
		"": 0, "update": 0, "create": 5, "create update": 5, "drift": 0, "delete create": 0, "adopt": 0, "create adopt": 0,
	} {
		inv, entry := inventory.New(), entryOf("app", "a")
		inv.Objects[entry.ID] = entry
		var changes []report.Change
		for word := range strings.FieldsSeq(later) {
			changes = append(changes, report.Change{Action: report.Action(strings.Replace(word, "drift", "create", 1)), Drift: word == "drift", Object: nameOf(entry)})
		}
		dateEntries(inv, changes, 4)
		expect(t, later, inv.Objects[entry.ID].Since, want)
	}
}

func TestARollbackNamesOnlyTheCRDsThatMayDiffer(t *testing.T) {
	inv := inventory.New()
	crd := inventory.Entry{ID: object.ID{Group: object.CRDKind().Group, Kind: object.CRDKind().Kind, Name: "widgets.example.com"}, Version: "v1"}
	inv.Objects[crd.ID] = crd
	warning := []string{"a rollback leaves the CRDs as they are, since an older schema could lose data: widgets.example.com"}
	other := []report.Change{{Object: nameOf(entryOf("app", "a"))}}
	expect(t, "unchanged", leftByRollback(inv, other, true), nil)
	expect(t, "changed", leftByRollback(inv, []report.Change{{Object: nameOf(crd)}}, true), warning)
	expect(t, "not known", leftByRollback(inv, other, false), warning)
}
