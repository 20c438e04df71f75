package schedule

import (
	"math/bits"
	"sync"
	"time"

	"lurcher/internal/program"
)

// Aim is a kind of goal.
type Aim uint8

// The aims.
const (
	FailCheck Aim = iota
	LeaveObject
	TakeNewSide
	TouchLimit
	ReadEntry
	MoveAddress
	RetakeSide
	CombineSides
	aims
)

// favours multiplies the rate of the aims that seek findings, not edges. Findings are so rare
// that a class would be given up long before its goals had run out.
var favours = [aims]float64{FailCheck: 10, LeaveObject: 10, TouchLimit: 3}

// Outcome is how an attempt on a goal ended.
type Outcome uint8

// The outcomes.
const (
	Untried Outcome = iota
	// Impossible means that no input satisfies the goal, whatever the path.
	Impossible
	// Blocked means that the path rules the goal out.
	Blocked
	Undecided
	Answered
	outcomes
)

const (
	// triesClasses parts the counts of earlier attempts by powers of four.
	triesClasses = 5
	// hope is the gain that a class is credited with before it has shown any. It
	// bounds what exploring a barren class can cost, in gain forgone elsewhere.
	hope = 0.25
	// recalledGain bounds a class's memory, which is so the shorter the better it yields.
	recalledGain = 12
	// guessedHardCost stands for the time of Z3 until that has been measured.
	guessedHardCost = 20 * time.Millisecond
	// hardPart is the share of the solving time that Z3 may have whatever its odds.
	// Without it, a steady trickle of cheap finds would starve every hard goal.
	hardPart = 0.1
	// A function's answers are trusted until more than this many have missed for each that held.
	tolerableMisses = 3
)

// Odds learns what an attempt on a goal is likely to gain and to cost. Yields
// differ a thousandfold between a first attempt and the hundredth on a goal that
// was impossible each time, so attempts are classed by the goal's history.
type Odds struct {
	mu        sync.Mutex
	histories [aims][]history
	// fast is indexed by aim, last outcome, tries, and whether the context is new.
	fast [aims][outcomes][triesClasses][2]class
	// hard is for Z3, by aim and its own tries.
	hard     [aims][triesClasses]class
	hardTime time.Duration
	// replays counts, by function, the answers that took their side and those that did not.
	replays []struct{ held, missed float64 }
}

// history is what is known of one check, site or side.
type history struct {
	last       Outcome
	fast, hard tally
}

type tally struct {
	tries uint32
	// seconds is a running mean of an attempt's time.
	seconds float32
}

type class struct{ tries, gain, seconds float32 }

// goalCounts bounds the ids by which the goals of each aim are known.
func goalCounts(manifest *program.Manifest) [aims]int {
	return [aims]int{
		FailCheck: len(manifest.Checks), LeaveObject: len(manifest.Sites), TakeNewSide: len(manifest.Edges),
		MoveAddress: len(manifest.Sites), RetakeSide: len(manifest.Branches),
		TouchLimit: len(manifest.Edges), ReadEntry: len(manifest.Sites), CombineSides: len(manifest.Funcs) + 1,
	}
}

// NewOdds starts with no attempt made.
func NewOdds(manifest *program.Manifest) *Odds {
	o := &Odds{replays: make([]struct{ held, missed float64 }, len(manifest.Funcs)+1)}
	for aim, size := range goalCounts(manifest) {
		o.histories[aim] = make([]history, size)
	}
	return o
}

func (o *Odds) history(goal Goal) *history {
	if goal.Aim == TakeNewSide {
		return &o.histories[goal.Aim][goal.Edge]
	}
	return &o.histories[goal.Aim][goal.ID]
}

func (t tally) class() int { return min((bits.Len32(t.tries)+1)/2, triesClasses-1) }

func (o *Odds) fastClass(goal Goal) *class {
	h, fresh := o.history(goal), 0
	if goal.Fresh {
		fresh = 1
	}
	return &o.fast[goal.Aim][h.last][h.fast.class()][fresh]
}

func (o *Odds) hardClass(goal Goal) *class { return &o.hard[goal.Aim][o.history(goal).hard.class()] }

// Prospect is what to expect of an attempt on a goal.
type Prospect struct {
	// Owed is set for a goal that is due an attempt whatever its odds: its first,
	// or the one that leads to its first with Z3.
	Owed bool
	// Rate is the gain a second. It allows for Z3 where the fast rungs left the last
	// attempt undecided. HardRate is that of Z3 alone.
	Rate, HardRate float64
}

// Prospect looks at a goal's history. solving is the time that all solving has taken.
func (o *Odds) Prospect(goal Goal, solving time.Duration) (p Prospect) {
	o.mu.Lock()
	defer o.mu.Unlock()
	h := o.history(goal)
	// Where the path condition is incomplete, as in entropy-coded data, answers go astray.
	replays := o.replays[goal.Function]
	trust := min(tolerableMisses*(replays.held+2)/(replays.missed+1), 1)
	p.Owed = goal.Aim != MoveAddress && goal.Aim != RetakeSide && trust == 1 &&
		(h.fast.tries == 0 || h.last == Undecided && h.hard.tries == 0 && o.hardTime.Seconds() <= hardPart*solving.Seconds())
	p.Rate, p.HardRate = o.fastClass(goal).rate(h.fast, 0), o.hardClass(goal).rate(h.hard, guessedHardCost)
	p.Rate, p.HardRate = p.Rate*max(favours[goal.Aim], 1)*square(trust), p.HardRate*square(trust)
	if h.last == Undecided {
		p.Rate = max(p.Rate, p.HardRate)
	}
	return p
}

// Record learns from an attempt without Z3.
func (o *Odds) Record(goal Goal, outcome Outcome, cost time.Duration, gain float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fastClass(goal).add(cost, gain)
	h := o.history(goal)
	h.fast.add(cost)
	h.last = outcome
}

// RecordReplay learns whether an answer that kept the whole path met its goal.
func (o *Odds) RecordReplay(goal Goal, held bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if held {
		o.replays[goal.Function].held++
	} else {
		o.replays[goal.Function].missed++
	}
}

// RecordHard learns from an attempt with Z3.
func (o *Odds) RecordHard(goal Goal, cost time.Duration, gain float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hardClass(goal).add(cost, gain)
	o.history(goal).hard.add(cost)
	o.hardTime += cost
}

// rate takes the gain from the class, and the cost from the goal if it has one.
func (c *class) rate(goal tally, guess time.Duration) float64 {
	seconds := goal.seconds
	if goal.tries == 0 {
		seconds = (c.seconds + float32(guess.Seconds())) / (c.tries + 1)
	}
	return float64((c.gain + hope) / (c.tries + 1) / (seconds + 1e-6))
}

func (c *class) add(cost time.Duration, gain float64) {
	c.tries++
	c.seconds += float32(cost.Seconds())
	// One lucky attempt must not wipe out the memory of all the others.
	c.gain += float32(gain)
	if c.gain > recalledGain {
		keep := max(recalledGain/c.gain, 0.5)
		c.tries, c.gain, c.seconds = c.tries*keep, c.gain*keep, c.seconds*keep
	}
}

func (t *tally) add(cost time.Duration) {
	t.tries++
	t.seconds += (float32(cost.Seconds()) - t.seconds) / float32(min(t.tries, 4))
}
