package schedule

import (
	"math"
	"sync"
	"time"
)

// Source is what a stage's time and finds are put down to.
type Source uint8

// The sources. Mutation and solving split the cores by what each has lately found.
const (
	Upkeep Source = iota
	Mutation
	Solving
	sources
)

// Budget is a stage's claim on the cores, whenever it has work.
type Budget struct {
	Source Source
	// Part is its share of all the time for upkeep, and else its weight among the stages of its source.
	Part float64
	// Optional work does not keep a session going.
	Optional bool
}

// Each source keeps a floor, so that it can show that it pays again.
const solvingFloor, mutationFloor = 0.15, 0.15

// The answers of Next that are not a stage.
const (
	// Idle means that no stage has work, but a job under way may make some.
	Idle = -1
	// Done means that no job is under way either.
	Done = -2
)

// Share divides the cores between stages.
type Share struct {
	budgets []Budget

	mu sync.Mutex
	// clock is each stage's time divided by its share; the least goes next.
	clock []float64
	// weight sums, by source, the parts of the stages that had work when last asked.
	weight      [sources]float64
	gain, spent [sources]float64 // they fade together
	total       [sources]time.Duration
	busy        int
}

// NewShare starts with no time spent. Stages are known by their places in budgets.
func NewShare(budgets []Budget) *Share {
	return &Share{budgets: budgets, clock: make([]float64, len(budgets))}
}

// Next chooses among the stages that have work; Spend must follow. ready must not block.
func (s *Share) Next(ready func(stage int) bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, needed := Idle, s.busy > 0
	s.weight = [sources]float64{}
	for stage, budget := range s.budgets {
		if !ready(stage) {
			continue
		}
		s.weight[budget.Source] += budget.Part
		if needed = needed || !budget.Optional; next == Idle || s.clock[stage] < s.clock[next] {
			next = stage
		}
	}
	switch {
	case !needed:
		return Done
	case next != Idle:
		s.busy++
		for stage := range s.clock { // an idle stage saves up no claim
			s.clock[stage] = max(s.clock[stage], s.clock[next])
		}
	}
	return next
}

// Spend records a finished job and the worth of what it found.
func (s *Share) Spend(stage int, cost time.Duration, gain float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	source, seconds := s.budgets[stage].Source, cost.Seconds()
	s.busy--
	s.total[source] += cost
	// Finds grow rarer as a campaign ages, so its memory grows longer.
	fade := math.Exp2(-seconds / max(2, s.total[source].Seconds()/8))
	s.gain[source] = s.gain[source]*fade + gain
	s.spent[source] = s.spent[source]*fade + seconds
	s.clock[stage] += seconds / s.part(s.budgets[stage])
}

func (s *Share) part(budget Budget) float64 {
	if budget.Source == Upkeep {
		return budget.Part
	}
	// Squaring favours the better of the two more than in proportion.
	solving, mutating := square(s.rate(Solving)), square(s.rate(Mutation))
	part := min(max(solving/(solving+mutating), solvingFloor), 1-mutationFloor)
	switch {
	case s.weight[Solving] == 0 || s.weight[Mutation] == 0:
		part = 1
	case budget.Source == Mutation:
		part = 1 - part
	}
	return part * budget.Part / max(s.weight[budget.Source], budget.Part)
}

// rate is what a source has lately found in a second. The prior lets mutation,
// which is never out of work, win a drought.
func (s *Share) rate(source Source) float64 {
	prior := [sources]float64{Solving: 0.1, Mutation: 0.3}
	return (s.gain[source] + prior[source]) / (s.spent[source] + 0.05)
}

// Terms are what an attempt on a goal is held to.
type Terms struct {
	// Bar is the gain a second below which it is not worth its time.
	Bar float64
	// Spent is the time that all solving has taken.
	Spent time.Duration
}

// Terms sets the bar below what the next trace or round of mutation promises,
// because they exhaust their own chances too.
func (s *Share) Terms() Terms {
	const part = 0.4
	s.mu.Lock()
	defer s.mu.Unlock()
	best := s.rate(Solving)
	if s.weight[Mutation] > 0 {
		best = max(best, s.rate(Mutation))
	}
	return Terms{part * best, s.total[Solving]}
}

func square(x float64) float64 { return x * x }
