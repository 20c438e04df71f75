package trace

import (
	"math"
	"math/bits"
	"slices"

	"lurcher/internal/program/wire"
)

// Term is how much a value grows when one byte of the input grows by one. Slopes follow
// the arithmetic of this run and ignore rounding, so they guide and prove nothing.
type Term struct {
	Slope float64
	// Offset is the byte's, or InputSize.
	Offset int32
	// Bits is the number of the byte's low bits that are not masked off.
	Bits uint8
	// Factor is set if the byte is only multiplied with a later one.
	Factor bool
}

// InputSize is the Offset of the term for the input's size. It sorts last.
const InputSize = math.MaxInt32

const (
	// maxTerms bounds a value's terms. A cursor sums every length before it, of which the last matter.
	maxTerms = 24
	// maxAllTerms bounds the work on one trace.
	maxAllTerms = 1 << 18
)

// slopes differentiates the nodes of a trace, each once.
type slopes struct {
	nodes []wire.Node
	// places has, by node, one more than the start of its terms and, in the low byte, their number.
	places []uint32
	terms  []Term
}

func (s *slopes) reset(nodes []wire.Node) {
	s.nodes, s.places, s.terms = nodes, zeroed(s.places, len(nodes)), s.terms[:0]
}

// zeroed returns n zeros, in the memory of old unless that is far too large.
func zeroed[T any](old []T, n int) []T {
	if n > cap(old) || cap(old) > max(1<<15, 8*n) {
		return make([]T, n)
	}
	clear(old[:n])
	return old[:n]
}

// of returns the terms of a node that comes before user, in the order of their offsets.
func (s *slopes) of(id, user uint32) []Term {
	if id == 0 || id >= user || len(s.terms) > maxAllTerms {
		return nil
	}
	if int(user) < len(s.nodes) && s.nodes[id].Depth >= s.nodes[user].Depth {
		return nil // the trace is damaged, and the recursion might have no bound
	}
	if s.places[id] == 0 {
		terms := s.derive(id, s.nodes[id])
		s.places[id] = uint32(len(s.terms)-len(terms)+1)<<8 | uint32(len(terms))
	}
	place := s.places[id]
	return s.terms[place>>8-1:][:place&0xff]
}

// operand is a node's operand, with its value on this run.
type operand struct {
	terms []Term
	value uint64
	width uint8
}

func (o operand) signed() int64 { return int64(o.value<<(64-o.width)) >> (64 - o.width) }

func (s *slopes) operand(id, user uint32) operand {
	if id >= user {
		return operand{}
	}
	return operand{s.of(id, user), s.nodes[id].Value, s.nodes[id].Width}
}

// pair returns the operands of a node that has two.
func (s *slopes) pair(id uint32, n wire.Node) (left, right operand) {
	left = s.operand(n.A, id)
	if n.Op&wire.OpMask == n.Op {
		return left, s.operand(uint32(n.Rest), id)
	}
	if right = (operand{value: n.Rest, width: left.width}); n.Op&wire.OpMask == wire.OpConcat {
		right.width = n.Width - left.width
	}
	if n.Op&wire.OpLeftConst != 0 {
		return right, left
	}
	return left, right
}

// derive leaves a node's terms at the end of all terms.
func (s *slopes) derive(id uint32, n wire.Node) []Term {
	start := len(s.terms)
	switch op := n.Op & wire.OpMask; {
	case n.Width > 64:
	case op == wire.OpInput && n.Rest < InputSize-8:
		for i := range int32(n.Width / 8) {
			s.terms = append(s.terms, Term{Slope: power(8 * uint64(i)), Offset: int32(n.Rest) + i, Bits: 8})
		}
		return s.terms[start:]
	case op == wire.OpLength:
		s.terms = append(s.terms, Term{Slope: 1, Offset: InputSize})
		return s.terms[start:]
	case op == wire.OpZExt || op == wire.OpSExt:
		return s.sum(s.of(n.A, id), 1, nil, 0, 64)
	case op == wire.OpExtract:
		return s.sum(s.of(n.A, id), 1/power(n.Rest), nil, 0, n.Width)
	case op == wire.OpIte && n.A < id:
		return s.sum(s.of(uint32(n.Rest>>(32*(^s.nodes[n.A].Value&1))), id), 1, nil, 0, 64)
	case op == wire.OpBswap:
		terms := s.sum(s.of(n.A, id), 1, nil, 0, 64)
		for i := range terms {
			terms[i].Slope = power(uint64(n.Width)-8) / terms[i].Slope
		}
		return terms
	case op >= wire.OpConcat && op <= wire.OpAShr:
		left, right := s.pair(id, n)
		return s.binary(op, left, right, n.Width)
	}
	return nil
}

