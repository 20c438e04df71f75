package feedback

import (
	"math/bits"

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// edgeCounts has a site for each edge, whose level is the bucket of its count.
type edgeCounts struct{ edges int }

func (d edgeCounts) Sites() int { return d.edges }

func (edgeCounts) Observe(run *execute.Run, show func(Feature)) {
	for count := range run.Taken() {
		show(At(uint32(count.Edge), bits.TrailingZeros8(count.Bucket)))
	}
}

func (edgeCounts) Mute(fuzzer Fuzzer, feature Feature) {
	fuzzer.MarkSeen([]execute.Count{{Edge: program.EdgeID(feature.Site()), Bucket: feature.bit()}}, nil)
}
