package split

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// tagPrefix starts the names of the passes' annotations. They hold ids, and the code generator has no use for them.
const tagPrefix = "!lurcher."

// writer makes the text of one piece.
type writer struct {
	*Piece
	out []byte
	// names has the new token of each entity that has been mentioned, and queue those entities in order.
	names  map[*entity]string
	queue  []*entity
	counts [node + 1]int // by sort
}

// Text is the piece as a module. Several pieces may be written at once.
func (p *Piece) Text() []byte {
	w := &writer{Piece: p, names: map[*entity]string{}}
	for _, e := range p.members {
		w.copy(e.definition())
	}
	for _, line := range p.module.closing {
		w.copy(line)
	}
	// A type has to be defined before it is used.
	types := []byte(strings.Join(p.module.heading, ""))
	copyType := func(e *entity) {
		w.out, types = types, w.out
		w.copy(e.text)
		w.out, types = types, w.out
	}
	for _, e := range p.module.numberedTypes {
		copyType(e)
	}
	var units []*entity
	variables := map[*entity][]string{}
	for i := 0; i < len(w.queue); i++ {
		switch e := w.queue[i]; {
		case e.piece == p:
		case e.sort == namedType:
			copyType(e)
		case isUnit(e):
			units = append(units, e)
		case e.sort == node || e.sort == attributes:
			if w.copy(e.text); e.unit != nil {
				w.mention(e.unit)
				variables[e.unit] = append(variables[e.unit], w.names[e])
			}
		default:
			w.copy(e.declaration())
		}
	}
	var listed []string
	for _, unit := range units {
		w.copy(strings.TrimSuffix(unit.text, ")\n"))
		w.out = fmt.Appendf(w.out, ", globals: !{%s})\n", strings.Join(variables[unit], ", "))
		listed = append(listed, w.names[unit])
	}
	if len(units) > 0 {
		w.out = fmt.Appendf(w.out, "!llvm.dbg.cu = !{%s}\n", strings.Join(listed, ", "))
	}
	return append(types, w.out...)
}

// copy writes some text with the piece's own tokens.
func (w *writer) copy(text string) {
	from, tagged := 0, false
	for start, end := range tokens(text) {
		switch token := text[start:end]; {
		case tagged:
			from, tagged = end, false
		case text[start] == ';':
			w.out, from = append(w.out, text[from:start]...), end
		case strings.HasPrefix(token, tagPrefix):
			w.out, tagged = bytes.TrimSuffix(append(w.out, text[from:start]...), []byte(", ")), true
		default:
			if e := w.module.entities[token]; e != nil {
				w.out, from = append(append(w.out, text[from:start]...), w.mention(e)...), end
			}
		}
	}
	w.out = append(w.out, text[from:]...)
}

// mention returns an entity's new token, and sees to it that the piece explains it.
func (w *writer) mention(e *entity) string {
	name, known := w.names[e]
	if known || e.literal != "" {
		return cmp.Or(e.literal, name)
	}
	number := strconv.Itoa(w.counts[e.sort])
	w.counts[e.sort]++
	switch {
	case e.sort == namedType:
		name = "%type." + number
	case e.sort == node || e.sort == attributes:
		name = e.token[:1] + number
	case e.public != "":
		name = `@"` + e.public + `"`
	case isNumbered(e.token) || e.local && !w.whole:
		name = fmt.Sprintf(`@"%s%s%d"`, e.stem(), Suffix, len(w.names))
	default:
		name = e.token
	}
	w.names[e], w.queue = name, append(w.queue, e)
	if isUnit(e) {
		// A unit is written last, when its variables are known.
		for other := range w.module.references(e) {
			w.mention(other)
		}
	}
	return name
}
