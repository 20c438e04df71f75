package instrument

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// granule mirrors runtime/memory/memory.h.
const granule = 8

// testRow follows a test, whose jump ends at the label 1. runtime/memory/headroom.c changes that jump.
const testRow = `
.pushsection lurcher_tests,"a?",@progbits
.long 1b-.,%s
.popsection`

// wideTests gives the comparison's suffix for each size of several granules that one can test.
var wideTests = map[int64]string{2 * granule: "w", 4 * granule: "l", 8 * granule: "q"}

// narrowestGap is the least that lies between two blocks of the heap. If two bytes that
// are no farther apart may be used, so may those between.
const narrowestGap = 32

// base is the part of an address that varies.
type base struct {
	root llvm.Value
	term
}

// stretch is a few bytes, at a constant offset from a base, that one test covers.
type stretch struct {
	base
	offset, size int64
}

// test is a stretch that an access uses.
type test struct {
	stretch
	access llvm.Value
	// address lies at addressOffset from the base.
	address       llvm.Value
	addressOffset int64
}

// segment is a part of a block that runs to its end once it has begun. The call that
// ends it may poison memory, which voids earlier tests.
type segment struct {
	tests   []test
	poisons poisoning
}

// poisoning is the memory that a call may poison.
type poisoning int

const (
	poisonsNothing poisoning = iota
	// poisonsLocals is the end of a scope, which no argument or global points into.
	poisonsLocals
	poisonsAnything
)

// tester leaves out the tests that others imply.
type tester struct {
	*memoryChecker
	*body
	segments [][]segment // by block
	// facts numbers the stretches, and byBase lists them.
	facts  map[stretch]int
	byBase map[base][]stretch
	// notLocal has the facts that the end of a scope leaves true.
	notLocal big.Int
	reach    int64
	// hasThreadLocals is set if an address may be relative to a segment register.
	hasThreadLocals bool
}

// testAccesses returns the instructions that calls of the runtime have replaced.
func (c *memoryChecker) testAccesses(b *body, risky map[llvm.Value][]access) (replaced []llvm.Value) {
	t := &tester{memoryChecker: c, body: b, facts: map[stretch]int{}, byBase: map[base][]stretch{}, reach: narrowestGap}
	if c.poisons {
		t.reach = granule
	}
	var long []llvm.Value
	for _, instructions := range b.instructions {
		segments := []segment{{}}
		for _, instruction := range instructions {
			last, accesses := &segments[len(segments)-1], risky[instruction]
			if slices.ContainsFunc(accesses, access.isLong) {
				long = append(long, instruction)
			} else {
				for _, a := range accesses {
					last.tests = append(last.tests, t.testsOf(a)...)
				}
			}
			t.hasThreadLocals = t.hasThreadLocals || isThreadLocal(instruction)
			if leaves, poisons := effectOf(instruction); leaves {
				last.poisons, segments = poisons, append(segments, segment{})
			}
		}
		t.segments = append(t.segments, segments)
	}
	t.hoistFromLoops()
	for block, facts := range b.holding(new(big.Int), func(block int, facts *big.Int) { t.pass(block, facts, false) }) {
		t.pass(block, facts, true)
	}
	for _, instruction := range long {
		c.testRanges(instruction, risky[instruction])
	}
	return slices.DeleteFunc(long, func(instruction llvm.Value) bool { return copierOf(instruction) == "" })
}

// effectOf tells whether an instruction ends a segment, and what it may poison.
func effectOf(instruction llvm.Value) (leaves bool, poisons poisoning) {
	if !instruction.IsCall() || instruction.Callee().Kind() == llvm.AsmValue {
		return false, poisonsNothing
	}
	switch callee, name := instruction.CalledFunction(), calleeName(instruction); {
	case scopeMarkerOf(instruction) == scopeEnd, strings.HasPrefix(name, "llvm.stackrestore"):
		return true, poisonsLocals
	case scopeMarkerOf(instruction) == scopeStart: // a test must not move above it
		return true, poisonsNothing
	case strings.HasPrefix(name, "llvm."), name == CheckMarker:
		return false, poisonsNothing
	case callee != 0 && callee.HasAttribute(llvm.OnFunction, "nofree") && !returnsTwice(instruction):
		return true, poisonsNothing
	}
	return true, poisonsAnything
}

// testsOf covers an access as ASan does: by its first granule if it is aligned, or else by both ends.
func (t *tester) testsOf(a access) (tests []test) {
	root, offset, terms := t.split(a.address)
	from := base{root: root}
	switch {
	case len(terms) > 1:
		from.root, offset = a.address, 0
	case len(terms) == 1:
		from.term = terms[0]
		if sum := from.index; sum.Opcode() == llvm.Add && sum.Type() == t.word && sum.Operand(1).Kind() == llvm.IntValue {
			from.index, offset = sum.Operand(0), offset+from.scale*sum.Operand(1).Int()
		}
	}
	add := func(at, size uint64) {
		s := stretch{from, offset + int64(at), int64(size)}
		if _, known := t.facts[s]; !known {
			t.facts[s], t.byBase[from] = len(t.facts), append(t.byBase[from], s)
			if kind := root.Kind(); kind == llvm.ArgumentValue || kind == llvm.GlobalValue {
				t.notLocal.SetBit(&t.notLocal, t.facts[s], 1)
			}
		}
		tests = append(tests, test{s, a.instruction, a.address, offset})
	}
	switch {
	case a.size == 0:
	case a.size <= min(granule, a.alignment):
		add(0, a.size)
	default:
		for at := uint64(0); at < a.size-1; at += uint64(t.reach) {
			add(at, 1)
		}
		add(a.size-1, 1)
	}
	return tests
}

