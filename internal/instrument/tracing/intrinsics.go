package tracing

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program/wire"
)

var overloads = regexp.MustCompile(`(\.(v\d+)?([ipf]|bf)\d+)+$`)

// intrinsicName is an intrinsic's name without "llvm." and its types, and is
// empty for any other function.
func intrinsicName(function llvm.Value) string {
	if function == 0 {
		return ""
	}
	name := function.Name()
	if rest, ok := strings.CutPrefix(name, "llvm."); ok {
		return overloads.ReplaceAllString(rest, "")
	}
	// These stay calls only because they may set errno.
	if (name == "sqrt" || name == "sqrtf" || name == "sqrtl") && function.IsDeclaration() {
		return "sqrt"
	}
	return ""
}

type laneRule func(x []*term) *term

func unaryRule(op wire.Op) laneRule {
	return func(x []*term) *term { return apply(op, x[0].width, x[0]) }
}

func binaryRule(op wire.Op) laneRule {
	return func(x []*term) *term { return combine(op, x[0], x[1]) }
}

func identity(x []*term) *term { return x[0] }

// integerRules gives one lane of an intrinsic from that lane of each argument.
var integerRules = map[string]laneRule{
	"bswap": unaryRule(wire.OpBswap), "bitreverse": unaryRule(wire.OpBitReverse),
	"ctpop": unaryRule(wire.OpPopcount), "ctlz": unaryRule(wire.OpClz), "cttz": unaryRule(wire.OpCtz),
	"add": binaryRule(wire.OpAdd), "mul": binaryRule(wire.OpMul), "ptrmask": binaryRule(wire.OpAnd),
	"and": binaryRule(wire.OpAnd), "or": binaryRule(wire.OpOr), "xor": binaryRule(wire.OpXor),
	"expect": identity, "expect.with.probability": identity, "ssa.copy": identity, "arithmetic.fence": identity,
	"launder.invariant.group": identity, "strip.invariant.group": identity,

	"smin": func(x []*term) *term { return choose(wire.OpSlt, x[0], x[1]) },
	"umin": func(x []*term) *term { return choose(wire.OpUlt, x[0], x[1]) },
	"smax": func(x []*term) *term { return chooseGreater(wire.OpSlt, x[0], x[1]) },
	"umax": func(x []*term) *term { return chooseGreater(wire.OpUlt, x[0], x[1]) },
	"abs": func(x []*term) *term {
		return ite(isNegative(x[0]), combine(wire.OpSub, constant(x[0].width, 0), x[0]), x[0])
	},
	"uadd.sat": func(x []*term) *term {
		return ite(combine(wire.OpUAddO, x[0], x[1]), ones(x[0].width), combine(wire.OpAdd, x[0], x[1]))
	},
	"usub.sat": func(x []*term) *term {
		return ite(combine(wire.OpUlt, x[0], x[1]), constant(x[0].width, 0), combine(wire.OpSub, x[0], x[1]))
	},
	"sadd.sat": func(x []*term) *term { return saturate(wire.OpAdd, wire.OpSAddO, x[0], x[1]) },
	"ssub.sat": func(x []*term) *term { return saturate(wire.OpSub, wire.OpSSubO, x[0], x[1]) },
	"fshl": func(x []*term) *term {
		amount, rest := funnelAmounts(x[2])
		return combine(wire.OpOr, combine(wire.OpShl, x[0], amount), combine(wire.OpLShr, x[1], rest))
	},
	"fshr": func(x []*term) *term {
		amount, rest := funnelAmounts(x[2])
		return combine(wire.OpOr, combine(wire.OpShl, x[0], rest), combine(wire.OpLShr, x[1], amount))
	},
	"fabs":     func(x []*term) *term { return magnitude(x[0]) },
	"copysign": func(x []*term) *term { return copySign(x[0], x[1]) },
}

