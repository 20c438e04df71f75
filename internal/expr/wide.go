package expr

import "math/bits"

// Wide is a value of up to 128 bits.
type Wide struct{ Low, High uint64 }

// Truncate keeps the low width bits.
func (x Wide) Truncate(width int) Wide {
	return Wide{x.Low & Mask(width), x.High & Mask(max(width-64, 0))}
}

func (x Wide) not() Wide        { return Wide{^x.Low, ^x.High} }
func (x Wide) or(y Wide) Wide   { return Wide{x.Low | y.Low, x.High | y.High} }
func (x Wide) less(y Wide) bool { return x.High < y.High || x.High == y.High && x.Low < y.Low }

func (x Wide) negative(width int) bool { return x.shiftRight(uint(width-1)).Low&1 != 0 }

func (x Wide) bitLen() int {
	if x.High != 0 {
		return 64 + bits.Len64(x.High)
	}
	return bits.Len64(x.Low)
}

func (x Wide) add(y Wide) Wide {
	low, carry := bits.Add64(x.Low, y.Low, 0)
	return Wide{low, x.High + y.High + carry}
}

func (x Wide) sub(y Wide) Wide {
	low, borrow := bits.Sub64(x.Low, y.Low, 0)
	return Wide{low, x.High - y.High - borrow}
}

func (x Wide) mul(y Wide) Wide {
	high, low := bits.Mul64(x.Low, y.Low)
	return Wide{low, high + x.Low*y.High + x.High*y.Low}
}

func (x Wide) shiftLeft(by uint) Wide {
	if by >= 64 {
		return Wide{High: x.Low << (by - 64)}
	}
	return Wide{x.Low << by, x.High<<by | x.Low>>(64-by)}
}

func (x Wide) shiftRight(by uint) Wide {
	if by >= 64 {
		return Wide{Low: x.High >> (by - 64)}
	}
	return Wide{x.Low>>by | x.High<<(64-by), x.High >> by}
}

// amount reads x as a shift amount.
func (x Wide) amount() uint {
	if x.High != 0 {
		return MaxWidth
	}
	return uint(min(x.Low, MaxWidth))
}

// signFill sets the bits from position upwards if x is negative at the given width.
func (x Wide) signFill(width, position int) Wide {
	if x.negative(width) {
		return Wide{}.not().shiftLeft(uint(max(position, 0)))
	}
	return Wide{}
}

func (x Wide) negateIf(negate bool) Wide {
	if negate {
		return Wide{}.sub(x)
	}
	return x
}

func (x Wide) magnitude(width int) Wide { return x.negateIf(x.negative(width)).Truncate(width) }

func (x Wide) divide(y Wide) (quotient, remainder Wide) {
	switch {
	case y == Wide{}:
		return y.not(), x
	case y.High == 0:
		low, rest := bits.Div64(x.High%y.Low, x.Low, y.Low)
		return Wide{low, x.High / y.Low}, Wide{Low: rest}
	}
	for shift := x.bitLen() - y.bitLen(); shift >= 0; shift-- {
		if part := y.shiftLeft(uint(shift)); !x.less(part) {
			x = x.sub(part)
			quotient.Low |= 1 << shift
		}
	}
	return quotient, x
}

// productExceeds reports whether x * y is greater than limit.
func (x Wide) productExceeds(y, limit Wide) bool {
	most, _ := limit.divide(y)
	return most.less(x)
}

// ApplyWide is Apply for nodes of any width.
func (g *Graph) ApplyWide(n *Node, a, b, c Wide) Wide {
	switch {
	case !n.IsWide():
		return Wide{Low: g.Apply(n, a.Low, b.Low, c.Low)}
	case n.Op.IsFloat():
		return applyExtended(n, a, b)
	case n.Op.IsPredicate():
		return Wide{Low: bit(widePredicate(n.Op, a, b, int(n.From)))}
	}
	return wideOperation(n, a, b, c).Truncate(int(n.Width))
}

func widePredicate(op Op, a, b Wide, width int) bool {
	signsDiffer := a.negative(width) != b.negative(width)
	switch op {
	case Eq:
		return a == b
	case Ne:
		return a != b
	case Ult:
		return a.less(b)
	case Ule:
		return !b.less(a)
	case Slt:
		return a.less(b) != signsDiffer
	case Sle:
		return b.less(a) == signsDiffer
	case UAddOverflow:
		return a.add(b).Truncate(width).less(a)
	case SAddOverflow:
		return !signsDiffer && a.add(b).negative(width) != a.negative(width)
	case SSubOverflow:
		return signsDiffer && a.sub(b).negative(width) != a.negative(width)
	case UMulOverflow:
		return a.productExceeds(b, Wide{}.not().Truncate(width))
	}
	limit := Wide{}.not().Truncate(width - 1).add(Wide{Low: bit(signsDiffer)})
	return a.magnitude(width).productExceeds(b.magnitude(width), limit)
}

func wideOperation(n *Node, a, b, c Wide) Wide {
	width, from := int(n.Width), int(n.From)
	switch n.Op {
	case Const:
		return n.wide()
	case Not:
		return a.not()
	case Popcount:
		return Wide{Low: uint64(bits.OnesCount64(a.Low) + bits.OnesCount64(a.High))}
	case Clz:
		return Wide{Low: uint64(width - a.bitLen())}
	case Ctz:
		below := a.not().or(a.sub(Wide{Low: 1})).not() // the lowest set bit alone
		if below == (Wide{}) {
			return Wide{Low: uint64(width)}
		}
		return Wide{Low: uint64(below.bitLen() - 1)}
	case Add:
		return a.add(b)
	case Sub:
		return a.sub(b)
	case Mul:
		return a.mul(b)
	case UDiv, URem, SDiv, SRem:
		return wideDivision(n.Op, a, b, width)
	case And:
		return Wide{a.Low & b.Low, a.High & b.High}
	case Or:
		return a.or(b)
	case Xor:
		return Wide{a.Low ^ b.Low, a.High ^ b.High}
	case Shl:
		return a.shiftLeft(b.amount())
	case LShr:
		return a.shiftRight(b.amount())
	case AShr:
		return a.shiftRight(b.amount()).or(a.signFill(width, width-int(b.amount())))
	case Ite:
		if a.Low != 0 {
			return b
		}
		return c
	case Extract:
		return a.shiftRight(uint(n.Value))
	case Concat:
		return a.shiftLeft(uint(width - from)).or(b)
	case ZExt:
		return a
	case SExt:
		return a.or(a.signFill(from, from))
	}
	panic("expr: operator " + n.Op.String() + " has no wide form")
}

func wideDivision(op Op, a, b Wide, width int) Wide {
	var negativeA, negativeB bool
	if op == SDiv || op == SRem {
		negativeA, negativeB = a.negative(width), b.negative(width)
		a, b = a.magnitude(width), b.magnitude(width)
	}
	quotient, remainder := a.divide(b)
	if op == UDiv || op == SDiv {
		return quotient.negateIf(negativeA != negativeB)
	}
	return remainder.negateIf(negativeA)
}
