package instrument

import (
	"testing"

	"pgregory.net/rapid"

	"lurcher/internal/llvm"
)

func (s span) holds(n uint64) bool {
	n &= maskOf(s.width)
	return s.low <= n && n <= s.high && s.least <= signedOf(n, s.width) && signedOf(n, s.width) <= s.most
}

// drawNumber favours the places where either reading wraps round.
func drawNumber(t *rapid.T, width int) uint64 {
	near := rapid.SampledFrom([]uint64{0, 1 << (width - 1), 1 << (width / 2)}).Draw(t, "near")
	return (near + uint64(rapid.Int64().Draw(t, "offset"))) & maskOf(width)
}

// drawMember gives a number and a span around it.
func drawMember(t *rapid.T, width int) (uint64, span) {
	n := drawNumber(t, width)
	slack := rapid.Uint64Range(0, maskOf(width)/2)
	return n, circular(n-slack.Draw(t, "below"), n+slack.Draw(t, "above"), width)
}

var widths = rapid.SampledFrom([]int{1, 3, 8, 16, 32, 64})

func TestSpansHoldEveryResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, other := widths.Draw(t, "width"), widths.Draw(t, "other")
		x, xs := drawMember(t, width)
		y, ys := drawMember(t, width)
		expect := func(what any, s span, n uint64) {
			if !s.holds(n) {
				t.Fatalf("%v of %d in %v and %d in %v gives %d, outside %v", what, x, xs, y, ys, n, s)
			}
		}
		results := map[llvm.Opcode]uint64{llvm.Add: x + y, llvm.Sub: x - y, llvm.Mul: x * y, llvm.And: x & y, llvm.LShr: x >> y, llvm.Shl: x << y}
		if y != 0 {
			results[llvm.UDiv], results[llvm.URem] = x/y, x%y
		}
		for op, result := range results {
			expect(op, apply(op, xs, ys), result)
		}
		expect("shifted", xs.shifted(y), x+y)
		expect("join", xs.join(ys), y)
		expect("zext", xs.resized(other, false), x)
		expect("sext", xs.resized(other, true), uint64(signedOf(x, width)))
		if ys.holds(x) {
			expect("meet", xs.meet(ys), x)
		}
		sx, sy := signedOf(x, width), signedOf(y, width)
		for p, outcome := range map[llvm.Predicate]bool{
			llvm.EQ: x == y, llvm.NE: x != y, llvm.ULT: x < y, llvm.ULE: x <= y, llvm.UGT: x > y, llvm.UGE: x >= y,
			llvm.SLT: sx < sy, llvm.SLE: sx <= sy, llvm.SGT: sx > sy, llvm.SGE: sx >= sy,
		} {
			expect(p, satisfying(p, outcome, y, width), x)
		}
	})
}
