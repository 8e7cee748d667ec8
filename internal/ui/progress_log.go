package ui

import "time"

const (
	// Within one stage, a unit is logged no more often than this.
	logInterval = 10 * time.Second
	// After this much silence, the log repeats what is still in progress.
	heartbeat = 20 * time.Second
)

// log prints a permanent line about u.
func (p *Progress) log(u *unit) {
	u.logged, u.loggedAt = u.Event, p.now()
	p.print(line{spans: append([]span{{bold, withSource(u.Unit, "")}}, u.describe(p.now())...)})
}

// logLongStages runs on each tick instead of draw when the output is not a terminal.
func (p *Progress) logLongStages() {
	now := p.now()
	silent := now.Sub(p.lastPrint) >= heartbeat
	for _, u := range append([]*unit{&p.run}, p.units...) {
		if u.active() && (silent || u.shouldLog(now)) {
			p.log(u)
		}
	}
	if now.Sub(p.lastPrint) >= heartbeat {
		p.print(textLine(0, plain, "still working ("+elapsed(now.Sub(p.started))+")"))
	}
}

func (u *unit) shouldLog(now time.Time) bool {
	if u.Stage != u.logged.Stage {
		return now.Sub(u.stageStarted) >= quietPeriod
	}
	return u.Event != u.logged && now.Sub(u.loggedAt) >= logInterval
}
