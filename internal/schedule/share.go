package schedule

import (
	"math"
	"time"
)

// Work is a kind of job that competes for the cores.
type Work uint8

// The kinds of work.
const (
	Solve Work = iota
	Mutate
	// Sanitize runs new behaviour on the sanitize program.
	Sanitize
	// Await gives a slow input the full time limit.
	Await
	// Polish explains and minimises findings.
	Polish
	works
)

// The shares of the cores. Mutating and solving split what the others leave.
const (
	sanitizeShare = 0.04
	awaitShare    = 0.015
	polishShare   = 0.02
	solveFloor    = 0.04
	mutateFloor   = 0.15
)

// Share divides time between kinds of work: mutating and solving by what each
// has lately found for its time, the others by a fixed small part.
type Share struct {
	// clock is each work's time divided by its share; the least goes next.
	clock [works]float64
	gain  [works]float64
	spent [works]float64 // seconds, fading with gain
	total [works]time.Duration
	ready Ready
}

// Ready says which kinds of work have something to do.
type Ready [works]bool

// Next chooses among the kinds of work that are ready.
func (s *Share) Next(ready Ready) (Work, bool) {
	s.ready = ready
	next := works
	for work := range works {
		if ready[work] && (next == works || s.clock[work] < s.clock[next]) {
			next = work
		}
	}
	if next == works {
		return 0, false
	}
	// Idle work saves up no claim.
	for work := range works {
		s.clock[work] = max(s.clock[work], s.clock[next])
	}
	return next, true
}

// Spend records a finished job and the worth of what it found.
func (s *Share) Spend(work Work, cost time.Duration, gain float64) {
	seconds := cost.Seconds()
	s.total[work] += cost
	// Finds grow rarer as a campaign ages, so its memory grows longer.
	halfLife := max(0.7, s.total[work].Seconds()/8)
	fade := math.Exp2(-seconds / halfLife)
	s.gain[work] = s.gain[work]*fade + gain
	s.spent[work] = s.spent[work]*fade + seconds
	s.clock[work] += seconds / s.Part(work)
}

// Spent is the whole time that a kind of work has had.
func (s *Share) Spent(work Work) time.Duration { return s.total[work] }

// Part is the share of the time that a kind of work is due now.
func (s *Share) Part(work Work) float64 {
	switch work {
	case Sanitize:
		return sanitizeShare
	case Await:
		return awaitShare
	case Polish:
		return polishShare
	}
	// Squaring favours the better of the two more than in proportion.
	solving, mutating := square(s.rate(Solve)), square(s.rate(Mutate))
	part := min(max(solving/(solving+mutating), solveFloor), 1-mutateFloor)
	switch {
	case !s.ready[Solve] || !s.ready[Mutate]:
		part = 1
	case work == Mutate:
		part = 1 - part
	}
	return part * (1 - sanitizeShare - awaitShare - polishShare)
}

// rate is what a kind of work has lately found in a second. The prior lets
// mutation, which is never out of work, win a drought.
func (s *Share) rate(work Work) float64 {
	prior := [works]float64{Solve: 0.1, Mutate: 0.3}
	return (s.gain[work] + prior[work]) / (s.spent[work] + 0.05)
}

// Bar is the gain a second below which a goal is not worth its time, since the
// next trace or round of mutation promises more. It is set below what they find,
// because they exhaust their own chances too.
func (s *Share) Bar() float64 {
	const part = 0.4
	if !s.ready[Mutate] {
		return part * s.rate(Solve)
	}
	return part * max(s.rate(Solve), s.rate(Mutate))
}

func square(x float64) float64 { return x * x }
