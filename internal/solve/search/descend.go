package search

import (
	"math"
	"slices"

	"lurcher/internal/solve/jit"
)

// strategy says which distances count, and what a move may cost.
type strategy uint8

const (
	// careful approaches one false conjunct, but never breaks more weight than it mends.
	careful strategy = iota
	// forceful approaches one false conjunct whatever else breaks; later climbs mend that.
	forceful
	// joint lowers the sum of all distances.
	joint
)

const (
	maxRounds     = 24 // of one climb, which could otherwise zigzag through the whole budget
	stallsPerKick = 3
	kicksPerStart = 4
)

// score ranks candidates; less is better.
type score struct{ first, second, third uint64 }

func (a score) less(b score) bool {
	if a.first != b.first {
		return a.first < b.first
	}
	return a.second < b.second || a.second == b.second && a.third < b.third
}

// descent is a local search on an objective. Between steps every candidate in the columns equals point.
type descent struct {
	*Searcher
	objective objective
	finder    fieldFinder

	steps      int // left
	point      []byte
	score      score // of point
	falseCount int   // conjuncts, at point
	best       []byte
	bestCount  int

	strategy strategy
	focus    int     // the conjunct to approach
	fields   []field // those that moves may change
	batch    batch
}

// Descend searches from the input's own point for at most that many steps, of
// up to jit.Batch candidates each, or until it has that many answers.
func (s *Searcher) Descend(steps, answers int) Result {
	d := &s.descent
	s.want(answers)
	if s.build(distanceKernel); d.objective.never {
		return Result{Status: Exhausted}
	}
	s.load()
	d.begin(steps)
	for stalls := 0; !d.done(); {
		if d.falseCount == 0 {
			d.leaveAnswer()
			continue
		}
		d.focus = d.randomFalseConjunct()
		if d.climb(careful) || d.done() {
			continue
		}
		c := &d.objective.conjuncts[d.focus]
		d.setWeight(c, min(c.weight+1, maxWeight))
		stalls++
		d.escape(stalls)
	}
	if len(s.answers) == 0 {
		return Result{Status: GaveUp, Best: d.best}
	}
	return Result{Status: Found, Answers: s.answers}
}

func (d *descent) done() bool { return d.steps <= 0 || d.satisfied() }

func (d *descent) begin(steps int) {
	d.steps, d.focus, d.bestCount = steps, 0, math.MaxInt
	d.finder.reset(d.problem.Graph, &d.builder)
	d.point = append(d.point[:0], d.start...)
	d.batch.reset(len(d.point))
	for i := range d.objective.conjuncts {
		c := &d.objective.conjuncts[i]
		c.fields = span{}
		d.setWeight(c, 1)
	}
	d.pickClause(false)
	d.restart()
}

func (d *descent) setWeight(c *conjunct, weight uint64) {
	c.weight = weight
	d.machine.Set(c.weighted, weight)
}

func (d *descent) restart() {
	copy(d.point, d.start)
	for column, value := range d.point {
		d.machine.Fill(column, value)
	}
	d.batch.count = 1
	d.jump()
}

func (d *descent) randomFalseConjunct() int {
	skip := d.random.IntN(d.falseCount)
	return slices.IndexFunc(d.objective.conjuncts, func(c conjunct) bool {
		if c.distance != 0 {
			skip--
		}
		return skip < 0
	})
}

// escape tries ever more drastic ways out of a point that careful moves cannot improve.
func (d *descent) escape(stalls int) {
	switch kicks := stalls / stallsPerKick; {
	case stalls%stallsPerKick == 1:
		d.climb(forceful)
	case stalls%stallsPerKick == 2 && len(d.objective.conjuncts) > 1:
		d.climb(joint)
	case kicks%kicksPerStart == kicksPerStart-1:
		d.pickClause(true)
		d.restart()
	default:
		d.pickClause(true)
		d.kick()
	}
}

// pickClause chooses an alternative in each disjunction at random, or lets the nearest lead.
func (d *descent) pickClause(random bool) {
	for _, alternatives := range d.objective.disjunctions {
		var left, right uint64
		if random {
			left = -(d.random.Uint64() & 1)
			right = ^left
		}
		d.machine.Set(alternatives[0], left)
		d.machine.Set(alternatives[1], right)
	}
}

// leaveAnswer moves away from an answer in order to find another.
func (d *descent) leaveAnswer() {
	if len(d.objective.conjuncts) == 0 {
		d.steps = 0 // nothing depends on the free bytes
		return
	}
	d.aim(careful)
	d.kick()
}

func (d *descent) fieldsOf(c *conjunct) []field {
	if c.fields == (span{}) {
		c.fields = d.finder.find(c.id)
	}
	return d.finder.fields[c.fields.from:c.fields.to]
}

