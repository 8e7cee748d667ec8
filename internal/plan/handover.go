package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
)

// A server-side apply removes only what its manager owns, so it cannot make a change that excludes a default or
// somebody else's field. Nor does it work on an object that does not fit the API version of one of its managers.
// A handover repairs both: it rewrites the object's managedFields, and nothing else, so that the apply succeeds.
// A dry run cannot follow another, so the plan predicts the result of the two and has the server check that.

var (
	// immutableWords only save the search for leftovers, which would find none.
	immutableWords = regexp.MustCompile(`immutable|(cannot|may not) (change|be changed)|updates to .* are forbidden`)
	listIndex      = regexp.MustCompile(`\[\d+\]`)
)

// handoverMayHelp reports whether the cause of a failed dry run can lie in the live object's managedFields.
func (p *Planner) handoverMayHelp(ctx context.Context, step *Step, err error) bool {
	if kube.IsSchemaMismatch(err) {
		inOtherVersion := func(entry fields.Entry) bool { return entry.APIVersion != step.Live.GetAPIVersion() }
		return slices.ContainsFunc(step.Live.GetManagedFields(), inOtherVersion) && !strings.Contains(err.Error(), "typed patch object")
	}
	return failsValidation(err) && !immutableWords.MatchString(refusedFields(err)) && !failsValidation(p.checkCreate(ctx, step))
}

