package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lurcher/internal/finding"
	"lurcher/internal/outline"
	"lurcher/internal/program"
)

// lcovStart names the test, by which a tracefile is known as Lurcher's.
const lcovStart = "TN:lurcher\n"

func isLCOV(content []byte) bool { return bytes.HasPrefix(content, []byte(lcovStart)) }

// WriteLCOV writes the coverage of lines, functions and branches as a tracefile of LCOV. A count
// is 0 or 1. Paths below the root are relative if asked for. It returns the sources that it left
// out because they cannot be read, which would stop genhtml.
func (c *Campaign) WriteLCOV(out *bytes.Buffer, relative bool) (missing []string, err error) {
	if c.Coverage == nil {
		return nil, fmt.Errorf("there is no coverage to write: %w", c.Gap)
	}
	marks, branches := c.Coverage.marks(), c.Coverage.sourceBranches()
	functions := c.Coverage.sourceFunctions(marks)
	var sources finding.Sources
	for _, path := range slices.Sorted(maps.Keys(marks)) {
		if finding.IsSystemSource(path) {
			continue
		}
		last := len(sources.Lines(path))
		if last == 0 || strings.ContainsAny(path, "\r\n") {
			missing = append(missing, path)
			continue
		}
		name := path
		if rel, ok := below(c.Root, path); ok && relative {
			name = rel
		}
		fmt.Fprintf(out, "%sSF:%s\n", lcovStart, name)
		// A generated source may give lines that the file has not.
		writeFunctions(out, slices.DeleteFunc(functions[path], func(f sourceFunction) bool { return f.line > last }))
		writeBranches(out, slices.DeleteFunc(branches[path], func(b *sourceBranch) bool { return b.pos.Line > last }))
		maps.DeleteFunc(marks[path], func(line int, _ lineMark) bool { return line > last })
		writeLines(out, marks[path])
		out.WriteString("end_of_record\n")
	}
	if out.Len() == 0 && len(missing) > 0 {
		return nil, fmt.Errorf("none of the sources, such as %s, can be read: write the coverage where the program was built", missing[0])
	} else if out.Len() == 0 {
		return nil, errors.New("the program has no code outside the system's headers, so there is no coverage to write")
	}
	return missing, nil
}

func hits(ran bool) int {
	if ran {
		return 1
	}
	return 0
}

func writeLines(out *bytes.Buffer, marks map[int]lineMark) {
	hit := 0
	for _, line := range slices.Sorted(maps.Keys(marks)) {
		ran := hits(marks[line]&lineRan != 0)
		fmt.Fprintf(out, "DA:%d,%d\n", line, ran)
		hit += ran
	}
	fmt.Fprintf(out, "LF:%d\nLH:%d\n", len(marks), hit)
}

type sourceFunction struct {
	symbol string
	line   int
	ran    bool
}

// sourceFunctions lists, by file, the functions that have marks. It first marks those that no program has code for.
func (c *Coverage) sourceFunctions(marks map[string]map[int]lineMark) map[string][]sourceFunction {
	functions := map[string][]sourceFunction{}
	for _, function := range outline.Resolve(c.manifest.Outline) {
		path := function.Pos.File
		if function.Pos.Line == 0 {
			continue
		}
		if markOf(&function, marks) == 0 && !hasRun(&function, 0) {
			if marks[path] == nil {
				marks[path] = map[int]lineMark{}
			}
			for _, line := range function.Lines {
				marks[path][line] = lineMissed
			}
		}
		if mark := markOf(&function, marks); mark != 0 {
			functions[path] = append(functions[path], sourceFunction{function.Name, function.Pos.Line, hasRun(&function, mark)})
		}
	}
	return functions
}

func writeFunctions(out *bytes.Buffer, functions []sourceFunction) {
	slices.SortFunc(functions, func(a, b sourceFunction) int { return cmp.Or(a.line-b.line, cmp.Compare(a.symbol, b.symbol)) })
	for _, function := range functions {
		fmt.Fprintf(out, "FN:%d,%s\n", function.line, function.symbol)
	}
	hit := 0
	for _, function := range functions {
		fmt.Fprintf(out, "FNDA:%d,%s\n", hits(function.ran), function.symbol)
		hit += hits(function.ran)
	}
	fmt.Fprintf(out, "FNF:%d\nFNH:%d\n", len(functions), hit)
}

// sourceBranch stands for the copies of a branch that inlining and several harnesses make.
type sourceBranch struct {
	pos   program.Position
	ran   bool
	taken []bool
}

// sourceBranches lists the branches by file, in the source's order.
func (c *Coverage) sourceBranches() map[string][]*sourceBranch {
	type identity struct {
		pos   program.Position
		sides string
	}
	known, files := map[identity]*sourceBranch{}, map[string][]*sourceBranch{}
	for _, branch := range c.manifest.Branches {
		sides := slices.Compact(slices.Sorted(slices.Values(branch.Sides)))
		if branch.Pos.Line == 0 || len(sides) < 2 || sides[0] == program.NoEdge {
			continue
		}
		// The optimiser may have turned a copy's condition round, so a side goes by where it leads.
		slices.SortStableFunc(sides, func(a, b program.EdgeID) int { return cmp.Compare(c.firstLine(a), c.firstLine(b)) })
		id := identity{pos: branch.Pos}
		for _, side := range sides {
			id.sides += fmt.Sprintln(c.firstLine(side))
		}
		if known[id] == nil {
			known[id] = &sourceBranch{pos: branch.Pos, taken: make([]bool, len(sides))}
			files[branch.Pos.File] = append(files[branch.Pos.File], known[id])
		}
		joined := known[id]
		for i, side := range sides {
			joined.ran, joined.taken[i] = joined.ran || c.covered[side], joined.taken[i] || c.covered[side]
		}
	}
	for _, branches := range files {
		slices.SortStableFunc(branches, func(a, b *sourceBranch) int { return comparePositions(a.pos, b.pos) })
	}
	return files
}

// firstLine is the number of the line that an edge leads to, or zero.
func (c *Coverage) firstLine(edge program.EdgeID) uint32 {
	block := &c.manifest.Blocks[c.manifest.Edges[edge].Block]
	if len(block.Lines) == 0 && len(block.Succs) == 1 {
		block = &c.manifest.Blocks[block.Succs[0]]
	}
	if len(block.Lines) == 0 {
		return 0
	}
	return block.Lines[0].Number
}

func writeBranches(out *bytes.Buffer, branches []*sourceBranch) {
	found, hit, onLine := 0, 0, map[int]int{}
	for _, branch := range branches {
		for side, taken := range branch.taken {
			count := "-"
			if branch.ran {
				count = fmt.Sprint(hits(taken))
			}
			fmt.Fprintf(out, "BRDA:%d,%d,%d,%s\n", branch.pos.Line, onLine[branch.pos.Line], side, count)
			found, hit = found+1, hit+hits(taken)
		}
		onLine[branch.pos.Line]++
	}
	fmt.Fprintf(out, "BRF:%d\nBRH:%d\n", found, hit)
}
