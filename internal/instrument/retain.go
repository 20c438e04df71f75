package instrument

import (
	"math/big"
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// pinMarker names a call that seems to read a variable, so that the optimiser keeps the
// variable in memory, and keeps all stores to it.
const pinMarker = "__lurcher_pin"

// retainer keeps the bad accesses that a sanitizer build would make. The whole program's
// optimiser sees across units, and optimises those that the user's build did not.
type retainer struct {
	llvm.Builder
	geometry
	units     Units
	pin       llvm.Value
	positions llvm.Positions
}

// retainAccesses expects the plain variables to be in registers.
func retainAccesses(module llvm.Module, units Units) {
	context := module.Context()
	r := &retainer{context.NewBuilder(), geometryOf(module), units, declareRuntime(module, pinMarker, context.Pointer()), llvm.Positions{}}
	defer r.Dispose()
	const readsItsArgumentAndWritesItsOwn = 0b1101
	r.pin.SetNumberAttribute(llvm.OnFunction, "memory", readsItsArgumentAndWritesItsOwn)
	for _, name := range []string{"nofree", "nosync", "nocallback", "willreturn"} {
		r.pin.AddAttribute(llvm.OnFunction, name)
	}
	for _, function := range module.Definitions() {
		// The C++ library is made to be optimised, and is slow otherwise.
		if function.HasAttribute(llvm.OnFunction, checkedAttribute) && !function.HasAttribute(llvm.OnFunction, "presplitcoroutine") &&
			!strings.Contains(r.positions.Of(function).File, "/c++/") {
			r.retainIn(function)
		}
	}
}

func removePins(module llvm.Module) {
	for _, call := range module.Calls(pinMarker) {
		call.Erase()
	}
}

func (r *retainer) retainIn(function llvm.Value) {
	hoistAllocas(r.Builder, function)
	b, unoptimised := newBody(function), r.units.unoptimised(function)
	s, safe := scopesOf(b), map[use]bool{}
	risky, pinned := r.riskyAccesses(b, s, safe), map[llvm.Value]bool{}
	var returns []llvm.Value
	s.walk(func(_ llvm.Block, instruction llvm.Value, facts *big.Int) {
		for _, a := range risky[instruction] {
			r.retain(a, unoptimised)
			pinned[rootOf(a.address)] = true
		}
		if instruction.IsCall() && s.events[instruction].marker == noMarker {
			for _, argument := range instruction.Args() {
				if root := rootOf(argument); s.mayHaveEnded(root, facts) {
					pinned[root] = true
				}
			}
		}
		if instruction.Opcode() == llvm.Ret && (instruction.Previous() == 0 || !instruction.Previous().IsMustTail()) {
			returns = append(returns, instruction)
		}
	})
	for _, variable := range b.variables() {
		// Any function that is given an array may overrun it.
		t := variable.AllocatedType()
		mayBeOverrun := t.Kind() == llvm.ArrayType || unoptimised && holdsArray(t)
		if !pinned[variable] && !escapes(variable, mayBeOverrun, unoptimised) {
			continue
		}
		places := append(slices.Clone(returns), pastForkPoint(pastAllocas(b.blocks[0])))
		for _, user := range variable.Users() {
			if s.events[user].marker == scopeEnd {
				places = append(places, user)
			}
		}
		for _, place := range places {
			r.Before(place)
			r.Call(r.pin, variable)
		}
	}
}

func holdsArray(t llvm.Type) bool {
	return t.Kind() == llvm.ArrayType || t.Kind() == llvm.StructType && slices.ContainsFunc(t.Fields(), holdsArray)
}

// escapes tells whether a variable's address goes where it may outlive the variable, or be overrun.
func escapes(address llvm.Value, mayBeOverrun, unoptimised bool) bool {
	return slices.ContainsFunc(address.Users(), func(user llvm.Value) bool {
		switch user.Opcode() {
		case llvm.GEP:
			return escapes(user, mayBeOverrun, unoptimised)
		case llvm.Phi, llvm.Select, llvm.Ret:
			return true
		case llvm.Store:
			return user.Operand(0) == address && (mayBeOverrun || unoptimised)
		case llvm.Call, llvm.Invoke:
			return mayBeOverrun && !strings.HasPrefix(calleeName(user), "llvm.")
		default:
			return false
		}
	})
}

// retain keeps an access that the optimiser could delete, shorten, or move behind a test.
func (r *retainer) retain(a access, unoptimised bool) {
	instruction := a.instruction
	root, _, terms := r.split(a.address)
	fixed := r.sizeOf(root) != 0 && len(terms) == 0 && a.length == 0
	switch op := instruction.Opcode(); {
	case op == llvm.Load && isConstantTable(a.address) && !fixed:
	case op == llvm.Load:
		if fixed || unoptimised && !r.isUsed(instruction, inOwnBlock) || !r.isUsed(instruction, inProgram) && r.isUsed(instruction, inOwnUnit) {
			instruction.SetVolatile(true)
		}
	case op == llvm.Store:
		if fixed {
			instruction.SetVolatile(true)
		}
	case copierOf(instruction) != "" && a.size > 0 && (fixed || unoptimised && a.address == instruction.Operand(1)):
		// Of a copy, the optimiser keeps only the parts that are used.
		r.Before(instruction)
		context := instruction.Type().Context()
		r.Load(context.Int(8), r.GEP(context.Int(8), a.address, llvm.ConstInt(context.Int(64), a.size-1))).SetVolatile(true)
	}
}

// sight is how far a value is followed in search of a use.
type sight int

const (
	// inOwnBlock asks for a use that the value cannot be moved towards, past a branch.
	inOwnBlock sight = iota
	// inOwnUnit takes it on trust that another unit uses what it is given.
	inOwnUnit
	inProgram
)

// isUsed tells whether a value, or one made from it, has an effect.
func (r *retainer) isUsed(value llvm.Value, far sight) bool {
	results := map[llvm.Value]bool{} // false while a value is being followed
	var used func(llvm.Value) bool
	used = func(value llvm.Value) bool {
		if _, visited := results[value]; !visited {
			results[value] = false
			results[value] = slices.ContainsFunc(value.Users(), func(user llvm.Value) bool {
				moves := far == inOwnBlock && (user.Opcode() == llvm.Phi || user.Block() != blockOf(value))
				return !moves && r.hasEffect(user, value, far, used)
			})
		}
		return results[value]
	}
	return used(value)
}

func blockOf(value llvm.Value) llvm.Block {
	if value.Kind() == llvm.ArgumentValue {
		return value.ParamFunction().Entry()
	}
	return value.Block()
}

func (r *retainer) hasEffect(user, value llvm.Value, far sight, used func(llvm.Value) bool) bool {
	function := user.Block().Function()
	trusted := func(other llvm.Value) bool { return far == inOwnUnit && r.units.of(other) != r.units.of(function) }
	switch user.Opcode() {
	case llvm.Br, llvm.Switch, llvm.IndirectBr, llvm.CallBr, llvm.Resume, llvm.Load, llvm.AtomicRMW, llvm.CmpXchg:
		return true
	case llvm.Store:
		return user.Operand(1) == value || far != inOwnBlock || user.IsVolatile() || !isOnlyWritten(rootOf(user.Operand(1)))
	case llvm.Ret:
		return !slices.ContainsFunc(function.Users(), func(call llvm.Value) bool {
			return call.IsCall() && call.Callee() == function && !trusted(call.Block().Function()) && !used(call)
		})
	case llvm.Call, llvm.Invoke:
		callee, index := user.CalledFunction(), slices.Index(user.Args(), value)
		switch {
		case callee == 0 || index < 0 || copierOf(user) != "":
			return true
		case callee.IsIntrinsic(), callee.Name() == CheckMarker:
			return used(user)
		case callee.IsDeclaration() || index >= len(callee.Params()) || trusted(callee):
			return true
		}
		return used(callee.Params()[index])
	default:
		return used(user)
	}
}

// isOnlyWritten tells a variable of one unit that nothing reads, whose stores the optimiser deletes.
func isOnlyWritten(address llvm.Value) bool {
	if address.Opcode() != llvm.Alloca && !isGEP(address) && (address.Kind() != llvm.GlobalValue || !address.Linkage().IsLocal()) {
		return false
	}
	return !slices.ContainsFunc(address.Users(), func(user llvm.Value) bool {
		if isGEP(user) {
			return !isOnlyWritten(user)
		}
		return scopeMarkerOf(user) == noMarker && (user.Opcode() != llvm.Store || user.Operand(0) == address)
	})
}
