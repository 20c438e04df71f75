package search

import (
	"math/bits"

	"lurcher/internal/solve/jit"
)

const (
	zoomBits   = 6 // a step of line search tries 2^6 strides each way
	maxProbes  = 8 // batches spent on one gradient
	boundaries = 4 // special values that a probe tries for each field
	maxProbed  = jit.Batch / (2*8 + boundaries)
)

// direction is a line through the current point: up to two fields that move in proportion.
type direction struct {
	fields [2]*field // the second may be nil
	slopes [2]uint64
}

// move proposes the point that is amount along a direction.
func (d *descent) move(line *direction, amount uint64) {
	for i, f := range line.fields {
		if f != nil {
			d.setField(f, f.read(d.point)+amount*line.slopes[i])
		}
	}
	d.batch.count++
}

// zoom is a line search among the points within about 2^reach of the current one, ever finer.
func (d *descent) zoom(line *direction, reach int) {
	for misses := 0; reach > 0 && misses < 2 && d.refining(); reach -= zoomBits {
		stride := uint64(1) << max(reach-zoomBits, 0)
		for i := uint64(1); i <= 1<<min(reach, zoomBits); i++ {
			d.move(line, i*stride)
			d.move(line, -i*stride)
		}
		if misses++; d.step() >= 0 {
			misses = 0
		}
	}
}

// slope is the best change found for one field on its own.
type slope struct {
	field *field
	from  int // its first candidate in the probe
	delta uint64
}

func probeSize(f *field) int { return 2*f.bits() + boundaries }

// probeDelta is the change that candidate i of a field's probe makes: each power
// of two up and down, smallest first, then to the ends of both kinds of range.
func probeDelta(f *field, value uint64, i int) uint64 {
	if i < 2*f.bits() {
		return (1 - uint64(i&1)*2) << (i / 2)
	}
	sign := uint64(1) << (f.bits() - 1)
	return [boundaries]uint64{0, sign - 1, sign, 2*sign - 1}[i-2*f.bits()] - value
}

// followGradient probes the fields at every scale, since a difference of one says
// nothing through a shift or a division, and then follows what improved.
func (d *descent) followGradient() bool {
	first := d.random.IntN(len(d.fields))
	for probed, probes := 0, 0; probed < len(d.fields) && probes < maxProbes && d.climbing(); probes++ {
		var storage [maxProbed]slope
		slopes := storage[:0]
		for ; probed < len(d.fields); probed++ {
			f := &d.fields[(first+probed)%len(d.fields)]
			if d.batch.count+probeSize(f) > jit.Batch {
				break
			}
			slopes = append(slopes, slope{field: f, from: d.batch.count})
			for i, value := 0, f.read(d.point); i < probeSize(f); i++ {
				d.setField(f, value+probeDelta(f, value, i))
				d.batch.count++
			}
		}
		if d.followSlopes(slopes) {
			return true
		}
	}
	return false
}

// followSlopes runs a probe, takes its best move, adds the other fields' and refines the first.
func (d *descent) followSlopes(slopes []slope) bool {
	best, scores := d.evaluate(), &d.batch.scores
	if !scores[best].less(d.score) {
		d.restoreColumns()
		return false
	}
	var steepest slope
	others := slopes[:0]
	for _, s := range slopes {
		least := s.from
		for i := s.from; i < s.from+probeSize(s.field); i++ {
			if scores[i].less(scores[least]) {
				least = i
			}
		}
		if s.delta = probeDelta(s.field, s.field.read(d.point), least-s.from); least == best {
			steepest = s
		} else if scores[least].less(d.score) {
			others = append(others, s)
		}
	}
	d.adopt(best)
	d.restoreColumns()
	d.moveTogether(others)
	reach := min(bits.Len64(min(steepest.delta, -steepest.delta)), steepest.field.bits()-1)
	d.zoom(&direction{[2]*field{steepest.field}, [2]uint64{1}}, reach)
	return true
}

// moveTogether tries the first one, two, three... of the slopes at once.
func (d *descent) moveTogether(slopes []slope) {
	if len(slopes) == 0 || !d.climbing() {
		return
	}
	for n := range slopes {
		for _, s := range slopes[:n+1] {
			d.setField(s.field, s.field.read(d.point)+s.delta)
		}
		d.batch.count++
	}
	d.step()
}

func (d *descent) randomField() *field { return &d.fields[d.random.IntN(len(d.fields))] }

func (d *descent) randomColumn() int32 {
	f := d.randomField()
	return f.columns[d.random.IntN(f.size)]
}

// sweepByte tries all values of one byte, which sees through tables and masks.
func (d *descent) sweepByte() bool {
	if !d.climbing() {
		return false
	}
	column := d.randomColumn()
	for ; d.batch.count < jit.Batch; d.batch.count++ {
		d.setByte(column, d.point[column]+byte(d.batch.count))
	}
	return d.step() >= 0
}

// movePairs moves two fields in proportion, to follow a valley that neither can alone, such as a sum to be kept.
func (d *descent) movePairs() bool {
	if !d.climbing() {
		return false
	}
	var lines [jit.Batch]direction
	var reaches [jit.Batch]uint8
	for i := range lines {
		f, g := d.randomField(), d.partner()
		r := d.random.Uint64()
		lines[i] = direction{[2]*field{f, g}, [2]uint64{1, 1}}
		if r&3 == 0 {
			lines[i].slopes = [2]uint64{1 + r>>2&7, 1 + r>>5&7}
		}
		lines[i].slopes[0] *= 1 - r>>8&2
		lines[i].slopes[1] *= 1 - r>>9&2
		// Small amounts are the likeliest to improve, and the line search makes up the rest.
		reaches[i] = uint8(min(r>>16&0xffff%uint64(f.bits()), r>>32%uint64(g.bits())))
		d.move(&lines[i], 1<<reaches[i])
	}
	best := d.step()
	if best >= 0 {
		d.zoom(&lines[best], min(int(reaches[best])+zoomBits, lines[best].fields[0].bits()-1))
	}
	return best >= 0
}

// partner picks a field of the focus or of any other conjunct, which the focus's fields may be tied to.
func (d *descent) partner() *field {
	conjuncts := d.objective.conjuncts
	if fields := d.fieldsOf(&conjuncts[d.random.IntN(len(conjuncts))]); len(fields) > 0 && d.random.IntN(2) == 0 {
		return &fields[d.random.IntN(len(fields))]
	}
	return d.randomField()
}

// mutate proposes a point with a few random changes.
func (d *descent) mutate() {
	for range 1 + d.random.IntN(3) {
		switch r := d.random.Uint64(); d.random.IntN(3) {
		case 0:
			d.setByte(d.randomColumn(), byte(r))
		case 1:
			d.setField(d.randomField(), r)
		default:
			f := d.randomField()
			d.setField(f, r>>(63-d.random.IntN(f.bits())))
		}
	}
	d.batch.count++
}

// scatter tries random points, for conditions that have no slope.
func (d *descent) scatter() bool {
	if !d.climbing() {
		return false
	}
	for d.batch.count < jit.Batch {
		d.mutate()
	}
	return d.step() >= 0
}

// kick leaves a local minimum at random.
func (d *descent) kick() {
	if len(d.fields) == 0 {
		d.steps = 0
		return
	}
	d.mutate()
	d.jump()
}
