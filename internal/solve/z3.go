package solve

import (
	"errors"
	"math"
	"slices"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/solve/search"
	"lurcher/internal/solve/smt"
)

const (
	maxZ3Rounds = 16
	damagePerZ3 = 64
	maxZ3Nodes  = 50_000
	// gatesPerMillisecond is more than Z3 turns into clauses, so a larger query is not worth asking.
	gatesPerMillisecond = 1000
	maxTidyBytes        = 256
	firstTryShare       = 4 // the incremental solver gets this part of the time
)

// askZ3Alone is the whole ladder in mode Z3.
func (j *job) askZ3Alone() {
	slice := j.Slice(j.task)
	j.askZ3(slice[:len(slice)-1])
}

// askZ3 solves the constraints and the given conditions. Each answer that breaks the path adds
// constraints and Z3 is asked again, on top of what it has already been told.
func (j *job) askZ3(given []expr.ID) {
	j.enter(RungZ3)
	s := j.solver
	left := s.options.SMTTimeout
	if s.options.Solver != Z3 {
		left *= j.budget.z3
	}
	allowed, query := left, smt.Query{Conditions: slices.Clone(given)}
	told, bounded := 0, map[int]bool{}
	for round := 0; round < maxZ3Rounds && left > 0 && s.z3Err == nil && !j.settled(); round++ {
		if !j.gather(j.constraints, maxZ3Nodes) && s.options.Solver != Z3 {
			return
		}
		j.express(j.constraints[told:])
		told = len(j.constraints)
		scopes := len(query.Conditions)
		query.Conditions = append(query.Conditions, j.conds...)
		query.Bytes = j.graph.Bytes(query.Conditions...)
		j.bound(&query, bounded)
		// Each condition is a scope, and opening one makes Z3 digest the last without a time limit.
		query.Conditions = append(query.Conditions[:scopes], j.graph.All(query.Conditions[scopes:]...))
		j.sync()
		if s.options.Solver != Z3 && smt.Gates(j.graph, query.Conditions) > gatesPerMillisecond*allowed.Milliseconds() {
			return
		}

		started := time.Now()
		query.Timeout = left
		answer := j.modestAnswer(&query)
		left -= time.Since(started)
		if answer.Verdict != smt.Sat {
			j.conflict = answer.Verdict == smt.Unsat
			return
		}
		if !j.adopt(&answer) || j.judge(damagePerZ3) {
			return
		}
	}
}

// bound adds to a query what is known of each byte that it reads, once.
func (j *job) bound(query *smt.Query, bounded map[int]bool) {
	g := j.graph
	for _, offset := range query.Bytes {
		if set := j.setAt(int32(offset)); !bounded[offset] && set != &search.AnyByte {
			bounded[offset] = true
			query.Conditions = append(query.Conditions, isIn(g, offset, set))
		}
	}
	if rules := smt.PastEndIsZero(g, query.Conditions...); rules != expr.True {
		query.Conditions = append(query.Conditions, rules)
	}
}

func (j *job) modestAnswer(query *smt.Query) smt.Answer {
	answer := j.z3Answer(query)
	if limit := j.modestLength(); answer.HasLength && uint64(answer.Length) > limit {
		modest := *query
		short := j.graph.Compare(expr.Ule, j.graph.Length(), j.graph.Const(64, limit))
		j.sync()
		modest.Conditions = append(slices.Clip(query.Conditions), short)
		if shorter := j.z3Answer(&modest); shorter.Verdict == smt.Sat {
			return shorter
		}
	}
	return answer
}

// z3Answer looks a query up, or gives it to the solver that starts fastest and then to the strongest.
func (j *job) z3Answer(query *smt.Query) smt.Answer {
	s := j.solver
	key := fingerprintOf(j.graph, query.Conditions)
	if answer, ok := s.memory.find(key, query.Timeout); ok {
		s.stats.Z3Remembered++
		return answer
	}
	try := *query
	try.Strategy, try.Timeout = smt.Incremental, query.Timeout/firstTryShare
	answer, err := s.check(&try)
	if answer.Verdict == smt.Unknown && err == nil {
		try.Strategy, try.Timeout = smt.Preprocess, query.Timeout-try.Timeout
		answer, _ = s.check(&try) // a lost query is counted, and remembered as unknown
	}
	s.memory.add(key, query.Timeout, answer)
	return answer
}

func (s *Solver) check(query *smt.Query) (smt.Answer, error) {
	s.stats.Z3Queries++
	answer, err := s.z3.Check(query)
	if errors.Is(err, smt.ErrUnavailable) {
		s.z3Err = err
	} else if err != nil {
		s.stats.Z3Lost++
	}
	return answer, err
}

// adopt makes Z3's answer the candidate, then takes back the changes that the constraints do not
// need: Z3 knows nothing of the seed. It reports whether the constraints hold.
func (j *job) adopt(answer *smt.Answer) bool {
	j.restart()
	size := int32(math.MaxInt32)
	if answer.HasLength {
		size = int32(answer.Length)
		j.setSize(size)
	}
	for _, b := range answer.Bytes {
		if int32(b.Offset) < size {
			j.setByte(int32(b.Offset), b.Value)
		}
	}
	if !j.satisfied() {
		return false
	}
	if j.check(1); !j.damage.full() && len(j.damage.soft) == 0 {
		return true
	}
	limit := j.work + j.budget.work
	for _, b := range answer.Bytes[:min(len(answer.Bytes), maxTidyBytes)] {
		offset, mark := int32(b.Offset), len(j.changes)
		if offset < j.size && j.work < limit && j.solver.options.Solver != Z3 {
			if j.setByte(offset, j.seedByte(offset)); !j.satisfied() {
				j.undo(mark)
			}
		}
	}
	return true
}
