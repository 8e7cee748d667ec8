package model

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// check numbers the invariants as docs/development.md does.
func (d *deployment) check(r *run) {
	d.checkDeletionsWereShown(r) // 1
	d.checkUndo(r)               // 1
	d.checkNothingIsLost(r)      // 2
	d.checkApplied(r)            // 2
	d.checkPasswords(r)          // 3
	d.checkJobs(r)               // 4
	d.checkHooks(r)              // 4
	d.checkExitCode(r)           // 5
	d.checkConverged(r)          // 5
	for name, content := range d.stored() {
		d.checkSecretIsHidden(name, content) // 6
	}
	d.checkStore(r)    // 7
	d.checkRestart(r)  // 8
	d.checkTests(r)    // 9
	d.checkHandover(r) // 10
}

// printedDeletion matches a line of the plans that kdeploy prints before it carries them out.
var printedDeletion = regexp.MustCompile(`\b(?:delete|replace) (\w+)/(?:\S+/)?([\w.-]+)`)

func listsChange(changes []report.Change, k key, matches func(report.Change) bool) bool {
	return slices.ContainsFunc(changes, func(c report.Change) bool { return keyOf(c.Kind, c.Name) == k && matches(c) })
}

func deletes(c report.Change) bool { return c.Action == report.Delete || c.Action == report.Replace }

func (d *deployment) checkDeletionsWereShown(r *run) {
	shown, created := map[key]bool{}, map[key]bool{}
	for _, match := range printedDeletion.FindAllStringSubmatch(r.stderr, -1) {
		shown[keyOf(match[1], match[2])] = true
	}
	for _, w := range r.writes {
		_, _, isHook := w.key.hook()
		switch {
		case w.created():
			created[w.key] = true
		case !w.deleted(), w.orphans, isHook, r.undo && created[w.key]:
		case !shown[w.key]:
			d.failf("invariant 1: %s was deleted, and no plan showed that", w.key)
		case r.saved != nil && !listsChange(r.saved.Changes, w.key, deletes):
			d.failf("invariant 1: %s was deleted, and the saved plan did not show that", w.key)
		}
	}
}

func (d *deployment) checkUndo(r *run) {
	undo := r.report.Rollback
	switch {
	case undo == nil && r.undo && r.hasFailingSource() && !r.hit && !d.stateIsLost && len(r.writes) > 0:
		d.failf("invariant 1: the run failed, and no undo started")
	case undo == nil:
		return
	case r.exitCode == 0:
		d.failf("invariant 1: the run was undone, and exits with 0")
	case !r.undone() && !r.hit && !recreatesFailingPod(undo):
		d.failf("invariant 1: the undo failed by itself")
	}
	for _, w := range r.writes {
		_, _, isHook := w.key.hook()
		if !isHook && !listsChange(r.report.Changes, w.key, func(c report.Change) bool { return c.Status != report.Skipped && c.Action != report.Keep }) {
			d.failf("invariant 1: the undo touched %s, which its run did not write", w.key)
		}
	}
	if !r.undone() {
		return
	}
	for k, before := range r.before {
		after, exists := r.after[k]
		switch {
		case k == stashKey, k == crdKey: // an undo leaves projects and CRDs as they are
		case k == widgetKey && !r.after.has(crdKey):
		case k == migrationKey && r.wrote(k) && exists && after.uid != before.uid:
			d.failf("invariant 4: the undo has run %s again", k)
		case k == migrationKey && r.wrote(k) && !exists:
		case !exists, after.version != before.version, after.password != before.password, after.digest != before.digest,
			after.uid == before.uid && after.owned != before.owned:
			d.failf("invariant 1: after the undo %s is %+v, and before the run it was %+v", k, after, before)
		}
	}
	for k := range r.after {
		if !r.before.has(k) && k != stashKey && k != crdKey && (!k.holdsData() || r.deleteData) {
			d.failf("invariant 1: the undo left %s, which its run made", k)
		}
	}
}

