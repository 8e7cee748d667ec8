package ui

import (
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// impactLines says what the plan does to running pods, the worst first. Workloads with the same reason share it.
func (v changeView) impactLines(all []report.Impact) []line {
	if len(all) == 0 {
		return nil
	}
	order := []report.ImpactType{report.PodsRefused, report.Quota, report.Downtime, report.StaleConfig, report.Restart}
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b report.Impact) int { return slices.Index(order, a.Type) - slices.Index(order, b.Type) })

	lines := []line{textLine(0, bold, "Impact")}
	for _, group := range groupBy(all, func(i report.Impact) [2]string { return [2]string{string(i.Type), i.Reason} }) {
		first, pods, label := group[0], 0, span{red, string(group[0].Type)}
		var names []string
		for _, impact := range group {
			pods, names = pods+impact.Pods, append(names, impact.String())
		}
		rank := essential
		if first.Type == report.Restart || first.Type == report.StaleConfig {
			label.color, rank = yellow, important
		}
		subject := first.String()
		if len(group) > 1 {
			subject = Count(len(group), "workload")
		}
		if pods > 0 {
			subject += fmt.Sprintf(" (%s)", Count(pods, "pod"))
		}
		lines = append(lines, line{indent: 2, priority: rank, spans: []span{label, {plain, " " + subject + ": " + first.Reason}}, stacked: []line{
			{indent: 2, spans: []span{label, {plain, " " + subject + ":"}}}, textLine(4, plain, first.Reason),
		}})
		if len(group) > 1 {
			lines = append(lines, v.nameLines(names, rank)...)
		}
	}
	return append(lines, line{})
}
