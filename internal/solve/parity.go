package solve

import (
	"math/big"
	"slices"

	"lurcher/internal/expr"
)

// paritySystem is the constraints that are affine over GF(2), as CRCs, rotations and reversals of
// bits are. Flipping an input bit then flips the same result bits whatever the other inputs are, so
// one evaluation for each bit gives a matrix, and Gaussian elimination the bits to flip.
//
// The operators only suggest that a constraint is affine. The candidate is checked like any other.
type paritySystem struct {
	job       *job
	equations []parityEquation
	others    []int     // indexes of the constraints that are left to inversion
	offsets   []int32   // the bytes that the equations read
	held      []expr.ID // nodes whose bytes keep their values
	workLimit int
}

// parityEquation says that a xor b has the bits of want, within mask. The node b may be None.
type parityEquation struct {
	a, b       expr.ID
	mask, want uint64
}

const (
	maxParityEquations = 32
	// A path shows a checksum as a chain of facts, of which each round learns a few.
	maxParityRounds = 16
	// minProbes is how many evaluations of the equations a budget must pay for to be worth starting.
	minProbes = 32
)

// eliminate solves the affine constraints together, with the bytes that the others do not read.
func (j *job) eliminate() {
	s := paritySystem{job: j, workLimit: j.work + j.budget.elimination}
	for range maxParityRounds {
		if !s.collect() {
			return
		}
		j.prepare(1)
		for _, offset := range s.offsets {
			// The goal may have ruled out the seed's value, and flips stay among the allowed ones.
			if allowed, v := j.setAt(offset), j.byteAt(offset); !allowed.Has(v) {
				j.setByte(offset, allowed.Nearest(v))
			}
		}
		for _, i := range s.others {
			if c := &j.constraints[i]; !c.want.Contains(j.value(c.node)) && !j.mend(c) {
				return
			}
		}
		if !s.solve() || !j.satisfied() || j.judge(damagePerRound) || j.settled() {
			return
		}
	}
}

// collect sorts the constraints, and reports whether there is a system to solve.
func (s *paritySystem) collect() bool {
	j := s.job
	s.equations, s.others, s.offsets, s.held = s.equations[:0], s.others[:0], s.offsets[:0], s.held[:0]
	limit := j.work + (s.workLimit-j.work)/minProbes
	for i := range j.constraints {
		c, offsets, held := &j.constraints[i], len(s.offsets), len(s.held)
		e := j.parityEquationOf(c)
		j.visitStamp++
		if a, b := s.explore(e.a, limit), s.explore(e.b, limit); a || b {
			s.equations = append(s.equations, e)
		} else {
			s.others, s.offsets, s.held = append(s.others, i), s.offsets[:offsets], append(s.held[:held], c.node)
		}
	}
	slices.Sort(s.offsets)
	s.offsets = slices.Compact(s.offsets)
	return len(s.equations) > 0 && len(s.equations) <= maxParityEquations && j.work <= limit
}

// parityEquationOf returns the bits that a constraint fixes.
func (j *job) parityEquationOf(c *constraint) parityEquation {
	id, want := c.node, &c.want
	if n := j.graph.Node(id); n.Op.IsComparison() && !n.IsWide() {
		switch {
		case n.Op == expr.Eq && want.One == 1, n.Op == expr.Ne && want.Zero == 1:
			return parityEquation{a: n.A, b: n.B, mask: expr.Mask(int(n.From))}
		case j.graph.IsConst(n.B):
			id, want = n.A, j.known(n.A)
		case j.graph.IsConst(n.A):
			id, want = n.B, j.known(n.B)
		}
	}
	return parityEquation{a: id, mask: want.Zero | want.One, want: want.One}
}

// explore sorts the bytes below a node into free and held. It reports whether an operator on the
// way mixes bits, without which inversion does as well.
func (s *paritySystem) explore(id expr.ID, limit int) (mixes bool) {
	j := s.job
	state, n := &j.nodes[id], j.graph.Node(id)
	if state.reads == 0 || state.visitStamp == j.visitStamp || j.work > limit {
		return false
	}
	state.visitStamp = j.visitStamp
	j.work++
	operands := n.Operands()
	switch {
	case n.Op == expr.Input:
		for offset := state.first; offset <= state.last; offset++ {
			s.offsets = append(s.offsets, offset)
		}
	case !j.seemsAffine(n):
		s.held = append(s.held, id)
		return false
	case n.Op == expr.Shl || n.Op == expr.LShr || n.Op == expr.AShr:
		if j.nodes[n.B].reads != 0 {
			s.held, operands[1] = append(s.held, n.B), expr.None
		}
	}
	for _, operand := range operands {
		mixes = s.explore(operand, limit) || mixes
	}
	a, b := j.nodes[n.A].reads, j.nodes[n.B].reads
	return mixes || n.Op == expr.Lookup || n.Op == expr.Xor && a != 0 && b != 0 || (n.Op == expr.Or || n.Op == expr.Concat) && a&b != 0
}