// floatRules is like integerRules, for lanes of float, double and long double only.
var floatRules = map[string]laneRule{
	"sqrt": unaryRule(wire.OpFSqrt), "floor": unaryRule(wire.OpFFloor), "ceil": unaryRule(wire.OpFCeil),
	"trunc": unaryRule(wire.OpFTrunc), "rint": unaryRule(wire.OpFNearest),
	"nearbyint": unaryRule(wire.OpFNearest), "roundeven": unaryRule(wire.OpFNearest),
	"round":   func(x []*term) *term { return roundAway(x[0]) },
	"fmuladd": func(x []*term) *term { return combine(wire.OpFAdd, combine(wire.OpFMul, x[0], x[1]), x[2]) },
	"minnum":  lesserNumber, "minimumnum": lesserNumber, "maxnum": greaterNumber, "maximumnum": greaterNumber,
	"is.fpclass": func(x []*term) *term { return inClasses(x[0], x[1].literal) },
}

func lesserNumber(x []*term) *term {
	return ite(combine(wire.OpFUnordered, x[0], x[0]), x[1], choose(wire.OpFLt, x[1], x[0]))
}

func greaterNumber(x []*term) *term {
	return ite(combine(wire.OpFUnordered, x[0], x[0]), x[1], chooseGreater(wire.OpFLt, x[0], x[1]))
}

var overflowRules = map[string][2]wire.Op{
	"uadd.with.overflow": {wire.OpAdd, wire.OpUAddO}, "sadd.with.overflow": {wire.OpAdd, wire.OpSAddO},
	"usub.with.overflow": {wire.OpSub, wire.OpUlt}, "ssub.with.overflow": {wire.OpSub, wire.OpSSubO},
	"umul.with.overflow": {wire.OpMul, wire.OpUMulO}, "smul.with.overflow": {wire.OpMul, wire.OpSMulO},
}

// hints are the intrinsics that do nothing with their arguments.
var hints = []string{"assume", "prefetch", "objectsize", "is.constant", "va_end", "stackrestore", "invariant.start", "invariant.end"}

func (f *function) intrinsic(v llvm.Value) {
	name, args := intrinsicName(v.CalledFunction()), v.Args()
	switch name {
	case "memcpy", "memcpy.inline", "memmove":
		f.finishReads()
		f.copyMemory(args[0], args[1], args[2])
	case "memset", "memset.inline":
		f.finishReads()
		f.fillMemory(args[0], args[1], args[2])
	case "va_start", "va_copy":
		f.finishReads()
		f.clearShadow(args[0], f.constant64(uint64(f.target.ListSize)))
	default:
		if slices.Contains(hints, name) || !slices.ContainsFunc(args, func(arg llvm.Value) bool { return f.terms[arg] != nil }) {
			return
		}
		if lanes := f.computeIntrinsic(name, f.shape(v.Type()), args); lanes != nil {
			f.define(v, lanes)
		} else {
			f.finishReads()
			f.lose(wire.LossUnsupported, args...)
		}
	}
}

func (f *function) computeIntrinsic(name string, shapes []laneShape, args []llvm.Value) []*term {
	if shapes == nil || slices.ContainsFunc(args, func(arg llvm.Value) bool { return f.shape(arg.Type()) == nil }) {
		return nil
	}
	from, width := f.shape(args[0].Type()), shapes[0].width
	if rule, ok := integerRules[name]; ok {
		return f.eachLane(len(shapes), args, rule)
	}
	if rule, ok := floatRules[name]; ok && from[0].computable() {
		return f.eachLane(len(shapes), args, rule)
	}
	if ops, ok := overflowRules[name]; ok {
		return append(f.eachLane(len(from), args, binaryRule(ops[0])), f.eachLane(len(from), args, binaryRule(ops[1]))...)
	}
	if operator, ok := strings.CutPrefix(name, "vector.reduce."); ok && integerRules[operator] != nil {
		lanes := f.settled(args[0])
		for _, next := range lanes[1:] {
			lanes[0] = integerRules[operator]([]*term{lanes[0], next})
		}
		return lanes[:1]
	}
	switch name {
	case "scmp", "ucmp":
		less := map[string]wire.Op{"scmp": wire.OpSlt, "ucmp": wire.OpUlt}[name]
		return f.eachLane(len(shapes), args, func(x []*term) *term {
			return ite(combine(less, x[0], x[1]), ones(width), resize(combine(less, x[1], x[0]), width, false))
		})
	case "modf":
		if !from[0].computable() {
			return nil
		}
		return append(f.eachLane(len(from), args, fraction), f.eachLane(len(from), args, floatRules["trunc"])...)
	case "lround", "llround", "lrint", "llrint":
		if !from[0].computable() {
			return nil
		}
		return f.eachLane(len(shapes), args, func(x []*term) *term {
			return apply(wire.OpFPToSI, width, floatRules[strings.TrimLeft(name, "l")](x))
		})
	}
	return f.computeSSE(name, shapes, args)
}

