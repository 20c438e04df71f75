package campaign

import (
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// maxWaitingStones bounds the stones that wait for the sanitize program.
const maxWaitingStones = 64

// solveUncovered looks for an input that takes a side that none has taken.
func (s *solving) solveUncovered(goal schedule.Goal, effort solve.Effort) error {
	b := s.board
	b.Lock()
	covered := b.frontier.Covered(goal.Edge)
	b.Unlock()
	if covered {
		return nil
	}
	cond := s.trace.Side(s.trace.Events[goal.Event], goal.Side)
	result := s.ask(goal.Event, solve.Task{Goal: cond, Effort: effort, Relax: effort == solve.Low})
	switch result.Status {
	case solve.Sat:
		s.reasons[goal.Edge] = store.Diverged
	case solve.Unsat:
		s.reasons[goal.Edge] = store.Unsat
	default:
		s.reasons[goal.Edge] = store.Unknown
		s.postpone(goal, effort, func(effort solve.Effort) error { return s.solveUncovered(goal, effort) })
	}
	flipped := false
	for _, answer := range s.readings(result) {
		var status execute.Status
		took := false
		kept, err := s.replay(answer, func(run *execute.Run) {
			took, status = run.Counters[goal.Edge] != 0, run.Status
		})
		if err != nil {
			return err
		}
		flipped = flipped || took
		if took && status == execute.Crashed {
			// No entry will cover the side, yet it needs no more answers. What
			// lies between it and the crash is still worth a trace.
			b.Lock()
			b.frontier.Cover(goal.Edge)
			b.Unlock()
		}
		// A goal-only answer that missed may have been stopped by a checksum or
		// the like, which a trace of its own can mend.
		if !kept && (status == execute.Crashed && took || s.job.Depth > schedule.Quick && s.job.Entry != nil) {
			s.addStone(answer, schedule.Goal{Event: -1, Branch: goal.Branch}, took)
		}
	}
	if flipped && !result.Relaxed {
		s.totals.Flipped++
	} else if !flipped && !result.GoalUnsat {
		s.blocked = append(s.blocked, cond)
	}
	return nil
}

// solveRepeated flips a covered side in a context, or at an occurrence, where no
// trace has taken it. An answer that covers nothing new becomes a stone.
func (s *solving) solveRepeated(goal schedule.Goal, effort solve.Effort) error {
	b := s.board
	b.Lock()
	due := effort != solve.Low || b.planner.TryRepeated(goal)
	b.Unlock()
	if !due {
		return nil
	}
	cond := s.trace.Side(s.trace.Events[goal.Event], goal.Side)
	// A model's branch may offer a word that fits only once the text is realigned.
	narrow := isNarrow(s.trace.Graph, cond)
	isOffer := narrow && goal.Edge == program.NoEdge && effort == solve.Low
	result := s.ask(goal.Event, solve.Task{Goal: cond, Effort: effort, Relax: isOffer})
	if result.Status == solve.Unknown && (s.NoMutate || s.job.Depth > schedule.Quick) {
		goal.Tries += 4 // behind every goal that aims at something new
		s.postpone(goal, effort, func(effort solve.Effort) error { return s.solveRepeated(goal, effort) })
	}
	answers := result.Inputs
	if narrow { // any other answer changes a delimiter for its own sake
		answers = s.readings(result)
	}
	if result.Status == solve.Sat {
		b.Lock()
		b.planner.Answered(goal)
		b.Unlock()
	} else if len(answers) > 0 {
		answers = answers[:len(answers)-1]
	}
	for _, answer := range answers {
		ended := false
		kept, err := s.replay(answer, func(run *execute.Run) { ended = run.Status == execute.Exited })
		if err != nil {
			return err
		}
		if !kept && ended {
			s.addStone(answer, s.onBehalf(goal), narrow)
		}
	}
	if result.Status != solve.Sat {
		return nil
	}
	if err := s.accumulate(goal, result.Inputs[0]); err != nil {
		return err
	}
	return s.stretchLoop(goal, cond)
}

// onBehalf credits a model's goal to the program's next branch, if that has an uncovered
// side. All models share one branch, whose stones would soon count for nothing.
func (s *solving) onBehalf(goal schedule.Goal) schedule.Goal {
	const lookAhead = 4
	if goal.Edge != program.NoEdge {
		return goal
	}
	b, later := s.board, s.trace.Events[goal.Event+1:]
	b.Lock()
	defer b.Unlock()
	isOpen := func(edge program.EdgeID) bool { return edge != program.NoEdge && !b.frontier.Covered(edge) }
	for _, event := range later[:min(len(later), lookAhead)] {
		if event.Kind == trace.Branch && slices.ContainsFunc(b.manifest.Branches[event.ID].Sides, isOpen) {
			goal.Branch, goal.Last = program.BranchID(event.ID), true
			break
		}
	}
	return goal
}

// accumulate runs the answers so far for one side all at once. A count of matches
// depends on the input only through branches, so no single answer moves it far.
func (s *solving) accumulate(goal schedule.Goal, answer []byte) error {
	if goal.Edge == program.NoEdge || len(answer) != len(s.job.Input) {
		return nil
	}
	merged := s.merged[goal.Edge]
	if merged == nil {
		s.merged[goal.Edge] = slices.Clone(answer)
		return nil
	}
	for i, c := range answer {
		if c != s.job.Input[i] {
			merged[i] = c
		}
	}
	_, err := s.replay(merged, nil)
	return err
}

// readings returns the inputs to run for a result with one answer: that answer last,
// and before it the realigned ones, which keep more of the seed's meaning.
func (s *solving) readings(result solve.Result) [][]byte {
	if len(result.Inputs) == 0 {
		return nil
	}
	return append(realigned(s.job.Input, result.Inputs[0]), result.Inputs[0])
}

func (s *solving) addStone(input []byte, goal schedule.Goal, narrow bool) {
	if s.SeedsOnly || len(input) > max(s.MaxLen, len(s.job.Input)) {
		return
	}
	b := s.board
	b.Lock()
	defer b.Unlock()
	input = slices.Clone(input)
	b.queue.AddStone(input, s.job, goal, narrow)
	// A new order of old edges can be a use after free. Mutation samples such runs itself.
	if s.NoMutate && b.suspects.unsanitized() < maxWaitingStones {
		b.suspects.others = append(b.suspects.others, suspect{input, fromSolver})
	}
	b.changed.Broadcast()
}

// isNarrow reports whether a condition asks for an equality, which chance seldom gives.
func isNarrow(g *expr.Graph, cond expr.ID) bool {
	node := g.Node(cond)
	if node.Op == expr.And {
		return g.Node(node.A).Op == expr.Eq || isNarrow(g, node.B)
	}
	return node.Op == expr.Eq && node.From >= 8 || node.Op == expr.FEq
}
