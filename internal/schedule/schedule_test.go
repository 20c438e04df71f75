package schedule

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// ladder is a program of two-way branches. Branch i has the sides 2i+1 and
// 2i+2, and the second reaches weights[i] checks.
func ladder(weights ...uint32) *program.Manifest {
	manifest := &program.Manifest{Edges: make([]program.Edge, 1), Checks: []program.Check{{Kind: program.Shift}, {Kind: program.Shift}}}
	for i, weight := range weights {
		manifest.Edges = append(manifest.Edges, program.Edge{}, program.Edge{Weight: weight})
		manifest.Branches = append(manifest.Branches, program.Branch{
			Sides: []program.EdgeID{program.EdgeID(2*i + 1), program.EdgeID(2*i + 2)},
		})
	}
	return manifest
}

type fixture struct {
	*Frontier
	corpus  *corpus.Corpus
	planner *Planner
	queue   *Queue
	closed  map[program.CheckID]bool
}

// noDisk suits a corpus that fits in memory.
type noDisk struct{ corpus.Disk }

func (noDisk) AddInput(data []byte) (string, bool, error) { return store.Hash(data), true, nil }

func newFixture(policy Policy, weights ...uint32) fixture {
	frontier, closed := NewFrontier(ladder(weights...)), map[program.CheckID]bool{}
	planner := NewPlanner(frontier, func(id program.CheckID) bool { return !closed[id] })
	return fixture{frontier, corpus.New(noDisk{}, 1<<20, len(frontier.edges), frontier.Worth), planner, NewQueue(policy, Paths, planner, 1), closed}
}

// add queues an input of the given size that covers the edges.
func (f fixture) add(size int, edges ...uint32) *corpus.Entry {
	newEdge := false
	for _, edge := range edges {
		newEdge = f.Cover(program.EdgeID(edge)) || newEdge
	}
	entry, _ := f.corpus.Add(make([]byte, size), edges, 100*time.Microsecond, newEdge)
	f.queue.Add(&Job{Entry: entry})
	return entry
}

func noCallers(Visit) uint32 { return 0 }

func TestSaviorScoreIsTheDecayedMean(t *testing.T) {
	f := newFixture(Savior, 10, 30, 1000)
	seed := f.add(1, 1, 3).Sites()
	f.RaiseAttempts(4, 20)
	if got, want := f.Outlook(seed).Savior, (10+30*math.Exp(-1))/2; math.Abs(got-want) > 1e-4 {
		t.Errorf("score %v, want %v", got, want)
	}
	f.Cover(4)
	if got := f.Outlook(seed).Savior; got != 10 {
		t.Errorf("score %v after one side was covered, want 10", got)
	}
}

func TestPoliciesChooseDifferently(t *testing.T) {
	for policy, want := range map[Policy]int{Savior: 300, Yield: 300, Smallest: 5, Stalled: 100} {
		f := newFixture(policy, 1, 500, 1)
		f.add(100, 1)
		f.add(300, 3)
		f.add(5, 5)
		if got := f.queue.Next().Entry.Size(); got != want {
			t.Errorf("%s took the input of %d bytes, want %d", policy, got, want)
		}
	}
}

func TestTiesGoToInputsWithNewEdges(t *testing.T) {
	f := newFixture(Savior, 7, 7)
	f.Cover(1)
	f.add(2, 1)
	f.add(3, 3)
	if got := f.queue.Next().Entry.Size(); got != 3 {
		t.Errorf("took the input of %d bytes, want the one with a new edge", got)
	}
}

func TestScoresFollowCoverageAndAttempts(t *testing.T) {
	f := newFixture(Yield, 900, 100, 50)
	f.add(1, 1)
	f.add(2, 3)
	f.add(3, 5)
	f.Cover(2)
	f.RaiseAttempts(4, 5)
	if got := f.queue.Next().Entry.Size(); got != 3 {
		t.Errorf("took input %d, whose side is covered or has been tried", got)
	}
}