// aim collects the fields that a strategy may change, and scores the current point by it.
func (d *descent) aim(s strategy) {
	d.strategy, d.fields = s, d.fields[:0]
	var broken, total uint64
	for i := range d.objective.conjuncts {
		c := &d.objective.conjuncts[i]
		if c.distance != 0 {
			broken += c.weight
			total += min(c.distance, math.MaxUint64-total)
		}
		if i == d.focus || s == joint && c.distance != 0 {
			d.addFields(d.fieldsOf(c))
		}
	}
	d.score = d.rank(d.objective.conjuncts[d.focus].distance, broken, total)
}

// addFields skips repeats while the list is short; in a long one they hardly matter.
func (d *descent) addFields(fields []field) {
	const short = 32
	known := d.fields[:min(len(d.fields), short)]
	for _, f := range fields {
		if !slices.Contains(known, f) {
			d.fields = append(d.fields, f)
		}
	}
}

// rank scores a candidate by the focus's distance, the weight of the false conjuncts and the sum of all distances.
func (d *descent) rank(distance, broken, total uint64) score {
	switch {
	case d.strategy == joint:
		return score{total, broken, 0}
	case d.strategy == forceful:
		return score{distance, broken, total}
	case distance != 0: // reaching the focus pays for nothing else
		broken -= d.objective.conjuncts[d.focus].weight
	}
	return score{broken, distance, total}
}

// arrived reports whether the present strategy has nothing left to do.
func (d *descent) arrived() bool {
	return d.falseCount == 0 || d.strategy != joint && d.objective.conjuncts[d.focus].distance == 0
}

func (d *descent) climbing() bool { return !d.done() && !d.arrived() }

// refining is like climbing, but goes on after arrival so that a move overshoots no more than it must.
func (d *descent) refining() bool {
	return !d.done() && d.falseCount > 0
}

// climb makes improving moves until there is none, and reports whether it arrived.
func (d *descent) climb(s strategy) bool {
	if d.aim(s); len(d.fields) == 0 {
		d.steps = 0 // a false conjunct that no free byte reaches
	}
	for round := 0; round < maxRounds && d.climbing(); round++ {
		if !d.followGradient() && !d.sweepByte() && !d.movePairs() && !d.scatter() {
			break
		}
	}
	return d.arrived()
}

// batch is the candidates of one step, as changes to the columns.
type batch struct {
	count   int
	changed []int32 // columns
	marked  []bool  // by column
	scores  [jit.Batch]score

	distance, broken, total [jit.Batch]uint64
}

func (b *batch) reset(columns int) {
	b.count, b.changed = 0, b.changed[:0]
	b.marked = append(b.marked[:0], make([]bool, columns)...)
}

// setByte changes one byte of the candidate being made, to the nearest allowed value.
func (d *descent) setByte(column int32, value byte) {
	b := &d.batch
	if !b.marked[column] {
		b.marked[column], b.changed = true, append(b.changed, column)
	}
	if allowed := &d.allowed[column]; !allowed.Has(value) {
		value = allowed.nearestGoingRound(value)
	}
	d.machine.Column(int(column))[b.count] = value
}

func (d *descent) setField(f *field, value uint64) {
	for _, column := range f.columns[:f.size] {
		if byte(value) != d.point[column] {
			d.setByte(column, byte(value))
		}
		value >>= 8
	}
}

// evaluate runs and scores the batch, keeps any answers and returns the first of the best candidates.
func (d *descent) evaluate() int {
	b := &d.batch
	d.steps--
	d.run(b.count)
	d.machine.Outputs(d.objective.brokenOutput(), b.broken[:b.count])
	d.machine.Outputs(d.objective.totalOutput(), b.total[:b.count])
	d.machine.Outputs(d.focus, b.distance[:b.count])
	best := 0
	for i, broken := range b.broken[:b.count] {
		if broken == 0 && !d.satisfied() {
			d.record(i, false)
		}
		if b.scores[i] = d.rank(b.distance[i], broken, b.total[i]); b.scores[i].less(b.scores[best]) {
			best = i
		}
	}
	return best
}

// step moves to the batch's best candidate if that is an improvement, and returns its number or -1.
func (d *descent) step() int {
	best := d.evaluate()
	if d.batch.scores[best].less(d.score) {
		d.adopt(best)
	} else {
		best = -1
	}
	d.restoreColumns()
	return best
}

// jump moves to the batch's best candidate even if it is worse.
func (d *descent) jump() {
	d.adopt(d.evaluate())
	d.restoreColumns()
}

func (d *descent) adopt(candidate int) {
	for _, column := range d.batch.changed {
		d.point[column] = d.machine.Column(int(column))[candidate]
	}
	d.score, d.falseCount = d.batch.scores[candidate], 0
	for i := range d.objective.conjuncts {
		c := &d.objective.conjuncts[i]
		if c.distance = d.machine.Output(i, candidate); c.distance != 0 {
			d.falseCount++
		}
	}
	if d.falseCount <= d.bestCount {
		d.best, d.bestCount = append(d.best[:0], d.point...), d.falseCount
	}
}

func (d *descent) restoreColumns() {
	b := &d.batch
	for _, column := range b.changed {
		d.machine.Fill(int(column), d.point[column])
		b.marked[column] = false
	}
	b.count, b.changed = 0, b.changed[:0]
}
