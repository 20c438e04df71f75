package directed

import (
	"math"
	"slices"

	"lurcher/internal/program"
)

// Course is the way from what a corpus covers to the changed code.
type Course struct {
	// Leads are the covered edges whose inputs are worth the most work.
	Leads []Lead
	// Ahead marks the uncovered edges on the way. The course is out of date once one is covered.
	Ahead map[program.EdgeID]bool
}

// Lead is a covered edge in changed code, or the last on a way to changed code that has not run.
type Lead struct {
	Edge program.EdgeID
	// Distance counts the uncovered edges from there to the changed code.
	Distance int
	Weight   float64
}

// Course searches backwards from the changed blocks.
func (t *Target) Course(covered func(program.EdgeID) bool) Course {
	course := Course{Ahead: map[program.EdgeID]bool{}}
	met := map[program.EdgeID]bool{}
	var level []program.EdgeID
	for _, block := range t.changed {
		edges := t.counters(block)
		// Other ways into a block that has run are no way to anything new.
		if slices.ContainsFunc(edges, covered) {
			for _, edge := range edges {
				course.Ahead[edge] = !covered(edge)
			}
			edges = slices.DeleteFunc(edges, func(edge program.EdgeID) bool { return !covered(edge) })
		}
		level = append(level, edges...)
	}
	for distance := 0; len(level) > 0; distance++ {
		var before []program.BlockID
		for _, edge := range level {
			switch {
			case met[edge]:
			case covered(edge):
				course.Leads = append(course.Leads, Lead{Edge: edge, Distance: distance})
			default:
				course.Ahead[edge], before = true, append(before, t.sources[t.manifest.Edges[edge].Block]...)
			}
			met[edge] = true
		}
		level = t.counters(before...)
	}
	t.weigh(course.Leads)
	return course
}

// weigh keeps a function with many leads from drowning one with a single changed line.
func (t *Target) weigh(leads []Lead) {
	function := func(lead Lead) program.FuncID { return t.manifest.Blocks[t.manifest.Edges[lead.Edge].Block].Func }
	counts := map[program.FuncID]float64{}
	for _, lead := range leads {
		counts[function(lead)]++
	}
	for i, lead := range leads {
		steps := float64(max(lead.Distance, 1))
		leads[i].Weight = 1 / (steps * steps) / math.Sqrt(counts[function(lead)])
	}
}
