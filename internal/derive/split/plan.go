package split

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
)

// Suffix starts what is added to the name of a local symbol, so that other pieces can
// refer to it and no library has the same.
const Suffix = ".lurcher."

// Plan tells how to cut a module.
type Plan struct {
	// Order lists the defined functions by their places in the text. Neighbours share a piece.
	Order []int
	// Lines is the usual size of a piece.
	Lines int
	// Apart starts the names of the variables that change with every edit. They get a piece of their own.
	Apart string
	// Whole keeps all the rest in one piece, with its local names.
	Whole bool
}

// Piece is some of a module's definitions.
type Piece struct {
	// Lines measures the work that it takes.
	Lines int

	module  *module
	members []*entity
	whole   bool
}

// Module cuts up a module that has no comdats, as LLVM prints it. Objects that are linked in
// the order of the pieces keep the order of the variables in a named section.
func Module(text string, plan Plan) []*Piece {
	m := parse(text)
	isApart := func(e *entity) bool {
		return e.sort != function && e.sort != assembly && strings.HasPrefix(nameOf(e.token), plan.Apart)
	}
	m.tieSymbols(isApart, plan.Whole)
	sizes := map[*entity]int{}
	var inText, functions, data []*entity
	for _, e := range m.definitions {
		const bytesPerLine = 128 // of data, which takes less work than code
		if e.sort == function {
			inText = append(inText, e)
			sizes[e.head()] += strings.Count(e.text, "\n")
		} else {
			data = append(data, e)
			sizes[e.head()] += 1 + len(e.text)/bytesPerLine
		}
	}
	for _, i := range plan.Order {
		functions = append(functions, inText[i])
	}

	apart, current := &Piece{}, &Piece{}
	pieces := []*Piece{apart, current}
	cut := func() {
		if !plan.Whole {
			current = &Piece{}
			pieces = append(pieces, current)
		}
	}
	for _, list := range [][]*entity{functions, data} {
		for _, e := range list {
			switch size := sizes[e]; {
			case e.head() != e:
			case isApart(e):
				e.piece, apart.Lines = apart, apart.Lines+size
			default:
				if size >= plan.Lines {
					cut()
				}
				e.piece, current.Lines = current, current.Lines+size
				// Each symbol decides by itself whether a piece ends with it, so an edit moves no other cut.
				if int(e.sum()%uint32(plan.Lines)) < size {
					cut()
				}
			}
		}
		cut()
	}
	for _, e := range slices.Concat(data, functions) {
		e.piece = e.head().piece
		e.piece.module, e.piece.whole, e.piece.members = m, plan.Whole, append(e.piece.members, e)
	}
	if !plan.Whole {
		m.publish()
	}
	return slices.DeleteFunc(pieces, func(p *Piece) bool { return len(p.members) == 0 })
}

var blockAddress = regexp.MustCompile(`blockaddress\((@"[^"]*"|@[^,]*),`)

// tieSymbols joins those that must share a piece, and a local variable with its only user.
func (m *module) tieSymbols(isApart func(*entity) bool, whole bool) {
	for _, e := range m.definitions {
		caller := ""
		if e.sort == function {
			caller = e.stem()
		}
		for start, end := range tokens(e.text) {
			if e.text[start] != '@' {
				continue
			}
			if other := m.entities[e.text[start:end]]; other != nil && other != e && other.defined {
				other.shared, other.user = other.shared || other.user != nil && other.user != e, e
				if caller != "" && (other.caller == "" || caller < other.caller) {
					other.caller = caller
				}
				if e.sort == alias {
					e.tie(other)
				}
			}
		}
		for _, match := range blockAddress.FindAllStringSubmatch(e.text, -1) {
			e.tie(m.entities[match[1]])
		}
		if e.sort != variable {
			continue
		}
		if associated := m.entities[e.property("!associated")]; associated != nil {
			for other := range m.references(associated) {
				e.tie(other)
			}
		}
	}
	for _, e := range m.definitions {
		if !whole && e.local && e.sort == variable && e.user != nil && !e.shared && !isApart(e.user) && !strings.Contains(e.text, `, section "`) {
			e.tie(e.user)
		}
	}
}

// tie puts a symbol, and those tied to it, where another goes.
func (e *entity) tie(other *entity) {
	if other == nil || !other.defined {
		return
	}
	if own, head := e.head(), other.head(); own != head {
		own.leader = head
	}
}

func (e *entity) head() *entity {
	if e.leader == nil {
		return e
	}
	e.leader = e.leader.head()
	return e.leader
}

// publish names each local symbol that another piece may need. Whether one does is not asked
// of a function, or its piece would change with its callers.
func (m *module) publish() {
	counts := map[string]int{}
	for _, e := range m.definitions {
		if !e.local || e.sort != function && !e.shared && (e.user == nil || e.user.piece == e.piece) {
			continue
		}
		name := fmt.Sprintf("%s%s%x", e.stem(), Suffix, e.sum())
		counts[name]++
		e.public = fmt.Sprint(name, ".", counts[name])
	}
}

// serials are the numbers by which LLVM tells apart symbols of one name.
var serials = regexp.MustCompile(`\.[0-9]+\b|^[0-9]+$`)

// stem is the part of a symbol's name that does not depend on the other symbols.
func (e *entity) stem() string { return serials.ReplaceAllString(nameOf(e.token), "") }

// sum identifies a symbol from one build to the next: a function by its name, and a
// variable, whose name may be just .str, by its content and a user too.
func (e *entity) sum() uint32 {
	var known []byte
	if e.sort != assembly {
		known = []byte(e.stem())
	}
	if e.sort == variable {
		from := 0
		for start, end := range tokens(e.text) {
			known, from = append(known, e.text[from:start]...), end
		}
		known = append(append(known, e.text[from:]...), e.caller...)
	}
	return crc32.ChecksumIEEE(known)
}
