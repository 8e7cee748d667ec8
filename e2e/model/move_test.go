package model

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

// otherSuffix ends the name of the deployment that is split off.
const otherSuffix = "-other"

// move takes objects to another deployment.
type move struct {
	kind moveKind
	// forgets has the former deployment let go first. Otherwise the new one takes the objects away from it.
	forgets bool
	// fault hits the first adoption, which is then repeated.
	fault fault
}

type moveKind string

const (
	rename        moveKind = "rename"
	splitAndMerge moveKind = "split and merge"
)

// drawMoves has its own random numbers, so the rest of a scenario does not depend on it.
func drawMoves(seed uint64, steps []step) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	for i := range steps {
		if m := (move{kind: pick(g, rename, splitAndMerge), forgets: g.chance(35)}); g.chance(5) {
			if g.chance(50) {
				m.fault = g.fault()
			}
			steps[i].move = m
		}
	}
}

// reorganize carries out a step's move, from a cluster that is as its config says.
func (d *deployment) reorganize(s step) {
	if s.move.kind == "" {
		return
	}
	clean := d.converge(s.config)
	clean.config.operator = d.operator.allows(clean.config.operator)
	d.log, d.latest = append(d.log, fmt.Sprint("      ", s.move.kind)), nil
	m := moving{deployment: d, move: s.move, config: clean.config, before: d.snapshot()}
	if s.move.kind == rename {
		m.rename()
	} else if !m.splitAndMerge() {
		return
	}
	d.totals.add("moves: "+string(s.move.kind), 1)
	d.loseState() // as after that, the objects have no past in their deployment
	d.take(clean)
}

// moving is one move under way.
type moving struct {
	*deployment
	move
	config config
	before snapshot
}

func (m moving) rename() {
	former := filepath.Join(m.dir, "former")
	m.writeFiles(former, m.config.files(m.name, m.id))
	// The former deployment must forget a Pulumi project, or it would destroy that.
	forgets := m.forgets || m.scenario.hasProject
	if forgets {
		m.run(fault{}, "forget", "--all")
	}
	m.name = fmt.Sprint(m.id, "-", m.stepNumber)
	m.write(m.config)
	m.rememberObjects(m.snapshot())
	m.run(m.fault, "up", "--adopt")
	if !forgets {
		m.run(fault{}, "destroy", "--delete-data", "--config", filepath.Join(former, "cluster.yaml"))
	}
}

// splitAndMerge moves db and app to another deployment, and back. It returns false if the config has neither.
func (m moving) splitAndMerge() bool {
	first, second := m.config, config{items: m.config.items, storeSize: m.config.storeSize}
	var names []string
	for _, s := range []slot{db, app} {
		if first.sources[s].present {
			second.sources[s], first.sources[s].present, names = first.sources[s], false, append(names, first.name(s))
		}
	}
	if len(names) == 0 {
		return false
	}
	other := filepath.Join(m.dir, "other")
	m.writeFiles(other, second.files(m.name+otherSuffix, m.id))
	inOther := []string{"--config", filepath.Join(other, "cluster.yaml")}
	if m.forgets {
		m.run(fault{}, append([]string{"forget"}, names...)...)
	}
	m.run(m.fault, append([]string{"up", "--adopt"}, inOther...)...)
	m.write(first)
	m.run(fault{}, "up", "--delete-data")
	m.rememberObjects(m.snapshot())

	m.write(m.config)
	m.run(fault{}, "up", "--adopt")
	m.run(fault{}, append([]string{"destroy", "--delete-data"}, inOther...)...)
	return true
}

// run repeats a command that its fault has stopped, and checks invariant 11 after each attempt.
func (m moving) run(f fault, args ...string) {
	r := m.kdeploy(f, append(args, "--yes")...)
	if r.exitCode != 0 && !r.hit {
		m.failf("invariant 11: the command failed by itself")
	}
	for _, w := range slices.Concat(r.writes, r.operatorWrites) {
		if name := w.key.name(); w.created() && strings.HasPrefix(name, "hook-") && (strings.HasSuffix(name, "-install") || strings.HasSuffix(name, "-delete")) {
			m.failf("invariant 11: %s has run", w.key)
		}
	}
	live := m.snapshot()
	for k, before := range m.before {
		if after := live[k]; after.uid != before.uid || after.version != before.version || after.content != before.content {
			m.failf("invariant 11: %s is %+v, and before the move it was %+v", k, after, before)
		}
	}
	if r.exitCode != 0 {
		m.run(fault{}, args...)
	}
}
