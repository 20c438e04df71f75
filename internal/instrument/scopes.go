package instrument

import (
	"math/big"
	"strings"

	"lurcher/internal/llvm"
)

type scopeMarker int

const (
	noMarker scopeMarker = iota
	scopeStart
	scopeEnd
)

func scopeMarkerOf(instruction llvm.Value) scopeMarker {
	switch name := calleeName(instruction); {
	case strings.HasPrefix(name, "llvm.lifetime.start"):
		return scopeStart
	case strings.HasPrefix(name, "llvm.lifetime.end"):
		return scopeEnd
	}
	return noMarker
}

// scopeEvent is the start or the end of a variable's scope.
type scopeEvent struct {
	variable llvm.Value
	marker   scopeMarker
}

// scopes tells where a function's variables are in scope. Each variable that has a scope of
// its own has two facts: it has not ended, and it is not in scope.
type scopes struct {
	*body
	events  map[llvm.Value]scopeEvent
	numbers map[llvm.Value]int
}

func scopesOf(b *body) *scopes {
	s := &scopes{body: b, events: map[llvm.Value]scopeEvent{}, numbers: map[llvm.Value]int{}}
	trusted := true
	for _, instructions := range b.instructions {
		for _, instruction := range instructions {
			marker := scopeMarkerOf(instruction)
			if marker == noMarker {
				trusted = trusted && !returnsTwice(instruction)
				continue
			}
			args := instruction.Args()
			variable := args[len(args)-1]
			s.events[instruction] = scopeEvent{variable, marker}
			trusted = trusted && (variable.Opcode() == llvm.Alloca || variable.IsConstant())
			if _, numbered := s.numbers[variable]; !numbered && marker == scopeStart && isFixedVariable(variable) {
				s.numbers[variable] = len(s.numbers)
			}
		}
	}
	// The optimiser may have joined the markers of two variables, and a jump may skip any.
	if !trusted {
		clear(s.numbers)
	}
	return s
}

func returnsTwice(instruction llvm.Value) bool {
	const attribute = "returns_twice"
	return instruction.IsCall() && (instruction.HasAttribute(llvm.OnFunction, attribute) ||
		instruction.CalledFunction() != 0 && instruction.CalledFunction().HasAttribute(llvm.OnFunction, attribute))
}

func (s *scopes) apply(instruction llvm.Value, facts *big.Int) {
	event := s.events[instruction]
	if number, ok := s.numbers[event.variable]; ok {
		ended := uint(event.marker - scopeStart)
		facts.SetBit(facts, 2*number, 1-ended).SetBit(facts, 2*number+1, ended)
	}
}

// walk visits each instruction with the facts that hold just before it.
func (s *scopes) walk(visit func(block llvm.Block, instruction llvm.Value, facts *big.Int)) {
	all := new(big.Int).Lsh(big.NewInt(1), uint(2*len(s.numbers)))
	starts := s.holding(all.Sub(all, big.NewInt(1)), func(block int, facts *big.Int) {
		for _, instruction := range s.instructions[block] {
			s.apply(instruction, facts)
		}
	})
	for block, facts := range starts {
		for _, instruction := range s.instructions[block] {
			visit(s.blocks[block], instruction, facts)
			s.apply(instruction, facts)
		}
	}
}

func (s *scopes) hasOwn(variable llvm.Value) bool {
	_, ok := s.numbers[variable]
	return ok
}

func (s *scopes) mayHaveEnded(variable llvm.Value, facts *big.Int) bool {
	number, ok := s.numbers[variable]
	return ok && facts.Bit(2*number) == 0
}

func (s *scopes) mayBeInScope(variable llvm.Value, facts *big.Int) bool {
	number, ok := s.numbers[variable]
	return !ok || facts.Bit(2*number+1) == 0
}
