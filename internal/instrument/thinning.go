package instrument

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// question is what a check asks about a pointer. Without a pointer it equals no other.
type question struct {
	kind              program.Kind
	pointer, constant llvm.Value
}

// pointerTest is a marker and its question.
type pointerTest struct {
	marker llvm.Value
	question
}

// repeatedTests finds the markers whose question has been asked on every path to them.
// The tests of one block must be in their order.
func repeatedTests(function llvm.Value, tests []pointerTest) map[llvm.Value]bool {
	tests = slices.DeleteFunc(slices.Clone(tests), func(test pointerTest) bool { return test.pointer == 0 })
	if len(tests) < 2 {
		return nil
	}
	type askedIn struct {
		question
		block llvm.Block
	}
	order, _, dominators := dominatorTree(function)
	above := make(map[llvm.Block]llvm.Block, len(order))
	for i := 1; i < len(order); i++ {
		above[order[i]] = order[dominators[i]]
	}
	first, askers := map[askedIn]llvm.Value{}, map[question]int{}
	for _, test := range slices.Backward(tests) {
		first[askedIn{test.question, test.marker.Block()}] = test.marker
		askers[test.question]++
	}
	repeated := map[llvm.Value]bool{}
	for _, test := range tests {
		for block := test.marker.Block(); block != 0 && askers[test.question] > 1; block = above[block] {
			if earlier := first[askedIn{test.question, block}]; earlier != 0 && earlier != test.marker {
				repeated[test.marker] = true
				break
			}
		}
	}
	return repeated
}

// thinPointerChecks takes from the fuzz and trace programs the checks of pointers that they can
// do without. Unless the accesses are final, the optimiser may yet delete or move a load.
func thinPointerChecks(module llvm.Module, checks []program.Check, final bool) {
	marker, synthetic := module.Function(CheckMarker), module.Context().Tag("nosanitize")
	functions := map[llvm.Value]bool{}
	for _, call := range Markers(module) {
		if questionOf(call, checks).pointer != 0 {
			functions[call.Block().Function()] = true
		}
	}
	for _, function := range module.Definitions() {
		if !functions[function] {
			continue
		}
		var tests []pointerTest
		accesses := map[llvm.Value][]llvm.Value{}
		for _, instruction := range function.Instructions() {
			if base := accessedBase(instruction); base != 0 {
				accesses[base] = append(accesses[base], instruction)
			} else if instruction.Opcode() == llvm.Call && instruction.Callee() == marker {
				tests = append(tests, pointerTest{instruction, questionOf(instruction, checks)})
			}
		}
		repeated := repeatedTests(function, tests)
		var needless []llvm.Value
		for _, test := range tests {
			faults := func(access llvm.Value) bool {
				return access.Block() == test.marker.Block() && (final || access.Opcode() == llvm.Store || isNeeded(access, deepestValue))
			}
			switch {
			case test.pointer == 0:
				continue
			case repeated[test.marker], test.kind == program.Null && opcodeOf(test.pointer) == llvm.GEP:
			case test.kind == program.Null && slices.ContainsFunc(accesses[test.pointer], faults):
				checks[checkOf(test.marker)].Implicit = true
			case test.kind == program.ObjectSize && !isVariable(test.pointer) && !withoutOffsets(test.pointer).IsCall():
				// If inlining shows the object, the check fails whenever it runs, and the sanitize program sees that.
			default:
				continue
			}
			needless = append(needless, test.marker)
		}
		for _, call := range needless {
			eraseWithOperands(call, synthetic)
		}
	}
}

// questionOf reads a marker's question from its operands, as far as the optimiser has left it plain.
func questionOf(marker llvm.Value, checks []program.Check) question {
	kind, failed, left := checks[checkOf(marker)].Kind, marker.Operand(MarkerFailed), marker.Operand(MarkerLeft)
	if left.Opcode() == llvm.ZExt { // a 32-bit size
		left = left.Operand(0)
	}
	switch {
	case kind == program.Null && failed.Opcode() == llvm.ICmp && failed.Predicate() == llvm.EQ && failed.Operand(1).Kind() == llvm.NullValue:
		return question{kind, failed.Operand(0), 0}
	case kind == program.ObjectSize && left.Opcode() == llvm.Call && strings.HasPrefix(left.Callee().Name(), objectSizeIntrinsic):
		return question{kind, left.Operand(0), marker.Operand(MarkerRight)}
	case (kind == program.Vptr || kind == program.FunctionType) && left.Opcode() == llvm.Call:
		return question{kind, left.Operand(0), left.Operand(1)}
	}
	return question{}
}

// accessedBase is the pointer that a load or a store starts from, and zero for other instructions.
func accessedBase(instruction llvm.Value) llvm.Value {
	switch instruction.Opcode() {
	case llvm.Load:
		return withoutOffsets(instruction.Operand(0))
	case llvm.Store:
		return withoutOffsets(instruction.Operand(1))
	default:
		return 0
	}
}

// isNeeded tells whether a value goes into an effect or a jump of its own block, which holds it there.
func isNeeded(value llvm.Value, depth int) bool {
	return depth > 0 && slices.ContainsFunc(value.Users(), func(user llvm.Value) bool {
		switch op := user.Opcode(); {
		case user.Block() != value.Block() || op == llvm.Phi:
			return false
		case op == llvm.Store:
			return accessedBase(user).Opcode() != llvm.Alloca
		case op == llvm.Call && user.Callee().Name() == CheckMarker:
			return false
		case op == llvm.Call && !strings.HasPrefix(user.Callee().Name(), "llvm."), user == user.Block().Terminator():
			return true
		}
		return isNeeded(user, depth-1)
	})
}

// placeImplicitChecks gives each implicit check to the edges that lead straight to an access on its line.
func (n *numberer) placeImplicitChecks() {
	lineOf := func(pos program.Position) program.Position { return program.Position{File: pos.File, Line: pos.Line} }
	onLine := map[program.Position][]program.CheckID{}
	for id, check := range n.manifest.Checks {
		if check.Implicit {
			onLine[lineOf(check.Pos)] = append(onLine[lineOf(check.Pos)], program.CheckID(id))
		}
	}
	held := make([][]program.CheckID, len(n.Blocks))
	for id, block := range n.Blocks {
		for _, instruction := range block.Instructions() {
			if base := accessedBase(instruction); base != 0 && !isVariable(base) {
				for _, check := range onLine[lineOf(n.positions.Of(instruction))] {
					held[id] = appendNew(held[id], check)
				}
			}
		}
	}
	blocks := n.manifest.Blocks
	for id := range blocks {
		if blocks[id].Edge == program.NoEdge {
			continue
		}
		// A block without a counter runs when the one before it does.
		for line := []program.BlockID{program.BlockID(id)}; ; {
			last := line[len(line)-1]
			for _, check := range held[last] {
				blocks[id].Checks = appendNew(blocks[id].Checks, check)
				n.manifest.Checks[check].Removed = program.Kept
			}
			next := blocks[last].Succs
			if len(next) == 0 || blocks[next[0]].Edge != program.NoEdge || slices.Contains(line, next[0]) {
				break
			}
			line = append(line, next[0])
		}
	}
}
