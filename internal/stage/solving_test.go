package stage

import (
	"testing"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/corpus"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
)

func TestStalledPolicyWaitsForMutationToStall(t *testing.T) {
	age := time.Hour
	s := &Session{Age: func() time.Duration { return age }}
	s.Policy, s.Workers = schedule.Stalled, 1
	s.Engine = concolic.NewEngine(new(program.Manifest), nil, s.Options.Options)
	solving := newSolving(s)
	s.Engine.Queue.Add(&schedule.Job{Entry: new(corpus.Entry)})
	if (&Worker{session: s}).credit(FromMutation, 0); solving.Ready() {
		t.Error("solving is due just after a find")
	}
	if age += 2 * stallTime; !solving.Ready() {
		t.Error("solving is not due after a stall")
	}
}
