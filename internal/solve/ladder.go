package solve

import (
	"math/rand/v2"
	"time"

	"lurcher/internal/expr"
)

// budget is what a task may spend, in steps and not seconds so that results repeat.
type budget struct {
	attempts, work   int // of inversion
	region, cases    int // nodes read as sums, and cases split off, to refute a task
	elimination      int // nodes evaluated to solve constraints over GF(2)
	compiledNodes    int
	quickEnumeration uint64 // candidates times instructions, before descent is tried
	enumeration      uint64 // and after
	descent          int    // steps times instructions
	z3               time.Duration
}

var budgets = [...]budget{
	Low:    {attempts: 4, work: 4 << 10, region: 64, cases: 4, elimination: 256 << 10, compiledNodes: 256, quickEnumeration: 1 << 20, enumeration: 1 << 20, descent: 2 << 10},
	Normal: {attempts: 12, work: 32 << 10, region: 192, cases: 16, elimination: 4 << 20, compiledNodes: 2048, quickEnumeration: 1 << 24, enumeration: 1 << 24, descent: 16 << 10, z3: 1},
	High:   {attempts: 64, work: 1 << 20, region: 768, cases: 256, elimination: 32 << 20, compiledNodes: 8192, quickEnumeration: 1 << 24, enumeration: 1 << 30, descent: 1 << 20, z3: 10},
}

// job is the state of the task being solved.
type job struct {
	*Path
	task        Task
	budget      *budget
	constraints []constraint // the goal's, then those of the path that candidates broke
	goalCount   int
	cases       []constraint // assumed for the time being, to refute one alternative
	casesLeft   int
	damage      damage
	answers     answers
	rung        Rung
	decidedBy   Rung
	rungStarted time.Duration
	source      rand.PCG
	random      *rand.Rand

	inversion
	sums
	compiled
}

// begin makes the goal the only constraint, and the seed the candidate.
func (j *job) begin(task Task) {
	s, prefix := j.solver, j.binding(task)
	j.task, j.budget, j.rung, j.rungStarted = task, &budgets[task.Effort], RungCache, time.Since(s.started)
	if j.indexed < prefix || len(j.nodes) < j.graph.Len() {
		j.sync()
		j.index(prefix)
		now := time.Since(s.started)
		s.stats.IndexTime += now - j.rungStarted
		j.rungStarted = now
	}
	j.open(position(prefix), false)
	j.restart()
	j.constraints, j.answers.count, j.answers.loosened, j.work = j.constraints[:0], 0, false, 0
	j.source.Seed(s.options.Seed, uint64(task.Goal)<<32|uint64(prefix))
	j.addGoal(task.Goal, true)
	j.goalCount = len(j.constraints)
}

func (j *job) run(task Task) Result {
	if j.begin(task); j.solver.options.Solver == Z3 {
		j.askZ3Alone()
	} else if !j.recall() {
		j.climb()
	}
	result := Result{Rung: j.rung}
	j.enter(RungCache)
	switch count := j.answers.count; {
	case count > 0:
		result = Result{Status: Sat, Inputs: j.answers.inputs[:count:count], Loosened: j.answers.loosened, Rung: j.decidedBy}
	case j.conflict:
		result.Status, result.GoalUnsat = Unsat, j.prefix == 0 || task.Goal == expr.False
	}
	j.remember(&result)
	return result
}

// enter charges the time since the last call to the rung being left.
func (j *job) enter(rung Rung) {
	now := time.Since(j.solver.started)
	j.solver.stats.Rungs[j.rung].Time += now - j.rungStarted
	j.rung, j.rungStarted = rung, now
}

// addGoal adds the conjuncts of a condition, or of its negation, as separate constraints.
func (j *job) addGoal(id expr.ID, holds bool) {
	if len(j.constraints) == 0 {
		j.visitStamp++
	}
	switch n := j.graph.Node(id); {
	case n.Op == expr.Not:
		j.addGoal(n.A, !holds)
	case (n.Op == expr.And && holds || n.Op == expr.Or && !holds) && j.shapeOf(id) == noShape:
		// An And is split only when it is to hold, an Or only when not, so one mark serves.
		if state := &j.nodes[id]; state.visitStamp != j.visitStamp {
			j.addGoal(n.A, holds)
			j.addGoal(n.B, holds)
			state.visitStamp = j.visitStamp
		}
	default:
		j.constraints = append(j.constraints, constraint{node: id, want: *truthRange(!holds, holds)})
	}
}

