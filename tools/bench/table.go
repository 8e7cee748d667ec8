package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type sample struct {
	elapsed    time.Duration
	peakMemory uint64 // in bytes; 0 where it cannot be measured
}

// series names the samples of one step of one trial.
type series struct {
	trial string
	step  step
}

type results map[series][]sample

// row compares two series. A target is the highest ratio wanted; 0 is none.
type row struct {
	subject, against series
	target           float64
}

func table(rows []row, measured results) string {
	var out strings.Builder
	out.WriteString("| work | of | time | peak memory | against | time | ratio | target |\n")
	out.WriteString("| --- | --- | ---: | ---: | --- | ---: | ---: | --- |\n")
	for _, r := range rows {
		ours, theirs := medianSeconds(measured[r.subject]), medianSeconds(measured[r.against])
		fmt.Fprintf(&out, "| %s | %s | %.2f s | %s | %s | %.2f s | %.2f | %s |\n", r.subject.step, r.subject.trial, ours,
			highestMemory(measured[r.subject]), r.against.trial, theirs, ours/theirs, verdict(ours/theirs, r.target))
	}
	return out.String()
}

func medianSeconds(samples []sample) float64 {
	var seconds []float64
	for _, s := range samples {
		seconds = append(seconds, s.elapsed.Seconds())
	}
	slices.Sort(seconds)
	return (seconds[(len(seconds)-1)/2] + seconds[len(seconds)/2]) / 2
}

func highestMemory(samples []sample) string {
	var highest uint64
	for _, s := range samples {
		highest = max(highest, s.peakMemory)
	}
	if highest == 0 {
		return "not measured"
	}
	return fmt.Sprintf("%d MB", highest/1e6)
}

func verdict(ratio, target float64) string {
	switch {
	case target == 0:
		return ""
	case ratio <= target:
		return fmt.Sprintf("%g, met", target)
	default:
		return fmt.Sprintf("%g, **missed**", target)
	}
}