// planHandover sets step.Handover, or step.Stripped where that is enough, and returns what the server would store.
// If neither helps, it returns the server's reason.
func (p *Planner) planHandover(ctx context.Context, step *Step, takeover func(conflict) bool, refusal error) (*unstructured.Unstructured, error) {
	h := &handover{client: p.Client, step: step, entries: step.Live.GetManagedFields()}
	if kube.IsSchemaMismatch(refusal) {
		h.entries = fields.AtVersion(h.entries, step.Live.GetAPIVersion())
	}
	h.readShape(ctx)
	result, err := h.try(ctx, nil)
	var removed []fields.Field
	if failsValidation(err) {
		removed, result, err = h.search(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	if len(removed) == 0 && !kube.IsSchemaMismatch(refusal) {
		if emptied := emptiedFirst(step); emptied != nil {
			return result, p.planEmptying(ctx, step, emptied)
		}
		// The prediction is valid and the apply is not, so the prediction is wrong. That is no reason to replace the object.
		return nil, finalError{fmt.Errorf("%w; remove the conflicting field from the live object, and run again", refusal)}
	}
	if err := p.checkRemovable(step, h.entries, removed, takeover); err != nil {
		return nil, err
	}
	entries := fields.HandOver(h.entries, kube.Manager, step.Live.GetAPIVersion(), removed)
	// The server looks for conflicts only once the object fits its managers' versions.
	if conflicts := lostFields(entries, result.GetManagedFields(), step.Send); len(conflicts) > 0 && !step.Force {
		if err := p.resolveConflicts(step, conflicts, takeover); err != nil {
			return nil, err
		}
		return p.planHandover(ctx, step, takeover, refusal)
	}
	step.Handover = entries
	return result, nil
}

// lostFields lists the sent fields that an update took from other managers. An apply has those as conflicts.
func lostFields(before, after []fields.Entry, sent *unstructured.Unstructured) (conflicts []conflict) {
	for _, entry := range slices.DeleteFunc(slices.Clone(before), IsOurApply) {
		for field := range fields.Lost(entry, after).All() {
			if path, value, whole := fields.Locate(sent.Object, field.String()); whole {
				conflicts = append(conflicts, conflict{path, value, entry.Manager, entry.Subresource != ""})
			}
		}
	}
	return conflicts
}

// checkRemovable asks the same consent for removing a field as for changing it.
func (p *Planner) checkRemovable(step *Step, entries []metav1.ManagedFieldsEntry, removed []fields.Field, takeover func(conflict) bool) error {
	var owned []string
	for _, field := range removed {
		for _, mark := range step.Object.Ignored {
			if mark.Path.Covers(field.Path) {
				return finalError{fmt.Errorf("the change takes removing %s, which the transform %q leaves alone; undo the change, or narrow the transform", field.Path, mark.Transform)}
			}
		}
		for _, entry := range entries {
			if fields.Owns(entry, field) && !isManual(entry.Manager) && !takeover(conflict{subresource: entry.Subresource != ""}) {
				owned = append(owned, fmt.Sprintf("%s, which is managed by %q", field.Path, entry.Manager))
			}
		}
	}
	if len(owned) == 0 || p.Consent.Has(consent.ForceConflicts) {
		return nil
	}
	return NeedsConsent(step.Entry.ID, consent.ForceConflicts,
		fmt.Sprintf("the change takes removing %s; undo the change, or {consent}", strings.Join(owned, ", and ")))
}

// handover tries out which leftovers of one object have to go.
type handover struct {
	client  *kube.Client
	step    *Step
	entries []metav1.ManagedFieldsEntry
	// shape has the live object's fields, and so tells which lists have keys and which maps are atomic.
	shape *fieldset.Set
}

// readShape dry-runs an apply of the live object to itself, since the reply's managedFields then cover the fields that
// nobody owns too. The server refuses that if a list repeats a key, or in a change of version; the present entries remain.
func (h *handover) readShape(ctx context.Context) {
	whole := h.step.Live.DeepCopy()
	whole.Object["metadata"] = withoutServerFields(whole.Object["metadata"])
	entries := h.entries
	if reply, err := h.client.Apply(ctx, whole, kube.ApplyOptions{DryRun: true, Force: true, Reply: kube.Metadata}); err == nil {
		entries = slices.Concat(entries, reply.GetManagedFields())
	}
	h.shape = fields.Of(entries...)
}

func (h *handover) predict(removed []fields.Field) (*unstructured.Unstructured, []fields.Field) {
	return fields.Predict(h.step.Live, h.step.Send, kube.Manager, fields.HandOver(h.entries, kube.Manager, h.step.Live.GetAPIVersion(), removed), h.shape)
}

func (h *handover) try(ctx context.Context, removed []fields.Field) (*unstructured.Unstructured, error) {
	predicted, _ := h.predict(removed)
	return h.client.DryRunUpdate(ctx, h.step.Live, predicted)
}

// search removes one leftover after another, starting next to the fields that the server refuses, until it accepts
// the object. Then it puts back every one that can stay.
func (h *handover) search(ctx context.Context, invalid error) (removed []fields.Field, result *unstructured.Unstructured, err error) {
	predicted, candidates := h.predict(nil)
	sortByDistance(candidates, predicted, causesOf(invalid))
	known := complaintsOf(invalid)
	isNew := func(complaint string) bool { return !slices.Contains(known, complaint) }
	for _, candidate := range candidates {
		more := append(slices.Clip(removed), candidate)
		result, err = h.try(ctx, more)
		if err != nil && !kube.IsInvalid(err) && !kube.IsBuiltInAdmissionDenied(err) {
			return nil, nil, err
		}
		// A new complaint shows that this one is required or immutable.
		if err == nil || failsValidation(err) && !slices.ContainsFunc(complaintsOf(err), isNew) {
			removed = more
		}
		if err == nil {
			return h.putBack(ctx, removed, result)
		}
		if !failsValidation(err) {
			invalid = err // a policy stands in the way, and nothing immutable
		}
	}
	return nil, nil, invalid
}

func (h *handover) putBack(ctx context.Context, removed []fields.Field, result *unstructured.Unstructured) ([]fields.Field, *unstructured.Unstructured, error) {
	for i := len(removed) - 2; i >= 0; i-- { // the last one made the difference
		fewer := slices.Delete(slices.Clone(removed), i, i+1)
		switch kept, err := h.try(ctx, fewer); {
		case err == nil:
			removed, result = fewer, kept
		case !kube.IsInvalid(err):
			return nil, nil, err
		}
	}
	return removed, result, nil
}

// complaintsOf leaves out list indices, which shift when an item goes.
func complaintsOf(invalid error) []string {
	var complaints []string
	for _, cause := range causesOf(invalid) {
		complaints = append(complaints, listIndex.ReplaceAllString(cause.Field, "[]")+": "+detailOf(cause))
	}
	return complaints
}

// sortByDistance puts those leftovers first that share the longest path with a refused field.
func sortByDistance(candidates []fields.Field, u *unstructured.Unstructured, causes []metav1.StatusCause) {
	closeness := func(candidate fields.Field) (longest int) {
		for _, cause := range causes {
			refused, _, _ := fields.Locate(u.Object, cause.Field)
			for longest < len(refused) && refused[:longest+1].Covers(candidate.Path) {
				longest++
			}
		}
		return longest
	}
	slices.SortStableFunc(candidates, func(a, b fields.Field) int { return closeness(b) - closeness(a) })
}
