// Package directed aims a campaign at changed code: it finds the blocks of the changed
// lines, the covered edges nearest to them, and the lines that no input has reached.
package directed

import (
	"slices"
	"sync/atomic"

	"lurcher/internal/change"
	"lurcher/internal/finding"
	"lurcher/internal/program"
)

// Nearness tells how a piece of code stands to the changes.
type Nearness uint8

// The degrees of nearness.
const (
	Elsewhere Nearness = iota
	// Behind is what runs soon after changed code: in its function, its callees or its callers.
	Behind
	Changed
)

const (
	// behindDepth is how many branches and calls past a change count as behind it.
	behindDepth = 12
	// mostCallees leaves out the indirect calls that could go almost anywhere.
	mostCallees = 8
)

// checkFactors multiply the weights of checks, so that a few near the changes outweigh the many elsewhere.
var checkFactors = [...]uint32{Elsewhere: 1, Behind: 16, Changed: 256}

// Target is the changes as one program has them. It is safe for concurrent use.
type Target struct {
	// Unplaced names the changed files that may bear on the program, but in no line that can be told.
	Unplaced []string

	manifest *program.Manifest
	// sources lists, by block, those that jump to it or call it.
	sources        [][]program.BlockID
	changed        []program.BlockID
	blocks, checks []Nearness
	sites          []site
	// reaching marks the edges that count the runs of changed blocks.
	reaching []bool
	// taken marks the edges of every run that Note was told of.
	taken []atomic.Bool
}

// site is a change.Site in terms of edges.
type site struct {
	change change.Place
	// witnesses are edges of which one is taken if it runs, and guards the sides of the branches before it.
	witnesses, guards []program.EdgeID
	unsure            bool
}

// Sources lists the files that a program was made from, some of them more than once.
func Sources(manifest *program.Manifest) []string {
	files := slices.Clone(manifest.Files)
	for _, symbol := range manifest.Outline {
		if symbol.Linked && symbol.Pos.File != "" {
			files = append(files, symbol.Pos.File)
		}
	}
	return files
}

func linkedFunctions(changes *change.Set, manifest *program.Manifest) change.Code {
	linked := change.Code{}
	for _, symbol := range manifest.Outline {
		if path, ok := changes.Path(symbol.Pos.File); ok && symbol.Linked {
			if linked[path] == nil {
				linked[path] = map[int]bool{}
			}
			linked[path][symbol.Pos.Line] = true
		}
	}
	return linked
}

// New finds the changes in a program.
func New(changes *change.Set, manifest *program.Manifest) *Target {
	t := &Target{
		manifest: manifest, sources: make([][]program.BlockID, len(manifest.Blocks)), taken: make([]atomic.Bool, len(manifest.Edges)),
		blocks: make([]Nearness, len(manifest.Blocks)), checks: make([]Nearness, len(manifest.Checks)),
	}
	for id := range program.BlockID(len(manifest.Blocks)) {
		for _, next := range manifest.Blocks[id].Succs {
			t.sources[next] = append(t.sources[next], id)
		}
		for _, callee := range manifest.Blocks[id].Callees {
			entry := manifest.Funcs[callee].Entry
			t.sources[entry] = append(t.sources[entry], id)
		}
	}
	code, blocksAt, sidesAt := index(changes, manifest)
	sites, unplaced := changes.Sites(code, linkedFunctions(changes, manifest))
	t.Unplaced = slices.Concat(changes.BuildFiles, unplaced)
	if slices.ContainsFunc(Sources(manifest), func(file string) bool { return changes.IsGenerated(file) && !finding.IsSystemSource(file) }) {
		t.Unplaced = append(t.Unplaced, changes.Inputs...)
	}
	for _, found := range sites {
		for _, number := range found.Lines {
			for _, block := range blocksAt[change.Place{Path: found.Path, Line: number}] {
				if t.blocks[block] != Changed {
					t.blocks[block], t.changed = Changed, append(t.changed, block)
				}
			}
		}
		own := site{change: found.Change, unsure: found.Unsure}
		for _, number := range found.Witness {
			at := change.Place{Path: found.Path, Line: number}
			if own.witnesses = append(own.witnesses, t.counters(blocksAt[at]...)...); found.Guarded {
				own.guards = append(own.guards, sidesAt[at]...)
			}
		}
		t.sites = append(t.sites, own)
	}
	t.reaching = make([]bool, len(manifest.Edges))
	for _, edge := range t.counters(t.changed...) {
		t.reaching[edge] = true
	}
	t.markBehind()
	for id, block := range manifest.Blocks {
		for _, check := range block.Checks {
			t.checks[check] = max(t.checks[check], t.blocks[id])
		}
	}
	return t
}

