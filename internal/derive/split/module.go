// Package split cuts the text of an LLVM module into pieces, each a module of its own.
//
// A piece holds some definitions and just what they refer to, with all numbers and
// made-up names chosen anew. So its text stays the same while other parts of the program
// change, and can be the key of whatever is made from it.
package split

import (
	"iter"
	"slices"
	"strings"
)

// sort is what an entity is.
type sort uint8

const (
	variable sort = iota
	function
	alias // or ifunc
	assembly
	namedType
	attributes
	node // of metadata
)

// entity is one top-level item of a module.
type entity struct {
	sort sort
	// token is how the text refers to it, such as @main or !12.
	token, text string
	// defined marks a symbol that some piece has to hold, and local one with internal or private linkage.
	defined, local bool
	// literal is what stands for a named type, if it is spelt out.
	literal string
	// unit is, for a variable's node, the compile unit that lists it.
	unit *entity

	// What the plan finds out about a defined symbol.
	leader *entity // towards the head of the symbols that share its piece
	user   *entity // one symbol that refers to it
	shared bool    // several do
	caller string  // the least name of a function that does
	piece  *Piece
	public string // the name by which other pieces know a local symbol, unless none needs to
}

// module is the parsed text.
type module struct {
	entities map[string]*entity
	// definitions are in the order of the text.
	definitions []*entity
	// heading and closing are the lines that every piece repeats.
	heading, closing []string
	// numberedTypes cannot be told from a function's values, so every piece has them all.
	numberedTypes []*entity
}

// parse relies on LLVM's printer, which puts each entity on one line, but for a function's body
// and the indented lines of assembly that follow its heading from LLVM 23 on.
func parse(text string) *module {
	m := &module{entities: make(map[string]*entity, len(text)/256)}
	var types, units, withSymbols []*entity
	for text != "" {
		end := "\n"
		if strings.HasPrefix(text, "define ") {
			end = "\n}\n"
		}
		size := len(text)
		if at := strings.Index(text, end); at >= 0 {
			size = at + len(end)
		}
		for strings.HasPrefix(text, "module asm") && strings.HasPrefix(text[size:], " ") {
			size = past(text, size, '\n')
		}
		switch e := m.add(text[:size]); {
		case e == nil:
		case e.sort == namedType:
			types = append(types, e)
		case e.sort != node:
		case isUnit(e):
			units = append(units, e)
		case strings.Contains(e.text, "@"):
			withSymbols = append(withSymbols, e)
		}
		text = text[size:]
	}
	m.unifyTypes(types)
	alike := map[string]*entity{}
	for _, unit := range units {
		m.trimUnit(unit)
		// A unit without variables and types adds only its name, and an inline function has that of
		// whichever source came first: in another program, another harness.
		if strings.Contains(unit.text, ", emissionKind: LineTablesOnly") {
			kind := strings.Replace(withoutField(unit.text[len(unit.token):], "file"), ", ", `, file: !DIFile(filename: "lurcher", directory: ""), `, 1)
			if alike[kind] == nil {
				alike[kind], unit.text = unit, unit.token+kind
			}
			m.entities[unit.token] = alike[kind]
		}
	}
	for _, e := range withSymbols {
		for symbol := range m.references(e) {
			symbol.shared = true // any piece may have the node
		}
	}
	return m
}

func (m *module) add(text string) *entity {
	e := &entity{text: text}
	for start, end := range tokens(text) {
		// A function's result type and metadata come before its name.
		if e.token = text[start:end]; start == 0 || text[start] == '@' || text[start] == '#' {
			break
		}
	}
	switch {
	case text[0] == ';':
		return nil
	case strings.HasPrefix(text, "target "):
		m.heading = append(m.heading, text)
		return nil
	case strings.HasPrefix(text, "module asm"):
		e.sort, e.defined = assembly, true
		m.definitions = append(m.definitions, e)
		return nil
	case strings.HasPrefix(text, "attributes "):
		e.sort = attributes
	case strings.HasPrefix(text, "declare "):
		e.sort = function
	case slices.Contains([]string{"", "@llvm.used", "@llvm.compiler.used", "!llvm.dbg.cu", "!llvm.ident"}, e.token):
		return nil // nothing is deleted from a piece, and it lists its own units
	case text[0] == '%':
		if e.sort = namedType; isNumbered(e.token) {
			m.numberedTypes = append(m.numberedTypes, e)
			return nil
		}
	case text[0] == '!' && !isNumbered(e.token):
		m.closing = append(m.closing, text)
		return nil
	case text[0] == '!':
		e.sort = node
		// A file's checksum would tie each of its functions to all its other lines.
		if strings.HasPrefix(text[len(e.token):], " = !DIFile(") {
			e.text = withoutField(withoutField(text, "checksumkind"), "checksum")
		}
	default:
		e.readSymbol()
		if e.defined {
			m.definitions = append(m.definitions, e)
		}
	}
	m.entities[e.token] = e
	return e
}

func isUnit(e *entity) bool {
	return e.sort == node && strings.HasPrefix(e.text[len(e.token):], " = distinct !DICompileUnit(")
}

// trimUnit drops a compile unit's lists, which would draw the whole source into each piece.
func (m *module) trimUnit(unit *entity) {
	if _, rest, found := strings.Cut(unit.text, ", globals: "); found {
		if list := m.entities[rest[:strings.IndexAny(rest, ",)")]]; list != nil {
			for member := range m.references(list) {
				member.unit = unit
			}
		}
	}
	for _, field := range []string{"enums", "retainedTypes", "globals", "imports", "macros"} {
		unit.text = withoutField(unit.text, field)
	}
}

// withoutField removes a field of a node, whose value has no comma.
func withoutField(text, name string) string {
	at := strings.LastIndex(text, ", "+name+": ")
	if at < 0 || strings.Count(text[:at], `"`)%2 != 0 {
		return text
	}
	return text[:at] + text[at+1+strings.IndexAny(text[at+1:], ",)"):]
}

// references lists the other entities that one's text names, once for each mention.
func (m *module) references(e *entity) iter.Seq[*entity] {
	return func(yield func(*entity) bool) {
		for start, end := range tokens(e.text) {
			if other := m.entities[e.text[start:end]]; other != nil && other != e && !yield(other) {
				return
			}
		}
	}
}
