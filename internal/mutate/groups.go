package mutate

import "bytes"

// closers maps each byte that opens a group to the one that closes it.
var closers = [256]byte{'(': ')', '[': ']', '{': '}', '<': '>', '"': '"', '\'': '\''}

// group is a balanced piece of text: brackets or quotes and what they hold, or
// an element from its start tag to its end tag.
type group struct{ whole, inside Span }

// groupAt finds the first group that opens at or after at.
func groupAt(data []byte, at int) (group, bool) {
	attempts := 0
	for limit := min(len(data), at+reach/4); at < limit && attempts < 3; at++ {
		if closers[data[at]] == 0 {
			continue
		}
		attempts++
		text := data[:min(len(data), at+reach)]
		if found, ok := elementAt(text, at); ok {
			return found, true
		}
		if end := closeOf(text, at); end >= 0 {
			return group{Span{at, end + 1 - at}, Span{at + 1, end - at - 1}}, true
		}
	}
	return group{}, false
}

// closeOf returns the place of the byte that closes the one at open, or -1.
func closeOf(data []byte, open int) int {
	opener, closer, depth := data[open], closers[data[open]], 1
	for i := open + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case closer:
			if depth--; depth == 0 {
				return i
			}
		case opener:
			depth++
		}
	}
	return -1
}

// elementAt matches tags by depth alone, whatever their names.
func elementAt(data []byte, open int) (group, bool) {
	if data[open] != '<' || open+1 == len(data) || !isWordByte(data[open+1]) {
		return group{}, false
	}
	inside := -1
	for at, depth := open, 0; ; {
		length := bytes.IndexByte(data[at:], '>')
		if length < 0 {
			return group{}, false
		}
		end := at + length + 1
		if data[at+1] == '/' {
			depth--
		} else if isWordByte(data[at+1]) && data[end-2] != '/' {
			depth++
		}
		if depth == 0 {
			return group{Span{open, end - open}, Span{inside, at - inside}}, inside >= 0
		}
		if inside < 0 {
			inside = end
		}
		next := bytes.IndexByte(data[end:], '<')
		if next < 0 {
			return group{}, false
		}
		at = end + next
	}
}

func wholeGroupAt(_ *Mutator, data []byte, at int) (Span, bool) {
	found, ok := groupAt(data, at)
	return found.whole, ok
}

func changeGroup(m *Mutator) bool {
	if m.oneIn(2) {
		return m.changeUnit(wholeGroupAt)
	}
	found, ok := groupAt(m.data, m.place(len(m.data)))
	if !ok {
		return false
	}
	switch m.below(8) {
	case 0:
		return m.replace(found.inside, nil)
	case 1:
		return m.replace(found.whole, found.inside.of(m.data))
	case 2:
		return m.nest(found)
	case 3:
		return m.replace(found.inside, m.word())
	}
	source := m.source()
	other, ok := groupAt(source, m.below(len(source)))
	if m.oneIn(3) {
		other.inside = other.whole
	}
	return ok && m.replace(found.inside, other.inside.of(source))
}

// nest wraps a group in copies of its own opening and closing.
func (m *Mutator) nest(found group) bool {
	opening := Span{found.whole.Offset, found.inside.Offset - found.whole.Offset}
	closing := Span{found.inside.end(), found.whole.end() - found.inside.end()}
	depth := 1 + m.skewed(4)
	if m.oneIn(8) {
		depth += m.skewed(2048)
	}
	depth = min(depth, m.room()/(opening.Len+closing.Len))
	m.addCopies(closing, depth)
	m.addCopies(opening, depth)
	return depth > 0
}
