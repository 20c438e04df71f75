package instrument

import (
	"slices"

	"lurcher/internal/llvm"
)

// The variables that stand for AFL++'s selective coverage. Every program has the
// stores to them, and only the fuzz program gives them a meaning.
const (
	// offVariable lasts from __AFL_COVERAGE_OFF to __AFL_COVERAGE_ON.
	offVariable = "__lurcher_coverage_off"
	// skippedVariable lasts from __AFL_COVERAGE_SKIP to the end of the run.
	skippedVariable = "__lurcher_coverage_skipped"
)

// discardMarker is an intrinsic that makes no code, and that clang does not emit.
// It marks where the counters are cleared.
const discardMarker = "llvm.sideeffect"

// MarkSelectiveCoverage turns the calls of the __AFL_COVERAGE macros into volatile
// stores and markers, which keep their place through the optimiser.
func MarkSelectiveCoverage(module llvm.Module, harness bool) {
	const on, off, discard, skip = "__afl_coverage_on", "__afl_coverage_off", "__afl_coverage_discard", "__afl_coverage_skip"
	startsOff := module.Global("__afl_selective_coverage_start_off") != 0
	if !startsOff && !slices.ContainsFunc([]string{on, off, discard, skip}, func(name string) bool { return module.Function(name) != 0 }) {
		return
	}
	context := module.Context()
	flag := context.Int(8)
	for _, name := range []string{offVariable, skippedVariable} {
		module.AddGlobal(name, flag).SetInitializer(llvm.Zero(flag))
	}
	if startsOff {
		module.Global(offVariable).SetInitializer(llvm.ConstInt(flag, 1))
	}
	builder := context.NewBuilder()
	defer builder.Dispose()
	set := func(place llvm.Value, variable string, value uint64) {
		builder.Before(place)
		builder.Store(llvm.ConstInt(flag, value), module.Global(variable)).SetVolatile(true)
	}
	markDiscard := func(place llvm.Value) {
		builder.Before(place)
		builder.Call(module.Intrinsic(discardMarker)).AddAttribute(llvm.OnFunction, "nomerge")
	}

	ends := passEnds(module, harness)
	for _, end := range ends {
		set(end, skippedVariable, 0)
	}
	for _, call := range module.Calls(on) {
		set(call, offVariable, 0)
		call.Erase()
	}
	for _, call := range module.Calls(off) {
		set(call, offVariable, 1)
		call.Erase()
	}
	for _, call := range module.Calls(discard) {
		markDiscard(call)
		call.Erase()
	}
	for _, call := range module.Calls(skip) {
		markDiscard(call)
		set(call, skippedVariable, 1)
		// As under AFL++, a program that runs one input ends here.
		if len(ends) == 0 {
			builder.Call(module.Declare("exit", context.Void(), context.Int(32)), llvm.Zero(context.Int(32)))
		}
		call.Erase()
	}
}

// passEnds lists where a program that runs many inputs is done with one.
func passEnds(module llvm.Module, harness bool) []llvm.Value {
	if !harness {
		return module.Calls("__afl_persistent_loop")
	}
	return slices.DeleteFunc(module.Function("LLVMFuzzerTestOneInput").Instructions(), func(v llvm.Value) bool { return v.Opcode() != llvm.Ret })
}

// whileCounting narrows a condition to the times when the program wants coverage.
func whileCounting(builder llvm.Builder, module llvm.Module, condition llvm.Value) llvm.Value {
	for _, name := range []string{offVariable, skippedVariable} {
		if variable := module.Global(name); variable != 0 {
			condition = builder.Binary(llvm.And, condition, builder.Not(builder.NotZero(builder.Load(variable.ValueType(), variable))))
		}
	}
	return condition
}

// lowerDiscards clears the counters at each mark. The edge that leads there stays:
// the solver then stops aiming at it, and no run looks as if nothing were instrumented.
func (n *Numbering) lowerDiscards(builder llvm.Builder, counters llvm.Value, edges *IDs) {
	count, word := n.Module.Context().Int(8), n.Module.Context().Int(64)
	lengths := NewIDs(builder, n.Module, "length", 0)
	for _, mark := range n.Module.Calls(discardMarker) {
		builder.Before(mark)
		// With a length that is no literal this stays a call, which no count is moved across.
		function := mark.Block().Function()
		builder.MemSet(counters, llvm.Zero(count), builder.Resize(lengths.Single(function, uint32(n.edges)), word, false), 1)
		for _, block := range []llvm.Block{mark.Block(), function.Entry()} {
			if i := slices.IndexFunc(n.counters, func(c counter) bool { return c.block == block && c.choice == 0 }); i >= 0 {
				builder.Store(llvm.ConstInt(count, 1), edges.Address(function, uint32(n.counters[i].edge)))
				break
			}
		}
	}
}
