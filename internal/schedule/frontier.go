// Package schedule turns what a campaign has observed into its next job: which
// input to trace, which goals of a trace to solve, and how to share the cores. It
// does no I/O and reads no clock. All of it is safe for concurrent use; where two
// workers race, an estimate is briefly stale and nothing worse.
package schedule

import (
	"iter"
	"math"
	"sync/atomic"

	"lurcher/internal/program"
)

const noBranch = ^program.BranchID(0)

// saviorDecay is the rate at which SAVIOR discounts a side for each attempt.
const saviorDecay = 0.05

// Frontier knows the covered edges, and what each uncovered side of a reached
// branch is worth.
type Frontier struct {
	manifest *program.Manifest
	branchOf []program.BranchID // by edge
	edges    []edgeState
	values   []branchValue
}

type edgeState struct {
	covered atomic.Bool
	// weight sums the weights of the untriggered checks that the edge reaches.
	attempts, weight atomic.Uint32
}

// branchValue sums over a branch's uncovered sides.
type branchValue struct {
	open atomic.Int32
	// savior is L * exp(-0.05 * S): L checks reachable, S attempts.
	savior estimate
	// promise flattens L and decays faster, since most sides that one trace
	// cannot flip do not depend on the input at all.
	promise estimate
	// nearby is what mutating near the branch is worth; it does not decay.
	nearby estimate
}

type estimate struct{ bits atomic.Uint32 }

func (e *estimate) load() float32       { return math.Float32frombits(e.bits.Load()) }
func (e *estimate) store(value float64) { e.bits.Store(math.Float32bits(float32(value))) }

// NewFrontier starts with nothing covered.
func NewFrontier(manifest *program.Manifest) *Frontier {
	f := &Frontier{
		manifest: manifest,
		branchOf: make([]program.BranchID, len(manifest.Edges)),
		edges:    make([]edgeState, len(manifest.Edges)),
		values:   make([]branchValue, len(manifest.Branches)),
	}
	for id, edge := range manifest.Edges {
		f.branchOf[id] = noBranch
		f.edges[id].weight.Store(edge.Weight)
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
	if edge == program.NoEdge || f.Covered(edge) || f.edges[edge].covered.Swap(true) {
		return false
	}
	f.revalue(f.branchOf[edge])
	return true
}

// Covered reports whether any input has covered the edge.
func (f *Frontier) Covered(edge program.EdgeID) bool { return f.edges[edge].covered.Load() }

// Attempts is the number of traces that passed the side's branch without
// covering the side.
func (f *Frontier) Attempts(side program.EdgeID) uint32 { return f.edges[side].attempts.Load() }

// RaiseAttempts takes over a count of attempts from other nodes, or from before a resume.
func (f *Frontier) RaiseAttempts(side program.EdgeID, total uint32) {
	f.edges[side].attempts.Store(max(total, f.Attempts(side)))
	f.revalue(f.branchOf[side])
}

// attemptAll counts an attempt on each uncovered side along a path, and returns them.
func (f *Frontier) attemptAll(path []uint32) (sides []program.EdgeID) {
	for branch := range f.openBranches(path) {
		for side := range f.openSides(branch) {
			f.edges[side].attempts.Add(1)
			sides = append(sides, side)
		}
		f.revalue(branch)
	}
	return sides
}

// Reweigh replaces the weights, given by block, after checks have been triggered.
func (f *Frontier) Reweigh(byBlock []uint32) {
	for id, edge := range f.manifest.Edges {
		if program.EdgeID(id) != program.NoEdge {
			f.edges[id].weight.Store(byBlock[edge.Block])
		}
	}
	for id := range f.values {
		f.revalue(program.BranchID(id))
	}
}

// edgesOf cuts a path, the ascending sites of a run's features, down to its edges.
func (f *Frontier) edgesOf(path []uint32) []uint32 {
	for len(path) > 0 && int(path[len(path)-1]) >= len(f.edges) {
		path = path[:len(path)-1]
	}
	return path
}

// openBranches yields the branches along a path that have an uncovered side.
func (f *Frontier) openBranches(path []uint32) iter.Seq[program.BranchID] {
	return func(yield func(program.BranchID) bool) {
		previous := noBranch
		for _, edge := range f.edgesOf(path) {
			// The sides of one branch have neighbouring ids as a rule; a repeat
			// that slips through only counts twice.
			if branch := f.branchOf[edge]; branch != noBranch && branch != previous && f.values[branch].open.Load() > 0 {
				if previous = branch; !yield(branch) {
					return
				}
			}
		}
	}
}

func (f *Frontier) openSides(branch program.BranchID) iter.Seq[program.EdgeID] {
	return func(yield func(program.EdgeID) bool) {
		previous := program.NoEdge
		for _, side := range f.manifest.Branches[branch].Sides {
			if side != program.NoEdge && side != previous && !f.Covered(side) && !yield(side) {
				return
			}
			previous = side
		}
	}
}

func (f *Frontier) revalue(branch program.BranchID) {
	if branch == noBranch {
		return
	}
	var open int32
	var savior, promise, nearby float64
	for side := range f.openSides(branch) {
		weight := float64(f.edges[side].weight.Load())
		open++
		savior += weight * math.Exp(-saviorDecay*float64(f.Attempts(side)))
		promise += f.promise(side, 0)
		nearby += weight + 1
	}
	value := &f.values[branch]
	value.open.Store(open)
	value.savior.store(savior)
	value.promise.store(promise)
	value.nearby.store(math.Log2(1 + nearby))
}

// promise is what an uncovered side is worth, when the callers on the traced
// stack reach checks of the given weight besides.
func (f *Frontier) promise(side program.EdgeID, callers uint32) float64 {
	return math.Sqrt(1+float64(f.edges[side].weight.Load())+float64(callers)) / square(1+float64(f.Attempts(side)))
}

// Outlook sums up the uncovered sides along a path.
type Outlook struct {
	Sides int
	// Savior is their mean of L * exp(-0.05 * S), and Promise the sum of their promise.
	Savior, Promise float64
}

// Outlook looks along a path.
func (f *Frontier) Outlook(path []uint32) (o Outlook) {
	for branch := range f.openBranches(path) {
		value := &f.values[branch]
		o.Sides += int(value.open.Load())
		o.Savior += float64(value.savior.load())
		o.Promise += float64(value.promise.load())
	}
	o.Savior /= float64(max(o.Sides, 1))
	return o
}

// Worth is the value of mutating an input that shows a site: the more, the more
// checks lie behind the uncovered sides beside it.
func (f *Frontier) Worth(site uint32) float32 {
	if int(site) >= len(f.branchOf) || f.branchOf[site] == noBranch {
		return 1
	}
	return 1 + f.values[f.branchOf[site]].nearby.load()/4
}
