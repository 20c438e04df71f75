package reach

import (
	"math/bits"
	"slices"

	"lurcher/internal/program"
)

// Graph is a manifest's blocks, joined by jumps and calls, with each cycle
// shrunk to one component. It is safe for concurrent use.
type Graph struct {
	component []int32 // by BlockID
	// next lists each component's successors, which all have lower numbers.
	next [][]int32
	// holders lists, by CheckID, the components that hold a copy of the check.
	holders [][]int32
}

// Weights is NewGraph(manifest).Weights(weight), for a single use.
func Weights(manifest *program.Manifest, weight func(program.CheckID) uint32) []uint32 {
	return NewGraph(manifest).Weights(weight)
}

// NewGraph prepares a manifest for Weights.
func NewGraph(manifest *program.Manifest) *Graph {
	successors := make([][]int32, len(manifest.Blocks))
	for id, block := range manifest.Blocks {
		for _, next := range block.Succs {
			successors[id] = append(successors[id], int32(next))
		}
		for _, callee := range block.Callees {
			successors[id] = append(successors[id], int32(manifest.Funcs[callee].Entry))
		}
	}
	component, count := components(successors)
	g := &Graph{component: component, next: make([][]int32, count), holders: make([][]int32, len(manifest.Checks))}
	for id, own := range component {
		for _, next := range successors[id] {
			if component[next] != own {
				g.next[own] = append(g.next[own], component[next])
			}
		}
		for _, check := range manifest.Blocks[id].Checks {
			g.holders[check] = append(g.holders[check], own)
		}
	}
	for i, next := range g.next {
		slices.Sort(next)
		g.next[i] = slices.Compact(next)
	}
	return g
}

// batch is a set of checks that travels through the graph together. Working in
// batches keeps the memory in proportion to the blocks, not to blocks times checks.
type batch [8]uint64

const batchSize = 64 * len(batch{})

// Weights gives, by BlockID, the summed weight of the distinct checks that can be
// reached from a block, its own included.
func (g *Graph) Weights(weight func(program.CheckID) uint32) []uint32 {
	byWeight := map[uint32][]program.CheckID{}
	for id, holders := range g.holders {
		if w := weight(program.CheckID(id)); w != 0 && len(holders) > 0 {
			byWeight[w] = append(byWeight[w], program.CheckID(id))
		}
	}
	totals, reached := make([]uint32, len(g.next)), make([]batch, len(g.next))
	for w, checks := range byWeight {
		for some := range slices.Chunk(checks, batchSize) {
			clear(reached)
			first := len(reached)
			for bit, check := range some {
				for _, holder := range g.holders[check] {
					reached[holder][bit/64] |= 1 << (bit % 64)
					first = min(first, int(holder))
				}
			}
			for own := first; own < len(reached); own++ {
				totals[own] += w * reached[own].gather(reached, g.next[own])
			}
		}
	}
	weights := make([]uint32, len(g.component))
	for id, own := range g.component {
		weights[id] = totals[own]
	}
	return weights
}

// gather adds the successors' checks, and counts the result.
func (b *batch) gather(reached []batch, successors []int32) (count uint32) {
	for _, next := range successors {
		for i, word := range &reached[next] {
			b[i] |= word
		}
	}
	for _, word := range b {
		count += uint32(bits.OnesCount64(word))
	}
	return count
}

// components finds the strongly connected components by Tarjan's method. They
// are numbered so that every arc leads to the same or a lower number.
func components(successors [][]int32) (component []int32, count int) {
	const open = -1
	component = slices.Repeat([]int32{open}, len(successors))
	lowest := make([]int32, len(successors)) // zero until visited
	var stack []int32
	var visit func(node int32)
	visit = func(node int32) {
		stack = append(stack, node)
		depth := int32(len(stack))
		lowest[node] = depth
		for _, next := range successors[node] {
			if lowest[next] == 0 {
				visit(next)
			}
			if component[next] == open {
				lowest[node] = min(lowest[node], lowest[next])
			}
		}
		if lowest[node] == depth {
			for _, member := range stack[depth-1:] {
				component[member] = int32(count)
			}
			stack = stack[:depth-1]
			count++
		}
	}
	for node := range successors {
		if lowest[node] == 0 {
			visit(int32(node))
		}
	}
	return component, count
}
