package instrument

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

const unsetBytes = "__lurcher_unset"

// largestKeptUnset is, in bytes, the largest variable that the optimiser is likely to put in registers.
const largestKeptUnset = 64

// keepUnsetPaths starts small variables with bytes that the optimiser cannot know. It would
// otherwise give a variable the value of the path that sets it, and drop the branch to the
// path that does not. Fuzzing could then never find the input that leaves it unset. The
// function that is returned takes away the copies that are left when optimising is over.
func keepUnsetPaths(module llvm.Module) (finish func()) {
	context, layout := module.Context(), module.Layout()
	word, bytes := context.Int(64), llvm.ArrayOf(context.Int(8), largestKeptUnset)
	unknown := module.AddGlobal(unsetBytes, bytes)
	unknown.SetInitializer(llvm.Zero(bytes))
	unknown.SetReadOnly(true)
	unknown.SetLinkage(llvm.Weak)
	unknown.SetAlignment(largestKeptUnset)
	builder := context.NewBuilder()
	defer builder.Dispose()
	memcpy := module.Intrinsic("llvm.memcpy", context.Pointer(), context.Pointer(), word)
	positions := llvm.Positions{}
	own := slices.DeleteFunc(module.Definitions(), func(function llvm.Value) bool { return strings.Contains(positions.Of(function).File, "/include/c++/") })
	atEachBirth(builder, module, own, func(variable llvm.Value) {
		content, length := variable.AllocatedType(), variable.Operand(0)
		switch size := layout.AllocSize(content); {
		case size > largestKeptUnset || length.Kind() != llvm.IntValue || length.Uint() != 1:
		case content.Kind() == llvm.StructType || content.Kind() == llvm.ArrayType:
			builder.Call(memcpy, variable, unknown, llvm.ConstInt(word, size), llvm.Zero(context.Int(1)))
		default:
			builder.Store(builder.Load(content, unknown), variable).SetAlignment(variable.Alignment())
		}
	})
	return func() {
		if unknown := module.Global(unsetBytes); unknown != 0 {
			dropCopiesOf(unknown)
			unknown.SetLinkage(llvm.Internal)
		}
	}
}

// dropCopiesOf erases the writes to variables of what is at an address, or of a value loaded from there.
func dropCopiesOf(source llvm.Value) {
	for _, user := range source.Users() {
		switch op := user.Opcode(); {
		case (op == llvm.Load || op == 0) && source.IsConstant(): // or a constant offset
			dropCopiesOf(user)
		case op == llvm.Store && source.Opcode() == llvm.Load && user.Operand(0) == source && isOnStack(user.Operand(1)),
			op == llvm.Call && source.IsConstant() && strings.HasPrefix(user.Callee().Name(), "llvm.memcpy") && isOnStack(user.Operand(0)):
			user.Erase()
		}
	}
}

func isOnStack(address llvm.Value) bool {
	for address.Opcode() == llvm.GEP {
		address = address.Operand(0)
	}
	return address.Opcode() == llvm.Alloca
}
