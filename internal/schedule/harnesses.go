package schedule

import (
	"math"
	"time"
)

// evenPart is the part of the time that harnesses share evenly, so that each can show that it pays again.
const evenPart = 0.15

// Turns divides the cores between the harnesses of a project, by what each has lately
// found in a second. Unlike the rest of the package, it is for one goroutine.
type Turns struct{ harnesses []turnState }

type turnState struct {
	favour float64
	// clock is its time divided by its share; the least goes next.
	clock              float64
	gain, spent, total float64 // the first two fade together
	cores              int
	ended              bool
}

// NewTurns knows harnesses by their places in favour, which multiplies their yields.
func NewTurns(favour []float64) *Turns {
	t := &Turns{make([]turnState, len(favour))}
	for i := range favour {
		t.harnesses[i].favour = favour[i]
	}
	return t
}

// rate has a prior that evens out a drought.
func (h *turnState) rate() float64 { return h.favour * (h.gain + 0.1) / (h.spent + 0.2) }

func (t *Turns) shares() []float64 {
	var sum, count float64
	for i := range t.harnesses {
		if h := &t.harnesses[i]; !h.ended {
			sum, count = sum+h.rate(), count+1
		}
	}
	shares := make([]float64, len(t.harnesses))
	for i := range t.harnesses {
		if h := &t.harnesses[i]; !h.ended {
			shares[i] = (1-evenPart)*h.rate()/sum + evenPart/count
		}
	}
	return shares
}

// Next gives one of so many cores to a harness that is ready, or is Idle; Spend must follow.
// Each further core that a harness has at once costs it more processes, so it gets no more than its share.
func (t *Turns) Next(cores int, ready func(harness int) bool) int {
	next, shares := Idle, t.shares()
	isFull := func(i int) bool { return float64(t.harnesses[i].cores) >= shares[i]*float64(cores) }
	for i, h := range t.harnesses {
		switch {
		case h.ended || !ready(i):
		case next == Idle, isFull(next) && !isFull(i), isFull(next) == isFull(i) && h.clock < t.harnesses[next].clock:
			next = i
		}
	}
	if next != Idle {
		t.harnesses[next].cores++
	}
	return next
}

// Spend records a turn and the worth of what it found.
func (t *Turns) Spend(harness int, cost time.Duration, gain float64) {
	h, seconds := &t.harnesses[harness], cost.Seconds()
	h.cores--
	if h.ended {
		return
	}
	h.total += seconds
	fade := math.Exp2(-seconds / max(0.5, h.total/16))
	h.gain, h.spent = h.gain*fade+gain, h.spent*fade+seconds
	h.clock += seconds / t.shares()[harness]
}

// End gives a harness no more turns.
func (t *Turns) End(harness int) { t.harnesses[harness].ended = true }
