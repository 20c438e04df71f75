package jit

import (
	"slices"

	"lurcher/internal/solve/jit/x86"
)

// Registers with a fixed job; enter sets the first three. RAX, RCX, RDX and
// the first three vector registers are scratch.
const (
	regFrame   = x86.RDI
	regColumns = x86.R8
	regTables  = x86.R9
	regIndex   = x86.RSI // the first candidate of this iteration
)

// emitter is the part of code generation that differs between back ends.
type emitter interface {
	registers() []x86.Reg // those free for values
	begin()
	// compute emits in. dst may be the register of an operand, so it is written last.
	compute(in *instruction, dst x86.Reg)
	spill(to x86.Operand, r x86.Reg)
	clear(output x86.Operand)
	// store writes an output, and adds it to the result that end returns if note is set.
	store(to, v x86.Operand, note bool)
	test(v x86.Operand) // sets the zero flag if v is false in every lane
	end()
}

// generator turns a kernel into one loop over candidates. The body is straight
// code, so registers are allocated in the same single pass that emits it.
type generator struct {
	x86.Assembler
	kernel  *kernel
	emitter emitter
	scalar  scalarEmitter
	vector  vectorEmitter

	place     []x86.Operand // where each value is now
	lastUse   []int32
	owner     [32]Value // by register; dead if free
	spillSlot []int32   // by value; -1 if it has none
	freeSlots []int32
	slots     int
	guards    []int
}

// generate returns the code, valid until the next call, and the size of its frame.
func (g *generator) generate(k *kernel) (code []byte, frameSize int) {
	g.reset(k)
	g.emitter.begin()
	g.Plain(x86.Xor, regIndex, x86.R(regIndex))
	top := len(g.Code)
	for i := range k.code {
		g.instruction(Value(i))
	}
	for _, jump := range g.guards {
		g.Aim(jump, len(g.Code))
	}
	g.Plain(x86.ArithImm8, x86.DigitAdd, x86.R(regIndex))
	g.Imm8(k.backend.slotBytes() / k.laneBytes())
	g.Plain(x86.Cmp, regIndex, frame(slotCount))
	g.Aim(g.Jump(x86.Below), top)
	g.emitter.end()
	g.Return()
	return g.Code, k.spillAt(g.slots)
}

func (g *generator) reset(k *kernel) {
	n := len(k.code)
	g.kernel, g.Code, g.guards, g.freeSlots, g.slots = k, g.Code[:0], g.guards[:0], g.freeSlots[:0], 0
	g.place = slices.Grow(g.place[:0], n)[:n]
	g.lastUse = slices.Grow(g.lastUse[:0], n)[:n]
	g.spillSlot = slices.Grow(g.spillSlot[:0], n)[:n]
	for i := range k.code {
		g.spillSlot[i] = -1
		for _, v := range k.code[i].operands() {
			g.lastUse[v] = int32(i)
		}
	}
	for r := range g.owner {
		g.owner[r] = dead
	}
	g.scalar.generator, g.vector.generator = g, g
	if g.emitter = &g.vector; k.backend == Scalar {
		g.emitter = &g.scalar
	}
}

func frame(offset int) x86.Operand { return x86.Mem(regFrame, offset) }

// row is this iteration's part of an array in the frame that has a lane for each candidate.
func (g *generator) row(offset int) x86.Operand {
	return x86.Indexed(regFrame, regIndex, g.kernel.laneBytes(), offset)
}

func column(number int32) x86.Operand { return x86.Indexed(regColumns, regIndex, 1, int(number)*Batch) }

func (g *generator) instruction(v Value) {
	k, in := g.kernel, &g.kernel.code[v]
	switch in.op {
	case opConst, opParam:
		g.place[v] = frame(k.argumentAt(in.imm))
	case opHost:
		g.place[v] = g.row(k.hostAt(in.imm))
	case opStore:
		g.emitter.store(g.row(k.outputAt(in.imm)), g.place[in.args[0]], in.imm == 0)
		g.release(v)
	case opGuard:
		if len(g.guards) == 0 {
			g.emitter.clear(g.row(k.outputAt(0)))
		}
		g.emitter.test(g.place[in.args[0]])
		g.guards = append(g.guards, g.Jump(x86.Zero))
		g.release(v)
	default:
		dst := g.allocate(v)
		g.emitter.compute(in, dst)
		g.release(v)
		g.place[v], g.owner[dst] = x86.R(dst), v
	}
}

// allocate finds a register for v: that of an operand that dies here, a free
// one, or that of the value that lives longest, which moves to the frame.
func (g *generator) allocate(v Value) x86.Reg {
	for _, operand := range g.kernel.code[v].operands() {
		if r, ok := g.place[operand].Register(); ok && g.lastUse[operand] == int32(v) {
			return r
		}
	}
	registers := g.emitter.registers()
	victim := registers[0]
	for _, r := range registers {
		if g.owner[r] == dead {
			return r
		}
		if g.lastUse[g.owner[r]] > g.lastUse[g.owner[victim]] {
			victim = r
		}
	}
	slot := int32(g.slots)
	if n := len(g.freeSlots); n > 0 {
		slot, g.freeSlots = g.freeSlots[n-1], g.freeSlots[:n-1]
	} else {
		g.slots++
	}
	evicted := g.owner[victim]
	g.spillSlot[evicted], g.place[evicted] = slot, frame(g.kernel.spillAt(int(slot)))
	g.emitter.spill(g.place[evicted], victim)
	return victim
}

// release frees the registers and slots of the operands that v used last.
func (g *generator) release(v Value) {
	for _, operand := range g.kernel.code[v].operands() {
		if g.lastUse[operand] != int32(v) {
			continue
		}
		if r, ok := g.place[operand].Register(); ok {
			g.owner[r] = dead
		} else if slot := g.spillSlot[operand]; slot >= 0 {
			g.freeSlots, g.spillSlot[operand] = append(g.freeSlots, slot), -1
		}
	}
}
