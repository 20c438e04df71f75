package tracing

import (
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// function holds the state of instrumenting one function.
type function struct {
	*pass
	value llvm.Value
	flags uint16 // of all its recipes

	// terms has the lanes of each value that may be symbolic.
	terms map[llvm.Value][]*term
	uses  map[llvm.Value]uses
	// fixed holds the variables that have a fixed place in the frame.
	fixed map[llvm.Value]bool
	// unread lists the values whose terms read memory and have yet to be used.
	unread []llvm.Value
	// masked caches the addresses of marks within one block.
	masked map[llvm.Value]llvm.Value

	// depth is the thread's depth on entry, and frame the place for the sites of calls.
	depth, frame llvm.Value

	// New code goes before `at`, on behalf of `origin`, which lies in `block`.
	at, origin llvm.Value
	block      program.BlockID
}

// uses sums up how the program, before any change, uses a value.
type uses struct {
	count     int
	elsewhere bool // in another block
	byPhi     bool
}

// basicBlock is a block as it was before the pass split it.
type basicBlock struct {
	id           program.BlockID
	instructions []llvm.Value
}

func (p *pass) instrument(value llvm.Value) {
	f := &function{pass: p, value: value, terms: map[llvm.Value][]*term{}, uses: map[llvm.Value]uses{}}
	if value.HasAttribute(llvm.OnFunction, libraryAttribute) {
		f.flags = wire.RecipeLibrary
	}
	value.RemoveAttribute(llvm.OnFunction, "memory")
	f.tidy()
	blocks := f.survey()
	phis := f.shadowPhis(blocks)
	f.block, f.masked = blocks[0].id, map[llvm.Value]llvm.Value{}
	f.enter(blocks)
	for _, block := range blocks {
		f.block = block.id
		clear(f.masked)
		for _, instruction := range block.instructions {
			f.at, f.origin = instruction, instruction
			f.visit(instruction)
		}
	}
	for _, phi := range phis {
		f.connect(phi)
	}
}

// tidy makes room for the new code, and removes what would be in its way.
func (f *function) tidy() {
	b, entry := f.builder, f.value.Entry()
	for _, block := range f.value.Blocks() {
		for _, instruction := range block.Instructions() {
			switch instruction.Opcode() {
			case llvm.Call:
				// Without lifetimes each variable has its own place, and so its own bounds and nodes.
				if name := intrinsicName(instruction.CalledFunction()); name == "lifetime.start" || name == "lifetime.end" {
					instruction.Erase()
				}
			case llvm.Alloca:
				// Splitting the entry block must leave the fixed variables in the first part.
				if block == entry && instruction.Operand(0).IsConstant() && instruction != entry.First() {
					instruction.Detach()
					b.Before(entry.First())
					b.Insert(instruction)
				}
			case llvm.Invoke:
				if normal := instruction.Successors()[0]; len(normal.Predecessors()) > 1 || len(normal.Phis()) > 0 {
					b.SplitEdge(block, normal)
				}
			}
		}
	}
}

// survey lists the reachable blocks, each after those that dominate it, and
// fills in f.uses.
func (f *function) survey() []basicBlock {
	var blocks []basicBlock
	seen := map[llvm.Block]bool{}
	home := map[llvm.Value]int{}
	var walk func(block llvm.Block, inherited program.BlockID)
	walk = func(block llvm.Block, inherited program.BlockID) {
		seen[block] = true
		id, tagged := f.tags.Block(block)
		if !tagged {
			id = inherited
		}
		for _, next := range block.Terminator().Successors() {
			if !seen[next] {
				walk(next, id)
			}
		}
		blocks = append(blocks, basicBlock{id, block.Instructions()})
	}
	walk(f.value.Entry(), 0)
	slices.Reverse(blocks)
	for i, block := range blocks {
		for _, instruction := range block.instructions {
			home[instruction] = i
			isPhi := instruction.Opcode() == llvm.Phi
			for _, operand := range instruction.Operands() {
				use := f.uses[operand]
				f.uses[operand] = uses{use.count + 1, use.elsewhere || home[operand] != i, use.byPhi || isPhi}
			}
		}
	}
	return blocks
}

// shadowPhis gives a phi of nodes to each lane of the phis that may be symbolic.
// The others, such as the counters of loops, cost nothing.
func (f *function) shadowPhis(blocks []basicBlock) (phis []llvm.Value) {
	symbolic := map[llvm.Value]bool{}
	var spread func(v llvm.Value)
	spread = func(v llvm.Value) {
		if symbolic[v] || v.Opcode() == llvm.Alloca {
			return
		}
		symbolic[v] = true
		for _, user := range v.Users() {
			if !user.IsCall() || f.classify(user) == intrinsicCall {
				spread(user)
			}
		}
	}
	for _, param := range f.value.Params() {
		spread(param)
	}
	for _, block := range blocks {
		for _, v := range block.instructions {
			switch op := v.Opcode(); {
			case op == llvm.Phi:
				phis = append(phis, v)
			case op == llvm.Load && !f.isConstantMemory(v.Operand(0)), op == llvm.AtomicRMW, op == llvm.CmpXchg,
				(op == llvm.Call || op == llvm.Invoke) && f.classify(v) >= nativeCall:
				spread(v)
			}
		}
	}
	phis = slices.DeleteFunc(phis, func(phi llvm.Value) bool { return !symbolic[phi] })
	for _, phi := range phis {
		f.builder.Before(phi)
		nodes := make([]llvm.Value, len(f.shape(phi.Type())))
		for i := range nodes {
			nodes[i] = f.builder.Phi(f.i32)
		}
		f.bind(phi, nodes)
	}
	return phis
}

// connect fills in the phis of nodes, once all terms are known. A value that a
// phi uses is always settled.
func (f *function) connect(phi llvm.Value) {
	values, sources := phi.Incoming()
	for i, shadow := range f.terms[phi] {
		for j, value := range values {
			node := f.constant32(0)
			if lanes := f.terms[value]; lanes != nil && lanes[i].op == wire.StepLeaf {
				node = lanes[i].node
			}
			shadow.node.AddIncoming(node, sources[j])
		}
	}
}

// bind makes nodes the leaves of a value's first lanes.
func (f *function) bind(v llvm.Value, nodes []llvm.Value) {
	lanes := f.concreteLanes(v)
	for i, node := range nodes {
		lanes[i] = leaf(lanes[i].source, lanes[i].width, node)
	}
	f.terms[v] = lanes
}

func (f *function) concreteLanes(v llvm.Value) []*term {
	shapes := f.shape(v.Type())
	lanes := make([]*term, len(shapes))
	kind := v.Kind()
	for i, shape := range shapes {
		part := v
		if kind == llvm.DataVectorValue || kind == llvm.VectorValue {
			part = v.Element(i)
		}
		switch kind := part.Kind(); {
		case kind == llvm.ZeroValue || kind == llvm.NullValue || kind == llvm.UndefValue || kind == llvm.PoisonValue:
			lanes[i] = constant(shape.width, 0)
		case kind == llvm.IntValue && shape.width <= 64:
			lanes[i] = constant(shape.width, part.Uint())
		default:
			lanes[i] = word(lane{v, shape.path}, shape.width)
		}
	}
	return lanes
}

// lanes returns the terms of an operand of the current instruction.
func (f *function) lanes(v llvm.Value) []*term {
	if lanes, symbolic := f.terms[v]; symbolic {
		return lanes
	}
	return f.concreteLanes(v)
}

// scalar is the term of an operand that has one lane.
func (f *function) scalar(v llvm.Value) *term { return f.lanes(v)[0] }

// concrete is a scalar operand's value, without its node.
func (f *function) concrete(v llvm.Value) *term { return f.concreteLanes(v)[0] }

// settle computes the nodes of a value's lanes before the current instruction.
func (f *function) settle(v llvm.Value, lanes []*term) []*term {
	lanes = slices.Clone(lanes)
	for i, shape := range f.shape(v.Type()) {
		if !lanes[i].settled() {
			node := f.emit(recipe{steps: lanes[i : i+1], results: 1})[0]
			lanes[i] = leaf(lane{v, shape.path}, shape.width, node)
		}
	}
	return lanes
}

// settled returns an operand's lanes as leaves, for a recipe that reads many.
func (f *function) settled(v llvm.Value) []*term { return f.settle(v, f.lanes(v)) }

// Limits on the terms that are carried on to their users.
const (
	maxSteps       = 32
	maxLeaves      = 4
	maxSharedSteps = 8
)

// define records the lanes of the current instruction. Where it is cheaper, they
// are left for each user to include in its own recipe.
func (f *function) define(v llvm.Value, lanes []*term) {
	if !anySymbolic(lanes) {
		return
	}
	use := f.uses[v]
	lanes = slices.Clone(lanes)
	for i, shape := range f.shape(v.Type()) {
		t := lanes[i]
		small := t.steps <= maxSharedSteps
		var carry bool
		switch {
		case !t.symbolic() && t.steps > 1:
			lanes[i], carry = word(lane{v, shape.path}, shape.width), true
		case t.settled():
			carry = true
		case use.byPhi || t.steps > maxSteps || len(t.leaves) > maxLeaves:
		case t.reads:
			if carry = use.count == 1 && !use.elsewhere && len(lanes) == 1; carry {
				f.unread = append(f.unread, v)
			}
		case use.elsewhere:
			carry = small && len(t.leaves) == 1
		default:
			carry = small || use.count == 1 && len(lanes) == 1
		}
		if !carry {
			lanes[i] = leaf(lane{v, shape.path}, shape.width, f.emit(recipe{steps: []*term{t}, results: 1})[0])
		}
	}
	f.terms[v] = lanes
}

// finishReads settles the terms that read memory, because it is about to change.
func (f *function) finishReads() {
	origin := f.origin
	for _, v := range f.unread {
		f.origin = v
		f.terms[v] = f.settle(v, f.terms[v])
	}
	f.unread, f.origin = f.unread[:0], origin
}

func (f *function) currentSite() program.SiteID {
	return f.site(program.Site{Block: f.block, Pos: f.positions.Of(f.origin)})
}

// lose counts it as a loss if one of the values is symbolic.
func (f *function) lose(reason uint32, values ...llvm.Value) {
	var steps []*term
	for _, v := range values {
		for _, t := range f.terms[v] {
			if t.symbolic() {
				steps = append(steps, action(wire.StepLoss, reason, t))
			}
		}
	}
	for part := range slices.Chunk(steps, wire.MaxSteps/(maxSteps+4)) {
		f.do(0, part...)
	}
}
