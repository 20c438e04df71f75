package instrument

import (
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// lineTable fills the manifest's Files, and the Lines of its blocks.
type lineTable struct {
	manifest  *program.Manifest
	positions llvm.Positions
	files     map[string]uint32
	// latest is the block that each location was last added to, plus one.
	latest map[llvm.Metadata]program.BlockID
}

// add gives a block the line of a location, and those of the calls that it was inlined into.
func (t *lineTable) add(id program.BlockID, location llvm.Metadata) {
	for ; location != 0 && t.latest[location] != id+1; location = location.InlinedAt() {
		t.latest[location] = id + 1
		pos := t.positions.At(location)
		if pos.Line == 0 {
			continue
		}
		file, known := t.files[pos.File]
		if !known {
			file = uint32(len(t.manifest.Files))
			t.files[pos.File], t.manifest.Files = file, append(t.manifest.Files, pos.File)
		}
		lines := &t.manifest.Blocks[id].Lines
		*lines = appendNew(*lines, program.Line{File: file, Number: uint32(pos.Line)})
	}
}
