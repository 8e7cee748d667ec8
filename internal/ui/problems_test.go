package ui

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestManyRefusalsForOneReasonAreOneError(t *testing.T) {
	const foreign = "it exists and is not this deployment's; pass --adopt to take it over"
	many := func(source string, count int, message string) (problems []report.Problem) {
		for i := range count {
			problems = append(problems, report.Problem{Source: source, Message: fmt.Sprintf("ConfigMap/shop/c%d: %s", i, message)})
		}
		return problems
	}
	few, others := many("db", 3, foreign), many("web", 5, "data: too long")
	got := groupRefusals(slices.Concat(many("web", 115, foreign), few, others))
	want := slices.Concat([]report.Problem{{Source: "web", Message: "ConfigMap/shop/c0, and likewise 114 more objects: " + foreign}}, few, others)
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}
