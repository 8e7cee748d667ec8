package ui

import (
	"fmt"
	"regexp"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// consentProblem splits the refusal of one object into its name and the rest.
var consentProblem = regexp.MustCompile(`^(\w+/\S+): (.*pass --.*)$`)

// groupRefusals makes one problem of a source's many objects that need the same flag for the same reason.
// The plan above it lists them all.
func groupRefusals(problems []report.Problem) []report.Problem {
	// reasonOf is the zero value for other problems.
	reasonOf := func(p report.Problem) (name string, reason report.Problem) {
		if match := consentProblem.FindStringSubmatch(p.Message); match != nil {
			return match[1], report.Problem{Source: p.Source, Message: match[2]}
		}
		return "", report.Problem{}
	}
	sizes, shown := map[report.Problem]int{}, map[report.Problem]bool{}
	for _, p := range problems {
		_, reason := reasonOf(p)
		sizes[reason]++
	}
	var grouped []report.Problem
	for _, p := range problems {
		switch name, reason := reasonOf(p); {
		case name == "" || sizes[reason] <= maxListedPerKind:
			grouped = append(grouped, p)
		case !shown[reason]:
			shown[reason] = true
			p.Message = fmt.Sprintf("%s, and likewise %s: %s", name, Count(sizes[reason]-1, "more object"), reason.Message)
			grouped = append(grouped, p)
		}
	}
	return grouped
}