// recreatesFailingPod reports whether a rollback or an undo brings back a Pod that an earlier failure had left.
func recreatesFailingPod(r *report.Report) bool {
	return slices.ContainsFunc(r.Errors, func(p report.Problem) bool { return strings.Contains(p.Message, "/failing-") })
}

// checkNothingIsLost requires a reason for every object that is gone, or has another UID.
func (d *deployment) checkNothingIsLost(r *run) {
	for k, before := range r.before {
		if r.after[k].uid == before.uid {
			continue
		}
		if objection := d.objectionToDeleting(r, k); objection != "" {
			d.failf("invariant 2: %s was deleted, though %s", k, objection)
		}
	}
}

func (d *deployment) objectionToDeleting(r *run, k key) string {
	declared, isDeclared := r.declared[k]
	target, targetIsKnown := d.revisions[r.target]
	_, wasForeign := d.foreign[k]
	switch {
	case r.verb == forget:
		return "forget deletes nothing"
	case k.isImmutable() && isDeclared && declared.version != r.before[k].version && (r.verb == rollback || r.selects(declared.source)):
		return "" // a replacement
	case (k.isImmutable() || k.isFailing()) && r.verb == rollback && r.declared == nil && (r.after.has(k) || r.exitCode != 0):
		return "" // a replacement, for all that is known of the target
	case isDeclared:
		return "it is declared"
	case !r.before[k].owned:
		return "it is not the deployment's"
	case k.holdsData() && !r.deleteData:
		return "it holds data"
	case r.verb == rollback && k == stashKey, r.verb == rollback && k == crdKey:
		return "a rollback leaves projects and CRDs as they are"
	case r.verb == rollback && wasForeign:
		return "it was adopted"
	case r.verb == rollback && targetIsKnown && d.madeIn[k] <= target.runNumber:
		return "it is older than revision " + strconv.Itoa(r.target)
	case r.hasFailingSource():
		return "a source failed"
	case r.verb == up && r.only != nil && !d.stateWasLost && !slices.ContainsFunc(d.declaredBy[k], r.selects):
		return "--only leaves its source out"
	}
	return ""
}

// checkApplied compares the cluster with what a successful command has declared.
func (d *deployment) checkApplied(r *run) {
	if r.exitCode != 0 || r.verb == rollback && r.only != nil {
		return
	}
	for k, declared := range r.declared {
		after, exists := r.after[k]
		switch {
		case k == expiringKey, !r.selects(declared.source):
		case r.verb == rollback && (k == stashKey || k == crdKey || k == widgetKey && !r.after.has(crdKey)):
		case k == migrationKey && !exists && declared.version == d.undoneJob:
		case k == crdKey && exists && !after.owned: // a CRD with the same spec is used without being owned
		case !exists, k != stashKey && after.version != declared.version:
			d.failf("invariant 2: %s is %+v, and is declared with the version %s", k, after, declared.version)
		}
	}
}

func (d *deployment) checkPasswords(r *run) {
	for _, chart := range charts {
		for _, k := range []key{chart.randomSecret(), chart.keptSecret()} {
			before, after := r.before[k], r.after[k]
			atTarget, isDeclared := d.revisions[r.target].live[k], r.declared[k].version != ""
			switch {
			case r.verb == rollback && r.exitCode == 0 && r.only == nil && isDeclared && after.password != atTarget.password:
				d.failf("invariant 3: %s does not have the password of revision %d", k, r.target)
			case r.upgrades(chart) && k == chart.randomSecret():
				if r.exitCode == 0 && before.password == after.password {
					d.failf("invariant 3: %s has its password still, after --upgrade", k)
				}
			case before.password == "", after.password == "", before.password == after.password:
			case r.verb == rollback && (r.declared == nil || after.password == atTarget.password):
			case r.verb == up && d.releases[chart].recordInDoubt && d.passwords[after.password]: // an unfinished rollback had stored it
			default:
				d.failf("invariant 3: %s has a new password", k)
			}
		}
	}
}

