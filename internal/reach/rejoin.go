package reach

import (
	"slices"

	"lurcher/internal/program"
)

// joinDistance is within how many blocks the sides of a branch must meet again.
const joinDistance = 6

// Rejoining returns a function that lists the sides of a branch that soon lead to the same
// code, one for each destination. It lists none unless there are two.
func Rejoining(manifest *program.Manifest) func(program.BranchID) []int {
	branching := make([]bool, len(manifest.Blocks))
	for _, branch := range manifest.Branches {
		if branch.Kind != program.Select && branch.Sides[0] != program.NoEdge {
			branching[branch.Block] = true
		}
	}
	// passed lists the blocks that every path from a block goes through.
	var passed func(block program.BlockID, distance int) []program.BlockID
	passed = func(block program.BlockID, distance int) (common []program.BlockID) {
		switch next := manifest.Blocks[block].Succs; {
		case distance == 0 || len(next) == 0 || len(next) > 2:
		case len(next) == 1 || !branching[block]: // a call's other successor is for exceptions
			common = passed(next[0], distance-1)
		default:
			other := passed(next[1], distance-1)
			common = slices.DeleteFunc(passed(next[0], distance-1), func(b program.BlockID) bool { return !slices.Contains(other, b) })
		}
		return append(common, block)
	}
	return func(id program.BranchID) (most []int) {
		edges, byJoin := manifest.Branches[id].Sides, map[program.BlockID][]int{}
		for side, edge := range edges {
			if edge == program.NoEdge || slices.Index(edges, edge) < side {
				continue
			}
			for _, join := range passed(manifest.Edges[edge].Block, joinDistance) {
				if !slices.Contains(byJoin[join], side) {
					byJoin[join] = append(byJoin[join], side)
				}
				if len(byJoin[join]) > max(len(most), 1) {
					most = byJoin[join]
				}
			}
		}
		return most
	}
}
