package schedule

import (
	"math"
	"slices"
	"testing"
	"time"

	"lurcher/internal/program"
)

// ladder is a program of two-way branches. Branch i has the sides 2i+1 and
// 2i+2, and the second reaches weights[i] checks.
func ladder(weights ...uint32) *program.Manifest {
	manifest := &program.Manifest{Edges: make([]program.Edge, 1), Checks: make([]program.Check, 2)}
	for i, weight := range weights {
		manifest.Edges = append(manifest.Edges, program.Edge{}, program.Edge{Weight: weight})
		manifest.Branches = append(manifest.Branches, program.Branch{
			Sides: []program.EdgeID{program.EdgeID(2*i + 1), program.EdgeID(2*i + 2)},
		})
	}
	return manifest
}

func entry(size int, edges ...program.EdgeID) *Entry {
	return &Entry{Data: make([]byte, size), Edges: edges, Cost: 100 * time.Microsecond}
}

type fixture struct {
	*Frontier
	corpus  *Corpus
	planner *Planner
	queue   *Queue
}

func newFixture(policy Policy, weights ...uint32) fixture {
	frontier := NewFrontier(ladder(weights...))
	planner := NewPlanner(frontier)
	return fixture{frontier, NewCorpus(frontier, 1), planner, NewQueue(policy, Paths, planner, 1)}
}

func (f fixture) add(entries ...*Entry) {
	for _, entry := range entries {
		f.corpus.Add(entry)
		f.queue.Add(entry)
	}
}

func noCallers(Visit) uint32 { return 0 }

func TestSaviorScoreIsTheDecayedMean(t *testing.T) {
	f := newFixture(Savior, 10, 30, 1000)
	seed := entry(1, 1, 3)
	f.add(seed)
	f.AddAttempts(4, 20)
	if got, want := f.SaviorScore(seed), (10+30*math.Exp(-1))/2; math.Abs(got-want) > 1e-4 {
		t.Errorf("score %v, want %v", got, want)
	}
	f.Cover(4)
	if got := f.SaviorScore(seed); got != 10 {
		t.Errorf("score %v after one side was covered, want 10", got)
	}
}

func TestPoliciesChooseDifferently(t *testing.T) {
	for policy, want := range map[Policy]int{Savior: 300, Yield: 300, Smallest: 5, Stalled: 100} {
		f := newFixture(policy, 1, 500, 1)
		f.add(entry(100, 1), entry(300, 3), entry(5, 5))
		if got := len(f.queue.Next().Input); got != want {
			t.Errorf("%s took the input of %d bytes, want %d", policy, got, want)
		}
	}
}

func TestTiesGoToInputsWithNewEdges(t *testing.T) {
	f := newFixture(Savior, 7, 7)
	f.corpus.Add(entry(1, 1))
	f.add(entry(2, 1), entry(3, 3))
	if got := len(f.queue.Next().Input); got != 3 {
		t.Errorf("took the input of %d bytes, want the one with a new edge", got)
	}
}

func TestScoresFollowCoverageAndAttempts(t *testing.T) {
	f := newFixture(Yield, 900, 100, 50)
	f.add(entry(1, 1), entry(2, 3), entry(3, 5))
	f.Cover(2)
	f.AddAttempts(4, 5)
	if got := len(f.queue.Next().Input); got != 3 {
		t.Errorf("took input %d, whose side is covered or has been tried", got)
	}
}

func TestReweighCountsOnlyTheGivenWeights(t *testing.T) {
	f := newFixture(Savior, 40)
	seed := entry(1, 1)
	f.add(seed)
	f.Reweigh([]uint32{3})
	if got := f.SaviorScore(seed); got != 3 {
		t.Errorf("score %v, want 3", got)
	}
}

