package trace

import (
	"encoding/binary"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program/wire"
)

// malformed marks a node that has been found to break the format.
const malformed = ^expr.ID(0)

var operators = [wire.OpMask + 1]expr.Op{
	wire.OpPopcount: expr.Popcount, wire.OpClz: expr.Clz, wire.OpCtz: expr.Ctz,
	wire.OpAdd: expr.Add, wire.OpSub: expr.Sub, wire.OpMul: expr.Mul,
	wire.OpUDiv: expr.UDiv, wire.OpSDiv: expr.SDiv, wire.OpURem: expr.URem, wire.OpSRem: expr.SRem,
	wire.OpAnd: expr.And, wire.OpOr: expr.Or, wire.OpXor: expr.Xor,
	wire.OpShl: expr.Shl, wire.OpLShr: expr.LShr, wire.OpAShr: expr.AShr,
	wire.OpFAdd: expr.FAdd, wire.OpFSub: expr.FSub, wire.OpFMul: expr.FMul, wire.OpFDiv: expr.FDiv,
	wire.OpEq: expr.Eq, wire.OpNe: expr.Ne, wire.OpUlt: expr.Ult, wire.OpUle: expr.Ule,
	wire.OpSlt: expr.Slt, wire.OpSle: expr.Sle,
	wire.OpUAddO: expr.UAddOverflow, wire.OpSAddO: expr.SAddOverflow, wire.OpSSubO: expr.SSubOverflow,
	wire.OpUMulO: expr.UMulOverflow, wire.OpSMulO: expr.SMulOverflow,
	wire.OpFEq: expr.FEq, wire.OpFLt: expr.FLt, wire.OpFLe: expr.FLe,
}

var roundings = [...]expr.Rounding{expr.NearestEven, expr.Down, expr.Up, expr.TowardZero}

// operands lists the nodes that a node reads, padded with zeros.
func operands(n wire.Node) [3]uint32 {
	switch op := n.Op & wire.OpMask; {
	case op < wire.OpLookup:
		return [3]uint32{}
	case op == wire.OpIte:
		return [3]uint32{n.A, uint32(n.Rest), uint32(n.Rest >> 32)}
	case op >= wire.OpConcat && op == n.Op:
		return [3]uint32{n.A, uint32(n.Rest)}
	}
	return [3]uint32{n.A}
}

// node puts a node of the run into the graph. It returns None if the node is
// malformed, or is not `width` bits wide where that is not 0.
func (t *Trace) node(id uint32, width int) expr.ID {
	if len(t.translated) == 0 {
		t.translated = slices.Grow(t.translated, len(t.nodes))[:len(t.nodes)]
		clear(t.translated)
	}
	result := t.translate(id, 1<<16)
	if result == malformed || width != 0 && t.Graph.Width(result) != width {
		t.Truncated = damaged
		return expr.None
	}
	return result
}

// translate recurses no further than `above`, the depth of the node's user.
func (t *Trace) translate(id uint32, above int) expr.ID {
	if id == 0 || int(id) >= len(t.nodes) {
		return malformed
	}
	if known := t.translated[id]; known != expr.None {
		return known
	}
	raw := t.nodes[id]
	t.translated[id] = malformed
	if int(raw.Depth) >= above || raw.Width == 0 || raw.Width > expr.MaxWidth {
		return malformed
	}
	var args [3]expr.ID
	for i, operand := range operands(raw) {
		if operand != 0 {
			if args[i] = t.translate(operand, int(raw.Depth)); args[i] == malformed {
				return malformed
			}
		}
	}
	var result expr.ID
	switch op := raw.Op & wire.OpMask; {
	case raw.Op < wire.OpLookup:
		result = t.leaf(id, raw)
	case args[0] == expr.None:
	case op >= wire.OpConcat:
		result = t.binary(raw, args[0], args[1])
	case raw.Op == wire.OpIte:
		if g := t.Graph; !slices.Contains(args[:], expr.None) && g.Width(args[0]) == 1 && g.Width(args[1]) == g.Width(args[2]) {
			result = g.Ite(args[0], args[1], args[2])
		}
	default:
		result = t.unary(raw, args[0])
	}
	if result != expr.None && t.Graph.Width(result) == int(raw.Width) {
		t.translated[id] = result
	}
	return t.translated[id]
}

