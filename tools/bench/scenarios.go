package main

import (
	"fmt"
	"slices"
	"time"
)

// scenario is one table: the trials to run, and what to compare.
type scenario struct {
	name, title string
	trials      []trial
	rows        []row
}

func (s scenario) needsCorpus() bool {
	return slices.ContainsFunc(s.trials, func(t trial) bool { return t.work.needsCorpus })
}

// goal is a step with its target; 0 is none.
type goal struct {
	step   step
	target float64
}

func scenarios(corpus string) []scenario {
	allCRDs, fewCRDs, objects := crds(corpus, corpusCRDs), crds(corpus, 100), smallObjects(1, 2000)
	argo, charts := argoCD(corpus), platform(corpus)
	const platformTitle = "Argo CD, Redis and cert-manager with its CRDs"
	untargeted := []goal{{firstRun, 0}, {unchanged, 0}, {oneChange, 0}}

	return []scenario{
		versus("crds", "817 CRDs, until all are established; peak memory should stay under 512 MB", allCRDs, "kubectl", peer,
			goal{firstRun, 1}, goal{unchanged, 0.1}, goal{emptyCache, 0}, goal{oneChange, 0.25}),
		versus("crds-generated", "300 generated CRDs", crds("", 300), "kubectl", peer, goal{firstRun, 1}),
		versus("crds-prometheus", "the Prometheus operator's 10 CRDs", prometheusCRDs(corpus), "kubectl", peer, goal{firstRun, 1}),
		versus("platform", platformTitle, charts, "helmfile and kubectl", peer,
			goal{firstRun, 0.7}, goal{unchanged, 0.15}, goal{emptyCache, 0}, goal{oneChange, 0.6}),
		versus("preview", "Argo CD", argo, "kubectl", peer, goal{firstRun, 0}, goal{preview, 0.5}),
		versus("objects", "2,000 small objects in one source", objects, "kubectl", peer, goal{firstRun, 0.9}, goal{unchanged, 0}),
		onRealNode(versus("node", "metrics-server and CloudNativePG, from an empty node until both are ready", operators(), "helmfile and kubectl", waitingPeer, goal{firstRun, 1})),
		inRepository(versus("diff", platformTitle+", with one value changed", platform(vendored), "helmfile and kustomize, twice", renderTwice, goal{coldDiff, 0}, goal{warmDiff, 1}), corpus),
		environments(charts, 3),
		versus("start", "a process that only prints its version", smallObjects(1, 1), "kubectl", peer, goal{start, 0}),
		large(smallObjects(1, 10_000)),
		manySources(smallObjects(200, 1)),
		versus("pulumi-argocd", "Argo CD", argo, "plain Pulumi", plainPulumi, untargeted[:2]...),
		inProgram(versus("resource", "Argo CD in a Pulumi program", argo, "plain Pulumi", plainPulumi, goal{firstRun, 0}, goal{preview, 0.2})),
		versus("pulumi-crds", "100 CRDs", fewCRDs, "plain Pulumi", plainPulumi, untargeted[:2]...),
		shards(allCRDs),
		delayed(versus("latency-crds", "817 CRDs", allCRDs, "kubectl", peer, untargeted...)),
		delayed(versus("latency-platform", platformTitle, charts, "helmfile and kubectl", peer, untargeted...)),
		delayed(versus("latency-objects", "2,000 small objects", objects, "kubectl", peer, untargeted[:2]...)),
		growth("objects", 200, func(n int) workload { return smallObjects(1, n) }),
		growth("crds", 150, func(n int) workload { return crds("", n) }), // the corpus has too few
		growth("sources", 5, func(n int) workload { return smallObjects(n, 10) }),
		crowded(smallObjects(1, 70), allCRDs),
	}
}

// versus runs the same steps with kdeploy and with another tool.
func versus(name, title string, work workload, otherName string, other tool, goals ...goal) scenario {
	ours := trial{name: "kdeploy", tool: kdeploy, work: work}
	theirs := trial{name: otherName, tool: other, isPeer: true, work: work}
	var rows []row
	for _, g := range goals {
		ours.steps = append(ours.steps, g.step)
		against := g.step
		if against == emptyCache {
			against = unchanged // the other tool keeps its cache
		} else {
			theirs.steps = append(theirs.steps, g.step)
		}
		rows = append(rows, row{subject: series{ours.name, g.step}, against: series{theirs.name, against}, target: g.target})
	}
	return scenario{name, title, []trial{ours, theirs}, rows}
}

