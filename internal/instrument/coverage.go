package instrument

import "lurcher/internal/llvm"

const pageSize = 4096

// Cover turns a numbered module into the fuzz program's: it counts each edge in
// a byte of __lurcher_map, and calls the runtime when a check fails.
func (n *Numbering) Cover() {
	module, context := n.Module, n.Module.Context()
	count, word := context.Int(8), context.Int(64)
	// Whole pages, so that the runtime can map shared memory over them.
	table := llvm.ArrayOf(count, (n.edges+pageSize-1)/pageSize*pageSize)
	counters := module.AddGlobal("__lurcher_map", table)
	counters.SetInitializer(llvm.Zero(table))
	counters.SetAlignment(pageSize)
	counters.SetVisibility(llvm.Hidden)

	// Written as a borrow, the test for room costs one compare before an add with carry.
	subtract := module.Intrinsic("llvm.usub.with.overflow", count)
	builder := context.NewBuilder()
	defer builder.Dispose()
	edges := NewIDs(builder, module, "counter", counters)
	for _, c := range n.counters {
		address := edges.Address(c.block.Function(), uint32(c.edge))
		if c.choice != 0 {
			builder.Before(c.choice)
			// A select whose value is unused may have poison for its condition.
			side := builder.Resize(builder.Freeze(c.choice.Condition()), word, false)
			address = builder.GEP(count, address, side)
		} else {
			builder.Before(pastForkPoint(pastAllocas(c.block)))
		}
		// A count sticks at 255. Wrapping would hide the edge, or make a long loop look new.
		old := builder.Load(count, address)
		room := builder.ExtractValue(builder.Call(subtract, old, llvm.AllOnes(count)), 1)
		builder.Store(builder.Binary(llvm.Add, old, builder.Resize(whileCounting(builder, module, room), count, false)), address)
	}
	n.lowerDiscards(builder, counters, edges)
	lowerMarkers(module)
	redirectFormatters(module)

	// afl-fuzz looks for this text in a program that can run many inputs.
	if len(module.Calls("__afl_persistent_loop")) > 0 {
		signature := context.ConstBytes([]byte("##SIG_AFL_PERSISTENT##\x00"))
		module.AddGlobal("__lurcher_persistent_signature", signature.Type()).SetInitializer(signature)
	}
}

// pastForkPoint keeps main's first count out of the server, where no run would see it.
func pastForkPoint(place llvm.Value) llvm.Value {
	if place.Opcode() == llvm.Call && place.Callee().Name() == startFunction {
		return place.Next()
	}
	return place
}
