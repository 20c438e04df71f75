// Package search looks for inputs that satisfy conditions by running them as
// compiled code on many candidates: all of a small domain, or a descent through a large one.
package search

import (
	"bytes"
	"math"
	"math/bits"
	"math/rand/v2"

	"lurcher/internal/expr"
	"lurcher/internal/solve/jit"
)

// Byte is an input byte that a search may change.
type Byte struct {
	Offset  uint32
	Allowed ByteSet // the empty set stands for all values
}

// Problem asks for values of the free bytes under which all conditions hold.
type Problem struct {
	Graph      *expr.Graph
	Conditions []expr.ID // enumeration is quickest with the least likely first
	Free       []Byte    // distinct offsets
	Input      []byte    // the starting point; it fixes the other bytes and the length
}

// Status says how a search ended.
type Status uint8

// The ends of a search.
const (
	GaveUp    Status = iota
	Found            // at least one answer
	Exhausted        // no allowed values of the free bytes will do
)

// Result is valid until the searcher's next call. A point has one value for each free byte, in order.
type Result struct {
	Status  Status
	Answers [][]byte // distinct points
	Best    []byte   // after a descent gave up, the point seen that broke the fewest conditions
}

// Options configures a Searcher.
type Options struct {
	Seed    uint64
	Backend jit.Backend
}

// Stats counts a searcher's work.
type Stats struct {
	Candidates uint64
	Steps      uint64 // batches of candidates
	jit.Stats
}

type kernelKind uint8

const (
	noKernel kernelKind = iota
	testKernel
	distanceKernel
)

// Searcher solves one problem after another, and allocates nothing once its
// buffers have grown. It is not safe for concurrent use.
type Searcher struct {
	source  *rand.PCG
	random  *rand.Rand
	machine *jit.Machine
	stats   Stats

	problem Problem
	offsets []uint32
	allowed []ByteSet // never empty
	start   []byte    // the input's values, moved into the allowed sets

	builder       jit.Builder
	built, loaded kernelKind
	never         bool // the test kernel is false whatever the free bytes are

	wanted      int
	answers     [][]byte
	answerBytes []byte
	outputs     [jit.Batch]uint64

	enumeration enumeration
	descent     descent
}

// New returns a searcher whose results depend only on the options' seed and the calls made.
func New(options Options) *Searcher {
	s := &Searcher{source: rand.NewPCG(0, 0), machine: jit.NewMachine(options.Backend)}
	s.random = rand.New(s.source)
	s.enumeration.Searcher, s.descent.Searcher = s, s
	s.Reseed(options.Seed)
	return s
}

// Reseed restarts the random choices.
func (s *Searcher) Reseed(seed uint64) { s.source.Seed(seed, 0x9e3779b97f4a7c15) }

// Stats returns the totals since New.
func (s *Searcher) Stats() Stats {
	s.stats.Stats = s.machine.Stats
	return s.stats
}

// Load sets the problem for the calls that follow. Its slices must not change until the next Load.
func (s *Searcher) Load(p Problem) {
	s.problem, s.built, s.loaded = p, noKernel, noKernel
	s.offsets, s.allowed, s.start = s.offsets[:0], s.allowed[:0], s.start[:0]
	for _, free := range p.Free {
		if free.Allowed.Empty() {
			free.Allowed = AnyByte
		}
		var value byte
		if int(free.Offset) < len(p.Input) {
			value = p.Input[free.Offset]
		}
		s.offsets, s.allowed = append(s.offsets, free.Offset), append(s.allowed, free.Allowed)
		s.start = append(s.start, free.Allowed.nearestGoingRound(value))
	}
}

// Domain is the number of points that the problem allows, or the greatest uint64 if there are more.
func (s *Searcher) Domain() uint64 {
	size := uint64(1)
	for i := range s.allowed {
		var high uint64
		if high, size = bits.Mul64(size, uint64(s.allowed[i].Len())); high != 0 {
			return math.MaxUint64
		}
	}
	return size
}

// Cost estimates the instructions that testing one candidate takes at most.
func (s *Searcher) Cost() int {
	s.build(testKernel)
	return s.builder.Cost()
}

func (s *Searcher) build(kind kernelKind) {
	if s.built == kind {
		return
	}
	s.built, s.loaded = kind, noKernel
	s.builder.Reset(s.problem.Graph, s.problem.Input, s.offsets)
	if kind == testKernel {
		s.buildTest()
	} else {
		s.descent.objective.build(&s.builder, &s.problem)
	}
}

func (s *Searcher) load() {
	if s.loaded != s.built {
		s.machine.Load(&s.builder)
		s.loaded = s.built
	}
}

func (s *Searcher) run(count int) bool {
	s.stats.Steps++
	s.stats.Candidates += uint64(count)
	return s.machine.Run(count)
}

func (s *Searcher) want(answers int) {
	s.wanted, s.answers, s.answerBytes = max(answers, 1), s.answers[:0], s.answerBytes[:0]
}

func (s *Searcher) satisfied() bool { return len(s.answers) >= s.wanted }

// record keeps a candidate of the last run as an answer. Unless it is known to be new, it is compared with the others.
func (s *Searcher) record(candidate int, isNew bool) {
	from := len(s.answerBytes)
	for column := range s.offsets {
		s.answerBytes = append(s.answerBytes, s.machine.Column(column)[candidate])
	}
	answer := s.answerBytes[from:len(s.answerBytes):len(s.answerBytes)]
	for i := 0; !isNew && i < len(s.answers); i++ {
		if bytes.Equal(s.answers[i], answer) {
			s.answerBytes = s.answerBytes[:from]
			return
		}
	}
	s.answers = append(s.answers, answer)
}