func TestReweighCountsOnlyTheGivenWeights(t *testing.T) {
	f := newFixture(Savior, 40)
	seed := f.add(1, 1).Sites()
	f.Reweigh([]uint32{3})
	if got := f.Outlook(seed).Savior; got != 3 {
		t.Errorf("score %v, want 3", got)
	}
}

func TestATraceIsAnAttemptOnEachOpenSide(t *testing.T) {
	f := newFixture(Savior, 10, 10, 10)
	seed := f.add(1, 1, 3, 4).Sites()
	if sides := f.planner.Traced(seed); !slices.Equal(sides, []program.EdgeID{2}) || f.Attempts(2) != 1 || f.Attempts(6) != 0 {
		t.Errorf("sides %v, with %d attempts on the open one and %d off the path", sides, f.Attempts(2), f.Attempts(6))
	}
	if got, want := f.Outlook(seed).Savior, 10*math.Exp(-0.05); math.Abs(got-want) > 1e-4 {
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
	f.add(1, 1, 3, 5, 6)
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
	f.add(1, 1, 3)
	uncovered, _ := f.planner.Sides([]Visit{{ID: 0}, {Event: 1, ID: 1}}, &Job{}, func(v Visit) uint32 { return v.ID * 500 })
	if uncovered[0].Edge != 4 {
		t.Errorf("goals %+v, want the side inside the helper first", uncovered)
	}
}

func TestRepeatedSidesRunOut(t *testing.T) {
	f := newFixture(Yield, 0)
	f.add(1, 1, 2)
	tried := 0
	for range 20 {
		_, repeated := f.planner.Sides([]Visit{{}}, &Job{}, noCallers)
		for _, goal := range repeated {
			if f.planner.TryRepeated(goal) {
				tried++
			}
		}
	}
	if tried != retakeTries {
		t.Errorf("tried %d times, want %d", tried, retakeTries)
	}
}

func TestCheckInALoopIsTriedFirstAndLast(t *testing.T) {
	f := newFixture(Yield, 0)
	visits := make([]Visit, 1000)
	for i := range visits {
		visits[i].Event = i
	}
	goals := f.planner.Operations(FailCheck, visits, &Job{})
	if len(goals) > visitLimit(Quick) || goals[0].Event != 0 || goals[len(goals)-1].Event != 999 {
		t.Errorf("goals %+v", goals)
	}
}

func TestQueueDeepensAndThenEnds(t *testing.T) {
	f := newFixture(Yield, 0)
	f.add(1, 1)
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
	if f.queue.Len() > maxStones || string(f.queue.Next().Stone) != "best" {
		t.Errorf("%d stones wait, or the best was dropped", f.queue.Len())
	}
}

func TestMutationPrefersEdgesBesideManyChecks(t *testing.T) {
	f, random := newFixture(Yield, 0, 1<<20), rand.New(rand.NewPCG(1, 1))
	plain, rich := f.add(10, 1), f.add(11, 3)
	picks := map[*corpus.Entry]int{}
	for range 1000 {
		picks[f.corpus.Pick(random)]++
	}
	if 2*picks[rich] < 3*picks[plain] {
		t.Errorf("the input beside the checks had %d rounds, the other %d", picks[rich], picks[plain])
	}
}

func TestInfeasibleCheckIsRetriedWithBackOff(t *testing.T) {
	f := newFixture(Yield, 0)
	planned := func(context uint64, depth Depth) int {
		return len(f.planner.Operations(FailCheck, []Visit{{ID: 1, Context: context}}, &Job{Depth: depth}))
	}
	var tries [2]int
	for path := range 2000 {
		tries[path/1000] += planned(0, Quick)
	}
	if early, late := tries[0], tries[1]; early > 50 || late == 0 || late >= early {
		t.Errorf("tried on %d of the first thousand paths and %d of the second", early, late)
	}
	if planned(9, Quick) != 1 {
		t.Error("not tried in a new context")
	}
	if f.closed[1] = true; planned(10, Thorough) != 0 {
		t.Error("tried after it was closed")
	}
}
