package search

import (
	"cmp"
	"slices"

	"lurcher/internal/solve/jit"
)

// MaxDomain is the largest domain that Enumerate goes through.
const MaxDomain = 1 << 24

// guardSpacing is how many instructions make a test for leaving early worth its cost.
const guardSpacing = 12

// buildTest makes a kernel whose output is 1 where all conditions hold.
func (s *Searcher) buildTest() {
	b := &s.builder
	all, guarded := b.Not(b.Const(0)), 0
	for _, condition := range s.problem.Conditions {
		if _, constant := b.ConstValue(all); !constant && b.Cost()-guarded >= guardSpacing {
			b.Guard(all)
			guarded = b.Cost()
		}
		all = b.And(all, b.Truth(condition))
		if value, constant := b.ConstValue(all); constant && value == 0 {
			break
		}
	}
	value, constant := b.ConstValue(all)
	s.never = constant && value == 0
	b.Store(b.And(all, b.Const(1)))
}

// wheel is a free byte as one digit of an odometer.
type wheel struct {
	column int
	size   int
	at     int
	value  byte
}

// enumeration lays out a domain in batches. Every batch holds the same block,
// all combinations of the inner bytes, once for each of a few values of the
// first outer byte. The other outer bytes are constant within a batch, so
// moving to the next one rewrites hardly more than one column.
type enumeration struct {
	*Searcher
	outer  []wheel
	block  int // candidates in a block
	blocks int // blocks that fit in a batch
}

func (e *enumeration) layOut() {
	wheels := e.outer[:0]
	for column, value := range e.start {
		wheels = append(wheels, wheel{column: column, size: e.allowed[column].Len(), value: value})
	}
	slices.SortStableFunc(wheels, func(a, b wheel) int { return cmp.Compare(b.size, a.size) })
	e.outer, e.block = wheels[:0], 1
	for _, w := range wheels {
		if w.size == 1 || e.block*w.size > jit.Batch {
			e.machine.Fill(w.column, w.value)
			if w.size > 1 {
				e.outer = append(e.outer, w)
			}
			continue
		}
		e.layOutInner(w)
		e.block *= w.size
	}
	e.blocks = jit.Batch / e.block
}

// ramp holds every byte value in order, twice, so that any rotation of them is a slice.
var ramp = func() (values [2 * jit.Batch]byte) {
	for i := range values {
		values[i] = byte(i)
	}
	return values
}()

func (e *enumeration) layOutInner(w wheel) {
	column := e.machine.Column(w.column)
	if w.size == jit.Batch {
		copy(column[:], ramp[w.value:])
		return
	}
	filled := e.block * w.size
	for at := 0; at < filled; at += e.block {
		fill(column[at:at+e.block], w.value)
		e.turn(&w)
	}
	for filled < len(column) {
		filled += copy(column[filled:], column[:filled])
	}
}

func fill(values []byte, v byte) {
	for i := range values {
		values[i] = v
	}
}

// turn moves a wheel on, and reports whether it came round to its first value.
func (e *enumeration) turn(w *wheel) bool {
	w.value = e.allowed[w.column].from(w.value + 1)
	if w.at++; w.at == w.size {
		w.at = 0
	}
	return w.at == 0
}

// sweep runs each batch in turn, and calls visit for the candidates that satisfy the problem until it returns false.
func (e *enumeration) sweep(visit func(candidate int) bool) {
	e.load()
	e.layOut()
	for {
		count, wrapped := e.nextBlocks()
		if e.run(count) {
			e.machine.Outputs(0, e.outputs[:count])
			for i, holds := range e.outputs[:count] {
				if holds != 0 && !visit(i) {
					return
				}
			}
		}
		for i := 1; wrapped; i++ {
			if i >= len(e.outer) {
				return
			}
			w := &e.outer[i]
			wrapped = e.turn(w)
			e.machine.Fill(w.column, w.value)
		}
	}
}

// nextBlocks writes the next values of the first outer byte.
func (e *enumeration) nextBlocks() (count int, wrapped bool) {
	if len(e.outer) == 0 {
		return e.block, true
	}
	w := &e.outer[0]
	if e.blocks == 1 {
		e.machine.Fill(w.column, w.value)
		return e.block, e.turn(w)
	}
	for column := e.machine.Column(w.column); count < e.blocks*e.block && !wrapped; count += e.block {
		fill(column[count:count+e.block], w.value)
		wrapped = e.turn(w)
	}
	return count, wrapped
}

// Enumerate tries the points of the domain, starting with the input's own, until
// it has that many answers. It gives up at once on a domain above MaxDomain.
func (s *Searcher) Enumerate(answers int) Result {
	if s.Domain() > MaxDomain {
		return Result{Status: GaveUp}
	}
	s.want(answers)
	if s.build(testKernel); !s.never {
		s.enumeration.sweep(func(candidate int) bool {
			s.record(candidate, true)
			return !s.satisfied()
		})
	}
	if len(s.answers) == 0 {
		return Result{Status: Exhausted}
	}
	return Result{Status: Found, Answers: s.answers}
}
