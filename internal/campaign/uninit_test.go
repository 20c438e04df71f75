package campaign

import (
	"testing"

	"lurcher/internal/program"
)

func TestUsesOfUninitialisedMemoryThatNoSeedShowsAreFound(t *testing.T) {
	r := newRig(t, "unset.c")
	r.plant([]byte("twelve bytes"))
	got := r.run(Config{}, func(o outcome) bool { return len(o.findings) == 2 })
	wantFunctions(t, got, "behind_tag", "same_path")
	for function, finding := range got.findings {
		if finding.Kind != program.Uninitialised || finding.FoundBy == "seed" {
			t.Errorf("%s: %s, found by %s", function, finding.Kind, finding.FoundBy)
		}
	}
}
