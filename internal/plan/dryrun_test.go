package plan

import (
	"cmp"
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/object"
)

const sentFields = `spec: {replicas: 2, rules: [], optional: null, args: [a, null],
	labels: {app: short, app.kubernetes.io/name: long},
	containers: [{name: app, image: a1}, {name: log, image: l1}],
	ports: [{port: 53, protocol: UDP, targetPort: 1}, {port: 53, targetPort: 2}]}`

func conflictWith(manager, field string) metav1.StatusCause {
	return metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Field: field, Message: "conflict with " + manager}
}

func TestConflictsAndRefusedNullsAreReadFromTheCauses(t *testing.T) {
	invalid := func(field string) metav1.StatusCause {
		return metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: field}
	}
	conflicts, nulls := readCauses(mapOf(t, sentFields), []metav1.StatusCause{
		conflictWith(`"autoscaler" with subresource "scale" using apps/v1`, ".spec.replicas"),
		conflictWith(`"image updater" using apps/v1`, `.spec.containers[name="app"].image`),
		invalid("spec.optional"),
		// None of these is a null that can be left out.
		invalid("spec.replicas"), invalid("spec.args[1]"), invalid("spec.optional.below"), invalid("spec.missing"), invalid(""),
	})
	var got []string
	for _, c := range conflicts {
		got = append(got, fmt.Sprintf("%s = %v, %s, subresource %t", c.path, c.value, c.manager, c.subresource))
	}
	expect(t, "conflicts", got, []string{
		"spec.replicas = 2, autoscaler, subresource true", "spec.containers[name=app].image = a1, image updater, subresource false",
	})
	expect(t, "nulls", fmt.Sprint(nulls), "[spec.optional]")
}

func TestWhichConflictsAreForced(t *testing.T) {
	const manifest = "replicas: 2, rules: [], imagePullSecrets: [{name: a, tag: b}]"
	for _, tc := range []struct {
		name, kind, ignored string
		manager, field      string
		force, takeover     bool
		// sent is the body that is then forced, or empty if the conflict needs consent.
		sent string
	}{
		{name: "a controller's field needs consent", manager: "operator", field: "replicas"},
		{name: "--force-conflicts takes it", manager: "operator", field: "replicas", force: true, sent: manifest},
		{name: "an adoption takes it", manager: "operator", field: "replicas", takeover: true, sent: manifest},
		{name: "an edit with kubectl is undone", manager: "kubectl-edit", field: "replicas", sent: manifest},
		{name: "an edit with k9s is undone", manager: "k9s", field: "replicas", sent: manifest},
		{name: "an empty placeholder is left to its controller", manager: "operator", field: "rules", sent: "replicas: 2, imagePullSecrets: [{name: a, tag: b}]"},
		{name: "even with --force-conflicts", manager: "operator", field: "rules", force: true, sent: "replicas: 2, imagePullSecrets: [{name: a, tag: b}]"},
		{name: "a list that carries an ignored field is forced", manager: "operator", field: "imagePullSecrets", ignored: "imagePullSecrets[*].tag", sent: manifest},
		{name: "an ignored field elsewhere does not count", manager: "operator", field: "replicas", ignored: "imagePullSecrets[*].tag"},
		{name: "a shared list is forced", kind: "ServiceAccount", manager: "openshift", field: "imagePullSecrets", sent: manifest},
		{name: "another kind's list needs consent", manager: "openshift", field: "imagePullSecrets"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPlanner()
			if tc.force {
				p.Consent = consent.ForceConflicts
			}
			step := stepFor(t, p, &object.Object{Unstructured: objectOf(t, cmp.Or(tc.kind, "Pod"), manifest), Ignored: marks("ignore", tc.ignored)})
			step.Send = step.manifest
			conflicts, _ := readCauses(step.Send.Object, []metav1.StatusCause{conflictWith(`"`+tc.manager+`"`, tc.field)})

			err := p.resolveConflicts(step, conflicts, func(conflict) bool { return tc.takeover })
			expect(t, "forced", step.Force, tc.sent != "")
			if tc.sent == "" {
				expect(t, "needs", needsOf(err), consent.ForceConflicts)
				return
			}
			expect(t, "error", err, nil)
			expect(t, "body", content(step.Send), mapOf(t, tc.sent))
		})
	}
}

func TestARefusedConflictSuggestsAnIgnoreForItsOwnFieldsOnly(t *testing.T) {
	p := newPlanner()
	step := stepFor(t, p, &object.Object{Unstructured: objectOf(t, "Deployment.apps", sentFields)})
	conflicts, _ := readCauses(step.manifest.Object, []metav1.StatusCause{
		conflictWith(`"autoscaler"`, ".spec.replicas"),
		conflictWith(`"kubectl-label"`, ".spec.labels.app"),
		conflictWith(`"updater"`, `.spec.containers[name="app"].image`),
	})
	expect(t, "error", textOf(p.resolveConflicts(step, conflicts, nil)),
		`spec.replicas is managed by "autoscaler", spec.containers[name=app].image is managed by "updater"; `+
			`set Options.ForceConflicts to take it back, or leave it to them with this transform:
  - ignore:
      match: {kind: Deployment, name: "web"}
      paths: ["spec.replicas", "spec.containers[name=app].image"]`)
}

func needsOf(err error) consent.Set {
	if refusal, ok := errors.AsType[*ConsentError](err); ok {
		return refusal.Needs
	}
	return 0
}
