package engine

import (
	"strings"
	"testing"
)

// The campaign has no seeds, and the harness rejects what stands in for them.
func TestHarnessRejectsCountsAndCrosses(t *testing.T) {
	dir := workspace(t, nil)
	compile(t, dir, "testdata/verdicts.c", "-fsanitize=fuzzer")
	campaign := start(t, fuzz(t, dir, "--no-solve", "--", "./target"))
	campaign.await(t, "the findings", found(dir, "by_counters", "by_cross_over", "in_rejected"))
	campaign.stop()
	corpus := contents(dir, "out/corpus/*")
	if len(corpus) < 3 {
		t.Errorf("the corpus has %d inputs", len(corpus))
	}
	for _, input := range corpus {
		if len(input) < 9 || !strings.HasPrefix(string(input), "G") {
			t.Errorf("the corpus has the rejected input %q", input)
		}
	}
}
