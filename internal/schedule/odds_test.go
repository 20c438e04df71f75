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
		odds.Record(impossible, Impossible, time.Millisecond, 0)
		odds.Record(blocked, Blocked, time.Millisecond, 0)
		odds.Record(impossible, Impossible, time.Millisecond, 0)
		odds.Record(blocked, Blocked, time.Millisecond, float64(id%2))
	}
	barren, fruitful := odds.Prospect(Goal{ID: 0}, 0).Rate, odds.Prospect(Goal{ID: pairs}, 0).Rate
	if barren <= 0 || fruitful < 100*barren {
		t.Errorf("rates are %v after no gain and %v after a gain of half; want the first small, but not zero", barren, fruitful)
	}
}

func TestACheckOutranksAnAddressWithTheSameHistory(t *testing.T) {
	odds := NewOdds(&program.Manifest{Checks: make([]program.Check, 1), Sites: make([]program.Site, 1)})
	odds.Record(Goal{}, Blocked, time.Millisecond, 0)
	odds.Record(Goal{Aim: MoveAddress}, Blocked, time.Millisecond, 0)
	if check, address := odds.Prospect(Goal{}, 0).Rate, odds.Prospect(Goal{Aim: MoveAddress}, 0).Rate; check < 5*address {
		t.Errorf("the check promises %v, and the address %v", check, address)
	}
}

func TestOddsChargeAGoalItsOwnCost(t *testing.T) {
	odds := oddsForChecks(3)
	odds.Record(Goal{ID: 0}, Blocked, time.Millisecond, 0)
	odds.Record(Goal{ID: 1}, Blocked, 100*time.Millisecond, 0)
	if ratio := odds.Prospect(Goal{ID: 0}, 0).Rate / odds.Prospect(Goal{ID: 1}, 0).Rate; ratio < 99 || ratio > 101 {
		t.Errorf("the cheap goal promises %v times the dear one, want 100", ratio)
	}
	if odds.Prospect(Goal{ID: 1}, time.Hour).Owed || !odds.Prospect(Goal{ID: 2}, 0).Owed {
		t.Error("only the third check is untried")
	}
}

func TestEachUndecidedGoalIsOwedOneQuestionToZ3WithinItsShare(t *testing.T) {
	odds, first, second := oddsForChecks(2), Goal{ID: 0}, Goal{ID: 1}
	odds.Record(first, Undecided, time.Millisecond, 0)
	odds.Record(second, Undecided, time.Millisecond, 0)
	odds.RecordHard(first, time.Second, 0)
	if odds.Prospect(first, time.Hour).Owed || odds.Prospect(second, 2*time.Second).Owed || !odds.Prospect(second, time.Minute).Owed {
		t.Error("only the second goal is owed Z3, and only once Z3 is within its share again")
	}
}

func TestAnUndecidedGoalKeepsItsChanceWithZ3(t *testing.T) {
	odds, goal := oddsForChecks(1), Goal{}
	for range 1000 {
		odds.Record(goal, Undecided, 10*time.Millisecond, 0)
	}
	before := odds.Prospect(goal, 0).Rate
	if before != odds.Prospect(goal, 0).HardRate {
		t.Errorf("rate = %v, want that of Z3, which has not been asked", before)
	}
	for range 1000 {
		odds.RecordHard(goal, 100*time.Millisecond, 0)
	}
	if after := odds.Prospect(goal, 0).Rate; after > before/10 {
		t.Errorf("rate went from %v to %v, though Z3 kept failing", before, after)
	}
}