// fraction is zero for an infinity too.
func fraction(x []*term) *term {
	whole := floatRules["trunc"](x)
	return copySign(ite(combine(wire.OpFEq, x[0], whole), constant(whole.width, 0), combine(wire.OpFSub, x[0], whole)), x[0])
}

func saturate(op, overflows wire.Op, a, b *term) *term {
	least := signBit(a.width)
	return ite(combine(overflows, a, b), ite(isNegative(a), least, not(least)), combine(op, a, b))
}

// funnelAmounts relies on a node's shift by its whole width giving zero.
func funnelAmounts(amount *term) (reduced, rest *term) {
	width := uint64(amount.width)
	if amount.op == wire.StepConst {
		return constant(amount.width, amount.literal%width), constant(amount.width, width-amount.literal%width)
	}
	reduced = with(wire.OpURem, amount, width)
	return reduced, combine(wire.OpSub, constant(amount.width, width), reduced)
}

func magnitude(x *term) *term {
	return resize(extract(x, 0, x.width-1), x.width, false)
}

func copySign(x, sign *term) *term {
	return combine(wire.OpOr, magnitude(x), combine(wire.OpAnd, sign, signBit(x.width)))
}

// roundAway adds just under a half, so that the sum cannot round up by itself.
func roundAway(x *term) *term {
	half := constant(64, math.Float64bits(0.5)-1)
	switch x.width {
	case 32:
		half = constant(32, uint64(math.Float32bits(0.5)-1))
	case extendedWidth:
		half = combine(wire.OpConcat, constant(16, 0x3ffd), ones(64))
	}
	return apply(wire.OpFTrunc, x.width, combine(wire.OpFAdd, x, copySign(half, x)))
}

// inClasses tests a float against the mask of llvm.is.fpclass. Each class is an
// interval of bit patterns.
func inClasses(x *term, mask uint64) *term {
	if x.width == extendedWidth {
		x = ofSameClass(x)
	}
	fraction, infinity := uint64(1)<<52, math.Float64bits(math.Inf(1))
	if x.width == 32 {
		fraction, infinity = 1<<23, 0xff<<23
	}
	sign, quiet := uint64(1)<<(x.width-1), infinity+fraction/2
	result := constant(1, 0)
	add := func(bit int, value *term, low, high uint64) {
		if mask>>bit&1 != 0 {
			result = combine(wire.OpOr, result, with(wire.OpUle, with(wire.OpSub, value, low), high-low))
		}
	}
	add(0, magnitude(x), infinity+1, quiet-1)
	add(1, magnitude(x), quiet, sign-1)
	// Zero, subnormal, normal and infinite: outwards from the middle of the mask.
	for i, class := range [][2]uint64{{0, 0}, {1, fraction - 1}, {fraction, infinity - 1}, {infinity, infinity}} {
		add(6+i, x, class[0], class[1])
		add(5-i, x, sign+class[0], sign+class[1])
	}
	return result
}

// extendedWidth is that of a long double.
const extendedWidth = 80

// ofSameClass gives a double with the sign and the class of a long double.
func ofSameClass(x *term) *term {
	exponent := extract(x, 64, 15)
	narrowed := ite(with(wire.OpEq, exponent, 0x7fff), constant(11, 0x7ff), resize(with(wire.OpNe, exponent, 0), 11, false))
	rest := resize(with(wire.OpNe, extract(x, 0, 62), 0), 51, false)
	return join([]*term{rest, extract(x, 62, 1), narrowed, extract(x, 79, 1)})
}
