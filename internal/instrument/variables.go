package instrument

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// These mirror runtime/memory.
const (
	poisonAround   = 0xfe
	poisonEnded    = 0xfd
	dynamicRedZone = 32
)

// guarded is a variable within its red zones.
type guarded struct {
	whole               llvm.Value
	before, size, total uint64
}

// copyArguments moves each structure that is passed by value into a variable, which can have red zones.
func (c *memoryChecker) copyArguments(function llvm.Value) {
	for i, argument := range function.Params() {
		passed := function.AttributeType(llvm.OnParam(i), "byval")
		if passed == 0 || !argument.IsUsed() || slices.ContainsFunc(argument.Users(), llvm.Value.IsMustTail) {
			continue
		}
		c.Before(function.Entry().First())
		variable := c.Alloca(passed)
		variable.SetAlignment(max(c.layout.Alignment(passed), int(function.NumberAttribute(llvm.OnParam(i), "align"))))
		argument.ReplaceUses(variable)
		c.Before(pastForkPoint(pastAllocas(function.Entry())))
		c.MemCopy(variable, argument, c.constant(c.layout.AllocSize(passed)))
	}
}

// guardVariables gives variables red zones. A variable's shadow is written when its scope
// starts and when it ends, and so stays poisoned after its function has returned.
func (c *memoryChecker) guardVariables(b *body, s *scopes, variables []llvm.Value) {
	all := map[llvm.Value]guarded{}
	for _, variable := range variables {
		all[variable] = c.surround(variable)
	}
	c.Before(pastForkPoint(pastAllocas(b.blocks[0])))
	for _, variable := range variables {
		if g := all[variable]; !s.hasOwn(variable) {
			c.paint(g.whole, g.shadow())
		}
	}
	var dynamic, restores, exits, markers []llvm.Value
	s.walk(func(_ llvm.Block, instruction llvm.Value, facts *big.Int) {
		switch op, event := instruction.Opcode(), s.events[instruction]; {
		case event.marker != noMarker:
			markers = append(markers, instruction)
		case op == llvm.Ret || op == llvm.Resume:
			if last := instruction.Previous(); last != 0 && last.IsMustTail() {
				instruction = last
			}
			exits = append(exits, instruction)
			c.Before(instruction)
			for _, variable := range variables {
				if s.mayBeInScope(variable, facts) {
					c.paint(all[variable].whole, all[variable].ended())
				}
			}
		case op == llvm.Alloca && !isFixedVariable(instruction):
			dynamic = append(dynamic, instruction)
		case op == llvm.Call && strings.HasPrefix(calleeName(instruction), "llvm.stackrestore"):
			restores = append(restores, instruction)
		case op == llvm.LandingPad:
			c.After(instruction)
			c.callRuntime("__lurcher_unwound")
		case op == llvm.Call && returnsTwice(instruction) && instruction.Type() == c.context.Int(32):
			c.After(instruction)
			c.callRuntime("__lurcher_after_setjmp", instruction)
		}
	})
	for _, marker := range markers {
		event := s.events[marker]
		if g := all[event.variable]; g.whole != 0 && s.hasOwn(event.variable) {
			c.Before(marker)
			c.paint(g.whole, map[scopeMarker][]byte{scopeStart: g.shadow(), scopeEnd: g.ended()}[event.marker])
		}
	}
	for _, variable := range variables {
		c.Before(pastForkPoint(pastAllocas(b.blocks[0])))
		variable.ReplaceUses(c.offset(all[variable].whole, int64(all[variable].before)))
	}
	// With its markers, a variable could share its place with one whose scope has ended.
	markers = slices.DeleteFunc(markers, func(marker llvm.Value) bool {
		variable := s.events[marker].variable
		return isFixedVariable(variable) && all[variable].whole == 0
	})
	for _, unused := range slices.Concat(markers, variables) {
		unused.Erase()
	}
	c.guardDynamic(dynamic, restores, exits)
}

// surround makes room for a variable and its red zones, which grow with it.
func (c *memoryChecker) surround(variable llvm.Value) guarded {
	const stackAlignment, unit, mostAfter = 16, 32, 256
	size, alignment := c.sizeOf(variable), max(variable.Alignment(), stackAlignment)
	g := guarded{size: size, before: roundUp(min(max(size, 1), unit), uint64(alignment))}
	g.total = roundUp(g.before+size+max(min(size, mostAfter/2), min(size/16, mostAfter), granule), unit)
	c.Before(variable)
	g.whole = c.Alloca(llvm.ArrayOf(c.byte, int(g.total)))
	g.whole.SetAlignment(alignment)
	return g
}

func (g guarded) shadow() []byte {
	shadow := bytes.Repeat([]byte{poisonAround}, int(g.total/granule))
	clear(shadow[g.before/granule:][:g.size/granule])
	if tail := g.size % granule; tail != 0 {
		shadow[(g.before+g.size)/granule] = byte(tail)
	}
	return shadow
}

func (g guarded) ended() []byte { return bytes.Repeat([]byte{poisonEnded}, int(g.total/granule)) }

// paint writes the shadow of an address. Its length is a multiple of four.
func (c *memoryChecker) paint(address llvm.Value, shadow []byte) {
	const leastFilled = 32
	start := c.Binary(llvm.LShr, c.Cast(llvm.PtrToInt, address, c.word), c.constant(3))
	start = c.Cast(llvm.IntToPtr, c.Binary(llvm.Add, start, c.constant(c.target.ShadowOffset)), c.context.Pointer())
	for at := 0; at < len(shadow); {
		rest, to := shadow[at:], c.offset(start, int64(at))
		same := slices.IndexFunc(rest, func(b byte) bool { return b != rest[0] })
		if same < 0 {
			same = len(rest)
		}
		switch same &^= 3; {
		case same >= leastFilled:
			c.MemSet(to, llvm.ConstInt(c.byte, uint64(rest[0])), c.constant(uint64(same)), 1)
			at += same
		case len(rest) >= 8:
			c.Store(llvm.ConstInt(c.context.Int(64), binary.LittleEndian.Uint64(rest)), to).SetAlignment(1)
			at += 8
		default:
			c.Store(llvm.ConstInt(c.context.Int(32), uint64(binary.LittleEndian.Uint32(rest))), to).SetAlignment(1)
			at += 4
		}
	}
}

// guardDynamic gives red zones to the allocas whose size or number varies. They end when
// the stack is restored, or else with their function.
func (c *memoryChecker) guardDynamic(variables, restores, exits []llvm.Value) {
	if len(variables) == 0 {
		return
	}
	for _, variable := range variables {
		c.Before(variable)
		before := max(variable.Alignment(), dynamicRedZone)
		size := c.Binary(llvm.Mul, c.Resize(variable.Operand(0), c.word, false), c.constant(c.layout.AllocSize(variable.AllocatedType())))
		whole := c.ArrayAlloca(c.byte, c.Binary(llvm.Add, size, c.constant(uint64(before+granule+dynamicRedZone))))
		whole.SetAlignment(max(variable.Alignment(), granule))
		start := c.offset(whole, int64(before))
		c.callRuntime("__lurcher_begin_dynamic", start, size)
		variable.ReplaceUses(start)
		variable.Erase()
	}
	for _, restore := range restores {
		c.Before(restore)
		c.callRuntime("__lurcher_end_dynamic", restore.Operand(0))
	}
	frame := c.module.Intrinsic("llvm.frameaddress", c.context.Pointer())
	for _, exit := range exits {
		c.Before(exit)
		c.callRuntime("__lurcher_end_dynamic", c.Call(frame, llvm.Zero(c.context.Int(32))))
	}
}
