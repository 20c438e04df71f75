package solver

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"lurcher/bench/figure"
	"lurcher/internal/solve"
	"lurcher/internal/solve/jit"
)

// solverColumn is one figure for each target, and how to sum it up.
type solverColumn struct {
	heading string
	value   func(*solverFigures) float64
	format  string
	total   bool // a sum, not a geometric mean
}

func nestedRun(f *solverFigures) *solverRun { return &f.nested }
func lastRun(f *solverFigures) *solverRun   { return &f.last }
func lowRun(f *solverFigures) *solverRun    { return &f.low }

func (r *solverRun) speedUp() float64 { return r.rate() / r.z3.rate }

// runColumn is a figure of one of a target's runs.
type runColumn struct {
	heading, format string
	total           bool
	value           func(*solverRun) float64
}

var (
	countColumns = []runColumn{
		{"Tasks", "%.0f", true, func(r *solverRun) float64 { return float64(r.Tasks) }},
		{"Sat", "%.0f", true, func(r *solverRun) float64 { return float64(r.Sat) }},
		{"Unsat", "%.0f", true, func(r *solverRun) float64 { return float64(r.Unsat) }},
		{"Microseconds a task", "%.1f", false, func(r *solverRun) float64 { return 1e6 * r.cpu.Seconds() / float64(r.Tasks) }},
		{"Satisfied a second", "%.0f", false, (*solverRun).rate},
	}
	rateColumns = []runColumn{
		{"Z3, 50 ms", "%.1f", false, func(r *solverRun) float64 { return r.z3.rate }},
		{"Ratio", "%.0fx", false, (*solverRun).speedUp},
		{"Wrong", "%.0f", true, func(r *solverRun) float64 { return float64(r.z3.wrong) }},
	}
	shareColumns = []runColumn{
		{"Z3's solutions", "%.0f", true, func(r *solverRun) float64 { return float64(r.z3.solutions) }},
		{"Ours, at least", "%.1f%%", false, func(r *solverRun) float64 { return figure.Percent(r.z3.oursSolved, r.z3.solutions) }},
		{"At most", "%.1f%%", false, func(r *solverRun) float64 {
			return figure.Percent(r.z3.oursSolved+r.z3.aloneSolved, r.z3.solutions+r.z3.aloneSolved)
		}},
		{"Z3's refutations", "%.0f", true, func(r *solverRun) float64 { return float64(r.z3.refutations) }},
		{"Ours, at least", "%.1f%%", false, func(r *solverRun) float64 { return figure.Percent(r.z3.oursProved, r.z3.refutations) }},
		{"At most", "%.1f%%", false, func(r *solverRun) float64 {
			return figure.Percent(r.z3.oursProved+r.z3.aloneProved, r.z3.refutations+r.z3.aloneProved)
		}},
		{"Settled by us alone", "%.0f", true, func(r *solverRun) float64 { return float64(r.z3.aloneSolved + r.z3.aloneProved) }},
		{"Settled by neither", "%.0f", true, func(r *solverRun) float64 { return float64(r.z3.undecided) }},
	}
)

func columnsOf(run func(*solverFigures) *solverRun, lists ...[]runColumn) (columns []solverColumn) {
	for _, c := range slices.Concat(lists...) {
		columns = append(columns, solverColumn{c.heading, func(f *solverFigures) float64 { return c.value(run(f)) }, c.format, c.total})
	}
	return columns
}

func engineColumns() []solverColumn {
	lanes := func(backend jit.Backend) func(*solverFigures) float64 {
		return func(f *solverFigures) float64 {
			if rate, ok := f.lanes[backend]; ok {
				return rate / f.lanes[jit.Scalar]
			}
			return math.NaN()
		}
	}
	return []solverColumn{
		{heading: "Scalar, million candidates a second", format: "%.0f", value: func(f *solverFigures) float64 { return f.lanes[jit.Scalar] / 1e6 }},
		{heading: "AVX2 over scalar", format: "%.1fx", value: lanes(jit.AVX2)},
		{heading: "AVX-512 over scalar", format: "%.1fx", value: lanes(jit.AVX512)},
		{heading: "Two threads over one", format: "%.2fx", value: func(f *solverFigures) float64 { return f.twoThreads }},
		{heading: "Answers that flip", format: "%.1f%%", value: func(f *solverFigures) float64 { return 100 * f.flipped }},
	}
}

func printSolverFigures(w io.Writer, all []solverFigures, withZ3 bool) {
	columns := countColumns
	if withZ3 {
		columns = slices.Concat(columns, rateColumns)
	}
	printColumns(w, "Nested", all, columnsOf(nestedRun, columns))
	printColumns(w, "Last branch", all, columnsOf(lastRun, columns))
	printColumns(w, "Nested, low effort", all, columnsOf(lowRun, countColumns))
	if withZ3 {
		printColumns(w, "Sample of nested tasks", all, columnsOf(nestedRun, shareColumns))
	}
	printColumns(w, "Target", all, engineColumns())
	printRungs(w, all)
}

// printColumns leaves a figure that was not measured, or is 0 over 0, out of its mean.
func printColumns(w io.Writer, title string, all []solverFigures, columns []solverColumn) {
	headings, rows := []string{title}, make([][]any, len(all)+1)
	for i := range all {
		rows[i] = []any{all[i].name}
	}
	rows[len(all)] = []any{"Sum or geometric mean"}
	for _, column := range columns {
		headings = append(headings, column.heading)
		var values []float64
		sum := 0.0
		for i := range all {
			cell := "-"
			if v := column.value(&all[i]); !math.IsNaN(v) {
				cell, values, sum = fmt.Sprintf(column.format, v), append(values, v), sum+v
			}
			rows[i] = append(rows[i], cell)
		}
		summary := "-"
		if column.total {
			summary = fmt.Sprintf(column.format, sum)
		} else if len(values) > 0 {
			summary = fmt.Sprintf(column.format, figure.GeometricMean(values))
		}
		rows[len(all)] = append(rows[len(all)], summary)
	}
	t := figure.NewTable(headings...)
	for _, row := range rows {
		t.Add(row...)
	}
	t.Print(w)
}

func printRungs(w io.Writer, all []solverFigures) {
	var rungs [solve.RungCount]solve.RungStats
	var index, whole time.Duration
	var hits, misses uint64
	for i := range all {
		run := &all[i].nested
		for rung, stats := range run.Rungs {
			rungs[rung].Sat += stats.Sat
			rungs[rung].Unsat += stats.Unsat
			rungs[rung].Time += stats.Time
			whole += stats.Time
		}
		index, whole, hits, misses = index+run.IndexTime, whole+run.IndexTime, hits+run.CodeHits, misses+run.CodeMisses
	}
	share := func(d time.Duration) string { return fmt.Sprintf("%.1f%%", figure.Percent(int(d), int(whole))) }
	t := figure.NewTable("Rung, on nested tasks", "Sat", "Unsat", "Share of time").Add("indexing the path", "", "", share(index))
	for rung := range solve.RungZ3 {
		t.Add(rung, rungs[rung].Sat, rungs[rung].Unsat, share(rungs[rung].Time))
	}
	t.Print(w)
	fmt.Fprintf(w, "Code cache: %d hits in %d look-ups (%.1f%%).\n", hits, hits+misses, figure.Percent(int(hits), int(hits+misses)))
}
