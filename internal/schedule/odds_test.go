package schedule

import (
	"testing"
	"time"

	"lurcher/internal/program"
)

func oddsForChecks(count int) *Odds {
	return NewOdds(&program.Manifest{Checks: make([]program.Check, count)})
}

func TestOddsFavourTheHistoryThatHasPaid(t *testing.T) {
	const pairs = 100
	odds := oddsForChecks(2 * pairs)
	for id := range uint32(pairs) {
		impossible, blocked := Goal{ID: id}, Goal{ID: pairs + id}
		odds.Record(FailCheck, impossible, Impossible, time.Millisecond, 0)
		odds.Record(FailCheck, blocked, Blocked, time.Millisecond, 0)
		odds.Record(FailCheck, impossible, Impossible, time.Millisecond, 0)
		odds.Record(FailCheck, blocked, Blocked, time.Millisecond, float64(id%2))
	}
	barren, fruitful := odds.Rate(FailCheck, Goal{ID: 0}), odds.Rate(FailCheck, Goal{ID: pairs})
	if barren <= 0 || fruitful < 100*barren {
		t.Errorf("rates are %v after no gain and %v after a gain of half; want the first small, but not zero", barren, fruitful)
	}
}

func TestACheckOutranksAnAccessWithTheSameHistory(t *testing.T) {
	odds := NewOdds(&program.Manifest{Checks: make([]program.Check, 1), Sites: make([]program.Site, 1)})
	odds.Record(FailCheck, Goal{}, Blocked, time.Millisecond, 0)
	odds.Record(LeaveObject, Goal{}, Blocked, time.Millisecond, 0)
	if check, access := odds.Rate(FailCheck, Goal{}), odds.Rate(LeaveObject, Goal{}); check < 5*access {
		t.Errorf("the check promises %v, and the access %v", check, access)
	}
}

func TestOddsChargeAGoalItsOwnCost(t *testing.T) {
	odds := oddsForChecks(3)
	odds.Record(FailCheck, Goal{ID: 0}, Blocked, time.Millisecond, 0)
	odds.Record(FailCheck, Goal{ID: 1}, Blocked, 100*time.Millisecond, 0)
	if ratio := odds.Rate(FailCheck, Goal{ID: 0}) / odds.Rate(FailCheck, Goal{ID: 1}); ratio < 99 || ratio > 101 {
		t.Errorf("the cheap goal promises %v times the dear one, want 100", ratio)
	}
	if odds.Owed(FailCheck, Goal{ID: 1}, time.Hour) || !odds.Owed(FailCheck, Goal{ID: 2}, 0) {
		t.Error("only the third check is untried")
	}
}

func TestEachUndecidedGoalIsOwedOneQuestionToZ3WithinItsShare(t *testing.T) {
	odds, first, second := oddsForChecks(2), Goal{ID: 0}, Goal{ID: 1}
	odds.Record(FailCheck, first, Undecided, time.Millisecond, 0)
	odds.Record(FailCheck, second, Undecided, time.Millisecond, 0)
	odds.RecordHard(FailCheck, first, time.Second, 0)
	if odds.Owed(FailCheck, first, time.Hour) || odds.Owed(FailCheck, second, 2*time.Second) || !odds.Owed(FailCheck, second, time.Minute) {
		t.Error("only the second goal is owed Z3, and only once Z3 is within its share again")
	}
}

func TestAnUndecidedGoalKeepsItsChanceWithZ3(t *testing.T) {
	odds, goal := oddsForChecks(1), Goal{}
	for range 1000 {
		odds.Record(FailCheck, goal, Undecided, 10*time.Millisecond, 0)
	}
	before := odds.Rate(FailCheck, goal)
	if before != odds.HardRate(FailCheck, goal) {
		t.Errorf("rate = %v, want that of Z3, which has not been asked", before)
	}
	for range 1000 {
		odds.RecordHard(FailCheck, goal, 100*time.Millisecond, 0)
	}
	if after := odds.Rate(FailCheck, goal); after > before/10 {
		t.Errorf("rate went from %v to %v, though Z3 kept failing", before, after)
	}
}
