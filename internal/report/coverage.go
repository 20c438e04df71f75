package report

import (
	"cmp"
	"slices"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Coverage joins a program's manifest with what a campaign has learnt of it.
type Coverage struct {
	manifest *program.Manifest
	progress *store.Progress
	covered  []bool // by edge
	ran      []bool // by block
	reached  []bool // by check
	findings map[place]*store.Finding
}

type place struct {
	kind program.Kind
	pos  program.Position
}

// NewCoverage works out which blocks have run. Without progress, the checks have no verdicts.
func NewCoverage(manifest *program.Manifest, progress *store.Progress, findings []*store.Finding) *Coverage {
	c := &Coverage{
		manifest: manifest, progress: progress, findings: map[place]*store.Finding{},
		covered: make([]bool, len(manifest.Edges)+1), ran: make([]bool, len(manifest.Blocks)), reached: make([]bool, len(manifest.Checks)),
	}
	if progress == nil {
		return c
	}
	for _, finding := range findings {
		if !finding.Fixed {
			c.findings[place{finding.Kind, finding.Position}] = finding
		}
	}
	for _, edge := range progress.Covered {
		if edge != program.NoEdge && int(edge) < len(manifest.Edges) {
			c.covered[edge] = true
		}
	}
	var work []program.BlockID
	for id, block := range manifest.Blocks {
		if c.covered[block.Edge] {
			c.ran[id], work = true, append(work, program.BlockID(id))
		}
	}
	// A block without a counter is no side of a branch, so it runs when a predecessor does.
	for ; len(work) > 0; work = work[1:] {
		block := &manifest.Blocks[work[0]]
		for _, check := range block.Checks {
			c.reached[check] = true
		}
		for _, next := range block.Succs {
			if manifest.Blocks[next].Edge == program.NoEdge && !c.ran[next] {
				c.ran[next], work = true, append(work, next)
			}
		}
	}
	return c
}

// CheckRow is one check, and its verdict if there is a campaign.
type CheckRow struct {
	ID   program.CheckID `json:"id"`
	Kind program.Kind    `json:"kind"`
	program.Position
	Function string `json:"function"`
	Operator string `json:"operator"`
	// Removed is "optimised" or "pruned" for a check that was proven unable to fail.
	Removed         string          `json:"removed,omitempty"`
	Verdict         program.Verdict `json:"verdict,omitempty"`
	InfeasiblePaths int             `json:"infeasible_paths,omitempty"`
	// Finding is the id of a triggered check's finding.
	Finding string `json:"finding,omitempty"`
}

// Status is the verdict in words.
func (r CheckRow) Status() string {
	switch {
	case r.Finding != "":
		return "triggered: " + r.Finding
	case r.Removed != "":
		return "removed: " + r.Removed
	case r.Verdict == program.Infeasible:
		return "infeasible on " + plural(r.InfeasiblePaths, "path")
	}
	return Text(string(r.Verdict))
}

// Checks lists the checks in the source's order; the removed ones only if all is
// set, or if they were triggered nonetheless.
func (c *Coverage) Checks(all bool) []CheckRow {
	removals := map[program.Removal]string{program.Optimised: "optimised", program.Pruned: "pruned"}
	rows := []CheckRow{}
	for i, check := range c.manifest.Checks {
		row := CheckRow{
			ID: program.CheckID(i), Kind: check.Kind, Position: check.Pos, Function: check.Function,
			Operator: check.Operator, Removed: removals[check.Removed],
		}
		if c.progress != nil {
			c.judge(&row)
		}
		if all || check.Removed == program.Kept || row.Verdict == program.Triggered {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b CheckRow) int { return comparePositions(a.Position, b.Position) })
	return rows
}

// judge trusts the findings and the edges over the saved verdicts, which are
// written less often.
func (c *Coverage) judge(row *CheckRow) {
	saved := c.progress.Checks[row.ID]
	row.Verdict, row.InfeasiblePaths = cmp.Or(saved.Verdict, program.Unreached), saved.InfeasiblePaths
	if finding := c.findings[place{row.Kind, row.Position}]; finding != nil {
		row.Verdict, row.Finding = program.Triggered, finding.ID
	} else if row.Verdict == program.Unreached && c.reached[row.ID] {
		row.Verdict = program.Reached
	}
}

func comparePositions(a, b program.Position) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// lineMark is what the instructions of one source line have done.
type lineMark uint8

const (
	lineRan lineMark = 1 << iota
	lineMissed
	// linePartial is a branch that ran but has a side never taken.
	linePartial
)

// marks gives the lines that the manifest has a position for, by file and number.
func (c *Coverage) marks() map[string]map[int]lineMark {
	files := map[string]map[int]lineMark{}
	mark := func(pos program.Position, block program.BlockID, partial bool) {
		if pos.File == "" || pos.Line == 0 || int(block) >= len(c.ran) {
			return
		}
		if files[pos.File] == nil {
			files[pos.File] = map[int]lineMark{}
		}
		switch {
		case !c.ran[block]:
			files[pos.File][pos.Line] |= lineMissed
		case partial:
			files[pos.File][pos.Line] |= lineRan | linePartial
		default:
			files[pos.File][pos.Line] |= lineRan
		}
	}
	for _, function := range c.manifest.Funcs {
		mark(function.Pos, function.Entry, false)
	}
	for _, site := range c.manifest.Sites {
		mark(site.Pos, site.Block, false)
	}
	for id, block := range c.manifest.Blocks {
		for _, line := range block.Lines {
			mark(program.Position{File: c.manifest.Files[line.File], Line: int(line.Number)}, program.BlockID(id), false)
		}
		for _, check := range block.Checks {
			mark(c.manifest.Checks[check].Pos, program.BlockID(id), false)
		}
	}
	for _, branch := range c.manifest.Branches {
		if slices.ContainsFunc(branch.Sides, func(side program.EdgeID) bool { return side != program.NoEdge }) {
			mark(branch.Pos, branch.Block, slices.ContainsFunc(branch.Sides, c.untaken))
		}
	}
	return files
}

func (c *Coverage) untaken(side program.EdgeID) bool {
	return side != program.NoEdge && !c.covered[side]
}
