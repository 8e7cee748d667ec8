package ui

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func isBinding(change report.Change) bool {
	return isRBAC(change.Object) && (change.Kind == "RoleBinding" || change.Kind == "ClusterRoleBinding")
}

// bodyLines shows a new object: all of it in verbose output, and always whom a binding gives which role.
func (v changeView) bodyLines(change report.Change) (lines []line) {
	if change.Body != nil && isBinding(change) {
		for i, text := range fill(grantOf(change), v.width-fieldIndent-2) {
			lines = append(lines, line{indent: fieldIndent + 2*min(i, 1), priority: important, spans: []span{{plain, text}}})
		}
	}
	if change.Body != nil && v.verbose && change.Action == report.Create {
		for _, text := range splitLines(asYAML(change.Body)) {
			lines = append(lines, line{indent: fieldIndent, priority: detail, mark: span{green, "+"}, spans: []span{{green, text}}})
		}
	}
	return lines
}

// grantOf returns "gives ROLE to SUBJECT", and then the further subjects.
func grantOf(binding report.Change) (subjects []string) {
	text := func(fields map[string]any, path ...string) string {
		value, _, _ := unstructured.NestedString(fields, path...)
		return value
	}
	items, _ := binding.Body["subjects"].([]any)
	for _, item := range items {
		subject, _ := item.(map[string]any)
		named := report.Object{Kind: text(subject, "kind"), Name: text(subject, "name")}
		if named.Kind == "ServiceAccount" {
			named.Namespace = cmp.Or(text(subject, "namespace"), binding.Namespace)
		}
		subjects = append(subjects, named.String())
	}
	if len(subjects) == 0 {
		subjects = []string{"nobody"}
	}
	subjects[0] = fmt.Sprintf("gives %s/%s to %s", text(binding.Body, "roleRef", "kind"), text(binding.Body, "roleRef", "name"), subjects[0])
	return subjects
}
