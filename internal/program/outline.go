package program

import "slices"

// Outline is the sources' functions as they were written, and what each refers to. Unlike
// the rest of a manifest, it has those that the program never calls.
type Outline []Symbol

// Symbol is a function of the sources, or something that leads to one: a table, a
// function of a library's header, or a name that is defined elsewhere.
type Symbol struct {
	// Name is the linker's.
	Name           string
	Defined, Local bool
	// Public marks a function that other code is meant to call, and Linked one that the program holds.
	Public, Linked bool
	// Pos is set for a function of the sources only. Lines are those of its branches and calls, in order.
	Pos   Position
	Lines []int
	// Checks counts its checks before any is proven harmless. Those of one kind on a line are one.
	Checks int
	// Uses indexes what it calls or takes the address of.
	Uses []int
}

// With appends another outline, whose symbols stay apart from those of the same name.
func (o Outline) With(other Outline) Outline {
	first := len(o)
	for _, symbol := range other {
		symbol.Uses = slices.Clone(symbol.Uses)
		for i := range symbol.Uses {
			symbol.Uses[i] += first
		}
		o = append(o, symbol)
	}
	return o
}
