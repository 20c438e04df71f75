package llvm

import "slices"

// Block is a basic block.
type Block uintptr

// Function holds the block.
func (b Block) Function() Value { return Value(call("GetBasicBlockParent", uintptr(b))) }

// Value is the block as an operand.
func (b Block) Value() Value { return Value(call("BasicBlockAsValue", uintptr(b))) }

// Instructions lists the block's instructions as they are now.
func (b Block) Instructions() []Value { return chain[Value](uintptr(b.First()), "GetNextInstruction") }

// First is the block's first instruction, or zero.
func (b Block) First() Value { return Value(call("GetFirstInstruction", uintptr(b))) }

// Terminator is the block's last instruction, or zero while it has none.
func (b Block) Terminator() Value { return Value(call("GetBasicBlockTerminator", uintptr(b))) }

// Phis lists the phis at the block's start.
func (b Block) Phis() []Value {
	var phis []Value
	for v := b.First(); v != 0 && v.Opcode() == Phi; v = v.Next() {
		phis = append(phis, v)
	}
	return phis
}

// Start is the first instruction that others may precede: past the phis and the landing pad.
func (b Block) Start() Value {
	v := b.First()
	for op := v.Opcode(); op == Phi || op == LandingPad; op = v.Opcode() {
		v = v.Next()
	}
	return v
}

// Predecessors lists the blocks that lead here, once for each way.
func (b Block) Predecessors() []Block {
	var blocks []Block
	for _, user := range b.Value().Users() {
		if user.Opcode() != 0 {
			blocks = append(blocks, user.Block())
		}
	}
	return blocks
}

// InsertBefore makes an empty block that is laid out just before b.
func (b Block) InsertBefore() Block {
	return Block(call("InsertBasicBlockInContext", uintptr(b.Value().Type().Context()), uintptr(b), uintptr(cString(""))))
}

// Erase deletes a block that nothing leads to, and whose values nothing else uses.
func (b Block) Erase() { call("DeleteBasicBlock", uintptr(b)) }

// SplitBefore moves all that precedes the instruction to a new block, which
// takes over the old block's predecessors and is returned without a terminator.
// The instruction stays in the old block, so the phis of successors stay right.
// The builder is left at the end of the new block, with the instruction's position.
func (b Builder) SplitBefore(instruction Value) (head Block) {
	tail := instruction.Block()
	head = tail.InsertBefore()
	// Replacing a block rewrites its successors' phis too, unless it has no terminator.
	terminator := tail.Terminator()
	terminator.Detach()
	tail.Value().ReplaceUses(head.Value())
	b.SetLocation(0)
	b.AtEnd(tail)
	b.Insert(terminator)
	b.AtEnd(head)
	for v := tail.First(); v != instruction; v = tail.First() {
		v.Detach()
		b.Insert(v)
	}
	b.SetLocation(instruction.Location())
	return head
}

// Absorb moves into a block those that follow it in a straight line.
func (b Builder) Absorb(block Block) {
	b.SetLocation(0)
	for jump := block.Terminator(); jump.Opcode() == Br && jump.Condition() == 0; jump = block.Terminator() {
		next := jump.Successors()[0]
		if next == block || len(next.Value().Users()) != 1 || next.First().Opcode() == Phi {
			return
		}
		jump.Erase()
		next.Value().ReplaceUses(block.Value()) // in the phis of its successors
		b.AtEnd(block)
		for v := next.First(); v != 0; v = next.First() {
			v.Detach()
			b.Insert(v)
		}
		next.Erase()
	}
}

// IfRarely makes a block that runs just before the instruction when the
// condition holds, and leaves the builder in it, before its jump back. A phi in
// instruction.Block() can join values from head and then.
func (b Builder) IfRarely(condition, instruction Value) (head, then Block) {
	head = b.SplitBefore(instruction)
	tail := instruction.Block()
	then = tail.Function().AddBlock()
	b.CondBr(condition, then, tail).SetWeights(1, 1<<20)
	b.AtEnd(then)
	b.Before(b.Br(tail))
	return head, then
}

// SplitEdge puts a new block on every way from one block to another. The ways
// must not be those of an IndirectBr or an unwinding Invoke. The phis of `to`
// are replaced by new ones. The builder is left before the new block's jump.
func (b Builder) SplitEdge(from, to Block) Block {
	middle := to.InsertBefore()
	terminator := from.Terminator()
	for i, successor := range terminator.Successors() {
		if successor == to {
			terminator.SetSuccessor(i, middle)
		}
	}
	b.RedirectPhis(to, map[Block]Block{from: middle})
	b.AtEnd(middle)
	b.SetLocation(terminator.Location())
	b.Before(b.Br(to))
	return middle
}

// RedirectPhis makes the phis of a block take each key's value from the mapped
// block, once, or not at all if that is zero. The C API cannot edit a phi's
// blocks, so the phis are replaced.
func (b Builder) RedirectPhis(block Block, moved map[Block]Block) {
	for _, old := range block.Phis() {
		b.Before(old)
		phi := b.Phi(old.Type())
		var done []Block
		values, sources := old.Incoming()
		for i, source := range sources {
			if to, ok := moved[source]; !ok {
				phi.AddIncoming(values[i], source)
			} else if to != 0 && !slices.Contains(done, to) {
				phi.AddIncoming(values[i], to)
				done = append(done, to)
			}
		}
		old.ReplaceUses(phi)
		old.Erase()
	}
}
