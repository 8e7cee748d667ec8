package model

import "slices"

// readKeys are the objects that the Deployment reads: two that move among the sources, a generated one, and one of a deferred chart.
var readKeys = []key{settingsKey, loginKey, app.randomSecret(), late.anchor()}

// checkRestart goes by what the objects held when the Deployment got its digest.
func (d *deployment) checkRestart(r *run) {
	before, after := r.before[readerKey], r.after[readerKey]
	if written := slices.IndexFunc(r.writes, func(w write) bool { return w.key == readerKey }); written >= 0 && r.verb != forget && !r.undo && after.digest != "" {
		for _, w := range r.writes[written:] {
			if w.kind == objectWrite && w.landed() && slices.Contains(readKeys, w.key) {
				d.failf("invariant 8: %s was written before %s, which it reads", readerKey, w.key)
			}
		}
	}
	if _, isDeclared := r.declared[readerKey]; r.exitCode != 0 || !isDeclared || !r.selects(web) || r.verb == rollback && r.only != nil {
		return
	}
	loaded, isKnown := d.loaded[before.digest]
	now, anyNew := map[key]string{}, false
	for _, k := range readKeys {
		content, wasLoaded := loaded[k]
		if _, isDeclared := r.declared[k]; isDeclared && r.after[k].owned {
			now[k] = r.after[k].content
		}
		if wasLoaded && now[k] != "" && now[k] != content && after.digest == before.digest {
			d.failf("invariant 8: %s has changed, and %s has not restarted", k, readerKey)
		}
		anyNew = anyNew || r.after.has(k) && r.after[k].content != content
	}
	switch {
	case after.digest == "" && len(now) > 0:
		d.failf("invariant 8: %s has no digest", readerKey)
	case after.digest == before.digest:
	case isKnown && !anyNew && !d.stateWasLost: // a rebuilt state may restart it once
		d.failf("invariant 8: %s has restarted, and nothing that it reads has changed", readerKey)
	case before.digest != "":
		d.totals.add("restarts", 1)
	}
	if _, isKnown := d.loaded[after.digest]; !isKnown && after.digest != "" {
		d.loaded[after.digest] = now
	}
}
