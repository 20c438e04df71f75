package instrument

import (
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Tags reads the ids that Number leaves on a module. They survive bitcode.
type Tags struct{ branch, block llvm.Tag }

// TagsOf is valid for every module of the same context.
func TagsOf(module llvm.Module) Tags {
	return Tags{branch: module.Context().Tag("lurcher.branch"), block: module.Context().Tag("lurcher.block")}
}

// Branch is the id of a conditional branch, a switch or a select.
func (t Tags) Branch(instruction llvm.Value) (program.BranchID, bool) {
	id, ok := instruction.Tagged(t.branch)
	return program.BranchID(id), ok
}

// Block is the id of a block. It goes with the terminator when the block is split.
func (t Tags) Block(block llvm.Block) (program.BlockID, bool) {
	id, ok := block.Terminator().Tagged(t.block)
	return program.BlockID(id), ok
}

// Numbering joins a module with the ids of its manifest.
type Numbering struct {
	Module llvm.Module
	Funcs  []llvm.Value // by FuncID
	Blocks []llvm.Block // by BlockID
	// counters says where each edge is counted.
	counters []counter
	edges    int
}

// counter counts edge on entering a block; or, at a select there, edge if its
// condition is false and the next edge if it is true.
type counter struct {
	edge   program.EdgeID
	block  llvm.Block
	choice llvm.Value
}

type numberer struct {
	*Numbering
	manifest  *program.Manifest
	tags      Tags
	marker    llvm.Value
	positions llvm.Positions
	lines     lineTable
	funcIDs   map[llvm.Value]program.FuncID
	blockIDs  map[llvm.Block]program.BlockID // of the function at hand
}

// Number gives every side of a branch a block of its own, and fills the
// manifest's Funcs, Blocks, Edges and Branches. Callees gets direct calls only.
func Number(module llvm.Module, manifest *program.Manifest) *Numbering {
	n := numberer{
		Numbering: &Numbering{Module: module}, manifest: manifest, tags: TagsOf(module), marker: module.Function(CheckMarker),
		positions: llvm.Positions{}, funcIDs: map[llvm.Value]program.FuncID{},
	}
	n.lines = lineTable{manifest, n.positions, map[string]uint32{}, map[llvm.Metadata]program.BlockID{}}
	manifest.Edges = []program.Edge{program.NoEdge: {}}
	for _, function := range module.Definitions() {
		if !function.HasAttribute(llvm.OnFunction, "naked") {
			n.funcIDs[function] = program.FuncID(len(n.Funcs))
			n.Funcs = append(n.Funcs, function)
		}
	}
	builder := module.Context().NewBuilder()
	defer builder.Dispose()
	for _, function := range n.Funcs {
		splitCriticalEdges(builder, function)
		n.numberFunction(function)
	}
	n.placeImplicitChecks()
	n.edges = len(manifest.Edges)
	return n.Numbering
}

// splitCriticalEdges leaves each side of a branch with no other way in.
func splitCriticalEdges(builder llvm.Builder, function llvm.Value) {
	blocks := function.Blocks()
	sources := map[llvm.Block][]llvm.Block{}
	for _, block := range blocks {
		for _, successor := range block.Terminator().Successors() {
			if known := sources[successor]; len(known) == 0 || known[len(known)-1] != block {
				sources[successor] = append(known, block)
			}
		}
	}
	for _, block := range blocks {
		if len(sources[block]) < 2 || neverRuns(block) {
			continue
		}
		middles := map[llvm.Block]llvm.Block{}
		for _, source := range sources[block] {
			branch := source.Terminator()
			if branch.Condition() == 0 {
				continue
			}
			middle := block.InsertBefore()
			middles[source] = middle
			builder.AtEnd(middle)
			builder.SetLocation(branch.Location())
			builder.Br(block)
			for i, successor := range branch.Successors() {
				if successor == block {
					branch.SetSuccessor(i, middle)
				}
			}
		}
		if len(middles) > 0 {
			builder.RedirectPhis(block, middles)
		}
	}
}

// neverRuns tells the default of a switch that covers every value.
func neverRuns(block llvm.Block) bool { return block.First().Opcode() == llvm.Unreachable }

func (n *numberer) numberFunction(function llvm.Value) {
	blocks := function.Blocks()
	n.manifest.Funcs = append(n.manifest.Funcs, program.Func{
		Name: sourceName(function), Pos: n.positions.Of(function), Entry: program.BlockID(len(n.Blocks)),
	})
	n.blockIDs = make(map[llvm.Block]program.BlockID, len(blocks))
	for _, block := range blocks {
		n.blockIDs[block] = program.BlockID(len(n.Blocks))
		n.Blocks = append(n.Blocks, block)
		n.manifest.Blocks = append(n.manifest.Blocks, program.Block{Func: n.funcIDs[function]})
	}
	n.edgeInto(blocks[0])
	n.lines.add(n.blockIDs[blocks[0]], function.StartLocation())
	for _, block := range blocks {
		n.numberBlock(block)
	}
}

// edgeInto returns a block's edge, and makes it on first use.
func (n *numberer) edgeInto(block llvm.Block) program.EdgeID {
	id := n.blockIDs[block]
	edge := &n.manifest.Blocks[id].Edge
	if *edge == program.NoEdge {
		*edge = n.newEdge(id)
		if !neverRuns(block) {
			n.counters = append(n.counters, counter{edge: *edge, block: block})
		}
	}
	return *edge
}

func (n *numberer) newEdge(block program.BlockID) program.EdgeID {
	n.manifest.Edges = append(n.manifest.Edges, program.Edge{Block: block})
	return program.EdgeID(len(n.manifest.Edges) - 1)
}

func (n *numberer) numberBlock(block llvm.Block) {
	id := n.blockIDs[block]
	record := &n.manifest.Blocks[id]
	// The optimiser drops the position of code that it merges; the nearest stands in.
	var location llvm.Metadata
	for _, instruction := range block.Instructions() {
		own, op := instruction.Location(), instruction.Opcode()
		if own != 0 && own.Line() != 0 {
			location = own
		}
		// A phi and a jump may have the line of code that is in another block.
		if op != llvm.Phi && (op != llvm.Br || instruction.Condition() != 0) && scopeMarkerOf(instruction) == noMarker {
			n.lines.add(id, own)
		}
		switch op {
		case llvm.Call, llvm.Invoke:
			callee := instruction.CalledFunction()
			if target, defined := n.funcIDs[callee]; defined {
				record.Callees = appendNew(record.Callees, target)
			} else if callee != 0 && callee == n.marker {
				record.Checks = appendNew(record.Checks, checkOf(instruction))
				n.edgeInto(block)
			}
		case llvm.Select:
			if condition := instruction.Condition(); !condition.IsConstant() && condition.Type().Kind() == llvm.IntType {
				sides := []program.EdgeID{n.newEdge(id), n.newEdge(id)}
				n.counters = append(n.counters, counter{edge: sides[0], block: block, choice: instruction})
				n.addBranch(instruction, location, program.Branch{Kind: program.Select, Block: id, Sides: sides})
			}
		case llvm.LandingPad:
			n.edgeInto(block)
		default:
		}
	}
	n.numberTerminator(block, location)
}

func (n *numberer) numberTerminator(block llvm.Block, location llvm.Metadata) {
	id, terminator := n.blockIDs[block], block.Terminator()
	terminator.SetTag(n.tags.block, uint32(id))
	record := &n.manifest.Blocks[id]
	successors := terminator.Successors()
	for _, successor := range successors {
		record.Succs = appendNew(record.Succs, n.blockIDs[successor])
	}
	op := terminator.Opcode()
	if terminator.Condition() == 0 && op != llvm.IndirectBr && op != llvm.CallBr {
		return
	}
	branch := program.Branch{Block: id}
	for _, successor := range successors {
		branch.Sides = append(branch.Sides, n.edgeInto(successor))
	}
	switch op {
	case llvm.Br:
		branch.Kind = program.If
		slices.Reverse(branch.Sides)
	case llvm.Switch:
		branch.Kind = program.Switch
		for _, constant := range terminator.Cases() {
			branch.Cases = append(branch.Cases, constant.Uint())
		}
	default:
		return // a computed jump has edges, but no condition to solve
	}
	n.addBranch(terminator, location, branch)
}

func (n *numberer) addBranch(instruction llvm.Value, location llvm.Metadata, branch program.Branch) {
	// The comparison says more than the `if` that holds it and its neighbours.
	if condition := instruction.Condition(); condition.Opcode() == llvm.ICmp || condition.Opcode() == llvm.FCmp {
		if own := condition.Location(); own != 0 && own.Line() != 0 {
			location = own
		}
	}
	if branch.Pos = n.positions.At(location); location == 0 {
		branch.Pos = n.manifest.Funcs[len(n.manifest.Funcs)-1].Pos
	}
	instruction.SetTag(n.tags.branch, uint32(len(n.manifest.Branches)))
	n.manifest.Branches = append(n.manifest.Branches, branch)
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
