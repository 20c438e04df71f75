package stage

import (
	"math"
	"slices"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
)

// mostClimbs bounds the headroom stage's climbs after a batch, and mostClimbRuns the runs of one.
const mostClimbs, mostClimbRuns = 8, 16

// climb is a step that has beaten a record.
type climb struct {
	step mutate.Step
	corpus.Advance
}

// climbsOf picks a few of the records that a step has beaten, the sought one first.
func climbsOf(step mutate.Step, set []corpus.Advance, sought execute.Gauge) (climbs []climb) {
	const most = 3
	for _, advance := range set {
		repeats := slices.ContainsFunc(climbs, func(c climb) bool { return c.Left == advance.Left })
		switch {
		case !advance.Beaten || advance.Left < 0:
		case advance.Gauge == sought:
			climbs = slices.Insert(climbs, 0, climb{step, advance})
		case len(climbs) < most && !repeats && advance.Gauge.Bound() != execute.Wrap:
			climbs = append(climbs, climb{step, advance})
		}
	}
	return climbs
}

// climb makes a step as often as would pass the bound, at the rate at which it has neared it.
// If the program stops that, it finds the most that the program allows.
func (m *measuring) climb(from *corpus.Holder, c climb) error {
	step, left, rate := c.step, float64(c.Left), float64(c.Before.Left-c.Left)/float64(c.step.Times)
	good, bad, failures := step.Times, step.Most(from.Data, m.session.MaxLen)+1, 0
	m.prepare(max(m.limit, 2*m.session.usualLimit))
	m.Fuzzer.Focus(c.Gauge)
	for runs, began := 0, time.Now(); runs < mostClimbRuns && left >= 0 && good+1 < bad && time.Since(began) < onceTime/4; runs++ {
		switch moved := good > c.step.Times; {
		case failures == 0:
			step.Times = good + 1 + int(left/rate)
		case failures == 1: // a right check allows one less
			step.Times = bad - 1
		case moved:
			step.Times = int(math.Sqrt(float64(good) * float64(bad)))
		case failures == 2:
			step.Times = good + 1
		default: // the step leads no further
			return nil
		}
		step.Times = min(max(step.Times, good+1), bad-1)
		nearer := left
		m.batch.Reset()
		m.addStep(from, step)
		err := m.runChildren(from, func(_ int, set []corpus.Advance) {
			if i := slices.IndexFunc(set, func(advance corpus.Advance) bool { return advance.Gauge == c.Gauge }); i >= 0 {
				nearer = float64(set[i].Left)
			}
		})
		if err != nil {
			return err
		}
		if nearer < left {
			good, left, rate = step.Times, nearer, (left-nearer)/float64(step.Times-good)
		} else {
			bad, failures = step.Times, failures+1
		}
	}
	return nil
}
