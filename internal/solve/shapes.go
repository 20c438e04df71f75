package solve

import (
	"math/bits"

	"lurcher/internal/expr"
	"lurcher/internal/solve/search"
)

// shapeID names a function of one byte. Nodes that compute the same function of different bytes,
// on any path, share it.
type shapeID int32

const (
	shapeNotSought shapeID = iota
	noShape
	identityShape
)

const (
	maxShapes    = 1 << 13 // 2 KB each
	maxShapeSize = 256     // of a node as a tree
)

// shapes tabulates the nodes that depend on a single byte, which makes reasoning on them exact.
type shapes struct {
	tables []*shape
	byKey  map[shapeKey]shapeID
	paths  uint32
	hulls  [1 << 10]cachedHull
	images [1 << 9]cachedPreimage
}

type shape struct {
	values  [256]uint64
	nonzero search.ByteSet
	width   int
}

// shapeKey is a node whose operands are shapes, or constants where the shape is 0.
type shapeKey struct {
	op        expr.Op
	width     uint8
	from      uint16 // wider than it need be, since a key without padding hashes faster
	operands  [3]shapeID
	constants [3]uint64
	parameter uint64
}

type cachedHull struct {
	shape shapeID
	set   search.ByteSet
	hull  expr.Range
}

type cachedPreimage struct {
	shape shapeID
	want  expr.Range
	set   search.ByteSet
}

func (s *shapes) startPath() {
	s.paths++
	if s.byKey != nil && len(s.tables) < maxShapes/2 {
		return
	}
	identity := &shape{width: 8}
	for v := range identity.values {
		identity.values[v] = uint64(v)
	}
	s.tables, s.byKey = append(s.tables[:0], nil, nil, identity), map[shapeKey]shapeID{}
	clear(s.hulls[:])
	clear(s.images[:])
}

// shapeOf returns the shape of a node, or noShape.
func (p *Path) shapeOf(id expr.ID) shapeID {
	state := &p.nodes[id]
	if state.shape == shapeNotSought {
		state.shape = noShape
		if state.first == state.last && state.reads&readsLength == 0 && !state.wide && state.size <= maxShapeSize {
			state.shape = p.findShape(p.graph.Node(id))
		}
	}
	return state.shape
}

func (p *Path) findShape(n *expr.Node) shapeID {
	if n.Op == expr.Input {
		return identityShape
	}
	s := p.shapes
	key := shapeKey{op: n.Op, width: n.Width, from: uint16(n.From), parameter: n.Value}
	if n.Op == expr.Lookup {
		key.parameter |= uint64(s.paths) << 32 // table ids mean nothing on another path
	}
	for i, operand := range n.Operands() {
		if p.nodes[operand].reads == 0 {
			key.constants[i] = p.nodes[operand].seed
		} else if key.operands[i] = p.shapeOf(operand); key.operands[i] == noShape {
			return noShape
		}
	}
	id, ok := s.byKey[key]
	if !ok {
		if len(s.tables) == maxShapes {
			return noShape
		}
		id = shapeID(len(s.tables))
		s.tables, s.byKey[key] = append(s.tables, s.tabulate(p.graph, n, &key)), id
	}
	return id
}

func (s *shapes) tabulate(g *expr.Graph, n *expr.Node, key *shapeKey) *shape {
	table, operands := &shape{width: int(n.Width)}, key.constants
	for v := range table.values {
		for i, operand := range key.operands {
			if operand != 0 {
				operands[i] = s.tables[operand].values[v]
			}
		}
		if table.values[v] = g.Apply(n, operands[0], operands[1], operands[2]); table.values[v] != 0 {
			table.nonzero.Add(byte(v))
		}
	}
	return table
}

func slot(size int, id shapeID, a, b, c, d uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := (uint64(id)*odd ^ a ^ bits.RotateLeft64(b, 13) ^ bits.RotateLeft64(c, 29) ^ bits.RotateLeft64(d, 43)) * odd
	return (hash ^ hash>>29) * odd >> 32 % uint64(size)
}

// hull returns the range of a shape's values over a set. It is valid until the next call.
func (s *shapes) hull(id shapeID, set *search.ByteSet) *expr.Range {
	table := s.tables[id]
	if table.width == 1 {
		holds := set.And(&table.nonzero)
		return truthRange(holds != *set, !holds.Empty())
	}
	cached := &s.hulls[slot(len(s.hulls), id, set[0], set[1], set[2], set[3])]
	if cached.shape != id || cached.set != *set {
		hull := expr.NewHull(table.width)
		for i, word := range set {
			for ; word != 0; word &= word - 1 {
				hull.Add(table.values[byte(64*i+bits.TrailingZeros64(word))])
			}
		}
		*cached = cachedHull{id, *set, hull.Range()}
	}
	return &cached.hull
}

// preimage returns the bytes for which a shape's value is in want.
func (s *shapes) preimage(id shapeID, want *expr.Range) search.ByteSet {
	table := s.tables[id]
	switch v, single := want.Single(); {
	case id == identityShape:
		return setOf(want)
	case single && v == 0:
		return table.nonzero.Not()
	case single && table.width == 1:
		return table.nonzero
	}
	cached := &s.images[slot(len(s.images), id, want.Min(), want.Max(), want.Zero, want.One)]
	if cached.shape != id || cached.want != *want {
		*cached = cachedPreimage{shape: id, want: *want}
		for v, value := range &table.values {
			if want.Contains(value) {
				cached.set.Add(byte(v))
			}
		}
	}
	return cached.set
}
