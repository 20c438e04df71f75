package program

import "slices"

// Joiner puts the manifests of several programs side by side in one, for a report on them
// all. They share their files and checks; each keeps its own functions, blocks and edges.
type Joiner struct {
	Manifest Manifest
	files    map[string]uint32
	checks   map[Check]CheckID
}

// Add takes in a manifest, and returns the new ids of its edges and checks.
func (j *Joiner) Add(part *Manifest) (edges []EdgeID, checks []CheckID) {
	m := &j.Manifest
	if j.files == nil {
		j.files, j.checks = map[string]uint32{}, map[Check]CheckID{}
		m.Harness, m.Edges = true, []Edge{NoEdge: {}}
	}
	m.Harness = m.Harness && part.Harness
	m.Outline = m.Outline.With(part.Outline)
	files, checks := j.addFiles(part.Files), j.addChecks(part.Checks)
	firstFunc, firstBlock := FuncID(len(m.Funcs)), BlockID(len(m.Blocks))
	edges = make([]EdgeID, max(len(part.Edges), 1))
	for id := 1; id < len(part.Edges); id++ {
		edge := part.Edges[id]
		edge.Block += firstBlock
		edges[id], m.Edges = EdgeID(len(m.Edges)), append(m.Edges, edge)
	}
	for _, function := range part.Funcs {
		function.Entry += firstBlock
		m.Funcs = append(m.Funcs, function)
	}
	for _, block := range part.Blocks {
		block.Func, block.Edge = block.Func+firstFunc, edges[block.Edge]
		block.Succs = mapped(block.Succs, func(id BlockID) BlockID { return id + firstBlock })
		block.Callees = mapped(block.Callees, func(id FuncID) FuncID { return id + firstFunc })
		block.Checks = mapped(block.Checks, func(id CheckID) CheckID { return checks[id] })
		block.Lines = mapped(block.Lines, func(line Line) Line { return Line{files[line.File], line.Number} })
		m.Blocks = append(m.Blocks, block)
	}
	for _, branch := range part.Branches {
		branch.Block += firstBlock
		branch.Sides = mapped(branch.Sides, func(id EdgeID) EdgeID { return edges[id] })
		m.Branches = append(m.Branches, branch)
	}
	for _, site := range part.Sites {
		// A site in a model of a library function has no block.
		if int(site.Block) < len(part.Blocks) {
			site.Block += firstBlock
			m.Sites = append(m.Sites, site)
		}
	}
	return edges, checks
}

func (j *Joiner) addFiles(files []string) []uint32 {
	return mapped(files, func(file string) uint32 {
		if _, known := j.files[file]; !known {
			j.files[file], j.Manifest.Files = uint32(len(j.Manifest.Files)), append(j.Manifest.Files, file)
		}
		return j.files[file]
	})
}

// addChecks keeps a check that any program keeps.
func (j *Joiner) addChecks(checks []Check) []CheckID {
	return mapped(checks, func(check Check) CheckID {
		key := check
		key.Removed, key.Implicit = Kept, false
		id, known := j.checks[key]
		if !known {
			id, j.Manifest.Checks = CheckID(len(j.Manifest.Checks)), append(j.Manifest.Checks, check)
			j.checks[key] = id
		} else if check.Removed == Kept {
			j.Manifest.Checks[id] = check
		}
		return id
	})
}

func mapped[From, To any](items []From, change func(From) To) []To {
	changed := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
