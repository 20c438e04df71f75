package instrument

import (
	"math/big"
	"slices"

	"lurcher/internal/llvm"
)

// span bounds an integer twice over: read as unsigned it is within low..high,
// and read as signed within least..most. It may hold more values than can
// occur, never fewer.
type span struct {
	width       int
	low, high   uint64
	least, most int64
}

func maskOf(width int) uint64 { return ^uint64(0) >> (64 - width) }

func signedOf(n uint64, width int) int64 { return int64(n<<(64-width)) >> (64 - width) }

func anything(width int) span {
	most := int64(maskOf(width) >> 1)
	return span{width, 0, maskOf(width), -most - 1, most}
}

// circular holds the values from first up to last, going round past the greatest.
func circular(first, last uint64, width int) span {
	s := anything(width)
	if first, last = first&s.high, last&s.high; first <= last {
		s.low, s.high = first, last
	}
	if least, most := signedOf(first, width), signedOf(last, width); least <= most {
		s.least, s.most = least, most
	}
	return s
}

func unsignedSpan(low, high uint64, width int) span { return circular(low, high, width) }

func signedSpan(least, most int64, width int) span {
	return circular(uint64(least), uint64(most), width)
}

// excludes tells whether no value is in both.
func (s span) excludes(t span) bool {
	return s.high < t.low || t.high < s.low || s.most < t.least || t.most < s.least
}

// meet holds the values that are in both. If there are none the code never runs,
// and any answer is right.
func (s span) meet(t span) span {
	if s.excludes(t) {
		return s
	}
	s = s.overlap(t)
	// Each reading may now sharpen the other.
	for _, reading := range []span{unsignedSpan(s.low, s.high, s.width), signedSpan(s.least, s.most, s.width)} {
		if !s.excludes(reading) {
			s = s.overlap(reading)
		}
	}
	return s
}

func (s span) overlap(t span) span {
	return span{s.width, max(s.low, t.low), min(s.high, t.high), max(s.least, t.least), min(s.most, t.most)}
}

// join holds the values that are in either.
func (s span) join(t span) span {
	return span{s.width, min(s.low, t.low), max(s.high, t.high), min(s.least, t.least), max(s.most, t.most)}
}

// shifted adds a constant, wrapping round.
func (s span) shifted(by uint64) span {
	return circular(s.low+by, s.high+by, s.width).meet(circular(uint64(s.least)+by, uint64(s.most)+by, s.width))
}

func (s span) resized(width int, signed bool) span {
	switch {
	case width > s.width && signed:
		return signedSpan(s.least, s.most, width)
	case s.high <= maskOf(width):
		return unsignedSpan(s.low, s.high, width)
	case s.least >= anything(width).least && s.most <= anything(width).most:
		return signedSpan(s.least, s.most, width)
	}
	return anything(width)
}

var negations = map[llvm.Predicate]llvm.Predicate{
	llvm.EQ: llvm.NE, llvm.ULT: llvm.UGE, llvm.ULE: llvm.UGT, llvm.SLT: llvm.SGE, llvm.SLE: llvm.SGT,
	llvm.NE: llvm.EQ, llvm.UGE: llvm.ULT, llvm.UGT: llvm.ULE, llvm.SGE: llvm.SLT, llvm.SGT: llvm.SLE,
}

// satisfying holds each x for which `x p constant` has the outcome. Where there
// is no such x, the bounds wrap round and it holds everything.
func satisfying(p llvm.Predicate, outcome bool, constant uint64, width int) span {
	if !outcome {
		p = negations[p]
	}
	all := anything(width)
	first, last := all.low, all.high
	if p >= llvm.SGT {
		first, last = uint64(all.least), uint64(all.most)
	}
	switch p {
	case llvm.EQ:
		first, last = constant, constant
	case llvm.NE:
		first, last = constant+1, constant-1
	case llvm.ULT, llvm.SLT:
		last = constant - 1
	case llvm.ULE, llvm.SLE:
		last = constant
	case llvm.UGT, llvm.SGT:
		first = constant + 1
	default:
		first = constant
	}
	return circular(first, last, width)
}

// apply bounds the result of a binary operator.
func apply(op llvm.Opcode, x, y span) span {
	result := anything(x.width)
	switch {
	case op == llvm.Add || op == llvm.Sub || op == llvm.Mul:
		unsigned, _ := exact(op, x, y, false)
		signed, _ := exact(op, x, y, true)
		return unsigned.meet(signed)
	case op == llvm.And:
		return unsignedSpan(0, min(x.high, y.high), x.width)
	case op == llvm.LShr && y.high < uint64(x.width):
		return unsignedSpan(x.low>>y.high, x.high>>y.low, x.width)
	case op == llvm.Shl && y.high < uint64(x.width) && x.high <= result.high>>y.high:
		return unsignedSpan(x.low<<y.low, x.high<<y.high, x.width)
	case op == llvm.UDiv && y.low > 0:
		return unsignedSpan(x.low/y.high, x.high/y.low, x.width)
	case op == llvm.URem && y.low > 0:
		return unsignedSpan(0, min(x.high, y.high-1), x.width)
	}
	return result
}

// exact bounds a sum, difference or product, and tells whether it never overflows.
// Each takes its extremes at the corners of its operands' bounds.
func exact(op llvm.Opcode, x, y span, signed bool) (result span, fits bool) {
	ends := func(s span) []*big.Int {
		if signed {
			return []*big.Int{big.NewInt(s.least), big.NewInt(s.most)}
		}
		return []*big.Int{new(big.Int).SetUint64(s.low), new(big.Int).SetUint64(s.high)}
	}
	operate := (*big.Int).Mul
	switch op {
	case llvm.Add:
		operate = (*big.Int).Add
	case llvm.Sub:
		operate = (*big.Int).Sub
	default:
	}
	var corners []*big.Int
	for _, a := range ends(x) {
		for _, b := range ends(y) {
			corners = append(corners, operate(new(big.Int), a, b))
		}
	}
	least, most := slices.MinFunc(corners, (*big.Int).Cmp), slices.MaxFunc(corners, (*big.Int).Cmp)
	switch limits := ends(anything(x.width)); {
	case least.Cmp(limits[0]) < 0 || most.Cmp(limits[1]) > 0:
		return anything(x.width), false
	case signed:
		return signedSpan(least.Int64(), most.Int64(), x.width), true
	}
	return unsignedSpan(least.Uint64(), most.Uint64(), x.width), true
}
