// Package schedule turns what a campaign has observed into its next job: which
// input to mutate, which to trace, which goals of a trace to solve, and how to
// share the cores between them. It does no I/O and reads no clock, and nothing
// in it is safe for concurrent use.
package schedule

import (
	"time"

	"lurcher/internal/program"
)

// Entry is an input of the corpus. The exported fields do not change once it
// has been added, except through Corpus.Shrink.
type Entry struct {
	Hash string
	Data []byte
	// Edges lists the edges that the input covers.
	Edges []program.EdgeID
	// Cost is the time of one run of the fuzz program.
	Cost time.Duration
	// NewEdge is set if the input was the first to cover an edge.
	NewEdge bool

	// open lists the branches on the input's path that had an uncovered side
	// when it was last scored.
	open []program.BranchID
	// rounds counts the mutation rounds spent on the input, and finds the
	// entries that they gave.
	rounds, finds uint32
	weight        float32
}

// bulk ranks the entries that cover one edge: the least is mutated for it. The
// constants keep noise in the cost, and a few bytes of length, from deciding.
func (e *Entry) bulk() float64 {
	return float64(e.Cost+20*time.Microsecond) * float64(len(e.Data)+32)
}