// settled reports whether there is nothing more to look for.
func (j *job) settled() bool {
	return j.conflict || j.answers.count >= max(j.task.Answers, 1) && !j.answers.loosened
}

// undecided reports whether the task still has neither an answer nor a proof.
func (j *job) undecided() bool { return !j.conflict && j.answers.count == 0 }

// climb takes turns between looking for an answer and for a proof, the cheapest means first: each
// failed candidate adds the constraint that a proof may need.
func (j *job) climb() {
	j.enter(RungRefute)
	if j.assumeGoal(); j.conflict {
		return
	}
	j.enter(RungInvert)
	if j.attempt(0); j.settled() {
		return
	}
	if j.undecided() {
		j.enter(RungRefute)
		j.deduce()
	}
	j.invert(1, earlyAttempts)
	if j.undecided() {
		j.enter(RungRefute)
		j.refuteByCases()
	}
	j.search()
	if j.undecided() && j.solver.options.Solver == All && j.budget.z3 > 0 {
		j.askZ3(nil)
	}
}

// search runs the dearer rungs. One is repeated only if there are new constraints.
func (j *job) search() {
	if j.undecided() {
		j.enumerate(j.budget.quickEnumeration)
	}
	enumerated, descended := len(j.constraints), 0
	if j.undecided() && enumerated == j.goalCount {
		// Inversion has not even met the goal, so more of it is the poorer bet.
		j.descendJointly()
		descended = len(j.constraints)
	}
	j.invert(earlyAttempts, j.budget.attempts+2*j.task.Answers)
	if j.undecided() && len(j.constraints) > enumerated {
		j.enter(RungRefute)
		j.deduce()
	}
	if !j.settled() && !j.answers.loosened && (len(j.constraints) > enumerated || j.answers.count > 0) {
		j.enumerate(j.budget.quickEnumeration)
	}
	if j.undecided() && len(j.constraints) > descended {
		j.descendJointly()
	}
	j.solveSystems()
	if j.undecided() && j.budget.enumeration > j.budget.quickEnumeration {
		j.enumerate(j.budget.enumeration)
	}
}

// solveSystems inverts several constraints at once. It comes late, so that a task that another
// means decides pays nothing for it.
func (j *job) solveSystems() {
	if !j.undecided() {
		return
	}
	last := j.rung
	j.enter(RungInvert)
	j.eliminate()
	if j.solveFloats(); j.undecided() {
		j.enter(last)
	}
}

// judge is called on a candidate that satisfies the constraints. It adds up to limit facts that
// the candidate breaks to them and returns false, or takes the candidate as an answer.
//
// Soft conditions become constraints only once an answer without them is in hand, so a conflict
// that involves one is never taken for a proof.
func (j *job) judge(limit int) bool {
	j.check(limit)
	d, found := &j.damage, &j.answers
	for _, offset := range d.bytes {
		d.hard = append(d.hard, j.byteConstraint(offset))
	}
	broken := d.hard
	if len(broken) == 0 {
		loosened := len(d.soft) > 0
		if found.count == 0 || found.loosened && !loosened {
			found.count, found.loosened, j.decidedBy = 0, loosened, j.rung
		}
		if loosened == found.loosened && found.count < max(j.task.Answers, 1) {
			found.add(j.Path)
		}
		broken = d.soft
	}
	for i := range broken {
		j.constraints = append(j.constraints, broken[i])
		j.narrow(broken[i].node, &broken[i].want, shallowDepth)
	}
	return len(broken) == 0
}

// satisfied reports whether the candidate meets every constraint.
func (j *job) satisfied() bool {
	for i := range j.constraints {
		if c := &j.constraints[i]; !c.want.Contains(j.value(c.node)) {
			return false
		}
	}
	return true
}