// hoistFromLoops repeats, just before a loop, the tests at its head whose address it does
// not change. Unless the loop may poison memory, they then imply those inside.
func (t *tester) hoistFromLoops() {
	positions := map[llvm.Block]int{}
	for i, block := range t.blocks {
		positions[block] = i
	}
	for head, from := range t.predecessors {
		if len(from) < 2 || from[1] < head || len(t.blocks[from[0]].Terminator().Successors()) != 1 {
			continue
		}
		segments, jump := t.segments[from[0]], t.blocks[from[0]].Terminator()
		for _, inner := range t.segments[head][0].tests {
			if inner.address.Opcode() == 0 || positions[inner.address.Block()] < head {
				inner.access = jump
				segments[len(segments)-1].tests = append(segments[len(segments)-1].tests, inner)
			}
		}
	}
}

// pass takes the facts through a block, and on request emits the tests that they do not imply.
func (t *tester) pass(block int, facts *big.Int, emit bool) {
	for _, s := range t.segments[block] {
		for i, first := range s.tests {
			if emit && !t.implies(facts, first.stretch) {
				t.emitGroup(s.tests[i:], facts)
			}
			facts.SetBit(facts, t.facts[first.stretch], 1)
		}
		switch s.poisons {
		case poisonsLocals:
			facts.And(facts, &t.notLocal)
		case poisonsAnything:
			facts.SetInt64(0)
		case poisonsNothing:
		}
	}
}

// below returns the greatest offset, not above a stretch's, of one that has been tested and is near.
func (t *tester) below(facts *big.Int, s stretch) (offset int64, found bool) {
	for _, other := range t.byBase[s.base] {
		if facts.Bit(t.facts[other]) == 1 && other.offset <= s.offset && s.offset-other.offset <= t.reach && (!found || other.offset > offset) {
			offset, found = other.offset, true
		}
	}
	return offset, found
}

func (t *tester) implies(facts *big.Int, s stretch) bool {
	low, found := t.below(facts, s)
	return found && slices.ContainsFunc(t.byBase[s.base], func(high stretch) bool {
		return facts.Bit(t.facts[high]) == 1 && high.offset+high.size >= s.offset+s.size && high.offset-low <= t.reach
	})
}

// emitGroup covers, before the first of some tests, all that share its base, by as few as it can.
func (t *tester) emitGroup(tests []test, facts *big.Int) {
	first := tests[0]
	group := slices.DeleteFunc(slices.Clone(tests), func(other test) bool { return other.base != first.base })
	slices.SortStableFunc(group, func(a, b test) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(b.size, a.size)) })
	for i := 0; i < len(group); {
		if t.implies(facts, group[i].stretch) {
			i++
			continue
		}
		chosen := group[i]
		if low, found := t.below(facts, chosen.stretch); found {
			for _, later := range group[i:] {
				if later.offset-low <= t.reach && later.offset+later.size > chosen.offset+chosen.size {
					chosen = later
				}
			}
		}
		// A stretch of a whole granule is aligned, so the granules up to it are known.
		size := chosen.size
		for _, later := range group[i:] {
			wide := later.offset + later.size - group[i].offset
			if later.size == granule && wideTests[wide] != "" && wide <= granule*int64(t.target.Bytes()) && later.offset >= chosen.offset && (!t.poisons || wide == 2*granule) {
				chosen, size = later, wide
			}
		}
		start := chosen.offset + chosen.size - size
		t.Before(first.access)
		t.SetLocation(chosen.access.Location())
		t.emit(t.offset(first.address, start-first.addressOffset), size, t.edgeBefore(first.access.Block()))
		for _, covered := range group[i:] {
			if covered.offset >= start && covered.offset+covered.size <= start+size {
				facts.SetBit(facts, t.facts[covered.stretch], 1)
			}
		}
	}
}

// edgeBefore is an edge that every run through a block takes.
func (t *tester) edgeBefore(block llvm.Block) program.EdgeID {
	return cmp.Or(t.edges[block], t.edges[t.blocks[0]])
}

func (t *tester) emit(address llvm.Value, size int64, edge program.EdgeID) {
	result, operand, constraints := t.context.Void(), "$0", ""
	if t.target.TestHasResult {
		result, operand, constraints = t.word, "$1", "=&r,"
	}
	if t.hasThreadLocals { // lea would ignore the segment
		operand, constraints = "("+operand+")", constraints+"r"
	} else {
		constraints += "*m"
	}
	code := fmt.Sprintf(t.target.TestCode, operand, t.target.ShadowOffset, size, cmp.Or(wideTests[size], "b")) + fmt.Sprintf(testRow, t.edgeIDs.Assembly(t.function, uint32(edge)))
	signature := llvm.FunctionOf(result, address.Type())
	call := t.CallAs(signature, llvm.InlineAsm(signature, code, constraints+t.target.TestClobbers, true), address)
	call.AddAttribute(llvm.OnFunction, "nounwind")
	if !t.hasThreadLocals {
		call.SetTypeAttribute(llvm.OnParam(0), "elementtype", t.byte)
	}
}

// testRanges leaves an instruction's accesses to the runtime.
func (c *memoryChecker) testRanges(instruction llvm.Value, accesses []access) {
	c.Before(instruction)
	if copier := copierOf(instruction); copier != "" {
		args := instruction.Args()
		if copier == "memset" {
			args[1] = c.Resize(args[1], c.context.Int(32), false)
		}
		c.callRuntime(CheckedPrefix+copier, args[0], args[1], c.Resize(args[2], c.word, false))
		return
	}
	for _, a := range accesses {
		c.callRuntime("__lurcher_test_range", a.address, c.Resize(cmp.Or(a.length, c.constant(a.size)), c.word, false))
	}
}
