package schedule

import (
	"testing"
	"time"
)

// spend runs jobs of 10 ms, and counts them by stage.
func spend(share *Share, jobs int, ready func(int) bool, fruitful int) map[int]int {
	counts := map[int]int{}
	for range jobs {
		stage, gain := share.Next(ready), 0.0
		if counts[stage]++; stage == fruitful {
			gain = 1
		}
		share.Spend(stage, 10*time.Millisecond, gain)
	}
	return counts
}

func always(int) bool { return true }

func TestShareFollowsYieldAboveAFloor(t *testing.T) {
	for fruitful := range 2 {
		share := NewShare([]Budget{{Source: Solving, Part: 1}, {Source: Mutation, Part: 1}})
		if jobs := spend(share, 10000, always, fruitful)[fruitful]; jobs < 8000 || jobs > 9700 {
			t.Errorf("stage %d finds everything and has %d of 10000 jobs", fruitful, jobs)
		}
	}
}

func TestStagesOfOneSourceSplitItsShare(t *testing.T) {
	share := NewShare([]Budget{{Source: Solving, Part: 1}, {Source: Mutation, Part: 3}, {Source: Mutation, Part: 1}})
	jobs := spend(share, 10000, always, 0)
	if mutation := jobs[1] + jobs[2]; mutation < 1400 || mutation > 1700 || jobs[1] < 5*jobs[2]/2 || jobs[1] > 7*jobs[2]/2 {
		t.Errorf("jobs = %v, want mutation's floor split three to one", jobs)
	}
}

func TestIdleStageSavesUpNoClaim(t *testing.T) {
	share := NewShare([]Budget{{Source: Mutation, Part: 1}, {Part: 0.04}})
	spend(share, 1000, func(stage int) bool { return stage == 0 }, -1)
	if jobs := spend(share, 1000, always, -1)[1]; jobs == 0 || jobs > 80 {
		t.Errorf("upkeep had %d of 1000 jobs", jobs)
	}
}

func TestOnlyAJobUnderWayOrNeededWorkKeepsASessionGoing(t *testing.T) {
	share := NewShare([]Budget{{Source: Solving, Part: 1}, {Part: 0.02, Optional: true}})
	only := func(wanted int) func(int) bool { return func(stage int) bool { return stage == wanted } }
	if share.Next(only(0)) != 0 || share.Next(only(-1)) != Idle {
		t.Error("a worker does not wait for the job under way")
	}
	if share.Spend(0, time.Millisecond, 0); share.Next(only(1)) != Done {
		t.Error("optional work keeps the session going")
	}
}
