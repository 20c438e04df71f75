package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/report"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// exportTasks writes one script for each goal of a trace, and returns their
// number. A script's name starts with the number that --print gives its event.
func exportTasks(ctx context.Context, traced *trace.Trace, dir string) (count int, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, fmt.Errorf("cannot make the folder for --smt2: %w", err)
	}
	// Scripts of two traces could not be told apart.
	if old, _ := os.ReadDir(dir); slices.ContainsFunc(old, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".smt2" }) {
		return 0, fmt.Errorf("%s holds .smt2 files already: remove them, or give --smt2 another folder", dir)
	}
	solver := solve.New(solve.Options{Solver: solve.Fast})
	defer solver.Close()
	path := solver.Path(traced.Graph, traced.Input)
	for index, e := range traced.Events {
		for _, goal := range goalsOf(traced, e) {
			if err := ctx.Err(); err != nil {
				return count, err
			}
			var script bytes.Buffer
			fmt.Fprintf(&script, "; %s at %s\n", e.Kind, report.Position(traced.Position(e)))
			if err := path.WriteSMT2(&script, solve.Task{Goal: goal.node, Prefix: path.Len()}); err != nil {
				return count, err
			}
			name := fmt.Sprintf("%06d-%s%s.smt2", index, e.Kind, goal.suffix)
			if err := os.WriteFile(filepath.Join(dir, name), script.Bytes(), 0o644); err != nil {
				return count, fmt.Errorf("cannot write a task: %w", err)
			}
			count++
		}
		if cond, soft, ok := traced.Condition(e); ok {
			path.Assume(cond, soft)
		}
	}
	return count, nil
}

type namedGoal struct {
	suffix string
	node   expr.ID
}

func goalsOf(traced *trace.Trace, e trace.Event) (goals []namedGoal) {
	if e.Kind == trace.Branch {
		for _, side := range traced.OtherSides(e) {
			goals = append(goals, namedGoal{fmt.Sprint("-", side), traced.Side(e, side)})
		}
	} else if failures := traced.Failure(e); len(failures) > 0 {
		goals = append(goals, namedGoal{"", traced.Graph.Any(failures...)})
	}
	return goals
}