// index lists the blocks and the sides of branches at each line of the repository.
func index(changes *change.Set, manifest *program.Manifest) (code change.Code, blocks map[change.Place][]program.BlockID, sides map[change.Place][]program.EdgeID) {
	code, blocks, sides = change.Code{}, map[change.Place][]program.BlockID{}, map[change.Place][]program.EdgeID{}
	paths := make([]string, len(manifest.Files))
	for i, file := range manifest.Files {
		if path, ok := changes.Path(file); ok {
			paths[i], code[path] = path, map[int]bool{}
		}
	}
	for id, block := range manifest.Blocks {
		for _, line := range block.Lines {
			if at := (change.Place{Path: paths[line.File], Line: int(line.Number)}); at.Path != "" {
				code[at.Path][at.Line], blocks[at] = true, append(blocks[at], program.BlockID(id))
			}
		}
	}
	for _, branch := range manifest.Branches {
		if path, ok := changes.Path(branch.Pos.File); ok {
			at := change.Place{Path: path, Line: branch.Pos.Line}
			sides[at] = append(sides[at], branch.Sides...)
		}
	}
	return code, blocks, sides
}

// counters lists the edges of which one is taken when one of the blocks runs. A block
// without a counter is no side of a branch, so it runs when a predecessor does.
func (t *Target) counters(blocks ...program.BlockID) (edges []program.EdgeID) {
	seen := map[program.BlockID]bool{}
	for work := slices.Clone(blocks); len(work) > 0; work = work[1:] {
		if id := work[0]; !seen[id] {
			if seen[id] = true; t.manifest.Blocks[id].Edge != program.NoEdge {
				edges = append(edges, t.manifest.Blocks[id].Edge)
			} else {
				work = append(work, t.sources[id]...)
			}
		}
	}
	return edges
}

func (t *Target) markBehind() {
	m, hasChange := t.manifest, map[program.FuncID]bool{}
	for _, id := range t.changed {
		hasChange[m.Blocks[id].Func] = true
	}
	level := t.changed
	for range behindDepth {
		var deeper []program.BlockID
		for work := slices.Clone(level); len(work) > 0; work = work[1:] {
			block := &m.Blocks[work[0]]
			next := slices.Clone(block.Succs)
			if len(next) == 0 && hasChange[block.Func] { // its result goes to its callers
				next = slices.Clone(t.sources[m.Funcs[block.Func].Entry])
			}
			if len(block.Callees) <= mostCallees {
				for _, callee := range block.Callees {
					next = append(next, m.Funcs[callee].Entry)
				}
			}
			for _, id := range next {
				switch {
				case t.blocks[id] != Elsewhere:
				case m.Blocks[id].Edge == program.NoEdge:
					t.blocks[id], work = Behind, append(work, id)
				default:
					t.blocks[id], deeper = Behind, append(deeper, id)
				}
			}
		}
		level = deeper
	}
}

// HasCode reports whether the program has code that the changes bear on.
func (t *Target) HasCode() bool { return len(t.changed) > 0 }

// Reaches reports whether a run that takes the edge runs changed code.
func (t *Target) Reaches(edge program.EdgeID) bool { return t.reaching[edge] }

// Block tells the nearness of a block; ok is false for one in a model of a library function.
func (t *Target) Block(id program.BlockID) (_ Nearness, ok bool) {
	if int(id) >= len(t.blocks) {
		return Elsewhere, false
	}
	return t.blocks[id], true
}

// Check tells the nearness of a check.
func (t *Target) Check(id program.CheckID) Nearness { return t.checks[id] }

// Factor multiplies the weight of a check. It is 1 for a nil Target.
func (t *Target) Factor(id program.CheckID) uint32 {
	if t == nil {
		return 1
	}
	return checkFactors[t.checks[id]]
}
