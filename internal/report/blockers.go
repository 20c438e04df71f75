package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Blocker is a side of a branch that has run but never took that side.
type Blocker struct {
	program.Position
	// Function holds the branch, or else the inlined call that does.
	Function string `json:"function"`
	// Side is "one side", "default" or such as "case 7".
	Side string `json:"side"`
	// Checks counts the unreached checks in the code that lies behind it.
	Checks   int `json:"checks"`
	Attempts int `json:"attempts"`
	// Reason is a store.Reason, or "untried".
	Reason store.Reason `json:"reason"`
}

const untried store.Reason = "untried"

const oneSide = "one side"

// Why says why the side was not taken, and what may help.
func (b Blocker) Why() string {
	attempts := plural(b.Attempts, "attempt")
	switch b.Reason {
	case store.NeverSymbolic:
		return "not seen to depend on the input: it may need another option, or its data passes through uninstrumented code"
	case store.Unsat:
		return "no input takes it on the paths tried (" + attempts + "): a seed of another shape may"
	case store.Unknown:
		return "the solver gave up (" + attempts + "), as it does on hashes and checksums: add a seed that passes it"
	case store.Diverged:
		return "the solver's answers went another way when replayed (" + attempts + ")"
	}
	return "not tried yet: a longer campaign will get to it"
}

// place names the blocker's function and, for a switch, its side. The function is
// left out where the branch was inlined from another.
func (b Blocker) place(sources *finding.Sources) string {
	var parts []string
	if sources.MayBeIn(b.Position, b.Function) {
		parts = append(parts, Text(b.Function))
	}
	if b.Side != oneSide {
		parts = append(parts, b.Side)
	}
	return strings.Join(parts, ", ")
}

func (b Blocker) code(sources *finding.Sources) string {
	return strings.TrimSpace(sourceText(sources.Line(b.Position)))
}

// Blockers returns up to most blockers, one for each position, those that guard
// the most checks first.
func (c *Coverage) Blockers(most int) []Blocker {
	best := map[program.Position]Blocker{}
	walk := hinterland{Coverage: c, blocks: make([]int, len(c.ran)), checks: make([]int, len(c.reached))}
	for _, branch := range c.manifest.Branches {
		if branch.Kind == program.Select || branch.Pos.Line == 0 ||
			!slices.ContainsFunc(branch.Sides, func(side program.EdgeID) bool { return c.covered[side] }) {
			continue
		}
		for i, side := range branch.Sides {
			if !c.untaken(side) || slices.Index(branch.Sides, side) < i {
				continue
			}
			if checks := walk.count(c.manifest.Edges[side].Block); checks > best[branch.Pos].Checks {
				history := c.progress.Sides[side]
				best[branch.Pos] = Blocker{
					Position: branch.Pos, Function: c.manifest.Funcs[c.manifest.Blocks[branch.Block].Func].Name,
					Side: sideName(&branch, i), Checks: checks, Attempts: history.Attempts, Reason: cmp.Or(history.Reason, untried),
				}
			}
		}
	}
	blockers := make([]Blocker, 0, len(best))
	for _, blocker := range best {
		blockers = append(blockers, blocker)
	}
	slices.SortFunc(blockers, func(a, b Blocker) int {
		return cmp.Or(cmp.Compare(b.Checks, a.Checks), comparePositions(a.Position, b.Position))
	})
	return blockers[:min(len(blockers), most)]
}

// sideName does not say true or false: the optimiser may have turned the condition round.
func sideName(branch *program.Branch, side int) string {
	switch {
	case branch.Kind != program.Switch || side > len(branch.Cases):
		return oneSide
	case side == 0:
		return "default"
	case branch.Cases[side-1] > ' ' && branch.Cases[side-1] < unicode.MaxASCII:
		return fmt.Sprintf("case %d (%[1]q)", rune(branch.Cases[side-1]))
	case branch.Cases[side-1] < 256:
		return fmt.Sprint("case ", branch.Cases[side-1])
	}
	return fmt.Sprintf("case %#x", branch.Cases[side-1])
}

// hinterland walks the code that has never run. The slices hold the number of
// the last walk that saw each block and check.
type hinterland struct {
	*Coverage
	walks          int
	blocks, checks []int
	work           []program.BlockID
}

func (h *hinterland) count(start program.BlockID) int {
	h.walks++
	total := 0
	for h.visit(start); len(h.work) > 0; {
		block := &h.manifest.Blocks[h.work[len(h.work)-1]]
		h.work = h.work[:len(h.work)-1]
		for _, check := range block.Checks {
			if !h.reached[check] && h.checks[check] != h.walks {
				h.checks[check] = h.walks
				total++
			}
		}
		for _, next := range block.Succs {
			h.visit(next)
		}
		for _, callee := range block.Callees {
			h.visit(h.manifest.Funcs[callee].Entry)
		}
	}
	return total
}

func (h *hinterland) visit(block program.BlockID) {
	if int(block) < len(h.ran) && !h.ran[block] && h.blocks[block] != h.walks {
		h.blocks[block] = h.walks
		h.work = append(h.work, block)
	}
}
