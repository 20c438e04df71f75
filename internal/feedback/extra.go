package feedback

import (
	"math/bits"

	"lurcher/internal/execute"
)

// extraCounters has a site for each counter that a harness keeps in the section
// __libfuzzer_extra_counters, whose level is the bucket of its count.
type extraCounters struct{ harness bool }

func (d extraCounters) Sites() int {
	if !d.harness {
		return 0
	}
	return execute.ExtraCounters
}

func (d extraCounters) Observe(run *execute.Run, show func(Feature)) {
	if !d.harness {
		return
	}
	for count := range run.ExtraCounts() {
		show(At(uint32(count.Edge-execute.FirstExtra), bits.TrailingZeros8(count.Bucket)))
	}
}

func (extraCounters) Mute(fuzzer Fuzzer, feature Feature) {
	edgeCounts{}.Mute(fuzzer, At(uint32(execute.FirstExtra), 0)+feature)
}