func TestMutationPrefersNewEdgesAndSmallInputs(t *testing.T) {
	f := newFixture(Yield, 0, 0, 0)
	large, small, fresh := entry(5000, 1, 3), entry(10, 1, 3), entry(5000, 1, 5)
	f.add(large, small)
	picks := map[*Entry]int{}
	for range 300 {
		picked := f.corpus.Pick()
		picks[picked]++
	}
	if picks[small] < 3*picks[large] {
		t.Errorf("the small input had %d rounds, the large %d", picks[small], picks[large])
	}
	f.add(fresh)
	clear(picks)
	for range 40 {
		picked := f.corpus.Pick()
		picks[picked]++
	}
	if picks[fresh] < 25 {
		t.Errorf("the input with a new edge had %d of 40 rounds", picks[fresh])
	}
}

func TestMutationPrefersEdgesBesideManyChecks(t *testing.T) {
	f := newFixture(Yield, 0, 1<<20)
	plain, rich := entry(10, 1), entry(10, 3)
	f.add(plain, rich)
	picks := map[*Entry]int{}
	for range 1000 {
		picks[f.corpus.Pick()]++
	}
	if 2*picks[rich] < 3*picks[plain] {
		t.Errorf("the input beside the checks had %d rounds, the other %d", picks[rich], picks[plain])
	}
}

func TestATraceIsAnAttemptOnEachOpenSide(t *testing.T) {
	f := newFixture(Savior, 10, 10, 10)
	seed := entry(1, 1, 3, 4)
	f.add(seed)
	if sides := f.planner.Traced(seed); !slices.Equal(sides, []program.EdgeID{2}) || f.Attempts(2) != 1 || f.Attempts(6) != 0 {
		t.Errorf("sides %v, with %d attempts on the open one and %d off the path", sides, f.Attempts(2), f.Attempts(6))
	}
	if got, want := f.SaviorScore(seed), 10*math.Exp(-0.05); math.Abs(got-want) > 1e-4 {
		t.Errorf("score %v, want %v", got, want)
	}
}

func TestTraceLimitGrowsWithTheOpenSides(t *testing.T) {
	got := []time.Duration{TraceLimit(0, Quick), TraceLimit(1000, Quick), TraceLimit(1e6, Quick), TraceLimit(0, Thorough)}
	if want := []time.Duration{time.Second, 3 * time.Second, 5 * time.Second, 4 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("limits %v, want %v", got, want)
	}
}

func TestSidesPutsUncoveredBeforeRepeated(t *testing.T) {
	f := newFixture(Yield, 1, 100, 0)
	f.add(entry(1, 1, 3, 5, 6))
	visits := []Visit{{Event: 0, ID: 0}, {Event: 1, ID: 1}, {Event: 2, ID: 2, Taken: 1}, {Event: 3, ID: 2, Occurrence: 1}}
	uncovered, repeated := f.planner.Sides(visits, &Job{}, noCallers)
	if len(uncovered) != 2 || uncovered[0].Edge != 4 || uncovered[1].Edge != 2 {
		t.Errorf("uncovered goals %+v, want edges 4 and 2", uncovered)
	}
	if len(repeated) != 2 || repeated[0].Event != 3 || !repeated[0].Last {
		t.Fatalf("repeated goals %+v, want the loop's last visit first", repeated)
	}
	f.planner.Answered(repeated[0])
	if _, again := f.planner.Sides(visits, &Job{}, noCallers); len(again) != 1 || again[0].Event != 2 {
		t.Errorf("repeated goals %+v after one was answered", again)
	}
}

func TestCallersRaiseASideThatReachesNothingItself(t *testing.T) {
	f := newFixture(Yield, 20, 0)
	f.add(entry(1, 1, 3))
	uncovered, _ := f.planner.Sides([]Visit{{ID: 0}, {Event: 1, ID: 1}}, &Job{}, func(v Visit) uint32 { return v.ID * 500 })
	if uncovered[0].Edge != 4 {
		t.Errorf("goals %+v, want the side inside the helper first", uncovered)
	}
}

