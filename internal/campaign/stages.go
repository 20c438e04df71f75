package campaign

import (
	"cmp"
	"slices"
	"time"

	"lurcher/internal/schedule"
	"lurcher/internal/solve"
)

// jobTime bounds each stage of a job, by depth.
var jobTime = [...]time.Duration{
	schedule.Quick:    300 * time.Millisecond,
	schedule.Thorough: 2 * time.Second,
	schedule.Paths:    2 * time.Second,
}

// stage is the goals of one kind along a trace, the best first.
type stage struct {
	aim   schedule.Aim
	goals []schedule.Goal
	solve func(schedule.Goal, solve.Effort) error
	limit time.Duration
}

// hardGoal is a goal to try again with Z3.
type hardGoal struct {
	aim   schedule.Aim
	goal  schedule.Goal
	retry func(solve.Effort) error
}

func (s *solving) solveGoals() error {
	plan, limit := s.plan(), jobTime[s.job.Depth]
	for _, next := range []stage{
		{schedule.FailCheck, plan.checks, s.solveCheck, limit},
		{schedule.LeaveObject, plan.accesses, s.solveAccess, limit / 2},
		{schedule.TakeNewSide, plan.uncovered, s.solveUncovered, limit},
		{schedule.MoveAddress, plan.pins, s.solvePin, limit / 8},
		{schedule.RetakeSide, plan.repeated, s.solveRepeated, limit / 8},
	} {
		if err := s.solveStage(next); err != nil {
			return err
		}
	}
	return s.solveHardGoals()
}

// bar is the yield that an attempt must promise. Only the first pass has one, so
// what it leaves out is not lost. The board must be locked.
func (s *solving) bar() float64 {
	if s.job.Depth > schedule.Quick {
		return 0
	}
	return s.board.share.Bar()
}

func (s *solving) solveStage(stage stage) error {
	b, began := s.board, time.Now()
	s.aim = stage.aim
	for _, goal := range stage.goals {
		spent := time.Since(began)
		if s.ctx.Err() != nil || spent > 4*stage.limit {
			break
		}
		b.Lock()
		// An attempt that is owed is worth overrunning for.
		due := b.odds.Owed(stage.aim, goal, b.share.Spent(schedule.Solve)) ||
			(spent <= stage.limit || goal.Tries == 0) && b.odds.Rate(stage.aim, goal) >= s.bar()
		b.Unlock()
		if !due {
			continue
		}
		// The path serves every later goal too, so its cost is not this one's.
		s.path.extend(goal.Event)
		since, gain := time.Now(), s.gain
		s.outcome = schedule.Untried
		if err := stage.solve(goal, solve.Low); err != nil {
			return err
		}
		if s.outcome != schedule.Untried {
			b.Lock()
			b.odds.Record(stage.aim, goal, s.outcome, time.Since(since), s.gain-gain)
			b.Unlock()
		}
	}
	return nil
}

// postpone keeps a goal that the fast rungs could not settle.
func (s *solving) postpone(goal schedule.Goal, effort solve.Effort, retry func(solve.Effort) error) {
	if effort == solve.Low {
		s.hard = append(s.hard, hardGoal{s.aim, goal, retry})
	}
}

func (s *solving) solveHardGoals() error {
	slices.SortStableFunc(s.hard, func(a, b hardGoal) int { return cmp.Compare(a.goal.Tries, b.goal.Tries) })
	effort := solve.Normal
	if s.job.Depth == schedule.Paths && s.job.Entry != nil {
		effort = solve.High
	}
	b, began := s.board, time.Now()
	for _, hard := range s.hard {
		if s.ctx.Err() != nil || time.Since(began) > jobTime[s.job.Depth] {
			break
		}
		b.Lock()
		due := b.odds.Owed(hard.aim, hard.goal, b.share.Spent(schedule.Solve)) || b.odds.HardRate(hard.aim, hard.goal) >= s.bar()
		b.Unlock()
		if !due {
			continue
		}
		since, gain := time.Now(), s.gain
		s.outcome = schedule.Untried
		if err := hard.retry(effort); err != nil {
			return err
		}
		if s.outcome != schedule.Untried {
			b.Lock()
			b.odds.RecordHard(hard.aim, hard.goal, time.Since(since), s.gain-gain)
			b.Unlock()
		}
	}
	return nil
}
