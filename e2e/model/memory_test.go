package model

import (
	"maps"
	"slices"
)

// memory is what the test knows from earlier commands. It is built from what the proxy and the cluster showed,
// and never from kdeploy's state. Where a fault leaves a fact in doubt, memory drops it.
type memory struct {
	stepNumber int
	// drawnSteps counts the scenario's steps so far. The test adds others.
	drawnSteps int
	// runNumber counts the commands that may write.
	runNumber int
	// madeIn holds the run since which an object of that name has existed.
	madeIn map[key]int
	// foreign holds the UIDs of objects that were somebody else's at some time: from the start, or after forget.
	foreign map[key]string
	// declaredBy holds every source that has ever declared an object.
	declaredBy map[key][]slot
	// passwords holds every generated password that has been in the cluster.
	passwords map[string]bool
	releases  [slotCount]release
	// expiredJob is the version of the Job that removes itself, while that is known to have succeeded.
	expiredJob string
	// undoneJob is the version of the other Job that an undo has not made again, because it had run.
	undoneJob string
	// loaded holds, by a digest of the Deployment's, the content of the objects that it had read with that digest.
	loaded map[string]map[key]string

	revisions      map[int]revision
	latestRevision int
	// stateIsLost holds from the start, and from the deletion of the state, until an up of all sources succeeds.
	stateIsLost bool
	// stateWasLost stays set: a rebuilt state knows no object's source, and no project that has left the config.
	stateWasLost bool
}

type release struct {
	// installed says that the install has finished, and nothing has been deleted since.
	installed bool
	// settled says that the hooks have succeeded for the live version, and no run has begun another.
	settled bool
	// recordInDoubt says that the stored rendering may not be the live one.
	recordInDoubt bool
}

// revision is a run that succeeded.
type revision struct {
	runNumber int
	// declared and live are set only for an up of all sources.
	declared map[key]declaration
	live     snapshot
}

func newMemory(live snapshot) memory {
	m := memory{
		madeIn: map[key]int{}, foreign: map[key]string{}, declaredBy: map[key][]slot{}, passwords: map[string]bool{},
		revisions: map[int]revision{}, loaded: map[string]map[key]string{}, stateIsLost: true,
	}
	m.rememberObjects(live)
	m.releases[app].installed = live.has(app.anchor())
	return m
}

func (m *memory) loseState() {
	clear(m.revisions)
	m.latestRevision, m.expiredJob, m.stateIsLost, m.stateWasLost = 0, "", true, true
	for _, chart := range charts {
		m.releases[chart].settled, m.releases[chart].recordInDoubt = false, false
	}
}

func (m *memory) remember(r *run) {
	m.runNumber++
	m.rememberObjects(r.after)
	for k, declared := range r.declared {
		if !slices.Contains(m.declaredBy[k], declared.source) {
			m.declaredBy[k] = append(m.declaredBy[k], declared.source)
		}
	}
	for _, chart := range charts {
		m.releases[chart] = m.releases[chart].after(r, chart)
	}
	m.rememberExpiredJob(r)
	m.rememberRevision(r)
}

func (m *memory) rememberObjects(live snapshot) {
	maps.DeleteFunc(m.madeIn, func(k key, _ int) bool { return !live.has(k) })
	maps.DeleteFunc(m.foreign, func(k key, uid string) bool { return live[k].uid != uid })
	for k, o := range live {
		if _, known := m.madeIn[k]; !known {
			m.madeIn[k] = m.runNumber
		}
		if !o.owned {
			m.foreign[k] = o.uid
		}
		m.passwords[o.password] = true
	}
}

// after returns what is known of a chart's release once the run has ended.
func (old release) after(r *run, chart slot) release {
	declared, isDeclared := r.declared[chart.anchor()]
	uninstalling := slices.ContainsFunc(r.writes, func(w write) bool {
		owner, event, isHook := w.key.hook()
		return isHook && owner == chart && event == "pre-delete" || w.kind == deletion && slices.Contains(chart.chartObjects(), w.key)
	})
	inDoubt := release{installed: old.installed && !uninstalling, recordInDoubt: true}
	switch {
	case r.undone():
		return release{installed: inDoubt.installed, settled: old.settled && !uninstalling, recordInDoubt: old.recordInDoubt}
	case r.exitCode == 0 && isDeclared && (r.only == nil || r.verb == up && r.selects(chart)):
		return release{installed: true, settled: true}
	case r.verb != up, r.undo && r.hit:
		// A rollback, forget or a broken undo may have changed the record of any release.
		return inDoubt
	case !isDeclared:
		// The record lives as long as the objects, but the uninstall may have begun.
		return release{installed: inDoubt.installed, settled: old.settled && r.hasFailingSource(), recordInDoubt: old.recordInDoubt}
	case !r.selects(chart):
		return old
	case declared.version != r.after[chart.randomSecret()].version:
		return inDoubt
	}
	return release{installed: old.installed, settled: old.settled && declared.version == r.before[chart.anchor()].version, recordInDoubt: old.recordInDoubt}
}

func (m *memory) rememberExpiredJob(r *run) {
	if r.undo && r.before.has(migrationKey) && !r.after.has(migrationKey) {
		m.undoneJob = r.before[migrationKey].version
	}
	declared, isDeclared := r.declared[expiringKey]
	switch {
	case r.verb == up && r.exitCode == 0 && isDeclared && r.selects(declared.source):
		m.expiredJob = declared.version
	case r.undone() && r.hasFailingSource() && !r.wrote(expiringKey):
	case r.verb != up || declared.version != m.expiredJob:
		m.expiredJob = ""
	}
}

func (m *memory) rememberRevision(r *run) {
	whole := r.verb == up && r.exitCode == 0 && r.only == nil
	m.stateIsLost = m.stateIsLost && !whole
	switch {
	case r.undone():
		m.latestRevision = r.report.Rollback.Revision
	case r.exitCode != 0:
		m.latestRevision = 0
	case r.report.Revision != 0:
		m.latestRevision = r.report.Revision
	case whole && m.revisions[m.latestRevision].declared != nil:
		// An up that changes no object writes its config into the latest revision.
		m.revisions[m.latestRevision] = revision{m.revisions[m.latestRevision].runNumber, r.declared, r.after}
		return
	default:
		return
	}
	if m.latestRevision != 0 {
		made := revision{runNumber: m.runNumber}
		if whole {
			made.declared, made.live = r.declared, r.after
		}
		m.revisions[m.latestRevision] = made
	}
}
