package jit

import (
	"math"

	"lurcher/internal/expr"
)

var floatOpcodes = [...]opcode{expr.FAdd: opFAdd, expr.FSub: opFSub, expr.FMul: opFMul, expr.FDiv: opFDiv}

func (b *Builder) lowerFloat(n *expr.Node, x Value) Value {
	width, from := int(n.Width), int(n.From)
	var result Value
	switch n.Op {
	case expr.IntToF:
		return b.float(opFFromInt, width, x, 0)
	case expr.FToInt:
		fits := b.less(b.wrap(x, from-1), b.floatConst(math.Ldexp(1, width-1), from))
		return b.Select(fits, b.emit(opFToInt, from, math.MaxUint64, x, 0, 0), b.Const(1<<(width-1)))
	case expr.FConvert:
		if result = x; from != width {
			result = b.wrap(b.emit(opFResize, from, math.MaxUint64, x, 0, 0), width)
		}
	case expr.FRound:
		result = b.round(x, width, expr.Rounding(n.Value))
	case expr.FSqrt:
		result = b.float(opFSqrt, width, x, 0)
	default:
		result = b.float(floatOpcodes[n.Op], width, x, b.Value(n.B))
	}
	// The processor hands on an operand's NaN, but expressions have only one.
	return b.Select(b.isNaN(result, width), b.Const(expr.DefaultNaN(width)), result)
}

func (b *Builder) float(op opcode, width int, x, y Value) Value {
	return b.wrap(b.emit(op, width, math.MaxUint64, x, y, 0), width)
}

func (b *Builder) floatConst(f float64, width int) Value { return b.Const(expr.FloatBits(f, width)) }

func (b *Builder) isNaN(x Value, width int) Value {
	return b.less(b.floatConst(math.Inf(1), width), b.wrap(x, width-1))
}

// floatRank numbers the floats in ascending order, both zeros alike.
func (b *Builder) floatRank(x Value, width int) Value {
	return b.wrap(b.plus(b.negateIf(b.negative(x, width), b.wrap(x, width-1)), b.Const(1<<(width-1))), width)
}

// round needs no SSE4.1: adding the least float that has no fraction bits rounds
// the magnitude to nearest, and one step mends that for the other directions.
func (b *Builder) round(x Value, width int, direction expr.Rounding) Value {
	integral := b.floatConst(1<<52, width)
	if width == 32 {
		integral = b.floatConst(1<<23, width)
	}
	size := b.wrap(x, width-1)
	rounded := b.float(opFSub, width, b.float(opFAdd, width, size, integral), integral)
	if direction != expr.NearestEven {
		one := b.floatConst(1, width)
		inward := b.float(opFSub, width, rounded, b.And(b.less(size, rounded), one))
		outward := b.float(opFAdd, width, rounded, b.And(b.less(rounded, size), one))
		switch direction {
		case expr.Down:
			rounded = b.Select(b.negative(x, width), outward, inward)
		case expr.Up:
			rounded = b.Select(b.negative(x, width), inward, outward)
		default:
			rounded = inward
		}
	}
	return b.Select(b.less(size, integral), b.Or(rounded, b.xor(x, size)), x)
}
