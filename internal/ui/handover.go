package ui

import "github.com/kdeploy/kdeploy/stacks/report"

// handoverLines says that a source will be handed over, or has been.
func (v changeView) handoverLines(source report.Source) []line {
	mark, to := span{yellow, ">"}, "to another tool"
	if source.Handover.To != "" {
		to = "to Helm"
	}
	switch status := source.Handover.Status; {
	case status == report.Planned:
		return []line{markedLine(mark, "hand over", to, "later runs leave it alone")}
	case status == report.Done:
		return []line{markedLine(mark, "handed over", to, "")}
	case status != "":
		return []line{markedLine(mark, "hand over", to, v.outcome(status))}
	case source.Status == report.HandedOver && v.phase != ended:
		return []line{markedLine(span{faint, ">"}, "handed over", "to another tool", "left alone")}
	default:
		return nil
	}
}

func handoverTally(r *report.Report, words string) tally {
	count := 0
	for _, source := range r.Sources {
		if source.Handover.Status != "" {
			count++
		}
	}
	if count == 1 {
		return tally{1, "source " + words}
	}
	return tally{count, "sources " + words}
}
