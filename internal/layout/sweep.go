package layout

import (
	"hash/maphash"
	"math"
	"math/rand/v2"
	"slices"
)

// Sweep is a list of edits of one input. It is not safe for concurrent use.
type Sweep struct {
	*Layout
	edits []edit
	// planned holds the fields, records and tokens that have their edits, and made the hashes of the results.
	planned map[any]bool
	made    map[uint64]bool
	seed    maphash.Seed
	buffer  []byte
}

func (l *Layout) newSweep() *Sweep {
	s := &Sweep{Layout: l, planned: map[any]bool{}, seed: maphash.MakeSeed()}
	s.made = map[uint64]bool{maphash.Bytes(s.seed, l.input): true}
	return s
}

// Sweep plans the edits at the new places.
func (l *Layout) Sweep() *Sweep {
	s := l.newSweep()
	for _, end := range l.news.ends {
		s.cut(end)
	}
	for _, limit := range l.news.limits {
		s.approach(limit)
	}
	for _, number := range l.news.numbers {
		s.number(number)
	}
	for _, list := range l.news.lists {
		s.repeat(list.item, list)
	}
	for _, at := range l.news.read {
		s.record(l.recordAt(at))
		s.token(at)
	}
	return s
}

// Mix adds edits that each join two or three of those of some numbers that are used together.
func (s *Sweep) Mix(random *rand.Rand, count int) {
	const neighbours = 4
	if len(s.numbers) == 0 {
		return
	}
	single, first := s.newSweep(), random.IntN(len(s.numbers))
	for _, number := range s.numbers[first:min(first+neighbours, len(s.numbers))] {
		single.number(number)
	}
	single.number(s.numbers[random.IntN(len(s.numbers))])
	for range count {
		var e edit
		for range 2 + random.IntN(2) {
			part := single.edits[random.IntN(len(single.edits))]
			e.splices, e.wrong = append(e.splices, part.splices...), part.wrong
		}
		s.edits = append(s.edits, e)
	}
}

// Next returns the next input, which is valid until the next call, or false if there are no more.
func (s *Sweep) Next() (input []byte, ok bool) {
	for len(s.edits) > 0 {
		s.buffer, s.edits = s.apply(s.buffer, s.input, s.edits[0]), s.edits[1:]
		if hash := maphash.Bytes(s.seed, s.buffer); !s.made[hash] {
			s.made[hash] = true
			s.buffer = append(s.buffer, s.options...)
			return s.buffer, true
		}
	}
	return nil, false
}

func (s *Sweep) isFirst(key any) bool {
	first := !s.planned[key]
	s.planned[key] = true
	return first
}

// add plans splices with every measure mended.
func (s *Sweep) add(splices ...splice) { s.edits = append(s.edits, edit{splices: splices}) }

// addEachWrong also plans them with one of the innermost measures around the first left wrong.
func (s *Sweep) addEachWrong(splices ...splice) {
	const levels = 3
	s.add(splices...)
	for _, m := range s.enclosing(splices[0].old, levels) {
		s.edits = append(s.edits, edit{splices: splices, wrong: m})
	}
}

func (s *Sweep) set(f field, value uint64) splice { return replace(f.span, f.spell(s.input, value)) }

// cut ends the input at an offset, and then only the record that lies there.
func (s *Sweep) cut(end int) {
	if end <= 0 || end >= len(s.input) || !s.isFirst(end) {
		return
	}
	rest := []splice{replace(span{end, len(s.input)}, nil)}
	s.edits = append(s.edits, edit{splices: rest, raw: true}, edit{splices: rest})
	if inner := s.enclosing(span{end, end + 1}, 1); inner != nil {
		s.edits = append(s.edits, edit{splices: rest, wrong: inner[0]})
		s.addEachWrong(replace(span{end, inner[0].body.end}, nil))
	}
	// What an offset points at can be cut, with all else whole, if it is moved to the end.
	var nearest *measure
	for _, m := range s.measures {
		if m.evidence == byPosition && !m.isRecord() && m.body.end <= end && (nearest == nil || m.body.end > nearest.body.end) {
			nearest = m
		}
	}
	if size := len(s.input); nearest != nil && nearest.unit == 1 && end-nearest.body.end <= maxGrowth {
		moved := []splice{replace(span{size, size}, s.input[nearest.body.end:end]), s.set(nearest.field, uint64(size-nearest.body.start))}
		s.edits = append(s.edits, edit{splices: moved, raw: true})
	}
}

