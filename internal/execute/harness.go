package execute

import (
	"iter"

	"lurcher/internal/program"
)

// The counters of a harness's section __libfuzzer_extra_counters have the last ids of
// edges. A longer section is folded into them.
const (
	ExtraCounters                = 1 << 16
	FirstExtra    program.EdgeID = maxEdges - ExtraCounters
)

// ExtraCounts yields the extra counters that the run has set, in order.
func (r *Run) ExtraCounts() iter.Seq[Count] {
	return func(yield func(Count) bool) {
		for i, count := range r.extra {
			if count != 0 && !yield(Count{FirstExtra + program.EdgeID(i), buckets[count]}) {
				return
			}
		}
	}
}

// AddCrossed is like AddCustom, but for the harness's LLVMFuzzerCustomCrossOver, which
// joins input with a donor that is not empty.
func (b *Batch) AddCrossed(input, donor []byte, maxLen int, seed uint32) bool {
	capacity := max(maxLen, len(input), 1)
	if b.used+capacity+len(donor) > MaxInput || !b.add(input, capacity, seed) {
		return false
	}
	b.memory.slots[len(b.slots)-1].donorSize = uint64(len(donor))
	b.used += copy(b.memory.data[b.used:], donor)
	return true
}
