package smt

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ebitengine/purego"

	"lurcher/internal/expr"
)

// Verdict is Z3's answer.
type Verdict uint8

// The verdicts.
const (
	Unknown Verdict = iota
	Sat
	Unsat
)

func (v Verdict) String() string { return [...]string{"unknown", "sat", "unsat"}[v] }

// Strategy chooses among Z3's solvers.
type Strategy uint8

// The strategies.
const (
	// Incremental keeps one SMT core along a path and retracts only what a query does not share
	// with the one before. It starts fastest.
	Incremental Strategy = iota
	// Blast keeps one bit-blasting SAT solver in the same way. It does not take floats.
	Blast
	// Preprocess gives each query a new solver that simplifies it as a whole first. It is slow to
	// start and the strongest on arithmetic.
	Preprocess
)

// Query asks whether conditions can hold together.
type Query struct {
	Conditions []expr.ID
	Bytes      []int // the offsets whose values the answer is to give
	Timeout    time.Duration
	Strategy   Strategy
}

// Byte is the value of one input byte.
type Byte struct {
	Offset int
	Value  byte
}

// Answer is the reply to a Query.
type Answer struct {
	Verdict   Verdict
	Bytes     []Byte // if Sat: those of the query's bytes whose value matters
	Length    int
	HasLength bool // Length matters
}

// Apply returns a copy of input with the answer's length and bytes.
func (a *Answer) Apply(input []byte) []byte {
	length := len(input)
	if a.HasLength {
		length = a.Length
	}
	result := make([]byte, length)
	copy(result, input)
	for _, b := range a.Bytes {
		if b.Offset < length {
			result[b.Offset] = b.Value
		}
	}
	return result
}

// Session is Z3 in this process, where nothing can stop it if it overruns its time or memory.
// It keeps one context, and the terms of one Source. It is not safe for concurrent use.
type Session struct {
	interrupted atomic.Bool
	context     *z3Context
	translator  *translator[uintptr]
	stacks      [Preprocess]solverStack
}

// solverStack is a solver with one scope for each asserted condition.
type solverStack struct {
	solver   uintptr
	asserted []expr.ID
	timeout  time.Duration
}

// Open loads Z3 and makes a context.
func Open() (*Session, error) {
	l, err := loadLibrary()
	if err != nil {
		return nil, err
	}
	return &Session{context: newContext(l)}, nil
}

// Close frees the context.
func (s *Session) Close() {
	s.Use(nil)
	purego.SyscallN(s.context.delContext, s.context.handle)
}

// Use starts on the nodes of a new path and forgets the terms of the last.
func (s *Session) Use(source Source) {
	for i := range s.stacks {
		s.drop(&s.stacks[i])
	}
	s.context.release()
	s.translator = newTranslator[uintptr](s.context, source)
}

func (s *Session) drop(stack *solverStack) {
	if stack.solver != 0 {
		s.context.call(s.context.solverDecRef, stack.solver)
	}
	*stack = solverStack{}
}

// Interrupt makes the present query end without a verdict. Another goroutine may call it.
func (s *Session) Interrupt() {
	s.interrupted.Store(true)
	purego.SyscallN(s.context.interrupt, s.context.handle)
}

// Translate builds the terms of conditions ahead of the query that needs them.
func (s *Session) Translate(conds []expr.ID) {
	for _, cond := range conds {
		s.translator.term(cond)
	}
}

// Check answers a query. After an error the session can only be closed.
func (s *Session) Check(q *Query) (Answer, error) {
	c := s.context
	stack := &solverStack{}
	if q.Strategy < Preprocess {
		stack = &s.stacks[q.Strategy]
	}
	s.prepare(stack, q)
	var answer Answer
	began := time.Now()
	verdict := int32(c.call(c.check, stack.solver))
	interrupted := s.interrupted.Swap(false)
	switch verdict {
	case 1:
		answer = s.model(stack.solver, q.Bytes)
	case -1:
		answer.Verdict = Unsat
	default:
		// Z3 does not recover from reaching its memory limit: it would give up on every later query.
		// Its SAT core then stops long before its time is up, and names no reason or, in Z3 5, "canceled".
		if c.err == nil {
			reason := c.whyUnknown(c.handle, stack.solver)
			unexplained := reason == "unknown" || reason == "canceled" && !interrupted
			if strings.Contains(reason, "memory") || unexplained && time.Since(began) < q.Timeout/2 {
				c.err = errors.New("z3: out of memory")
			}
		}
	}
	// An interrupted solver is slow to retract what it was working on.
	if q.Strategy == Preprocess || answer.Verdict == Unknown {
		s.drop(stack)
	}
	return answer, c.err
}

func (s *Session) prepare(stack *solverStack, q *Query) {
	c := s.context
	if stack.solver == 0 {
		stack.solver = s.newSolver(q.Strategy)
	}
	if stack.timeout != q.Timeout {
		stack.timeout = q.Timeout
		params := c.checked(c.call(c.mkParams))
		c.call(c.paramsIncRef, params)
		c.call(c.paramsSetUint, params, c.stringSymbol(c.handle, "timeout"), uintptr(max(q.Timeout.Milliseconds(), 1)))
		c.call(c.setParams, stack.solver, params)
		c.call(c.paramsDecRef, params)
	}
	shared := 0
	for shared < min(len(stack.asserted), len(q.Conditions)) && stack.asserted[shared] == q.Conditions[shared] {
		shared++
	}
	if stale := len(stack.asserted) - shared; stale > 0 {
		c.call(c.pop, stack.solver, uintptr(stale))
	}
	stack.asserted = append(stack.asserted[:shared], q.Conditions[shared:]...)
	for _, cond := range q.Conditions[shared:] {
		if q.Strategy != Preprocess {
			c.call(c.push, stack.solver)
		}
		c.call(c.assert, stack.solver, s.translator.term(cond))
	}
}

func (s *Session) newSolver(strategy Strategy) uintptr {
	c := s.context
	var solver uintptr
	switch strategy {
	case Incremental:
		solver = c.call(c.simpleSolver)
	case Blast:
		solver = c.call(c.logicSolver, c.stringSymbol(c.handle, "QF_BV"))
	case Preprocess:
		solver = c.call(c.logicSolver, c.stringSymbol(c.handle, "QF_FPBV"))
	}
	c.call(c.solverIncRef, c.checked(solver))
	return solver
}

func (s *Session) model(solver uintptr, offsets []int) Answer {
	c := s.context
	model := c.checked(c.call(c.getModel, solver))
	c.call(c.modelIncRef, model)
	defer c.call(c.modelDecRef, model)
	valueOf := func(offset int) (value uint64, ok bool) {
		variable, ok := c.variables[offset]
		if !ok {
			return 0, false
		}
		term := c.call(c.interpretation, model, c.call(c.appDecl, variable))
		ok = term != 0 && c.numeral(c.handle, term, &value)
		return value, ok
	}
	answer := Answer{Verdict: Sat}
	for _, offset := range offsets {
		if value, ok := valueOf(offset); ok {
			answer.Bytes = append(answer.Bytes, Byte{offset, byte(value)})
		}
	}
	length, ok := valueOf(lengthVariable)
	answer.Length, answer.HasLength = int(min(length, expr.MaxLength)), ok
	return answer
}