func (l *Layout) measureOf(f field) *measure {
	if i := slices.IndexFunc(l.measures, func(m *measure) bool { return m.span == f.span }); i >= 0 {
		return l.measures[i]
	}
	return nil
}

// approach tries the values on both sides of a limit, alone and with a body to match.
func (s *Sweep) approach(l limit) {
	if l.turn > l.most() && -l.turn > l.most()/2 || !s.isFirst(l) {
		return
	}
	m := s.measureOf(l.field)
	for _, value := range [...]uint64{l.turn - 1, l.turn, l.turn + 1} {
		if s.add(s.set(l.field, value)); m != nil {
			if resized, ok := s.resizeTo(m, value); ok {
				s.add(resized)
			}
		}
	}
}

// number makes one field disagree with all else: by little, by much, and by a sign.
func (s *Sweep) number(a addend) {
	if !s.isFirst(a.field) {
		return
	}
	v, most := a.value, a.most()
	values := []uint64{0, 1, v - 1, v + 1, v / 2, 2*v + 2, 16*v + 17, most / 2, most/2 + 1, most - 7, most}
	for _, large := range [...]uint64{1<<8 + 1, 1<<12 + 1, 1<<16 + 1, 1<<24 + 1} {
		if large < most {
			values = append(values, large)
		}
	}
	if slope := math.Abs(a.slope); slope >= 2 && a.bits >= 24 { // the product wraps round to little
		values = append(values, uint64(math.Ceil((1<<32)/slope))+v/2)
	}
	for _, value := range values {
		s.add(s.set(a.field, value))
	}
	s.record(s.measureOf(a.field))
}

// recordAt returns the innermost record that has a byte in its body, or just before its length as a tag.
func (l *Layout) recordAt(at int) *measure {
	const maxTag = 4
	for _, m := range l.measures {
		if m.isRecord() && at >= m.start-maxTag && at < m.body.end || m.evidence == byExtent && m.body.contains(span{at, at + 1}) {
			return m
		}
	}
	return nil
}

// counts are just past the usual sizes of buffers and tables.
var counts = [...]int{17, 65, 257, 1025, 4097, 1<<16 - 1}

// record shrinks, grows, repeats and drops a record. m may be nil.
func (s *Sweep) record(m *measure) {
	if m == nil || !m.isRecord() && m.evidence != byExtent || !s.isFirst(m) {
		return
	}
	s.number(addend{field: m.field, slope: float64(m.unit)})
	content := m.content()
	empty := m.value - uint64(content.len()/m.unit)
	for _, value := range [...]uint64{empty, empty + 1, m.value - 1, m.value + 1, 2*m.value - empty} {
		if resized, ok := s.resizeTo(m, value); ok {
			s.addEachWrong(resized)
		}
	}
	for _, count := range counts {
		// A multiple of 8 more keeps what follows aligned.
		value := min(m.value+(uint64(count)-m.value+7)&^7, m.most())
		if resized, ok := s.resizeTo(m, value); ok && value > m.value {
			s.add(resized)
			// A string goes on only if its terminator goes.
			resized.kept, resized.filled, resized.pattern = max(resized.kept-1, 0), resized.filled+min(resized.kept, 1), []byte{'A'}
			s.add(resized)
		}
	}
	if m.isRecord() {
		whole := s.whole(m)
		var inner *list
		for _, list := range s.lists {
			if list.items.contains(span{m.start, m.end}) && list.span != m.span && (inner == nil || list.start > inner.start) {
				inner = list
			}
		}
		s.repeat(whole, inner)
	}
}

// repeat drops an item and repeats it, with the count of its list mended and not. l may be nil.
func (s *Sweep) repeat(item span, l *list) {
	for _, copies := range slices.Concat([]int{0, 2}, counts[:]) {
		if l != nil {
			copies = min(copies, int(min(l.most()-l.value, maxGrowth))+1)
		}
		if copies*item.len() > maxGrowth {
			return
		}
		splices := []splice{resize(item, copies*item.len(), item.of(s.input))}
		if l != nil {
			if copies <= 2 {
				s.add(splices...)
			}
			splices = append(splices, s.set(l.field, l.value+uint64(copies)-1))
		}
		if s.add(splices...); copies <= 2 {
			s.addEachWrong(splices...)
		}
	}
}
