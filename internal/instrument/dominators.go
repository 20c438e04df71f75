package instrument

import (
	"slices"

	"lurcher/internal/llvm"
)

// dominatorTree lists the reachable blocks in reverse postorder, and gives each
// one's predecessors and immediate dominator as positions in that list.
func dominatorTree(function llvm.Value) (order []llvm.Block, predecessors [][]int, dominators []int) {
	successors := map[llvm.Block][]llvm.Block{}
	var visit func(llvm.Block)
	visit = func(block llvm.Block) {
		if _, seen := successors[block]; seen {
			return
		}
		successors[block] = block.Terminator().Successors()
		for _, next := range successors[block] {
			visit(next)
		}
		order = append(order, block)
	}
	visit(function.Entry())
	slices.Reverse(order)

	position := make(map[llvm.Block]int, len(order))
	for i, block := range order {
		position[block] = i
	}
	predecessors = make([][]int, len(order))
	for i, block := range order {
		for _, next := range successors[block] {
			predecessors[position[next]] = append(predecessors[position[next]], i)
		}
	}

	// A dominator precedes its block, so two blocks meet by stepping the later one up.
	const unknown = -1
	dominators = slices.Repeat([]int{unknown}, len(order))
	dominators[0] = 0
	for changed := true; changed; {
		changed = false
		for i := 1; i < len(order); i++ {
			common := predecessors[i][0] // the earliest, which this round has visited
			for _, other := range predecessors[i][1:] {
				for dominators[other] != unknown && other != common {
					if other > common {
						other = dominators[other]
					} else {
						common = dominators[common]
					}
				}
			}
			changed = changed || dominators[i] != common
			dominators[i] = common
		}
	}
	return order, predecessors, dominators
}
