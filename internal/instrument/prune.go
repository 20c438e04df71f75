package instrument

import (
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// prune deletes the markers that cannot fail, given the comparisons with
// constants that dominate them, and returns their checks.
func prune(module llvm.Module) []program.CheckID {
	byFunction := map[llvm.Value][]llvm.Value{}
	for _, marker := range Markers(module) {
		function := marker.Block().Function()
		byFunction[function] = append(byFunction[function], marker)
	}
	var pruned []program.CheckID
	for function, markers := range byFunction {
		guards := guardsOf(function)
		for _, marker := range markers {
			known := knowledge{guards[marker.Block()]}
			if known.of(marker.Operand(MarkerFailed), deepestValue).high == 0 {
				pruned = append(pruned, checkOf(marker))
				marker.Erase()
			}
		}
	}
	return pruned
}

// guard says that a value lies within a span, in every block that one side of a
// branch dominates. Guards form a tree; outer leads towards the entry.
type guard struct {
	value llvm.Value
	span  span
	outer *guard
}

// guardsOf gives each block its innermost guard.
func guardsOf(function llvm.Value) map[llvm.Block]*guard {
	order, predecessors, dominators := dominatorTree(function)
	guards := map[llvm.Block]*guard{}
	for i := 1; i < len(order); i++ {
		block, above := order[i], order[dominators[i]]
		guards[block] = guards[above]
		// A branch's outcome is known only in a block with no other way in.
		if slices.ContainsFunc(predecessors[i], func(p int) bool { return p != dominators[i] }) {
			continue
		}
		branch := above.Terminator()
		if sides := branch.Successors(); branch.Opcode() == llvm.Br && len(sides) == 2 && sides[0] != sides[1] {
			guards[block] = guards[block].assume(branch.Condition(), block == sides[0])
		}
	}
	return guards
}

// assume adds what follows from a condition's outcome.
func (g *guard) assume(condition llvm.Value, outcome bool) *guard {
	switch op := condition.Opcode(); {
	case op == llvm.And && outcome, op == llvm.Or && !outcome:
		return g.assume(condition.Operand(0), outcome).assume(condition.Operand(1), outcome)
	case op == llvm.Select && outcome && condition.Operand(2).IsZero():
		return g.assume(condition.Operand(0), true).assume(condition.Operand(1), true)
	case op == llvm.ICmp && condition.Operand(1).Kind() == llvm.IntValue && widthOf(condition.Operand(1)) != 0:
		value := condition.Operand(0)
		within := satisfying(condition.Predicate(), outcome, condition.Operand(1).Uint(), widthOf(value))
		g = &guard{value, within, g}
		// The optimiser writes low <= x && x <= high as x - low <= high - low.
		if value.Opcode() == llvm.Add && value.Operand(1).Kind() == llvm.IntValue {
			g = &guard{value.Operand(0), within.shifted(-value.Operand(1).Uint()), g}
		}
	}
	return g
}

// widthOf is zero for anything but an integer of up to 64 bits.
func widthOf(value llvm.Value) int {
	if t := value.Type(); t.Kind() == llvm.IntType && t.Bits() <= 64 {
		return t.Bits()
	}
	return 0
}

// deepestValue bounds how many operations are followed from a check.
const deepestValue = 6

// knowledge bounds values at one place.
type knowledge struct{ guards *guard }

// of bounds an integer of up to 64 bits.
func (k knowledge) of(value llvm.Value, depth int) span {
	width := widthOf(value)
	if value.Kind() == llvm.IntValue {
		return unsignedSpan(value.Uint(), value.Uint(), width)
	}
	result := anything(width)
	if depth > 0 {
		result = k.computed(value, width, depth-1)
	}
	for g := k.guards; g != nil; g = g.outer {
		if g.value == value {
			result = result.meet(g.span)
		}
	}
	return result
}

func (k knowledge) computed(value llvm.Value, width, depth int) span {
	switch op := value.Opcode(); op {
	case llvm.ZExt, llvm.SExt, llvm.Trunc:
		if widthOf(value.Operand(0)) != 0 {
			return k.of(value.Operand(0), depth).resized(width, op == llvm.SExt)
		}
	case llvm.Add, llvm.Sub, llvm.Mul, llvm.And, llvm.LShr, llvm.UDiv, llvm.URem, llvm.Shl:
		return apply(op, k.of(value.Operand(0), depth), k.of(value.Operand(1), depth))
	case llvm.Select:
		return k.of(value.Operand(1), depth).join(k.of(value.Operand(2), depth))
	case llvm.ICmp:
		if x, y := value.Operand(0), value.Operand(1); y.Kind() == llvm.IntValue && widthOf(y) != 0 &&
			k.of(x, depth).excludes(satisfying(value.Predicate(), true, y.Uint(), widthOf(y))) {
			return unsignedSpan(0, 0, 1)
		}
	case llvm.ExtractValue:
		return k.overflowPart(value, width, depth)
	default:
	}
	return anything(width)
}

var overflowIntrinsics = map[string]llvm.Opcode{"add.with.overflow": llvm.Add, "sub.with.overflow": llvm.Sub, "mul.with.overflow": llvm.Mul}

// overflowPart bounds the result or the flag of llvm.[su]OP.with.overflow.
func (k knowledge) overflowPart(part llvm.Value, width, depth int) span {
	call := part.Operand(0)
	if call.Opcode() != llvm.Call || call.CalledFunction() == 0 || !call.CalledFunction().IsIntrinsic() {
		return anything(width)
	}
	const start, end = len("llvm.s"), len("llvm.sadd.with.overflow")
	name := call.CalledFunction().Name()
	op, ok := overflowIntrinsics[name[min(start, len(name)):min(end, len(name))]]
	if !ok || widthOf(call.Operand(0)) == 0 {
		return anything(width)
	}
	x, y := k.of(call.Operand(0), depth), k.of(call.Operand(1), depth)
	if part.Indices()[0] == 0 {
		return apply(op, x, y)
	}
	if _, fits := exact(op, x, y, name[start-1] == 's'); fits {
		return unsignedSpan(0, 0, 1)
	}
	return anything(width)
}