// value is what a node was on this run.
func (t *Trace) value(id uint32) expr.Wide {
	value := expr.Wide{Low: t.nodes[id].Value}
	if t.nodes[id].Width > 64 && int(id)+1 < len(t.nodes) {
		value.High = t.nodes[id+1].Value
	}
	return value
}

func (t *Trace) leaf(id uint32, raw wire.Node) expr.ID {
	switch {
	case raw.Op == wire.OpConst:
		return t.Graph.WideConst(int(raw.Width), t.value(id))
	case raw.Op == wire.OpLength:
		return t.fileLength()
	case raw.Op == wire.OpInput && raw.Width%8 == 0 && raw.Rest < execute.MaxInput:
		return t.Graph.InputWord(t.inputOffset(int(raw.Rest)), int(raw.Width/8))
	}
	return expr.None
}

func (t *Trace) unary(raw wire.Node, a expr.ID) expr.ID {
	g := t.Graph
	from, to := g.Width(a), int(raw.Width)
	switch op := raw.Op; {
	case op == wire.OpLookup && from <= 64:
		return t.lookup(raw, a)
	case op == wire.OpExtract && to <= from && raw.Rest <= uint64(from-to):
		return g.Extract(a, int(raw.Rest), to)
	case op == wire.OpZExt && to >= from:
		return g.ZExt(a, to)
	case op == wire.OpSExt && to >= from:
		return g.SExt(a, to)
	case op >= wire.OpPopcount && op <= wire.OpCtz:
		return g.Unary(operators[op], a)
	case op == wire.OpBswap && from%8 == 0:
		return g.ByteSwap(a)
	case op == wire.OpBitReverse:
		return g.BitReverse(a)
	case op == wire.OpFSqrt && expr.IsFloatWidth(from):
		return g.Unary(expr.FSqrt, a)
	case op >= wire.OpFNearest && op <= wire.OpFTrunc && expr.IsFloatWidth(from):
		return g.Round(a, roundings[op-wire.OpFNearest])
	case op == wire.OpFConvert && expr.IsFloatWidth(from) && expr.IsFloatWidth(to):
		return g.FloatToFloat(a, to)
	case (op == wire.OpSIToFP || op == wire.OpUIToFP) && from <= 64 && expr.IsFloatWidth(to):
		return g.IntToFloat(a, to, op == wire.OpSIToFP)
	case (op == wire.OpFPToSI || op == wire.OpFPToUI) && expr.IsFloatWidth(from) && to <= 64:
		return g.FloatToInt(a, to, op == wire.OpFPToSI)
	}
	return expr.None
}

func (t *Trace) binary(raw wire.Node, a, b expr.ID) expr.ID {
	g, op := t.Graph, raw.Op&wire.OpMask
	if op != raw.Op {
		width := g.Width(a)
		if op == wire.OpConcat {
			width = int(raw.Width) - width
		}
		if width <= 0 {
			return expr.None
		}
		if b = g.Const(width, raw.Rest); raw.Op&wire.OpLeftConst != 0 {
			a, b = b, a
		}
	}
	switch {
	case b == expr.None:
	case op == wire.OpConcat:
		if g.Width(a)+g.Width(b) == int(raw.Width) {
			return g.Concat(a, b)
		}
	case g.Width(a) != g.Width(b):
	case op == wire.OpFUnordered && expr.IsFloatWidth(g.Width(a)):
		return g.FCompare(expr.FloatUnordered, a, b)
	case operators[op] != expr.Invalid && (!operators[op].IsFloat() || expr.IsFloatWidth(g.Width(a))):
		return g.Binary(operators[op], a, b)
	}
	return expr.None
}

type tableKey struct {
	place uint64
	width uint8
}

func (t *Trace) lookup(raw wire.Node, index expr.ID) expr.ID {
	const maxEntries = 1 << 16
	key := tableKey{raw.Rest, raw.Width}
	table, known := t.tableIDs[key]
	if !known {
		offset, count, size := int(uint32(raw.Rest)), int(raw.Rest>>32), int(raw.Width/8)
		if raw.Width%8 != 0 || size > 8 || count == 0 || count > maxEntries || offset+count*size > len(t.tables) {
			return expr.None
		}
		values := make([]uint64, count)
		for i := range values {
			var entry [8]byte
			copy(entry[:size], t.tables[offset+i*size:])
			values[i] = binary.LittleEndian.Uint64(entry[:])
		}
		table = t.Graph.AddTable(int(raw.Width), values)
		t.tableIDs[key] = table
	}
	return t.Graph.Lookup(table, index)
}
