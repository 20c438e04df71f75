package schedule

import (
	"math"

	"lurcher/internal/program"
)

const noBranch = ^program.BranchID(0)

// saviorDecay is the rate at which SAVIOR discounts a side for each attempt.
const saviorDecay = 0.05

// Frontier knows the covered edges, and what each uncovered side of a reached
// branch is worth.
type Frontier struct {
	manifest *program.Manifest
	covered  []bool
	order    []program.EdgeID // the covered edges, oldest first
	branchOf []program.BranchID
	attempts []uint32 // by edge
	weight   []uint32 // by edge: summed weight of the untriggered checks that it reaches
	values   []branchValue
}

// branchValue sums over a branch's uncovered sides.
type branchValue struct {
	open int32
	// savior is L * exp(-0.05 * S): L checks reachable, S attempts.
	savior float32
	// promise flattens L and decays faster, since most sides that one trace
	// cannot flip do not depend on the input at all.
	promise float32
	// lure is what mutating near the branch is worth; it does not decay.
	lure float32
}

// NewFrontier starts with nothing covered.
func NewFrontier(manifest *program.Manifest) *Frontier {
	edges := len(manifest.Edges)
	f := &Frontier{
		manifest: manifest,
		covered:  make([]bool, edges),
		branchOf: make([]program.BranchID, edges),
		attempts: make([]uint32, edges),
		weight:   make([]uint32, edges),
		values:   make([]branchValue, len(manifest.Branches)),
	}
	for id, edge := range manifest.Edges {
		f.branchOf[id] = noBranch
		f.weight[id] = edge.Weight
	}
	for id, branch := range manifest.Branches {
		for _, side := range branch.Sides {
			if side != program.NoEdge {
				f.branchOf[side] = program.BranchID(id)
			}
		}
		f.revalue(program.BranchID(id))
	}
	return f
}

// Cover records an edge, and reports whether it is new.
func (f *Frontier) Cover(edge program.EdgeID) bool {
	if edge == program.NoEdge || f.covered[edge] {
		return false
	}
	f.covered[edge] = true
	f.order = append(f.order, edge)
	f.revalue(f.branchOf[edge])
	return true
}

// Covered reports whether any input has covered the edge.
func (f *Frontier) Covered(edge program.EdgeID) bool { return f.covered[edge] }

// Edges lists the covered edges, oldest first. The list only ever grows.
func (f *Frontier) Edges() []program.EdgeID { return f.order }

// Attempts is the number of traces that passed the side's branch without
// covering the side.
func (f *Frontier) Attempts(side program.EdgeID) uint32 { return f.attempts[side] }

// AddAttempts counts attempts made here, on another node or before a resume.
func (f *Frontier) AddAttempts(side program.EdgeID, count uint32) {
	f.attempts[side] += count
	f.revalue(f.branchOf[side])
}

// attemptAll counts an attempt on each of the entry's open sides, and returns them.
// Revaluing side by side would be quadratic in the cases of a switch.
func (f *Frontier) attemptAll(entry *Entry) []program.EdgeID {
	sides := f.OpenSides(entry)
	for _, side := range sides {
		f.attempts[side]++
	}
	for _, branch := range entry.open {
		f.revalue(branch)
	}
	return sides
}

// Reweigh replaces the weights, given by block, after checks have been triggered.
func (f *Frontier) Reweigh(byBlock []uint32) {
	for id, edge := range f.manifest.Edges {
		if program.EdgeID(id) != program.NoEdge {
			f.weight[id] = byBlock[edge.Block]
		}
	}
	for id := range f.values {
		f.revalue(program.BranchID(id))
	}
}

// OpenSides lists the uncovered sides of the branches on the entry's path.
func (f *Frontier) OpenSides(entry *Entry) []program.EdgeID {
	var sides []program.EdgeID
	for _, branch := range f.openBranches(entry) {
		f.eachOpenSide(branch, func(side program.EdgeID) { sides = append(sides, side) })
	}
	return sides
}

// openBranches drops from the entry's list the branches that have been closed.
func (f *Frontier) openBranches(entry *Entry) []program.BranchID {
	if entry.open == nil {
		entry.open = []program.BranchID{}
		previous := noBranch
		for _, edge := range entry.Edges {
			// The sides of one branch have neighbouring ids as a rule; a repeat
			// that slips through only counts twice.
			if branch := f.branchOf[edge]; branch != noBranch && branch != previous && f.values[branch].open > 0 {
				entry.open = append(entry.open, branch)
				previous = branch
			}
		}
	}
	kept := entry.open[:0]
	for _, branch := range entry.open {
		if f.values[branch].open > 0 {
			kept = append(kept, branch)
		}
	}
	entry.open = kept
	return kept
}

func (f *Frontier) eachOpenSide(branch program.BranchID, visit func(program.EdgeID)) {
	previous := program.NoEdge
	for _, side := range f.manifest.Branches[branch].Sides {
		if side != program.NoEdge && side != previous && !f.covered[side] {
			visit(side)
		}
		previous = side
	}
}

func (f *Frontier) revalue(branch program.BranchID) {
	if branch == noBranch {
		return
	}
	var value branchValue
	f.eachOpenSide(branch, func(side program.EdgeID) {
		value.open++
		value.savior += float32(float64(f.weight[side]) * math.Exp(-saviorDecay*float64(f.attempts[side])))
		value.promise += f.promise(side, 0)
		value.lure += float32(f.weight[side]) + 1
	})
	value.lure = float32(math.Log2(1 + float64(value.lure)))
	f.values[branch] = value
}

// promise is what an uncovered side is worth, when the callers on the traced
// stack reach checks of the given weight besides.
func (f *Frontier) promise(side program.EdgeID, callers uint32) float32 {
	tries := 1 + float32(f.attempts[side])
	return float32(math.Sqrt(1+float64(f.weight[side])+float64(callers))) / (tries * tries)
}

// SaviorScore is the mean of L * exp(-0.05 * S) over the uncovered sides along
// the entry's path.
func (f *Frontier) SaviorScore(entry *Entry) float64 {
	var sum float64
	var sides int32
	for _, branch := range f.openBranches(entry) {
		sum += float64(f.values[branch].savior)
		sides += f.values[branch].open
	}
	if sides == 0 {
		return 0
	}
	return sum / float64(sides)
}

// totalPromise sums the promise of the uncovered sides along the entry's path.
func (f *Frontier) totalPromise(entry *Entry) float64 {
	var sum float64
	for _, branch := range f.openBranches(entry) {
		sum += float64(f.values[branch].promise)
	}
	return sum
}

// lure is the worth of mutating an input that covers the edge.
func (f *Frontier) lure(edge program.EdgeID) float32 {
	if branch := f.branchOf[edge]; branch != noBranch {
		return 1 + f.values[branch].lure/4
	}
	return 1
}
