package instrument

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

const (
	// CheckedPrefix starts the names of the runtime's stand-ins for library functions.
	CheckedPrefix = "__lurcher_checked_"
	// checkedSection tells the runtime which code is instrumented, and so has frame pointers.
	checkedSection = "lurcher_checked"
	// checkedAttribute is on each function that the user has not exempted from ASan.
	checkedAttribute = "sanitize_address"
	// longestInline is the longest range that is tested without a call.
	longestInline = 128
)

// readsLastTwo matches the C++ library's own compiled functions that read as many bytes
// as their last argument says, from the one before.
var readsLastTwo = regexp.MustCompile(`^_ZNSt.*basic_stringIc.*PKc[mj]$|^_ZNSo5writeEPKc[li]$|^_ZSt16__ostream_insertIc`)

// memoryChecker adds the fuzz program's memory checks. runtime/memory has the other half.
type memoryChecker struct {
	llvm.Builder
	geometry
	module     llvm.Module
	context    llvm.Context
	target     *program.Word
	byte, word llvm.Type
	// safe holds the accesses that cannot leave their variable.
	safe map[use]bool
	// variadicBytes bounds the arguments of any call of a variadic function.
	variadicBytes uint64
	// edges holds the edge into each block that has one.
	edges   map[llvm.Block]program.EdgeID
	edgeIDs *IDs
}

// CheckMemory makes the program test each access that may be bad, and surrounds with red
// zones each variable that such an access may reach. checked names the library functions
// that have a stand-in.
func (n *Numbering) CheckMemory(checked []string) {
	module, context := n.Module, n.Module.Context()
	c := &memoryChecker{
		Builder: context.NewBuilder(), geometry: geometryOf(module), module: module, context: context, target: module.Word(),
		byte: context.Int(8), word: context.Int(module.Word().Bits), safe: map[use]bool{},
	}
	defer c.Dispose()
	c.edges, c.edgeIDs = map[llvm.Block]program.EdgeID{}, NewIDs(c.Builder, module, "test", 0)
	for _, counted := range n.counters {
		if counted.choice == 0 {
			c.edges[counted.block] = counted.edge
		}
	}
	for _, name := range checked {
		if function := module.Function(name); function != 0 && function.IsDeclaration() {
			function.SetName(CheckedPrefix + name)
		}
	}
	var listStarts []llvm.Value
	for _, function := range n.Funcs {
		// The runtime itself uses these on the shadow.
		if slices.Contains([]string{"memcpy", "memmove", "memset"}, function.Name()) {
			function.RemoveAttribute(llvm.OnFunction, checkedAttribute)
		}
		if starts := c.noteVariadic(function); function.HasAttribute(llvm.OnFunction, checkedAttribute) {
			c.checkFunction(function)
			listStarts = append(listStarts, starts...)
		}
	}
	for _, start := range listStarts {
		c.After(start)
		c.callRuntime("__lurcher_begin_variadic", start.Operand(0), c.constant(c.variadicBytes))
	}
	c.guardGlobals()
}

func (c *memoryChecker) checkFunction(function llvm.Value) {
	// The checked attribute also keeps the code generator from putting off the prologue.
	function.SetTextAttribute(llvm.OnFunction, "frame-pointer", "all")
	function.AddAttribute(llvm.OnFunction, "noredzone")
	if function.Section() == "" {
		function.SetSection(checkedSection)
	}
	hoistAllocas(c.Builder, function)
	c.copyArguments(function)
	body := newBody(function)
	scopes := scopesOf(body)
	risky := c.riskyAccesses(body, scopes, c.safe)
	variables := slices.DeleteFunc(body.variables(), func(variable llvm.Value) bool { return !c.mayBeMisused(variable) })
	replaced := c.testAccesses(body, risky)
	c.guardVariables(body, scopes, variables)
	for _, instruction := range replaced {
		instruction.Erase()
	}
}

// noteVariadic measures a function's variadic calls, and returns its calls of va_start.
func (c *memoryChecker) noteVariadic(function llvm.Value) (starts []llvm.Value) {
	const slot = 16 // holds any scalar with its padding
	for _, call := range function.Instructions() {
		switch {
		case !call.IsCall():
		case strings.HasPrefix(calleeName(call), "llvm.va_start"):
			starts = append(starts, call)
		case call.Signature().IsVariadic():
			bytes := uint64(0)
			for i, argument := range call.Args() {
				passed := call.AttributeType(llvm.OnParam(i), "byval")
				if passed == 0 {
					passed = argument.Type()
				}
				if passed.IsSized() {
					bytes += roundUp(c.layout.AllocSize(passed), slot)
				}
			}
			c.variadicBytes = max(c.variadicBytes, bytes)
		}
	}
	return starts
}

// mayBeMisused tells whether anything but a safe access uses a variable's address.
func (c *memoryChecker) mayBeMisused(address llvm.Value) bool {
	return slices.ContainsFunc(address.Users(), func(user llvm.Value) bool {
		switch {
		case isGEP(user):
			return c.mayBeMisused(user)
		case user.Opcode() == llvm.Store && user.Operand(0) == address:
			return true
		case user.Opcode() == llvm.ICmp, scopeMarkerOf(user) != noMarker:
			return false
		}
		return !c.safe[use{user, address}]
	})
}

func (c *memoryChecker) constant(n uint64) llvm.Value { return llvm.ConstInt(c.word, n) }

func (c *memoryChecker) offset(address llvm.Value, by int64) llvm.Value {
	if by == 0 {
		return address
	}
	return c.GEP(c.byte, address, c.constant(uint64(by)))
}

func (c *memoryChecker) callRuntime(name string, args ...llvm.Value) {
	types := make([]llvm.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	// The program may have declared it already, with a result.
	c.CallAs(llvm.FunctionOf(c.context.Void(), types...), declareRuntime(c.module, name, types...), args...)
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

// calleeName is empty unless the value is a direct call.
func calleeName(value llvm.Value) string {
	if !value.IsCall() || value.CalledFunction() == 0 {
		return ""
	}
	return value.CalledFunction().Name()
}

// body is a function's reachable code, with the blocks in reverse postorder.
type body struct {
	function     llvm.Value
	blocks       []llvm.Block
	predecessors [][]int
	instructions [][]llvm.Value
}

func newBody(function llvm.Value) *body {
	b := &body{function: function}
	b.blocks, b.predecessors, _ = dominatorTree(function)
	for _, block := range b.blocks {
		b.instructions = append(b.instructions, block.Instructions())
	}
	return b
}

func (b *body) variables() []llvm.Value {
	return slices.DeleteFunc(slices.Clone(b.instructions[0]), func(v llvm.Value) bool { return !isFixedVariable(v) })
}

// holding gives each block the facts that hold on every way into it. A fact is a bit, and
// through changes the facts at a block's start into those at its end.
func (b *body) holding(first *big.Int, through func(block int, facts *big.Int)) []*big.Int {
	starts, ends := make([]*big.Int, len(b.blocks)), make([]*big.Int, len(b.blocks))
	for changed := true; changed; {
		changed = false
		for i := range b.blocks {
			facts := new(big.Int).Set(first)
			if i > 0 {
				facts.Set(ends[b.predecessors[i][0]]) // the earliest, which has been visited
			}
			for _, predecessor := range b.predecessors[i] {
				if ends[predecessor] != nil {
					facts.And(facts, ends[predecessor])
				}
			}
			if starts[i] == nil || starts[i].Cmp(facts) != 0 {
				starts[i], ends[i], changed = facts, new(big.Int).Set(facts), true
				through(i, ends[i])
			}
		}
	}
	return starts
}