func inProgram(s scenario) scenario {
	s.trials[0].tool = asResource
	return s
}

func onRealNode(s scenario) scenario {
	for i := range s.trials {
		s.trials[i].onRealNode = true
	}
	return s
}

func environments(work workload, count int) scenario {
	of := func(n int) trial {
		return trial{name: fmt.Sprintf("%d environments", n), tool: withEnvironments, work: work, steps: []step{firstRun, previewAll}, environments: n}
	}
	few, many := of(count), of(10*count)
	compared := row{subject: series{many.name, previewAll}, against: series{few.name, previewAll}, target: 10}
	return scenario{"environments", "kdeploy on the platform; peak memory should stay under 1 GiB", []trial{many, few}, []row{compared}}
}

// large compares the cost of a small change with that of the first run.
func large(work workload) scenario {
	t := trial{name: "kdeploy", tool: kdeploy, work: work, steps: []step{firstRun, unchanged, oneChange, oneAdded}}
	s := scenario{name: "large", title: "10,000 small objects in one source; peak memory should stay under 2 GiB", trials: []trial{t}}
	for _, g := range []goal{{firstRun, 0}, {unchanged, 0}, {oneChange, 0.2}, {oneAdded, 0.2}} {
		s.rows = append(s.rows, row{series{t.name, g.step}, series{t.name, firstRun}, g.target, true})
	}
	return s
}

func manySources(work workload) scenario {
	many := trial{name: "200 sources", tool: kdeploy, work: work, steps: []step{firstRun, unchanged}}
	one := trial{name: "one source", tool: kdeploy, work: smallObjects(1, work.objects), steps: many.steps}
	return scenario{"sources", "kdeploy on 200 objects", []trial{many, one}, stepByStep(many, one, 0)}
}

// withBaseline repeats kdeploy's trials with another binary. No step should take more than 15% longer than with that.
func (s scenario) withBaseline(binary string) scenario {
	s.rows = slices.DeleteFunc(slices.Clone(s.rows), row.standsAlone)
	for _, t := range s.trials {
		if !t.isPeer {
			twin := t
			twin.name, twin.binary = t.name+", baseline", binary
			s.trials, s.rows = append(s.trials, twin), append(s.rows, stepByStep(t, twin, 1.15)...)
		}
	}
	return s
}

func (s scenario) withoutPeers() scenario {
	s.rows = slices.Clone(s.rows)
	for i, r := range s.rows {
		if slices.ContainsFunc(s.trials, func(t trial) bool { return t.isPeer && t.name == r.against.trial }) {
			s.rows[i] = row{subject: r.subject}
		}
	}
	s.trials = slices.DeleteFunc(slices.Clone(s.trials), func(t trial) bool { return t.isPeer })
	return s
}

func delayed(s scenario) scenario {
	const delay = 30 * time.Millisecond
	s.title += fmt.Sprintf(", with %s added to each request", delay)
	for i := range s.trials {
		s.trials[i].delay = delay
	}
	return s
}

func shards(work workload) scenario {
	sharded := trial{name: "default shards", tool: kdeploy, work: work, steps: []step{firstRun, oneChange}}
	single := sharded
	single.name, single.shards = "one shard", 1
	return scenario{"shards", "817 CRDs by the number of shards", []trial{single, sharded}, stepByStep(single, sharded, 0)}
}

func growth(unit string, count int, work func(int) workload) scenario {
	of := func(n int) trial {
		return trial{name: fmt.Sprintf("%d %s", n, unit), tool: kdeploy, work: work(n), steps: []step{firstRun, unchanged}}
	}
	small, large := of(count), of(10*count)
	return scenario{"growth-" + unit, "kdeploy on ten times as many", []trial{large, small}, stepByStep(large, small, 12)}
}

func crowded(work, crowd workload) scenario {
	empty := trial{name: "on an empty cluster", tool: kdeploy, work: work, steps: []step{firstRun, unchanged, emptyCache}}
	full := empty
	full.name, full.crowd = "among 817 CRDs", &crowd
	return scenario{"crowded", "kdeploy on 70 ordinary objects", []trial{full, empty}, stepByStep(full, empty, 1.1)}
}

func stepByStep(subject, against trial, target float64) []row {
	var rows []row
	for _, step := range subject.steps {
		rows = append(rows, row{subject: series{subject.name, step}, against: series{against.name, step}, target: target})
	}
	return rows
}
