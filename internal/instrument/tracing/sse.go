package tracing

import (
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program/wire"
)

// sseName finds the operation in the name of an intrinsic of SSE or AVX.
var sseName = regexp.MustCompile(`^x86\.(?:sse|sse2|ssse3|sse41|avx|avx2)\.([a-z0-9.]+?)(?:\.128|\.256)?$`)

var sseRules = map[string]laneRule{
	"pavg.b": average, "pavg.w": average,
	"pmulh.w":  func(x []*term) *term { return extract(wideProduct(x[0], x[1], true), 16, 16) },
	"pmulhu.w": func(x []*term) *term { return extract(wideProduct(x[0], x[1], false), 16, 16) },
	"min.ps":   sseMin, "min.pd": sseMin, "max.ps": sseMax, "max.pd": sseMax,
	"cvttps2dq": truncateTo(32), "cvttss2si": truncateTo(32), "cvttsd2si": truncateTo(32),
	"cvttss2si64": truncateTo(64), "cvttsd2si64": truncateTo(64),
	"cvtps2dq": roundTo(32), "cvtss2si": roundTo(32), "cvtsd2si": roundTo(32),
	"cvtss2si64": roundTo(64), "cvtsd2si64": roundTo(64),
}

var sseShifts = map[string]wire.Op{"psll": wire.OpShl, "psrl": wire.OpLShr, "psra": wire.OpAShr}

func average(x []*term) *term {
	width := x[0].width
	sum := combine(wire.OpAdd, resize(x[0], 2*width, false), resize(x[1], 2*width, false))
	return extract(with(wire.OpAdd, sum, 1), 1, width)
}

func wideProduct(a, b *term, signed bool) *term {
	return combine(wire.OpMul, resize(a, 2*a.width, signed), resize(b, 2*b.width, signed))
}

func sseMin(x []*term) *term { return choose(wire.OpFLt, x[0], x[1]) }
func sseMax(x []*term) *term { return chooseGreater(wire.OpFLt, x[1], x[0]) }

func truncateTo(width int) laneRule {
	return func(x []*term) *term { return apply(wire.OpFPToSI, width, x[0]) }
}

func roundTo(width int) laneRule {
	return func(x []*term) *term { return apply(wire.OpFPToSI, width, apply(wire.OpFNearest, x[0].width, x[0])) }
}

// computeSSE handles the vector intrinsics that clang does not turn into plain IR.
func (f *function) computeSSE(name string, shapes []laneShape, args []llvm.Value) []*term {
	match := sseName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	name = match[1]
	if rule, ok := sseRules[name]; ok {
		return f.eachLane(len(shapes), args, rule)
	}
	width, lanes := shapes[0].width, make([]*term, len(shapes))
	family, _, _ := strings.Cut(name, ".")
	if op, ok := sseShifts[strings.TrimSuffix(family, "i")]; ok {
		// The amount is a scalar, or the low 64 bits of a vector.
		parts := f.settled(args[1])
		amount := resize(join(parts[:min(len(parts), 64/parts[0].width)]), 64, false)
		amount = resize(choose(wire.OpUlt, amount, constant(64, uint64(width))), width, false)
		return f.eachLane(len(shapes), args[:1], func(x []*term) *term { return combine(op, x[0], amount) })
	}
	switch name {
	case "pmovmskb", "movmsk.ps", "movmsk.pd":
		var signs []*term
		for _, lane := range f.settled(args[0]) {
			signs = append(signs, extract(lane, lane.width-1, 1))
		}
		lanes[0] = resize(join(signs), width, false)
	case "pmadd.wd":
		a, b := f.lanes(args[0]), f.lanes(args[1])
		for i := range lanes {
			lanes[i] = combine(wire.OpAdd, wideProduct(a[2*i], b[2*i], true), wideProduct(a[2*i+1], b[2*i+1], true))
		}
	case "psad.bw":
		a, b := f.settled(args[0]), f.settled(args[1])
		for i := range lanes {
			sum := constant(16, 0)
			for j := 8 * i; j < 8*i+8; j++ {
				distance := combine(wire.OpSub, chooseGreater(wire.OpUlt, a[j], b[j]), choose(wire.OpUlt, a[j], b[j]))
				sum = combine(wire.OpAdd, sum, resize(distance, 16, false))
			}
			lanes[i] = resize(sum, width, false)
		}
	case "packsswb", "packssdw", "packuswb", "packusdw":
		low, high := -(uint64(1) << (width - 1)), uint64(1)<<(width-1)-1
		if strings.HasPrefix(name, "packus") {
			low, high = 0, 1<<width-1
		}
		// Each 128 bits of the result come from the same 128 bits of both arguments.
		a, b, half := f.lanes(args[0]), f.lanes(args[1]), 64/width
		lanes = lanes[:0]
		for i := 0; i < len(a); i += half {
			for _, lane := range slices.Concat(a[i:i+half], b[i:i+half]) {
				clamped := choose(wire.OpSlt, chooseGreater(wire.OpSlt, lane, constant(2*width, low)), constant(2*width, high))
				lanes = append(lanes, extract(clamped, 0, width))
			}
		}
	case "pshuf.b":
		table, indices := f.settled(args[0]), f.settled(args[1])
		for i, index := range indices {
			within, picked := with(wire.OpAnd, index, 15), table[i&^15]
			for j := 1; j < 16; j++ {
				picked = ite(with(wire.OpEq, within, uint64(j)), table[i&^15+j], picked)
			}
			lanes[i] = ite(isNegative(index), constant(8, 0), picked)
		}
	default:
		return nil
	}
	return lanes
}
