package model

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// run is one command that may write, with the cluster before and after it.
type run struct {
	step
	*result
	before, after snapshot
	// declared holds the objects of an up's config, or of a rollback's target where that is known.
	declared map[key]declaration
	// target is the revision that a rollback goes to, or 0 if it did not get as far as to say.
	target int
	// saved is the preview that an up --plan applies.
	saved *report.Report
	// flags are those that a preview of the same command takes.
	flags []string
}

// undone reports whether an undo has run to its end.
func (r *run) undone() bool { return r.report.Rollback != nil && len(r.report.Rollback.Errors) == 0 }

func (r *run) wrote(k key) bool {
	return slices.ContainsFunc(r.writes, func(w write) bool { return w.key == k })
}

func (d *deployment) take(s step) {
	d.stepNumber++
	d.latest = nil
	s.config.operator = d.operator.allows(s.config.operator)
	d.log = append(d.log, fmt.Sprintf("%4d  %s", d.stepNumber, s.config))
	d.write(s.config)
	if s.losesState && !d.settledStore().isOrphaned() { // only the state knows whose that pod is
		d.log = append(d.log, "      the state is deleted")
		d.totals.add("lost states", 1)
		d.deleteState()
		d.loseState()
	}
	var operands []string
	switch {
	case s.verb == forget:
		operands = []string{s.config.name(s.only[0])}
	case s.verb == rollback && s.back > 0:
		if good := d.goodRevisions(); len(good) > 0 {
			operands = []string{strconv.Itoa(good[max(len(good)-1-s.back, 0)].Number)}
		}
	}
	first := d.execute(s, operands)
	if !s.repeats || !first.hit || first.exitCode == 0 || s.hasFailingSource() {
		return
	}
	d.totals.add("repeated commands", 1)
	s.fault, s.savedPlan = fault{}, false
	d.checkRepetition(first, d.execute(s, operands))
}

func (d *deployment) goodRevisions() []report.Revision {
	history := d.read("history")
	if history.exitCode != 0 {
		d.failf("the history cannot be read")
	}
	return slices.DeleteFunc(history.report.Revisions, func(r report.Revision) bool { return r.Status != report.Done })
}

var printedTarget = regexp.MustCompile(`to revision (\d+)`)

// execute runs the step's command, and checks every invariant.
func (d *deployment) execute(s step, operands []string) *run {
	r := &run{step: s, before: d.snapshot()}
	if s.verb == up {
		output := r.before[base.anchor()].version
		if s.selects(base) {
			output = fmt.Sprint("v", s.config.sources[base].version)
		}
		r.declared = s.config.declared(output)
	}
	r.flags = d.flagsOf(r)
	flags := slices.Clone(r.flags)
	for _, chart := range s.upgraded {
		flags = append(flags, "--upgrade", s.config.name(chart))
		d.totals.add("upgrades on request", 1)
	}
	args := slices.Concat([]string{string(s.verb)}, operands, flags)
	if s.savedPlan {
		if preview := d.read(append([]string{"preview", "--out", "plan.json"}, flags...)...); preview.exitCode == 0 {
			args, r.saved = []string{"up", "--plan", "plan.json"}, &preview.report
			d.totals.add("saved plans", 1)
		}
	}
	if s.undo {
		args = append(args, "--rollback-on-failure")
	}
	if s.tests && s.verb == up {
		args = append(args, "--test")
	}
	r.result = d.kdeploy(s.fault, append(args, "--yes")...)
	r.after = d.snapshot()
	if s.verb == rollback {
		// A command that is killed prints no JSON, but has printed its plan.
		if r.target = r.report.RollbackTo; r.target == 0 {
			if match := printedTarget.FindStringSubmatch(r.stderr); match != nil {
				r.target, _ = strconv.Atoi(match[1]) // it has only digits
			}
		}
		r.declared = d.revisions[r.target].declared
	}
	d.totals.add(fmt.Sprintf("%s with exit %d", s.verb, r.exitCode), 1)
	if r.undone() {
		d.totals.add("undos", 1)
	}
	d.check(r)
	d.remember(r)
	return r
}

func (d *deployment) flagsOf(r *run) (flags []string) {
	if r.verb == forget {
		return nil
	}
	for _, source := range r.only {
		flags = append(flags, "--only", r.config.name(source))
	}
	isAbsent := func(source slot) bool { return !r.config.sources[source].present }
	if r.verb == up && r.only != nil && r.selectsOperator && r.config.operator.isPresent() {
		flags = append(flags, "--only", r.config.operator.name())
	} else if r.verb == up && len(r.only) == 2 && !slices.ContainsFunc(r.only, isAbsent) {
		flags = []string{"-l", fmt.Sprintf("name in (%s,%s)", flags[1], flags[3])}
	}
	if r.deleteData {
		flags = append(flags, "--delete-data")
	}
	for k := range d.foreign {
		if _, declared := r.declared[k]; declared || r.verb == rollback {
			return append(flags, "--adopt")
		}
	}
	return flags
}

// convergeAndDestroy checks that the faults have left no object that kdeploy has lost track of.
func (d *deployment) convergeAndDestroy() {
	last := d.converge(d.scenario.steps[len(d.scenario.steps)-1].config)
	if last.config.sources[infra].present {
		d.checkMissingStackStopsTheRun()
	}
	last.verb = destroy
	d.take(last)
}

// converge brings the cluster in line with a config, less what would make that fail. It returns the step that did so.
func (d *deployment) converge(c config) step {
	for s := range c.sources {
		c.sources[s].failingPod = ""
	}
	for _, s := range d.scenario.steps[:d.drawnSteps] {
		c.storeSize = max(c.storeSize, s.config.storeSize)
	}
	clean := step{verb: up, config: c, deleteData: true}
	if d.stateIsLost {
		d.take(clean) // this one prunes nothing
	}
	d.take(clean)
	return clean
}

// checkMissingStackStopsTheRun hides the project's backend, as a fresh checkout does.
func (d *deployment) checkMissingStackStopsTheRun() {
	backend, aside := filepath.Join(d.dir, "stacks"), filepath.Join(d.dir, "stacks-aside")
	must(d.t, os.Rename(backend, aside))
	for _, command := range []verb{up, destroy} {
		if d.read(string(command), "--yes", "--delete-data").exitCode != 1 || d.snapshot().has(stashKey) {
			d.failf("invariant 2: %s goes on without the project's stack", command)
		}
	}
	must(d.t, errors.Join(os.RemoveAll(backend), os.Rename(aside, backend)))
}
