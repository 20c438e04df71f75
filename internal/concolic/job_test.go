package concolic

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/testprog"
	"lurcher/internal/trace"
)

// triggered wants every check.
type triggered map[program.CheckID]bool

func (triggered) Wanted(program.CheckID) bool         { return true }
func (t triggered) Triggered(id program.CheckID) bool { return t[id] }

// traceFields is a job on fields.c that has solved nothing yet.
func traceFields(t *testing.T) *Job {
	t.Helper()
	build := testprog.Build(t, "testdata/fields.c", "-O1", "-fsanitize=fuzzer")
	tracer, err := trace.Start(execute.Target{Build: build}, trace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tracer.Close() })
	traced, err := tracer.Run([]byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return &Job{Job: new(schedule.Job), Path: &Path{Trace: traced}, engine: NewEngine(build.Manifest, triggered{}, Options{})}
}

func TestATraceGivesTheMutatorFieldsTokensAndHotBytes(t *testing.T) {
	j := traceFields(t)
	for _, event := range slices.Backward(j.Trace.Events) {
		if event.Kind == trace.Branch {
			j.blocked = append(j.blocked, j.Trace.Side(event, 1-event.Taken))
			break
		}
	}
	got, tag := j.hints(), binary.LittleEndian.AppendUint32(nil, 0xfeedc0de)
	hasToken := slices.ContainsFunc(got.Tokens, func(token []byte) bool { return slices.Equal(token, tag) })
	if !hasToken || !slices.Contains(got.Fields, mutate.Span{Offset: 4, Len: 4}) || !slices.Equal(got.Hot, []int{4, 5, 6, 7}) {
		t.Errorf("hints = %+v, want the tag's constant, field and bytes", got)
	}
}

func TestOnlyWrapAroundThatMattersGoesToZ3AtFirst(t *testing.T) {
	j := traceFields(t)
	for depth, want := range map[schedule.Depth]map[string]bool{
		schedule.Quick: {"hash": false, "allocate": true}, schedule.Thorough: {"hash": true, "allocate": true},
	} {
		j.Depth = depth
		got := map[string]bool{}
		for i, event := range j.Trace.Events {
			if event.Kind == trace.Check {
				got[j.engine.manifest.Checks[event.ID].Function] = j.deservesZ3(schedule.Goal{Event: i, ID: event.ID})
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("at depth %d (-want +got):\n%s", depth, diff)
		}
	}
}

func TestTriggeredChecksLoseTheirWeight(t *testing.T) {
	j := traceFields(t)
	before := slices.Max(*j.engine.blockWeights.Load())
	first := slices.IndexFunc(j.Trace.Events, func(event trace.Event) bool { return event.Kind == trace.Check })
	j.engine.checks.(triggered)[program.CheckID(j.Trace.Events[first].ID)] = true
	j.engine.Reweigh()
	if after := slices.Max(*j.engine.blockWeights.Load()); after == 0 || after >= before {
		t.Errorf("the weight went from %d to %d, with one check of several triggered", before, after)
	}
}

func TestATurnThatLeavesAVisitGivesNoVerdictAndIsNotTheFirstPass(t *testing.T) {
	j := traceFields(t)
	j.Entry = &corpus.Entry{Hash: "entry"}
	for _, left := range [][]schedule.Goal{{{Aim: schedule.FailCheck, Owed: true}}, nil} {
		j.visits, j.refuted, j.left = map[program.CheckID]int{0: 1}, map[program.CheckID]int{0: 1}, left
		j.engine.Book(j, nil)
		check, traced := j.engine.Progress().Checks[0], j.engine.Traced(j.Entry.Hash)
		if done := left == nil; traced != done || (check.Verdict == program.Infeasible) != done || check.Attempts > 1 {
			t.Errorf("with %d goals left, the check has %+v, and traced is %v", len(left), check, traced)
		}
	}
}