func (d *deployment) checkJobs(r *run) {
	created := map[write]bool{}
	for _, w := range r.writes {
		declared, isDeclared := r.declared[w.key]
		chart, event, isHook := w.key.hook()
		if isHook {
			declared, isDeclared = r.declared[chart.anchor()]
		}
		switch {
		case r.verb == up && isDeclared && w.key != crdKey && !r.reaches(declared.source):
			d.failf("invariant 4: %s was written, and the run never reached its source", w.key)
		case !w.created(), w.key == storeKey: // a resize creates it again
		case event == "pre-rollback" && r.verb == rollback && r.undo: // once for the rollback, and once for its undo
		case created[w]:
			d.failf("invariant 4: %s was created twice", w.key)
		case w.key == expiringKey && r.verb == up && w.version == d.expiredJob:
			d.failf("invariant 4: %s has run again, though this version had succeeded", w.key)
		}
		created[w] = true
	}
}

func (d *deployment) checkHooks(r *run) {
	// reached holds the charts of which the run has tried to write something, and pruned those that lost an object.
	reached, pruned := map[slot]bool{}, map[slot]bool{}
	for _, w := range r.writes {
		for _, chart := range charts {
			if slices.Contains(chart.chartObjects(), w.key) {
				reached[chart], pruned[chart] = true, pruned[chart] || w.kind == deletion
			}
		}
		chart, event, isHook := w.key.hook()
		if !isHook || event == testEvent {
			continue
		}
		declared, isDeclared := r.declared[chart.anchor()]
		unchanged := d.releases[chart].settled && !r.upgrades(chart) && isDeclared && declared.version == r.before[chart.anchor()].version
		isOfUndo := event == "pre-rollback" || event == "pre-delete" && isDeclared
		switch {
		case !w.created():
		case strings.HasSuffix(event, "-install") && d.releases[chart].installed && !pruned[chart]:
			d.failf("invariant 4: %s has run, and the chart was installed before", w.key)
		case r.verb != up:
		case unchanged:
			d.failf("invariant 4: %s has run, and the chart has not changed", w.key)
		case isOfUndo && (!r.undo || !reached[chart]):
			d.failf("invariant 4: %s has run, and the run never reached its chart", w.key)
		case event == "pre-delete" && isDeclared && d.releases[chart].installed:
			d.failf("invariant 4: %s has run in an undo, and the run did not install the chart", w.key)
		case event == "pre-delete" && !isDeclared && r.hasFailingSource():
			d.failf("invariant 4: %s has run, and the run never got to pruning", w.key)
		}
		reached[chart] = reached[chart] || !isOfUndo
	}
}

func (d *deployment) checkExitCode(r *run) {
	refused := r.exitCode == 1 && len(r.writes) == 0
	switch {
	case r.exitCode == 0 && r.hasFailingSource():
		d.failf("invariant 5: a source has a failing Pod, and the command succeeds")
	case r.exitCode == 0, r.hit, r.exitCode == 1 && r.hasFailingSource():
	case r.exitCode == 1 && r.shrinksStore() && (refused || r.declared[storeKey].source == web) && strings.Contains(r.stderr, "cannot shrink"):
	case refused && r.verb == forget && strings.Contains(r.stderr, "no source"):
	case refused && r.verb == rollback && (r.only != nil || strings.Contains(r.stderr, "no good revision")):
	case refused && r.verb == rollback && r.declared == nil && strings.Contains(r.stderr, "has no objects"):
	case r.exitCode == 1 && r.verb == rollback && r.declared == nil && recreatesFailingPod(&r.report):
	case r.exitCode == 1 && r.verb == up && !r.selects(base) && !r.before.has(base.anchor()): // the output does not exist yet
	case r.exitCode == 1 && r.defersInSavedPlan() && strings.Contains(r.stderr, "saved plan"): // it permits no late replacement or adoption
	case refused && d.jobExpiredSincePlan(r):
	default:
		d.failf("invariant 5: the command failed by itself")
	}
}

