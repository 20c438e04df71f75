package instrument

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

const freshValue = "__lurcher_fresh_value"

// originGrain is the number of bytes that share an origin, which two variables must not.
const originGrain = 4

// variableFiller makes variables undefined wherever their lives begin.
type variableFiller struct {
	llvm.Builder
	layout          llvm.Layout
	word            llvm.Type
	value, variable llvm.Value            // the runtime's functions
	counts          map[llvm.Value]uint64 // by function, so that an edit changes no other
}

func undefineVariables(builder llvm.Builder, module llvm.Module) {
	context := module.Context()
	word := context.Int(64)
	f := &variableFiller{
		Builder: builder, layout: module.Layout(), word: word, counts: map[llvm.Value]uint64{}, value: module.Declare(freshValue, word, word, word),
		variable: declareRuntime(module, "__lurcher_fresh_variable", context.Pointer(), word),
	}
	// Most variables are written before they are read, and then the call is deleted.
	const touchesNothing = 0
	f.value.SetNumberAttribute(llvm.OnFunction, "memory", touchesNothing)
	f.value.AddAttribute(llvm.OnFunction, "nounwind")
	f.value.AddAttribute(llvm.OnFunction, "willreturn")

	tracked := slices.DeleteFunc(module.Definitions(), func(function llvm.Value) bool { return !function.HasAttribute(llvm.OnFunction, "sanitize_memory") })
	atEachBirth(builder, module, tracked, f.fill)
}

// atEachBirth calls fill with the builder at each place in the functions where a variable's life begins.
func atEachBirth(builder llvm.Builder, module llvm.Module, functions []llvm.Value, fill func(variable llvm.Value)) {
	births := map[llvm.Value][]llvm.Value{}
	for _, function := range module.Functions() {
		if strings.HasPrefix(function.Name(), "llvm.lifetime.start") {
			for _, call := range function.Users() {
				args := call.Args()
				births[args[len(args)-1]] = append(births[args[len(args)-1]], call)
			}
		}
	}
	for _, function := range functions {
		start, inHead := pastAllocas(function.Entry()), true
		for _, variable := range function.Instructions() {
			if inHead = inHead && variable != start; variable.Opcode() != llvm.Alloca {
				continue
			}
			for _, birth := range births[variable] {
				builder.After(birth)
				fill(variable)
			}
			if len(births[variable]) > 0 || holdsParameter(variable) {
				continue
			}
			// Clang marks no life for an array of variable length, nor for a variable that a jump may pass.
			if inHead {
				builder.Before(start)
			} else {
				builder.After(variable)
			}
			if variable.Location() == 0 {
				builder.SetLocation(function.StartLocation())
			}
			fill(variable)
		}
	}
}

// holdsParameter tells a variable that gets an argument before any of the function's own code runs.
func holdsParameter(variable llvm.Value) bool {
	return slices.ContainsFunc(variable.Users(), func(user llvm.Value) bool {
		return user.Opcode() == llvm.Store && user.Operand(0).Kind() == llvm.ArgumentValue && user.Operand(0).Type() == variable.AllocatedType()
	})
}

// fill leaves a scalar free to live in a register.
func (f *variableFiller) fill(variable llvm.Value) {
	variable.SetAlignment(max(variable.Alignment(), originGrain))
	content, length := variable.AllocatedType(), variable.Operand(0)
	bytes := f.layout.AllocSize(content)
	size := llvm.ConstInt(f.word, bytes)
	for content.Kind() == llvm.StructType && content.Len() == 1 {
		content = content.Fields()[0]
	}
	kind := content.Kind()
	scalar := kind == llvm.IntType || kind == llvm.PointerType || kind == llvm.FloatType || kind == llvm.DoubleType
	if !scalar || bytes > 8 || length.Kind() != llvm.IntValue || length.Uint() != 1 {
		f.Call(f.variable, variable, f.Binary(llvm.Mul, size, f.Resize(length, f.word, false)))
		return
	}
	function := variable.Block().Function()
	f.counts[function]++
	value := f.Call(f.value, size, llvm.ConstInt(f.word, nameSum(function)>>34+f.counts[function]))
	if kind == llvm.PointerType {
		value = f.Cast(llvm.IntToPtr, value, content)
	} else {
		value = f.Cast(llvm.BitCast, f.Resize(value, content.Context().Int(int(f.layout.Bits(content))), false), content)
	}
	f.Store(value, variable).SetAlignment(variable.Alignment())
}
