package solve

import "lurcher/internal/expr"

// constraint says that a node lies in a range.
type constraint struct {
	node expr.ID
	want expr.Range
	soft bool
}

// damage is what a candidate breaks.
type damage struct {
	hard, soft []constraint
	bytes      []int32 // offsets whose values the path does not allow
	limit      int     // of hard and bytes together, at which checking stops
}

func (d *damage) full() bool { return len(d.hard)+len(d.bytes) >= d.limit }

// check compares the candidate with the path. It climbs from the changed bytes through the nodes
// whose values changed, so it never sees the rest of the path.
func (j *job) check(limit int) {
	d := &j.damage
	d.hard, d.soft, d.bytes, d.limit = d.hard[:0], d.soft[:0], d.bytes[:0], limit
	if j.prefix == 0 {
		return
	}
	j.visitStamp++
	if j.length != expr.None && j.isWatched(j.length) {
		j.checkNode(j.length)
	}
	for _, c := range j.changes {
		if c.offset != resize {
			j.checkByte(c.offset)
		}
	}
	for offset := j.size; int(offset) < min(len(j.seed), len(j.bytes)) && !d.full(); offset++ {
		j.checkByte(offset)
	}
}

func (j *job) isWatched(id expr.ID) bool {
	since := j.nodes[id].watched
	return since != 0 && since <= j.prefix
}

func (j *job) checkByte(offset int32) {
	state, v := &j.bytes[offset], j.byteAt(offset)
	if state.visitStamp == j.visitStamp || v == j.seedByte(offset) {
		return
	}
	state.visitStamp = j.visitStamp
	if set := j.sets.at(state.set, j.prefix); set != nil && !set.Has(v) {
		j.damage.bytes = append(j.damage.bytes, offset)
	}
	j.checkAll(state.readers)
}

func (j *job) checkAll(nodes list) {
	for i := nodes.head; i != 0 && !j.damage.full() && j.isWatched(j.links[i].node); i = j.links[i].next {
		j.checkNode(j.links[i].node)
	}
}

func (j *job) checkNode(id expr.ID) {
	state := &j.nodes[id]
	if state.visitStamp == j.visitStamp {
		return
	}
	state.visitStamp = j.visitStamp
	j.work++
	value := j.value(id)
	if value == state.seed && (!state.wide || j.wideValue(id) == j.wideSeed(id)) {
		return
	}
	d := &j.damage
	if fact := j.facts.at(state.fact, j.prefix); fact != nil && !fact.Contains(value) {
		d.hard = append(d.hard, constraint{node: id, want: *fact})
		return
	}
	if state.soft != 0 && state.soft <= j.prefix && len(d.soft) < d.limit {
		d.soft = append(d.soft, constraint{node: id, want: isTrue, soft: true})
	}
	j.checkAll(state.users)
}

// byteConstraint explains why the path does not allow the candidate's byte at offset.
func (j *job) byteConstraint(offset int32) constraint {
	if offset >= j.size {
		// A byte that cannot be 0 must be present.
		length := j.graph.Length()
		j.sync()
		return constraint{node: length, want: expr.Between(64, uint64(offset)+1, expr.MaxLength)}
	}
	cond := isIn(j.graph, int(offset), j.sets.at(j.bytes[offset].set, j.prefix))
	j.sync()
	return constraint{node: cond, want: isTrue}
}
