package campaign

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// traceFields is a job on fields.c that has solved nothing yet.
func traceFields(t *testing.T) *solving {
	t.Helper()
	target := newRig(t, "fields.c").target
	tracer, err := trace.Start(target, trace.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, tracer.Close()) })
	traced, err := tracer.Run(words(1, 2, 3), patience)
	must(t, err)
	return &solving{worker: &worker{campaign: &campaign{Config: Config{Target: target}}}, job: new(schedule.Job), trace: traced}
}

func TestATraceGivesTheMutatorFieldsTokensAndHotBytes(t *testing.T) {
	s := traceFields(t)
	for _, event := range slices.Backward(s.trace.Events) {
		if event.Kind == trace.Branch {
			s.blocked = append(s.blocked, s.trace.Side(event, 1-event.Taken))
			break
		}
	}
	got := s.hints()
	hasToken := slices.ContainsFunc(got.Tokens, func(token []byte) bool { return slices.Equal(token, words(0xfeedc0de)) })
	if !hasToken || !slices.Contains(got.Fields, mutate.Span{Offset: 4, Len: 4}) || !slices.Equal(got.Hot, []int{4, 5, 6, 7}) {
		t.Errorf("hints = %+v, want the tag's constant, field and bytes", got)
	}
}

func TestOnlyWrapAroundThatMattersGoesToZ3AtFirst(t *testing.T) {
	s := traceFields(t)
	for depth, want := range map[schedule.Depth]map[string]bool{
		schedule.Quick: {"hash": false, "allocate": true}, schedule.Thorough: {"hash": true, "allocate": true},
	} {
		s.job.Depth = depth
		got := map[string]bool{}
		for i, event := range s.trace.Events {
			if event.Kind == trace.Check {
				got[s.Target.Build.Checks[event.ID].Function] = s.deservesZ3(schedule.Goal{Event: i, ID: event.ID})
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("at depth %d (-want +got):\n%s", depth, diff)
		}
	}
}

func TestStalledPolicyWaitsForMutationToStall(t *testing.T) {
	config := &Config{Target: newRig(t, "stages.c").target, Policy: schedule.Stalled}
	b := newBoard(config, store.Stats{}, store.Progress{})
	b.add(&schedule.Entry{Hash: "one"}, fromMutation)
	// A find in the future stays recent however slow the machine is.
	if b.lastFind = b.lastFind.Add(time.Hour); b.solvingIsDue() {
		t.Error("solving is due just after a find")
	}
	if b.lastFind = time.Now().Add(-2 * stallTime); !b.solvingIsDue() {
		t.Error("solving is not due after a stall")
	}
}

func TestTriggeredChecksLoseTheirWeight(t *testing.T) {
	r := newRig(t, "stages.c")
	heaviest := func() uint32 {
		folder := r.lock()
		defer func() { must(t, folder.Close()) }()
		c, err := open(Config{Folder: folder, Target: r.target}, func(error) {})
		must(t, err)
		c.reweigh()
		return slices.Max(c.board.blockWeights)
	}
	before := heaviest()
	r.run(Config{NoMutate: true}, foundAll)
	if after := heaviest(); after == 0 || after >= before {
		t.Errorf("the weight went from %d to %d, with one check that cannot fail", before, after)
	}
}
