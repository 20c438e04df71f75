package execute

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"lurcher/internal/program"
)

// Novelty is the set of ways in which a run differs from all that was seen.
type Novelty uint8

const (
	// NewEdge is an edge that was never taken.
	NewEdge Novelty = 1 << iota
	// NewCount is a known edge whose count falls in a new bucket.
	NewCount
	// NewFailure is the failure of a check that never failed.
	NewFailure
	// NewSuspicion is a suspicion that MarkKnown was not told of.
	NewSuspicion
)

// Run is one run of the fuzz program. It and its slices are valid until the
// Fuzzer's next run.
type Run struct {
	Outcome
	// Index is the input's place in the batch.
	Index int
	// Counters holds each edge's count.
	Counters []byte
	Failed   []Hit
	// Suspicions are in order, the known ones too.
	Suspicions []Suspicion
	// Readings are those of a measured run that MarkNearest does not leave out.
	Readings []Reading
	Novelty  Novelty
	// PathHash is equal for runs with the same edges in the same buckets.
	PathHash uint64
	// Rejected is set if a harness returned -1. Only a failure is then news.
	Rejected bool

	extra []byte
}

// Count is an edge and how often a run took it.
type Count struct {
	Edge program.EdgeID
	// Bucket has one bit for each of 1, 2, 3, 4-7, 8-15, 16-31, 32-127 and
	// 128-255 times. MarkSeen takes several bits at once.
	Bucket uint8
}

// AllBuckets makes an edge never new again, when given to MarkSeen.
const AllBuckets = 0xff

var buckets = func() (table [256]uint8) {
	for bit, least := range []int{1, 2, 3, 4, 8, 16, 32, 128} {
		for count := least; count < len(table); count++ {
			table[count] = 1 << bit
		}
	}
	return table
}()

// Taken yields the edges that the run took, in order.
func (r *Run) Taken() iter.Seq[Count] {
	return func(yield func(Count) bool) {
		counters := r.Counters
		for base := 0; base < len(counters); base += 8 {
			for word := wordAt(counters[base:]); word != 0; {
				shift := bits.TrailingZeros64(word) &^ 7
				edge := base + shift/8
				if edge != int(program.NoEdge) && !yield(Count{program.EdgeID(edge), buckets[byte(word>>shift)]}) {
					return
				}
				word &^= 0xff << shift
			}
		}
	}
}

func wordAt(data []byte) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

// Counts returns the edges that the run took, in order, in a new slice.
func (r *Run) Counts() []Count {
	var counts []Count
	for count := range r.Taken() {
		counts = append(counts, count)
	}
	return counts
}
