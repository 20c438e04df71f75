package solve

import "lurcher/internal/solve/search"

// byteUse is a byte's offset above a function of it through which constraints read it.
type byteUse uint64

func useOf(offset int32, shape shapeID) byteUse { return byteUse(offset)<<32 | byteUse(shape) }

func (u byteUse) offset() int32  { return int32(u >> 32) }
func (u byteUse) shape() shapeID { return shapeID(uint32(u)) }

// findValues picks, for each gathered byte, one allowed value of each kind that the constraints can
// tell apart: 16 for a byte of which they read one half. It fails beyond limit combinations.
func (j *job) findValues(limit uint64) bool {
	j.values = j.values[:0]
	domain := uint64(1)
	for uses := j.uses; len(uses) > 0 && domain <= limit; {
		offset, count := uses[0].offset(), 1
		for count < len(uses) && uses[count].offset() == offset {
			count++
		}
		values := *j.setAt(offset)
		if uses[0].shape() != identityShape { // it is the least shape, so it comes first
			values = j.shapes.distinct(uses[:count], &values, j.seedByte(offset))
		}
		j.values, uses = append(j.values, values), uses[count:]
		domain *= uint64(values.Len())
	}
	return domain <= limit
}

// distinct drops each value on which all shapes agree with a value that is more like seed.
func (s *shapes) distinct(uses []byteUse, allowed *search.ByteSet, seed byte) (kept search.ByteSet) {
	alike := func(a, b byte) bool {
		for _, use := range uses {
			if table := s.tables[use.shape()]; table.values[a] != table.values[b] {
				return false
			}
		}
		return true
	}
	var slots [512]uint16 // a kept value plus 1, by hash
	for flipped := range 256 {
		v, hash := seed^byte(flipped), uint64(0)
		if !allowed.Has(v) {
			continue
		}
		for _, use := range uses {
			hash = (hash + s.tables[use.shape()].values[v]) * 0x9e3779b97f4a7c15
		}
		at := hash >> 55
		for slots[at] != 0 && !alike(v, byte(slots[at]-1)) {
			at = (at + 1) % uint64(len(slots))
		}
		if slots[at] == 0 {
			slots[at] = uint16(v) + 1
			kept.Add(v)
		}
	}
	return kept
}
