package ui

import "time"

const (
	// A unit's news within one stage is logged no more often than this.
	logInterval = 10 * time.Second
	// After this much silence, the log says what the run is still at.
	heartbeat = 20 * time.Second
)

// log prints a line about u that stays.
func (p *Progress) log(u *unit) {
	u.logged, u.loggedAt = u.Event, p.now()
	p.print(line{spans: append([]span{{bold, withSource(u.Unit, "")}}, u.describe(p.now())...)})
}

// logLongStages is the tick of a stream that cannot redraw.
func (p *Progress) logLongStages() {
	now := p.now()
	silent := now.Sub(p.lastPrint) >= heartbeat
	for _, u := range append([]*unit{&p.run}, p.units...) {
		if u.active() && (silent || u.hasNews(now)) {
			p.log(u)
		}
	}
	if now.Sub(p.lastPrint) >= heartbeat {
		p.print(textLine(0, plain, "still working ("+elapsed(now.Sub(p.started))+")"))
	}
}

func (u *unit) hasNews(now time.Time) bool {
	if u.Stage != u.logged.Stage {
		return now.Sub(u.stageStarted) >= quietPeriod
	}
	return u.Event != u.logged && now.Sub(u.loggedAt) >= logInterval
}
