package model

import "slices"

const testEvent = "test"

// testedVersions holds, by chart, the version of the test hook that a command has created.
func testedVersions(r *result) map[slot]string {
	versions := map[slot]string{}
	for _, w := range r.writes {
		if chart, event, _ := w.key.hook(); event == testEvent && w.created() {
			versions[chart] = w.version
		}
	}
	return versions
}

func (d *deployment) checkTests(r *run) {
	tested := testedVersions(r.result)
	if len(tested) > 0 && (!r.tests || r.verb != up || r.hasFailingSource()) {
		d.failf("invariant 9: a test has run unasked, or after a failure")
	}
	if !r.tests || r.exitCode != 0 {
		return
	}
	if r.verb == rollback && r.only == nil {
		tested = d.testAfterRollback(r)
	}
	for _, chart := range charts {
		version, hasRun := tested[chart]
		switch isWanted := r.config.sources[chart].present && r.selects(chart); {
		case hasRun && (!isWanted || version != r.after[chart.anchor()].version):
			d.failf("invariant 9: %s was tested at %s, which is not what is selected and deployed", chart, version)
		case hasRun:
			d.totals.add("tested charts", 1)
		case isWanted && r.verb == up:
			d.failf("invariant 9: %s was not tested", chart)
		}
	}
}

// testAfterRollback runs kdeploy test while the config is ahead of the cluster. It may refuse a chart that is not deployed, or is deferred.
func (d *deployment) testAfterRollback(r *run) map[slot]string {
	args := []string{"test"}
	for _, chart := range charts {
		if r.config.sources[chart].present && r.after.has(chart.anchor()) {
			args = append(args, "--only", r.config.name(chart))
		}
	}
	if len(args) == 1 {
		return nil
	}
	result := d.kdeploy(fault{}, args...)
	if slices.ContainsFunc(result.writes, func(w write) bool { _, event, _ := w.key.hook(); return event != testEvent }) {
		d.failf("invariant 9: test has written more than its hooks")
	}
	return testedVersions(result)
}
