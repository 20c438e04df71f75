package campaign

import "testing"

func TestUnstableEdgesDoNotFillTheCorpus(t *testing.T) {
	got := newRig(t, "unstable.c").run(mutating(), func(o outcome) bool { return o.stats.Execs > 1000 })
	if got.stats.Corpus != 1 {
		t.Errorf("the corpus has %d inputs, want only the seed", got.stats.Corpus)
	}
}

func TestMutationFindsWhatNoCoverageLeadsTo(t *testing.T) {
	r := newRig(t, "unmarked.c")
	r.plant([]byte{1, 0}, []byte{0, 1})
	got := r.run(mutating(), func(o outcome) bool { return len(o.findings) == 2 })
	wantFunctions(t, got, "combination", "too_long")
}
