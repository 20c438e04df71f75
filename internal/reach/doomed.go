package reach

import (
	"slices"

	"lurcher/internal/finding"
	"lurcher/internal/program"
)

// Doomed marks the blocks from which every path ends in a call that aborts,
// whether directly or through a function such as die().
func Doomed(manifest *program.Manifest) []bool {
	doomed := make([]bool, len(manifest.Blocks))
	isAbort := func(id program.CheckID) bool { return finding.KindOf(manifest.Checks[id].Kind).Aborts }
	isFatal := func(id program.FuncID) bool { return doomed[manifest.Funcs[id].Entry] }
	mayEscape := func(id program.BlockID) bool { return !doomed[id] }
	for changed := true; changed; {
		changed = false
		// Successors mostly come later, so going backwards settles a function in one pass.
		for id, block := range slices.Backward(manifest.Blocks) {
			if doomed[id] {
				continue
			}
			// Callees may list the targets of an indirect call, of which only one
			// runs. A block without successors tells that the call does not return.
			doomed[id] = slices.ContainsFunc(block.Checks, isAbort) ||
				len(block.Succs) == 0 && slices.ContainsFunc(block.Callees, isFatal) ||
				len(block.Callees) == 1 && isFatal(block.Callees[0]) ||
				len(block.Succs) > 0 && !slices.ContainsFunc(block.Succs, mayEscape)
			changed = changed || doomed[id]
		}
	}
	return doomed
}
