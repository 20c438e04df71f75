package solve

import "lurcher/internal/expr"

func (j *job) frozen(offset int32) bool {
	return j.careful && j.bytes[offset].frozenStamp == j.frozenStamp
}

// chooseByte gives a node of one byte an allowed value in want, as near to target as there is.
func (j *job) chooseByte(offset int32, id shapeID, want *expr.Range, target uint64) {
	if j.frozen(offset) {
		return
	}
	table, allowed := j.shapes.tables[id], j.setAt(offset)
	for i := range j.guards {
		if guard := &j.guards[i]; guard.offset == offset {
			guarded := allowed.And(&guard.allowed)
			allowed = &guarded
		}
	}
	if v := byte(target); table.width > 1 && table.values[v] == target && allowed.Has(v) {
		j.setByte(offset, v)
		return
	}
	choices := j.shapes.preimage(id, want)
	if choices = choices.And(allowed); choices.Empty() {
		return
	}
	near := j.byteAt(offset)
	if j.exploring {
		near = byte(j.random.Uint64())
	}
	best := choices.Nearest(near)
	if _, single := want.Single(); !single {
		distance := func(v byte) uint64 { return max(table.values[v], target) - min(table.values[v], target) }
		for v := choices.Next(0); v < 256 && distance(best) > 0; v = choices.Next(v + 1) {
			if distance(byte(v)) < distance(best) {
				best = byte(v)
			}
		}
	}
	j.setByte(offset, best)
}

// chooseWord gives an Input node a value in want whose bytes are all allowed, if it finds one.
func (j *job) chooseWord(id expr.ID, want *expr.Range, target uint64) {
	first, last := j.nodes[id].first, j.nodes[id].last
	r, current := *want, j.value(id)
	for offset := first; offset <= last; offset++ {
		if j.frozen(offset) {
			mask := uint64(0xff) << (8 * (offset - first))
			r.Zero, r.One = r.Zero|mask&^current, r.One|mask&current
		}
	}
	if r.Tighten(); r.Empty() {
		return
	}
	target = r.Nearest(target)
	for _, upwards := range [2]bool{true, false} {
		if word, ok := j.allowedWord(first, last, target, upwards); ok && r.Contains(word) {
			for offset := first; offset <= last; offset++ {
				j.setByte(offset, byte(word>>(8*(offset-first))))
			}
			return
		}
	}
}

// allowedWord returns the next word from target, upwards or downwards, whose bytes are all allowed.
func (j *job) allowedWord(first, last int32, target uint64, upwards bool) (uint64, bool) {
	if last < first {
		return 0, true
	}
	set, shift := j.setAt(last), 8*(last-first)
	top := int(byte(target >> shift))
	if set.Has(byte(top)) {
		if rest, ok := j.allowedWord(first, last-1, target, upwards); ok {
			return uint64(top)<<shift | rest, true
		}
	}
	moved, restart := set.Next(top+1), uint64(0)
	if !upwards {
		moved, restart = set.Previous(top-1), ^uint64(0)
	}
	if moved < 0 || moved > 255 {
		return 0, false
	}
	rest, ok := j.allowedWord(first, last-1, restart, upwards)
	return uint64(moved)<<shift | rest, ok
}

// modestLength is the size beyond which an input is made only if it has to be.
func (j *job) modestLength() uint64 { return 2*uint64(len(j.seed)) + 4096 }

func (j *job) chooseLength(want *expr.Range, target uint64) {
	if target > j.modestLength() {
		if _, single := want.Single(); single && j.exploring {
			return // the value was drawn at random
		}
		target = want.Nearest(j.modestLength())
	}
	j.setSize(int32(min(target, expr.MaxLength)))
}
