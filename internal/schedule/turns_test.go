package schedule

import (
	"testing"
	"time"

	"lurcher/internal/program"
)

func TestAJobThatRanOutOfTimeWaitsForNewInputsAndThenGoesOn(t *testing.T) {
	f := newFixture(Yield, 100, 100)
	slow := f.add(1, 1)
	first := f.queue.Next()
	f.queue.Resume(first, []Goal{{Aim: RetakeSide, Event: 7, Worth: 1}}, 42)
	f.queue.Done(first, false)
	if fresh := f.add(2, 3); f.queue.Next().Entry != fresh {
		t.Error("a new input waits for the poor goals of an old one")
	}
	second := f.queue.Next()
	if second.Entry != slow || second.Depth != Quick || second.Digest != 42 || len(second.Left) != 1 || second.Left[0].Event != 7 {
		t.Fatalf("the second turn is %+v", second)
	}
	if f.queue.Done(second, false); f.queue.Len() != 1 {
		t.Errorf("%d jobs wait, want the one of the next pass", f.queue.Len())
	}
}

func TestAJobThatNeverFinishesRunsOutOfTurns(t *testing.T) {
	f := newFixture(Yield, 100)
	f.add(1, 1)
	turns := 0
	for job := f.queue.Next(); job != nil && turns <= maxTurns; job = f.queue.Next() {
		turns++
		f.queue.Resume(job, []Goal{{Owed: true, Worth: 1}}, 0)
	}
	if turns != maxTurns || f.queue.left != 0 {
		t.Errorf("%d turns, and %d goals still count as waiting", turns, f.queue.left)
	}
}

func TestGoalsLoseTheirTimeWhereAnswersDoNotHold(t *testing.T) {
	odds := NewOdds(&program.Manifest{Checks: make([]program.Check, 3), Funcs: make([]program.Func, 2)})
	odds.Record(Goal{ID: 2}, Blocked, time.Millisecond, 0)
	header, entropy := Goal{ID: 0, Function: 0}, Goal{ID: 1, Function: 1}
	for i := range 100 {
		odds.RecordReplay(header, i%2 == 0)
		odds.RecordReplay(entropy, i%50 == 0)
	}
	sound, astray := odds.Prospect(header, 0), odds.Prospect(entropy, 0)
	if !sound.Owed || astray.Owed || astray.Rate <= 0 || astray.Rate > sound.Rate/20 || astray.HardRate > sound.HardRate/20 {
		t.Errorf("where half hold: %+v; where few do: %+v", sound, astray)
	}
}
