package campaign

import "testing"

func TestHeadroomLeadsToBugsThatNoEdgeDoes(t *testing.T) {
	r := newRig(t, "headroom.c")
	r.plant([]byte("i<a><b><c>"), []byte("nname\nrest"), []byte("d(((x"))
	got := r.run(mutating(), func(o outcome) bool { return len(o.findings) == 3 })
	wantFunctions(t, got, "deep_nesting", "long_name", "many_items")
	if got.stats.Corpus > 200 {
		t.Errorf("the corpus has %d inputs for a program of a few accesses", got.stats.Corpus)
	}
}
