package concolic

import (
	"sync/atomic"

	"lurcher/internal/directed"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/reach"
	"lurcher/internal/schedule"
)

// Options say what a campaign solves for.
type Options struct {
	// NoMutate means that solving is all there is. NoFlip solves no branches, and NoVerify no checks.
	NoMutate, NoFlip, NoVerify bool
	// SeedsOnly traces the seeds and the folder's corpus, but no answer.
	SeedsOnly bool
	// MaxLen is the size that inputs may grow to, unless a seed is larger.
	MaxLen     int
	Policy     schedule.Policy
	RandomSeed uint64
	// Directed, if set, aims the campaign at changed code.
	Directed *directed.Target
}

// Checks tells which checks are of interest, and which of them have a finding.
type Checks interface {
	Wanted(program.CheckID) bool
	Triggered(program.CheckID) bool
}

// Engine is what a campaign has learnt of a program's goals. It is safe for concurrent use.
type Engine struct {
	Frontier *schedule.Frontier
	Queue    *schedule.Queue

	options  Options
	manifest *program.Manifest
	checks   Checks
	planner  *schedule.Planner
	odds     *schedule.Odds
	record   record
	// doomed marks the blocks from which every path aborts.
	doomed []bool
	// blockWeights is the weight of the open checks that each block reaches.
	blockWeights atomic.Pointer[[]uint32]
	// weighed is the number of those checks.
	weighed int
	// stretched marks the branches whose loops were driven to their limit.
	stretched []atomic.Bool
	// misses counts, by site, the answers that showed the sanitize program nothing new.
	misses []atomic.Uint32
	// checkFunctions holds, by check, a function that it lies in.
	checkFunctions []program.FuncID
	// rejoining caches, by branch, what findRejoining gives.
	rejoining     []atomic.Pointer[[]int]
	findRejoining func(program.BranchID) []int
}

// NewEngine starts with nothing covered.
func NewEngine(manifest *program.Manifest, checks Checks, options Options) *Engine {
	e := &Engine{
		Frontier: schedule.NewFrontier(manifest), options: options, manifest: manifest, checks: checks,
		odds: schedule.NewOdds(manifest), record: newRecord(len(manifest.Edges)), doomed: reach.Doomed(manifest), weighed: -1,
		stretched: make([]atomic.Bool, len(manifest.Branches)), misses: make([]atomic.Uint32, len(manifest.Sites)),
		rejoining: make([]atomic.Pointer[[]int], len(manifest.Branches)), findRejoining: reach.Rejoining(manifest),
	}
	e.checkFunctions = make([]program.FuncID, len(manifest.Checks))
	for _, block := range manifest.Blocks {
		for _, check := range block.Checks {
			e.checkFunctions[check] = block.Func
		}
	}
	deepest := schedule.Thorough
	if options.NoMutate && !options.NoFlip {
		deepest = schedule.Paths
	}
	e.planner = schedule.NewPlanner(e.Frontier, e.IsOpen)
	e.Queue = schedule.NewQueue(options.Policy, deepest, e.planner, options.RandomSeed)
	e.Reweigh()
	return e
}

// IsOpen reports whether a failure of the check would be a new finding.
func (e *Engine) IsOpen(id program.CheckID) bool {
	return e.checks.Wanted(id) && !e.checks.Triggered(id)
}

// Reweigh makes the scheduler count only the checks that are still open, if any has
// been triggered since the last call. Only one goroutine may call it at a time.
func (e *Engine) Reweigh() {
	open := 0
	for id := range program.CheckID(len(e.manifest.Checks)) {
		if e.IsOpen(id) {
			open++
		}
	}
	if open == e.weighed {
		return
	}
	e.weighed = open
	weights := reach.Weights(e.manifest, func(id program.CheckID) uint32 {
		if !e.IsOpen(id) {
			return 0
		}
		return finding.Weight(e.manifest.Checks[id].Kind) * e.options.Directed.Factor(id)
	})
	e.blockWeights.Store(&weights)
	e.Frontier.Reweigh(weights)
}
