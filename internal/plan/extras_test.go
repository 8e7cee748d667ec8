package plan

import (
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
)

func TestOnlyTheCandidatesAreRemovedWhereNamesRepeat(t *testing.T) {
	const kind, declared = "Widget.example.com", "l: [{name: v, path: /b}]"
	step := stepFor(t, newPlanner(), &object.Object{Unstructured: objectOf(t, kind, declared)})
	step.Live = objectOf(t, kind, `a: 1, l: [{name: v, path: /a}, {name: v, path: /b}, {name: v, path: /c}], metadata: {managedFields: [
		{manager: kubectl-edit, fieldsV1: {f:a: {}, f:l: {'k:{"path":"/a"}': {}, 'k:{"path":"/c"}': {}}}}]}`)
	expect(t, "result", content(withoutCandidates(step.Live, findCandidates(step))), mapOf(t, declared))
}
