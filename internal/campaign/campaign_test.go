package campaign

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/concolic"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
)

var allBugs = []string{"behind_branch", "heap_index", "on_path", "shallow"}

func foundAll(o outcome) bool { return len(o.findings) == len(allBugs) }

func wantFunctions(t *testing.T, got outcome, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got.functions()); diff != "" {
		t.Fatalf("functions with findings (-want +got):\n%s", diff)
	}
}

func TestSolvingAloneFindsEveryBugAndEnds(t *testing.T) {
	r := newRig(t, "stages.c")
	got := r.run(solving(concolic.Options{}), nil)
	wantFunctions(t, got, allBugs...)
	kinds := map[string]program.Kind{
		"behind_branch": program.DivideByZero, "heap_index": program.Memory,
		"on_path": program.UnsignedOverflow, "shallow": program.Abort,
	}
	for function, finding := range got.findings {
		if finding.Kind != kinds[function] || finding.FoundBy != "solver" {
			t.Errorf("%s: %s found by %s, want %s by the solver", function, finding.Kind, finding.FoundBy, kinds[function])
		}
	}
	for _, onPath := range []string{"on_path", "heap_index"} {
		if got.findings[onPath].Seconds > got.findings["shallow"].Seconds {
			t.Errorf("a branch was solved before the check in %s", onPath)
		}
	}
	if got.stats.Mutation.Seconds != 0 || got.stats.Edges <= got.stats.SeedEdges {
		t.Errorf("stats = %+v, want new edges and no mutation", got.stats)
	}

	verdicts := map[string]program.Verdict{}
	for id, check := range got.progress.Checks {
		if c := r.target.Build.Checks[id]; c.Kind != program.Abort {
			verdicts[c.Function+" "+string(c.Kind)] = check.Verdict
		}
	}
	for check, want := range map[string]program.Verdict{
		"never_fails divide-by-zero": program.Infeasible, "behind_branch divide-by-zero": program.Triggered,
	} {
		if verdicts[check] != want {
			t.Errorf("%s is %q, want %q; all: %v", check, verdicts[check], want, verdicts)
		}
	}
}

func TestVerifyingStaysOnTheSeedsPaths(t *testing.T) {
	got := newRig(t, "stages.c").run(solving(concolic.Options{NoFlip: true, SeedsOnly: true}), nil)
	wantFunctions(t, got, "heap_index", "on_path", "shallow")
}

func TestNoVerifyOnlyFlipsBranches(t *testing.T) {
	got := newRig(t, "stages.c").run(solving(concolic.Options{NoVerify: true}), nil)
	if got.findings["shallow"] == nil || got.findings["on_path"] != nil {
		t.Errorf("found %v, want the abort but not the overflow that no branch points at", got.functions())
	}
}

func TestMutationAloneNeverTraces(t *testing.T) {
	got := newRig(t, "stages.c").run(mutating(), func(o outcome) bool { return o.findings["shallow"] != nil })
	if got.findings["shallow"].FoundBy != "mutation" || got.stats.Solver.Traces != 0 || got.stats.Execs == 0 {
		t.Errorf("found by %s, with stats %+v", got.findings["shallow"].FoundBy, got.stats)
	}
}

func TestEveryPolicyFindsEveryBugBesideMutation(t *testing.T) {
	for i, policy := range schedule.Policies {
		t.Run(string(policy), func(t *testing.T) {
			var config Config
			config.Policy, config.Workers = policy, 1+i%2
			got := newRig(t, "stages.c").run(config, foundAll)
			wantFunctions(t, got, allBugs...)
		})
	}
}

func TestResumeKeepsEverythingAndAddsToIt(t *testing.T) {
	r := newRig(t, "stages.c")
	first := r.run(solving(concolic.Options{}), nil)
	second := r.run(solving(concolic.Options{}), nil)
	for function, finding := range first.findings {
		if again := second.findings[function]; again == nil || again.ID != finding.ID || again.Seconds != finding.Seconds {
			t.Errorf("%s became %+v", function, again)
		}
	}
	for id, check := range first.progress.Checks {
		if again := second.progress.Checks[id]; again.Verdict != check.Verdict || again.Attempts < check.Attempts {
			t.Errorf("check %d went from %+v to %+v", id, check, again)
		}
	}
	a, b := first.stats, second.stats
	if b.Corpus < a.Corpus || b.Edges < a.Edges || b.Execs <= a.Execs || b.Seconds <= a.Seconds || b.SeedEdges != a.SeedEdges {
		t.Errorf("stats went from %+v to %+v", a, b)
	}
}

// partner offers one input, and keeps what it is sent.
type partner struct {
	sync.Mutex
	offer    []byte
	received [][]byte
}

func (p *partner) Export(input []byte) error {
	p.Lock()
	defer p.Unlock()
	p.received = append(p.received, slices.Clone(input))
	return nil
}

func (p *partner) Import(visit func(string, []byte) error) error {
	offer := p.offer
	if p.offer = nil; offer == nil {
		return nil
	}
	return visit("offer", offer)
}

func TestInputsTravelBothWaysWithAPartner(t *testing.T) {
	p := &partner{offer: words(1, 1, 0, 0, 0xa54ff53a, 0)}
	offer := p.offer
	r := newRig(t, "stages.c")
	wasSent := func(input []byte) bool {
		p.Lock()
		defer p.Unlock()
		return slices.ContainsFunc(p.received, func(sent []byte) bool { return bytes.Equal(sent, input) })
	}
	got := r.run(mutating(p), func(outcome) bool { return wasSent(offer) })
	if !wasSent(stagesSeed) || got.stats.Edges <= got.stats.SeedEdges {
		t.Errorf("the partner got %d inputs without the seed, or brought no edge: %+v", len(p.received), got.stats)
	}
}

func TestAProgramThatIgnoresItsInputIsNamed(t *testing.T) {
	got := newRig(t, "deaf.c").run(solving(concolic.Options{}), nil)
	if !slices.ContainsFunc(got.notes, func(note string) bool { return strings.Contains(note, "no branch depends on the seeds") }) {
		t.Errorf("notes = %q", got.notes)
	}
}
