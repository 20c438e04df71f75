package instrument

import (
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// CheckMarker names the branch-free call that stands for a check:
//
//	void __lurcher_check(i32 id, i1 failed, i64 left, i64 right, i64 result)
//
// The operands are extended by their own signedness. For a bounds check, right
// is the array's length. Result is the wrapped value of an overflow, else zero.
const CheckMarker = "__lurcher_check"

// The positions of the marker's arguments.
const (
	MarkerID = iota
	MarkerFailed
	MarkerLeft
	MarkerRight
	MarkerResult
)

// Markers lists the calls of CheckMarker.
func Markers(module llvm.Module) []llvm.Value { return module.Calls(CheckMarker) }

func checkOf(marker llvm.Value) program.CheckID {
	return program.CheckID(marker.Operand(MarkerID).Uint())
}

func declareMarker(module llvm.Module) llvm.Value {
	context := module.Context()
	word := context.Int(64)
	marker := declareRuntime(module, CheckMarker, context.Int(32), context.Int(1), word, word, word)
	// The marker touches none of the program's memory, so it hinders the optimiser
	// little. It must not be willreturn, or a check is deleted with the undefined
	// behaviour that follows it; nomerge keeps its id a constant.
	const readsAndWritesOnlyItsOwn = 0b1100
	marker.SetNumberAttribute(llvm.OnFunction, "memory", readsAndWritesOnlyItsOwn)
	for _, name := range []string{"nomerge", "nofree", "nosync", "nocallback"} {
		marker.AddAttribute(llvm.OnFunction, name)
	}
	return marker
}

// dropHarmless deletes the markers that the optimiser has shown cannot fail.
func dropHarmless(module llvm.Module) {
	for _, marker := range Markers(module) {
		if marker.Operand(MarkerFailed).IsZero() {
			marker.Erase()
		}
	}
}

// eraseWithOperands deletes a marker, and what was computed for it alone.
func eraseWithOperands(marker llvm.Value, synthetic llvm.Tag) {
	args := marker.Args()
	marker.Erase()
	eraseUnused(args, synthetic)
}

// eraseUnused deletes those of some values that have no use and no effect, and then
// their operands likewise. Only a load that is tagged as a check's own has no effect.
func eraseUnused(values []llvm.Value, synthetic llvm.Tag) {
	erased := map[llvm.Value]bool{}
	for ; len(values) > 0; values = values[1:] {
		value := values[0]
		if erased[value] || value.Opcode() == 0 || value.IsUsed() {
			continue
		}
		switch op := value.Opcode(); {
		case op >= llvm.And && op <= llvm.Xor, op >= llvm.GEP && op <= llvm.FCmp, op == llvm.Add, op == llvm.Mul, op == llvm.LShr:
		case op == llvm.Load && value.HasTag(synthetic):
		case op == llvm.Call && (IsTypeTest(value.Callee().Name()) || strings.HasPrefix(value.Callee().Name(), objectSizeIntrinsic)):
		default:
			continue
		}
		values, erased[value] = append(values, value.Operands()...), true
		value.Erase()
	}
}

// lowerMarkers turns each marker into a rare call of the runtime.
func lowerMarkers(module llvm.Module) {
	context := module.Context()
	report := declareRuntime(module, "__lurcher_check_failed", context.Int(32), context.Int(64), context.Int(64))
	report.SetCallConv(RareCall(module))
	report.SetVisibility(llvm.Hidden)
	report.AddAttribute(llvm.OnFunction, "nomerge")
	builder := context.NewBuilder()
	defer builder.Dispose()

	// Extending an operand is work for the rare path alone.
	rarely := func(operand llvm.Value) llvm.Value {
		if op := operand.Opcode(); op == llvm.ZExt || op == llvm.SExt {
			return builder.Cast(op, operand.Operand(0), operand.Type())
		}
		return operand
	}
	marker, ids := module.Function(CheckMarker), NewIDs(builder, module, "check", 0)
	for _, function := range module.Definitions() {
		hoistAllocas(builder, function)
		// Going forwards, each split moves only the code since the last one.
		for _, call := range function.Instructions() {
			if call.Opcode() != llvm.Call || call.Callee() != marker {
				continue
			}
			args := call.Args()
			if builder.Before(call); args[MarkerFailed].Kind() != llvm.IntValue {
				builder.IfRarely(args[MarkerFailed], call)
			}
			if !args[MarkerFailed].IsZero() {
				builder.Call(report, ids.Single(function, uint32(args[MarkerID].Uint())), rarely(args[MarkerLeft]), rarely(args[MarkerRight]))
			}
			call.Erase()
		}
	}
}

// hoistAllocas keeps fixed allocas in the entry block when that is split.
func hoistAllocas(builder llvm.Builder, function llvm.Value) {
	place := pastAllocas(function.Entry())
	for next := place; next != 0; {
		instruction := next
		if next = next.Next(); instruction.Opcode() == llvm.Alloca && instruction.Operand(0).IsConstant() {
			instruction.Detach()
			builder.Before(place)
			builder.Insert(instruction)
		}
	}
}
