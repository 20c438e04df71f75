// Package reach finds the checks that can be reached from each block, following
// calls downwards and never returns. Indirect calls are resolved by points-to analysis.
package reach

import (
	"embed"
	"slices"

	"lurcher/internal/finding"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Sources is this package's text. Cached manifests are valid while it stays the same.
//
//go:embed *.go
var Sources embed.FS

// Surroundings describes the code without bitcode that a program is linked with.
type Surroundings struct {
	// Shared holds the names by which that code may use the program's symbols.
	Shared map[string]bool
	// Libc holds the names of the C library's functions.
	Libc map[string]bool
}

// Analyse completes the manifest's Callees, and sets each edge's Reach and Weight.
func Analyse(numbering *instrument.Numbering, manifest *program.Manifest, around Surroundings) {
	resolveCalls(numbering, manifest, around)
	graph := NewGraph(manifest)
	counts := graph.Weights(func(program.CheckID) uint32 { return 1 })
	weights := graph.Weights(func(id program.CheckID) uint32 { return finding.Weight(manifest.Checks[id].Kind) })
	for i := 1; i < len(manifest.Edges); i++ {
		edge := &manifest.Edges[i]
		edge.Reach, edge.Weight = counts[edge.Block], weights[edge.Block]
	}
}

// resolveCalls adds the targets of indirect calls, and of callbacks from libraries.
func resolveCalls(numbering *instrument.Numbering, manifest *program.Manifest, around Surroundings) {
	a := newAnalysis(numbering.Module, around)
	for id, block := range numbering.Blocks {
		function := numbering.Funcs[manifest.Blocks[id].Func]
		for _, instruction := range block.Instructions() {
			if op := instruction.Opcode(); op == llvm.Call || op == llvm.Invoke || op == llvm.CallBr {
				a.addCall(instruction, function, program.BlockID(id))
			} else {
				a.addInstruction(instruction, op, function)
			}
		}
	}
	if len(a.sites) == 0 {
		return
	}
	a.solve()

	ids := make(map[llvm.Value]program.FuncID, len(numbering.Funcs))
	for id, function := range numbering.Funcs {
		ids[function] = program.FuncID(id)
	}
	for _, site := range a.sites {
		callees := &manifest.Blocks[site.block].Callees
		for _, function := range a.callable(a.pointsTo(site.callee), site.signature) {
			if id, defined := ids[function]; defined {
				*callees = append(*callees, id)
			}
		}
		slices.Sort(*callees)
		*callees = slices.Compact(*callees)
	}
}
