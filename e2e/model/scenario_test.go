package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// scenario depends on its seed alone, and a longer one starts with the steps of a shorter one.
type scenario struct {
	seed uint64
	// hasProject and hasCRD exclude each other. A CRD is written while the project is updated, and a kill
	// at that moment leaves pending operations, which only a person can resolve.
	hasProject, hasCRD bool
	// fromHelm says that Helm has installed the chart app before the first step.
	fromHelm bool
	steps    []step
}

type verb string

const (
	up       verb = "up"
	rollback verb = "rollback"
	forget   verb = "forget"
	destroy  verb = "destroy"
)

// step is a change of the user's files, and then a command.
type step struct {
	config config
	// losesState deletes the state before the command.
	losesState bool

	verb verb
	// only holds the sources of --only, or the one to forget.
	only                        []slot
	undo, deleteData, savedPlan bool
	// tests passes --test to an up, and follows a rollback with kdeploy test.
	tests bool
	// upgraded holds the charts of --upgrade.
	upgraded []slot
	// back chooses a rollback's target among the good revisions, from the latest. With 0 it gets no number.
	back  int
	fault fault
	// repeats runs the command again, if the fault has stopped it.
	repeats bool
	// selectsOperator adds that source to --only.
	selectsOperator bool
	// move follows the command.
	move move
}

func (s step) selects(source slot) bool { return s.only == nil || slices.Contains(s.only, source) }

func (s step) upgrades(chart slot) bool { return slices.Contains(s.upgraded, chart) }

// fails reports whether an up applies a source that has a failing Pod.
func (s step) fails(source slot) bool {
	return s.verb == up && s.selects(source) && s.config.sources[source].failingPod != ""
}

func (s step) hasFailingSource() bool { return s.fails(base) || s.fails(db) || s.fails(web) }

// reaches reports whether an up can get to a source.
func (s step) reaches(source slot) bool {
	return s.selects(source) && (!source.needsDB() || !s.fails(db)) && (!source.usesOutput() || !s.fails(base))
}

type generator struct {
	*rand.Rand
	scenario
	config config
	// storeSize is the largest so far. Going back to an earlier config mostly keeps it, or all later steps would be refused.
	storeSize int
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func drawScenario(seed uint64, steps int) scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), storeSize: 1}
	// Any four seeds in a row have one deployment of each costly kind.
	g.scenario = scenario{seed: seed, hasProject: seed%4 == 0, hasCRD: seed%4 == 1, fromHelm: seed%4 == 2}
	for s := range slotCount {
		g.config.sources[s].present = s == base || s == web || g.chance(65)
	}
	g.config.sources[infra].present = g.hasProject
	g.config.sources[app].present = g.config.sources[app].present && !g.fromHelm
	for i, k := range items {
		// A resize and a restart take several objects and steps, and would be rare otherwise.
		likely := k == storeKey || k == readerKey || slices.Contains(readKeys, k)
		g.config.items[i] = itemConfig{present: k != theirsKey && g.mayDeclare(k) && (likely || g.chance(50)), source: g.sourceOf(k)}
	}
	for range steps {
		g.steps = append(g.steps, g.step())
	}
	drawOperator(seed, g.steps)
	drawMoves(seed, g.steps)
	return g.scenario
}

func (g *generator) mayDeclare(k key) bool { return k != widgetKey || g.hasCRD }

// present returns those of the sources that the config has.
func (g *generator) present(sources ...slot) []slot {
	return slices.DeleteFunc(sources, func(s slot) bool { return !g.config.sources[s].present })
}

func (g *generator) sourceOfFiles() slot { return pick(g, g.present(base, db, web)...) }
func (g *generator) anySource() slot     { return pick(g, g.present(base, db, web, app, late, infra)...) }

func (g *generator) sourceOf(item key) slot {
	if item == readerKey {
		return web
	}
	return g.sourceOfFiles()
}

func (g *generator) step() step {
	var s step
	forgettable := g.present(db, web, app, late)
	switch kind := g.IntN(100); {
	case kind < 17 && len(g.steps) > 1:
		s = step{verb: rollback, config: g.config, back: g.IntN(4), undo: g.chance(25), deleteData: g.chance(30)}
		if g.chance(12) {
			s.only = []slot{g.anySource()}
		}
	case kind < 21 && len(g.steps) > 1 && len(forgettable) > 0:
		s = step{verb: forget, config: g.config, only: []slot{pick(g, forgettable...)}}
		g.config.sources[s.only[0]].present = false
	default:
		s = g.up()
	}
	s.tests = len(g.steps)%3 == 1
	if g.chance(35) {
		s.fault, s.repeats = g.fault(), g.chance(50)
	} else if chart := pick(g, charts...); s.verb == up && s.config.sources[chart].present && s.selects(chart) && !s.hasFailingSource() && g.chance(25) {
		s.upgraded = []slot{chart}
	}
	return s
}

func (g *generator) up() step {
	switch count := len(g.steps); {
	case count == 0:
	case g.chance(20):
		// After a failure or a rollback, people go back to an earlier config.
		g.config = g.steps[max(count-1-g.IntN(3), 0)].config
		for s := range g.config.sources {
			g.config.sources[s].failingPod = ""
		}
	default:
		for range 1 + g.IntN(3) {
			g.edit()
		}
	}
	if g.chance(40) {
		if store := &g.config.items[slices.Index(items[:], storeKey)]; !store.present || !g.config.sources[store.source].present {
			store.present, store.source = true, g.sourceOfFiles()
		}
		g.storeSize++
	}
	if settings := &g.config.items[slices.Index(items[:], settingsKey)]; g.chance(25) {
		settings.version = (settings.version + 1) % 3
	}
	if g.config.storeSize = g.storeSize; g.storeSize > 1 && g.chance(8) {
		g.config.storeSize--
	}
	s := step{verb: up, config: g.config, undo: g.chance(30), deleteData: g.chance(25), savedPlan: g.chance(12), losesState: g.chance(4)}
	if g.chance(25) {
		s.only = slices.Compact([]slot{g.anySource(), g.anySource()}[:1+g.IntN(2)])
	}
	if g.chance(25) {
		s.config.sources[g.sourceOfFiles()].failingPod = fmt.Sprint("failing-", len(g.steps))
		s.undo = g.chance(70)
	}
	return s
}

func (g *generator) edit() {
	i := g.IntN(len(items))
	item, source := &g.config.items[i], &g.config.sources[g.anySource()]
	switch kind := g.IntN(100); {
	case kind < 22:
		source.version = (source.version + 1 + g.IntN(2)) % 3
	case kind < 30:
		source.renamed = !source.renamed
	case kind < 48:
		toggled := pick(g, db, web, app, app, late, infra)
		g.config.sources[toggled].present = !g.config.sources[toggled].present && (toggled != infra || g.hasProject)
	case kind < 62 && item.present:
		item.present = false
	case kind < 80 && item.present:
		item.version = (item.version + 1 + g.IntN(2)) % 3
	default:
		item.present, item.source = g.mayDeclare(items[i]), g.sourceOf(items[i])
	}
}

// fault can choose a write that the command never makes. It picks the kind of write first, so that the few
// deletions are hit as often as the many writes to the state.
func (g *generator) fault() fault {
	f := fault{effect: pick(g, refusal, refusal, lostReply, interrupt, killBefore, killAfter)}
	switch f.kind = pick(g, objectWrite, objectWrite, deletion, stateWrite, stateWrite); f.kind {
	case stateWrite:
		f.index = g.IntN(10)
	default:
		f.index = pick(g, 0, 0, 0, 1, 1, 2, 4)
	}
	return f
}
