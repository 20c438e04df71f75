// Package reach finds the checks that can be reached from each block, following
// calls downwards and never returns. Indirect calls are resolved by points-to analysis.
package reach

import (
	"embed"

	"lurcher/internal/instrument"
	"lurcher/internal/program"
)

// Sources is this package's text. Cached manifests are valid while it stays the same.
//
//go:embed *.go
var Sources embed.FS

// Analyse completes the manifest's Callees, and sets each edge's Reach and Weight.
func Analyse(numbering *instrument.Numbering, manifest *program.Manifest) {
	graph := NewGraph(manifest)
	counts := graph.Weights(func(program.CheckID) uint32 { return 1 })
	weights := graph.Weights(func(id program.CheckID) uint32 { return manifest.Checks[id].Kind.Weight() })
	for i := 1; i < len(manifest.Edges); i++ {
		edge := &manifest.Edges[i]
		edge.Reach, edge.Weight = counts[edge.Block], weights[edge.Block]
	}
}