// jobExpiredSincePlan is true if a Job that no run has seen succeed removed itself after the preview. It must run again, which the plan does not show.
func (d *deployment) jobExpiredSincePlan(r *run) bool {
	return r.saved != nil && d.expiredJob != r.declared[expiringKey].version &&
		strings.Contains(r.stderr, "/expiring: the plan has no change of it, and the run now has to create it")
}

func (r *run) defersInSavedPlan() bool {
	return r.saved != nil && slices.ContainsFunc(r.saved.Sources, func(s report.Source) bool { return s.Status == report.Deferred })
}

// checkConverged requires that a successful command has left nothing to do.
func (d *deployment) checkConverged(r *run) {
	if r.exitCode != 0 || r.verb == forget {
		return
	}
	// These leave deletions to the next run. The last is --only, while a source outside it waits for outputs.
	prunesLater := r.verb == up && (d.stateIsLost || r.defersInSavedPlan() ||
		r.only != nil && slices.ContainsFunc(r.report.Changes, func(c report.Change) bool { return strings.Contains(c.Reason, "cannot render") }))
	for k, o := range r.after {
		_, isDeclared := r.declared[k]
		isKept := k.holdsData() && !r.deleteData || k == stashKey && d.stateWasLost || k == crdKey && r.after.has(widgetKey)
		if r.verb != rollback && r.only == nil && !prunesLater && o.owned && !isDeclared && !isKept {
			d.failf("invariant 5: %s is not declared, and was not pruned", k)
		}
	}
	for _, chart := range charts {
		uninstalled := r.verb != rollback && r.deleteData && r.before.has(chart.anchor()) && !r.after.has(chart.anchor())
		if left := d.hooksLeftBy(chart); uninstalled && !d.stateWasLost && len(left) > 0 {
			d.failf("invariant 5: the chart was uninstalled with --delete-data, and its hooks have left %s", left)
		}
	}
	if r.verb == destroy {
		return
	}
	args := append([]string{"preview"}, r.flags...)
	if r.verb == rollback {
		args = append(args, "--revision", strconv.Itoa(r.target))
	}
	preview := d.read(args...)
	// Once a rollback has removed a source that its target lacks, --only has nothing to name.
	if r.verb == rollback && r.only != nil && !r.after.has(r.only[0].anchor()) && strings.Contains(preview.stderr, "no such source") {
		return
	}
	if prunesLater {
		preview.report.Summary.Delete, preview.report.Hooks = 0, nil
	}
	if preview.exitCode != 0 || preview.report.HasChanges() {
		d.failf("invariant 5: the command succeeded, and the same preview is not empty: %+v %+v", preview.report.Changes, preview.report.Hooks)
	}
}

// checkRepetition requires that the second run finishes the first, and does not start it over.
func (d *deployment) checkRepetition(first, second *run) {
	if first.target != 0 && second.target != first.target {
		d.failf("invariant 5: the rollback went to revision %d, and its repetition to %d", first.target, second.target)
	}
	if first.report.Rollback != nil || first.undo && first.exitCode < 0 {
		return
	}
	for _, w := range second.writes {
		chart, event, isHook := w.key.hook()
		// A hook is known to have succeeded once the run has gone on to its chart's objects.
		if isHook && w.created() && strings.HasPrefix(event, "pre-") && slices.Contains(first.writes, w) && slices.ContainsFunc(chart.chartObjects(), first.wrote) {
			d.failf("invariant 4: %s had succeeded, and the repetition ran it again", w.key)
		}
	}
}

func (d *deployment) checkSecretIsHidden(where string, content []byte) {
	for _, form := range []string{canary, strings.ToUpper(canary), base64.RawStdEncoding.EncodeToString([]byte(canary))[:20]} {
		if bytes.Contains(content, []byte(form)) {
			d.failf("invariant 6: the secret is in %s", where)
		}
	}
}