func power(exponent uint64) float64 { return float64(uint64(1) << (exponent & 63)) }

func (s *slopes) binary(op wire.Op, a, b operand, width uint8) []Term {
	switch {
	case op == wire.OpConcat:
		return s.sum(a.terms, power(uint64(b.width)), b.terms, 1, width)
	case op == wire.OpAdd, (op == wire.OpOr || op == wire.OpXor) && a.value&b.value == 0:
		return s.sum(a.terms, 1, b.terms, 1, width)
	case op == wire.OpSub:
		return s.sum(a.terms, 1, b.terms, -1, width)
	case op == wire.OpXor && b.terms == nil && b.signed() == -1:
		return s.sum(a.terms, -1, nil, 0, width)
	case op == wire.OpMul:
		return s.product(a, b, width)
	case op == wire.OpShl:
		return s.sum(a.terms, power(b.value), b.terms, float64(a.value<<(b.value&63)), width)
	case op == wire.OpLShr || op == wire.OpAShr:
		return s.sum(a.terms, 1/power(b.value), nil, 0, width)
	case (op == wire.OpUDiv || op == wire.OpSDiv) && b.value != 0:
		return s.sum(a.terms, 1/float64(b.signed()), nil, 0, width)
	case op == wire.OpAnd && len(b.terms) == 0:
		return s.masked(a.terms, b.value)
	}
	return nil
}

func (s *slopes) product(a, b operand, width uint8) []Term {
	terms := s.sum(a.terms, float64(b.signed()), b.terms, float64(a.signed()), width)
	if len(a.terms) > 0 && len(b.terms) > 0 {
		earlier := min(a.terms[len(a.terms)-1].Offset, b.terms[len(b.terms)-1].Offset)
		for i := range terms {
			terms[i].Factor = terms[i].Factor || terms[i].Offset <= earlier
		}
	}
	return terms
}

func (s *slopes) masked(terms []Term, mask uint64) []Term {
	start := len(s.terms)
	for _, term := range terms {
		kept := uint8(0xff)
		if fraction, exponent := math.Frexp(term.Slope); fraction == 0.5 && term.Offset != InputSize {
			kept = uint8(mask >> max(exponent-1, 0) << max(1-exponent, 0))
		}
		if kept != 0 {
			term.Bits = min(term.Bits, uint8(bits.Len8(kept)))
			s.terms = append(s.terms, term)
		}
	}
	return s.terms[start:]
}

// sum appends the terms of j*a + k*b, without the bytes that lie outside a result of that width.
func (s *slopes) sum(a []Term, j float64, b []Term, k float64, width uint8) []Term {
	start, limit := len(s.terms), 2*power(uint64(width)-1)
	for len(a)+len(b) > 0 {
		var term Term
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].Offset < b[0].Offset:
			term, a = a[0], a[1:]
			term.Slope *= j
		case len(a) == 0 || b[0].Offset < a[0].Offset:
			term, b = b[0], b[1:]
			term.Slope *= k
		default:
			term = a[0]
			term.Slope, term.Bits = j*a[0].Slope+k*b[0].Slope, max(a[0].Bits, b[0].Bits)
			a, b = a[1:], b[1:]
		}
		if size := math.Abs(term.Slope); size > 1.0/256 && size < limit {
			s.terms = append(s.terms, term)
		}
	}
	// The first to go are the earliest, and a number goes as a whole.
	terms, first := s.terms[start:], 0
	for len(terms)-first > maxTerms || first > 0 && first < len(terms)-8 && terms[first].Offset == terms[first-1].Offset+1 {
		first++
	}
	s.terms = slices.Delete(s.terms, start, start+first)
	return s.terms[start:]
}