// seemsAffine reports whether an operator is affine as checksums and permutations of bits use it:
// an Or joins separate bits, a shift's amount is held, and a select tests one bit.
func (j *job) seemsAffine(n *expr.Node) bool {
	if n.IsWide() {
		return false
	}
	switch n.Op {
	case expr.Xor, expr.Or, expr.Not, expr.Shl, expr.LShr, expr.AShr, expr.Extract, expr.Concat, expr.ZExt, expr.SExt, expr.Ite:
		return true
	case expr.Lookup:
		t := j.graph.TableOf(n)
		return t.At(1) != t.At(0) && t.At(0)^t.At(1)^t.At(2) == t.At(3) && t.At(0)^t.At(4)^t.At(8) == t.At(12)
	}
	variable, other := n.A, n.B
	if j.nodes[variable].reads == 0 {
		variable, other = other, variable
	}
	r := j.graph.Range(variable)
	unknown := r.MaybeOne() &^ r.One
	// Every function of one bit is affine, as -(x & 1) is. Comparisons test a sign.
	return n.Op.Arity() == 2 && j.nodes[other].reads == 0 &&
		(n.Op == expr.And || n.Op >= expr.Ult && n.Op <= expr.Sle || unknown&(unknown-1) == 0)
}

// residue returns the bits in which the candidate misses the equations.
func (s *paritySystem) residue() *big.Int {
	var all, word big.Int
	for _, e := range s.equations {
		word.SetUint64((s.job.value(e.a) ^ s.job.value(e.b) ^ e.want) & e.mask)
		all.Or(all.Lsh(&all, 64), &word)
	}
	return &all
}

// freeBits returns the bits of a byte that may be flipped in any combination.
func (s *paritySystem) freeBits(offset int32) (free byte) {
	j := s.job
	reads := func(id expr.ID) bool {
		state := &j.nodes[id]
		return state.first <= offset && offset <= state.last && state.reads&offsetBit(offset) != 0
	}
	if offset >= j.size || slices.ContainsFunc(s.held, reads) {
		return 0
	}
	allowed, values := j.setAt(offset), []byte{j.byteAt(offset)}
	for bit := byte(1); bit != 0; bit <<= 1 {
		if !slices.ContainsFunc(values, func(v byte) bool { return !allowed.Has(v ^ bit) }) {
			free |= bit
			for _, v := range values {
				values = append(values, v^bit)
			}
		}
	}
	return free
}

// solve flips bits so that the equations hold, if they are affine. It probes no more bits than it
// needs, from the end of the input, where a checksum is stored.
func (s *paritySystem) solve() bool {
	type inputBit struct {
		offset int32
		mask   byte
	}
	j, start := s.job, s.residue()
	flip := func(b inputBit) { j.setByte(b.offset, j.byteAt(b.offset)^b.mask) }
	var probed []inputBit
	basis, goal := parityBasis{}, &parityRow{}
	goal.effect.Set(start)
	for _, offset := range slices.Backward(s.offsets) {
		if goal.effect.Sign() == 0 || j.work > s.workLimit {
			break
		}
		for free := s.freeBits(offset); free != 0; free &= free - 1 {
			mark, bit, row := len(j.changes), inputBit{offset, free & -free}, &parityRow{}
			flip(bit)
			row.effect.Xor(s.residue(), start)
			j.undo(mark)
			j.work += workPerInversion * len(s.equations)
			row.flips.SetBit(&row.flips, len(probed), 1)
			if basis.reduce(row); row.effect.Sign() != 0 {
				basis[row.effect.BitLen()], probed = row, append(probed, bit)
				basis.reduce(goal)
			}
		}
	}
	for i, bit := range probed {
		if goal.flips.Bit(i) == 1 {
			flip(bit)
		}
	}
	return goal.effect.Sign() == 0
}

// parityRow is a set of input bits, and the bits of the residue that flipping them all flips.
type parityRow struct{ flips, effect big.Int }

// parityBasis holds rows in echelon form, by the bit length of their effects.
type parityBasis map[int]*parityRow

// reduce adds rows of the basis to row until none cancels its highest bit.
func (b parityBasis) reduce(row *parityRow) {
	for other := b[row.effect.BitLen()]; other != nil; other = b[row.effect.BitLen()] {
		row.effect.Xor(&row.effect, &other.effect)
		row.flips.Xor(&row.flips, &other.flips)
	}
}
