package outline

import (
	"cmp"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"lurcher/internal/program"
)

// Function is a public function that has not been fuzzed.
type Function struct {
	Name string `json:"function"`
	// Symbol is the linker's name for it.
	Symbol string `json:"symbol"`
	program.Position
	// Checks counts those in it, and in all that it leads to, that have not been fuzzed either.
	Checks int `json:"checks"`
	// Linked is set if some harness has a way to it, which no input has taken.
	Linked bool `json:"linked"`
}

// Unfuzzed lists the public functions that have not run, those with the most checks behind
// them first. ran is asked about each function of the sources, and may be nil if nothing has run.
func Unfuzzed(parts program.Outline, ran func(*program.Symbol) bool) []Function {
	symbols := Resolve(parts)
	fuzzed := make([]bool, len(symbols))
	for i := range symbols {
		fuzzed[i] = ran != nil && symbols[i].Pos.Line != 0 && ran(&symbols[i])
	}
	functions := []Function{}
	seenFrom := make([]int, len(symbols))
	var work []int
	for start, symbol := range symbols {
		if !symbol.Public || fuzzed[start] {
			continue
		}
		function := Function{Name: demangle.Filter(symbol.Name), Symbol: symbol.Name, Position: symbol.Pos, Linked: symbol.Linked}
		for work, seenFrom[start] = append(work, start), start+1; len(work) > 0; {
			next := &symbols[work[len(work)-1]]
			work, function.Checks = work[:len(work)-1], function.Checks+next.Checks
			for _, used := range next.Uses {
				if !fuzzed[used] && seenFrom[used] != start+1 {
					work, seenFrom[used] = append(work, used), start+1
				}
			}
		}
		functions = append(functions, function)
	}
	slices.SortFunc(functions, func(a, b Function) int {
		return cmp.Or(b.Checks-a.Checks, cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Name, b.Name))
	})
	return functions
}

// Resolve does a linker's work on outlines that were put side by side. The copies of a
// function become one, as do the forms of a constructor, and a declaration becomes its definition.
func Resolve(parts program.Outline) program.Outline {
	type identity struct {
		name string
		pos  program.Position
	}
	var symbols program.Outline
	indexes, byIdentity, byName := make([]int, len(parts)), map[identity]int{}, map[string]int{}
	for i, part := range parts {
		if !part.Defined {
			continue
		}
		id := identity{part.Name, part.Pos}
		if part.Pos.Line != 0 {
			id.name = demangle.Filter(part.Name)
		}
		index, known := byIdentity[id]
		if !known || part.Local && part.Pos.Line == 0 {
			index, symbols = len(symbols), append(symbols, part)
			byIdentity[id], symbols[index].Uses = index, nil
		}
		symbol := &symbols[index]
		symbol.Public, symbol.Linked, symbol.Checks = symbol.Public || part.Public, symbol.Linked || part.Linked, max(symbol.Checks, part.Checks)
		if _, taken := byName[part.Name]; !taken && !part.Local {
			byName[part.Name] = index
		}
		indexes[i] = index
	}
	for i, part := range parts {
		for _, used := range part.Uses {
			index, defined := indexes[used], parts[used].Defined
			if !defined {
				index, defined = byName[parts[used].Name]
			}
			if defined {
				symbols[indexes[i]].Uses = append(symbols[indexes[i]].Uses, index)
			}
		}
	}
	return symbols
}
