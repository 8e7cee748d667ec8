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
	// cpu is the time of the tool's own processes, without the cluster's.
	cpu time.Duration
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
	// byCPU takes the ratio of the CPU times, and not of the elapsed times.
	byCPU bool
}

// standsAlone is true of a row whose peer is left out.
func (r row) standsAlone() bool { return r.against == series{} }

func table(rows []row, measured results) string {
	var out strings.Builder
	out.WriteString("| work | of | time | CPU | peak memory | against | time | CPU | ratio | target |\n")
	out.WriteString("| --- | --- | ---: | ---: | ---: | --- | ---: | ---: | ---: | --- |\n")
	for _, r := range rows {
		ours, ourCPU := medianSeconds(measured[r.subject])
		fmt.Fprintf(&out, "| %s | %s | %.2f s | %.2f s | %s |", r.subject.step, r.subject.trial, ours, ourCPU, highestMemory(measured[r.subject]))
		if r.standsAlone() {
			out.WriteString(" | | | | |\n")
			continue
		}
		theirs, theirCPU := medianSeconds(measured[r.against])
		ratio, unit, against := ours/theirs, "", r.against.trial
		if r.byCPU {
			ratio, unit = ourCPU/theirCPU, " (CPU)"
		}
		if r.against.trial == r.subject.trial {
			against = string(r.against.step)
		}
		fmt.Fprintf(&out, " %s | %.2f s | %.2f s | %.2f%s | %s |\n", against, theirs, theirCPU, ratio, unit, verdict(ratio, r.target))
	}
	return out.String()
}

func medianSeconds(samples []sample) (elapsed, cpu float64) {
	median := func(of func(sample) time.Duration) float64 {
		var seconds []float64
		for _, s := range samples {
			seconds = append(seconds, of(s).Seconds())
		}
		slices.Sort(seconds)
		return (seconds[(len(seconds)-1)/2] + seconds[len(seconds)/2]) / 2
	}
	return median(func(s sample) time.Duration { return s.elapsed }), median(func(s sample) time.Duration { return s.cpu })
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