func TestRepeatedSidesRunOut(t *testing.T) {
	f := newFixture(Yield, 0)
	f.add(entry(1, 1, 2))
	tried := 0
	for range 20 {
		_, repeated := f.planner.Sides([]Visit{{}}, &Job{}, noCallers)
		for _, goal := range repeated {
			if f.planner.TryRepeated(goal) {
				tried++
			}
		}
	}
	if tried != tripleTries {
		t.Errorf("tried %d times, want %d", tried, tripleTries)
	}
}

func TestInfeasibleCheckIsRetriedWithBackOff(t *testing.T) {
	f := newFixture(Yield, 0)
	one := func(uint32) float32 { return 1 }
	early, late := 0, 0
	for path := range 2000 {
		goals := len(f.planner.Checks.Plan([]Visit{{ID: 1}}, &Job{}, one))
		if path < 1000 {
			early += goals
		} else {
			late += goals
		}
	}
	if early > 100 || late == 0 || late >= early {
		t.Errorf("tried on %d of the first thousand paths and %d of the second", early, late)
	}
	if len(f.planner.Checks.Plan([]Visit{{ID: 1, Context: 9}}, &Job{}, one)) != 1 {
		t.Error("not tried in a new context")
	}
	f.planner.Checks.Close(1)
	if len(f.planner.Checks.Plan([]Visit{{ID: 1, Context: 10}}, &Job{Depth: Thorough}, one)) != 0 {
		t.Error("tried after it was closed")
	}
}

func TestCheckInALoopIsTriedFirstAndLast(t *testing.T) {
	f := newFixture(Yield, 0)
	visits := make([]Visit, 1000)
	for i := range visits {
		visits[i].Event = i
	}
	goals := f.planner.Checks.Plan(visits, &Job{}, func(uint32) float32 { return 1 })
	if len(goals) > visitsPerGoal || goals[0].Event != 0 || goals[len(goals)-1].Event != 999 {
		t.Errorf("goals %+v", goals)
	}
}

func TestQueueDeepensAndThenEnds(t *testing.T) {
	f := newFixture(Yield, 0)
	f.add(entry(1, 1))
	f.queue.AddStone([]byte("stone"), &Job{}, Goal{Event: 4}, true)
	var depths []Depth
	for f.queue.Len() > 0 {
		job := f.queue.Next()
		depths = append(depths, job.Depth)
		f.queue.Done(job, false)
	}
	if want := []Depth{Quick, Quick, Thorough, Thorough, Paths, Paths}; !slices.Equal(depths, want) {
		t.Errorf("jobs at depths %v, want %v", depths, want)
	}
}

func TestStonesAreBoundedAndTheBestStay(t *testing.T) {
	f := newFixture(Yield, 0)
	f.queue.AddStone([]byte("best"), &Job{}, Goal{Last: true}, true)
	for range 3 * maxStones {
		f.queue.AddStone([]byte("x"), &Job{}, Goal{}, false)
	}
	if f.queue.Len() > maxStones || string(f.queue.Next().Input) != "best" {
		t.Errorf("%d stones wait, or the best was dropped", f.queue.Len())
	}
}

func TestShareFollowsYieldAboveAFloor(t *testing.T) {
	for _, fruitful := range []Work{Solve, Mutate} {
		var share Share
		for range 10000 {
			work, _ := share.Next(Ready{Solve: true, Mutate: true})
			gain := 0.0
			if work == fruitful {
				gain = 1
			}
			share.Spend(work, 10*time.Millisecond, gain)
		}
		part := share.Spent(fruitful).Seconds() / 100
		if part < 0.8 || part > 0.97 {
			t.Errorf("work %d finds everything and has %.2f of the time", fruitful, part)
		}
	}
}

func TestIdleWorkSavesUpNoClaim(t *testing.T) {
	var share Share
	run := func(ready Ready) {
		for range 1000 {
			work, _ := share.Next(ready)
			share.Spend(work, 10*time.Millisecond, 0)
		}
	}
	run(Ready{Mutate: true})
	run(Ready{Mutate: true, Sanitize: true})
	if got := share.Spent(Sanitize); got == 0 || got > 800*time.Millisecond {
		t.Errorf("sanitizing had %v of 10s", got)
	}
}
