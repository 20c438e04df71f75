// Package solver compares the solver with Z3 on tasks recorded from real programs.
package solver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/solve/jit"
	"lurcher/internal/solve/search"
)

// measuredOptions is the one configuration behind every figure.
var measuredOptions = solve.Options{Solver: solve.Fast, Seed: 1}

// Command is the solver command.
func Command(builder *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "solver",
		Short: "Compare the solver, without its Z3 rung, with Z3 on recorded tasks",
		Long: `The tasks are the other sides of branches and the failures of checks and accesses,
along each target's seeds and inputs solved from them. A rate is satisfied tasks over
the CPU time of all tasks. Ours counts indexing paths and compiling, starting from
empty caches. Z3 gets a random sample, already sliced and translated. Neither counts
building the expressions. The tasks, and what Z3 needs over 50 ms for, are kept in
the bench folder, so the first run takes several times as long as the next.`,
		Args: cobra.NoArgs,
	}
	names := suite.AddTargetsFlag(cmd)
	b := solverBench{Builder: builder}
	cmd.Flags().BoolVar(&b.record, "record", false, "record the tasks again")
	cmd.Flags().BoolVar(&b.quick, "quick", false, "only solve the tasks: no Z3, threads or back ends")
	cmd.Flags().IntVar(&b.sample, "sample", 150, "nested tasks for Z3, of each target; it gets half as many last-branch tasks")
	cmd.Flags().IntVar(&b.replays, "replays", 200, "branches to flip and replay along each seed; 0 for none")
	cmd.Flags().StringSliceVar(&b.unreplayed, "no-replay", nil, "`targets` to leave out of replaying, which derives their programs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := suite.Select(*names, suite.Mended)
		if err != nil {
			return err
		}
		var all []solverFigures
		for _, target := range targets {
			figures, err := b.measure(cmd.Context(), target)
			if err != nil {
				return fmt.Errorf("%s: %w", target.Name, err)
			}
			all = append(all, figures)
		}
		printSolverFigures(os.Stdout, all, !b.quick)
		return nil
	}
	return cmd
}

type solverBench struct {
	*suite.Builder
	record, quick   bool
	sample, replays int
	unreplayed      []string
}

// solverFigures are the results for one target.
type solverFigures struct {
	name         string
	nested, last solverRun
	low          solverRun               // the nested tasks, at the effort of a campaign's first try
	lanes        map[jit.Backend]float64 // candidates a second
	twoThreads   float64                 // their rate over that of one
	flipped      float64                 // share of nested answers
}

type solverRun struct {
	solve.Stats
	statuses []solve.Status // by task
	cpu      time.Duration
	z3       z3Comparison
}

func (r *solverRun) rate() float64 { return float64(r.Sat) / r.cpu.Seconds() }

func (b *solverBench) measure(ctx context.Context, target suite.Target) (f solverFigures, err error) {
	f = solverFigures{name: target.Name, twoThreads: math.NaN(), flipped: math.NaN()}
	// Solving adds nodes to a graph, so each run gets graphs of its own.
	var copies [3][]*recordedPath
	for i := range copies {
		if copies[i], err = solverTasks(ctx, b.Builder, target, b.record && i == 0); err != nil {
			return f, err
		}
	}
	process.Progress("solving tasks of %s", target.Name)
	f.nested, f.last, f.low = solveAll(copies[0], false, solve.Normal), solveAll(copies[1], true, solve.Normal), solveAll(copies[2], false, solve.Low)
	if b.quick {
		return f, ctx.Err()
	}
	f.twoThreads = threadScaling(copies[1], copies[2], f.nested.cpu)
	if f.lanes, err = laneRates(copies[0]); err != nil {
		return f, err
	}
	process.Progress("giving tasks of %s to Z3", target.Name)
	if f.nested.z3, f.last.z3, err = b.compareWithZ3(ctx, target, copies[0], &f); err != nil || b.replays == 0 || slices.Contains(b.unreplayed, target.Name) {
		return f, err
	}
	f.flipped, err = b.flipShare(ctx, target)
	return f, err
}

func solveAll(paths []*recordedPath, lastBranch bool, effort solve.Effort) (run solverRun) {
	tasks := make([][]solve.Task, len(paths))
	for i, p := range paths {
		tasks[i] = p.tasks(lastBranch)
	}
	jit.EmptyCache()
	runtime.GC()
	began := processTime()
	solver := solve.New(measuredOptions)
	defer solver.Close()
	for i, p := range paths {
		path := p.start(solver)
		for _, task := range tasks[i] {
			task.Effort = effort
			run.statuses = append(run.statuses, path.Solve(task).Status)
		}
	}
	run.Stats, run.cpu = solver.Stats(), processTime()-began
	return run
}

// processTime is the CPU time of all threads, the garbage collector's too.
func processTime() time.Duration { return clockTime(unix.CLOCK_PROCESS_CPUTIME_ID) }

func clockTime(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // the clocks of this process and its threads always exist
	return time.Duration(now.Nano())
}

// threadScaling returns the tasks a second of two threads over those of one, in elapsed time.
// The threads solve the same tasks on graphs of their own, and share the code cache.
// If all tasks take longer than a trial, both solve an even selection.
func threadScaling(first, second []*recordedPath, whole time.Duration) float64 {
	const trial = 300 * time.Millisecond
	stride := 1 + int(whole/trial)
	rate := func(sets ...[]*recordedPath) float64 {
		var group sync.WaitGroup
		rates, began := make([]float64, 2), time.Now()
		for i, paths := range sets {
			group.Go(func() {
				solver := solve.New(measuredOptions)
				defer solver.Close()
				for time.Since(began) < trial {
					for _, p := range paths {
						path := p.start(solver)
						for k := 0; k < len(p.Tasks); k += stride {
							path.Solve(p.Tasks[k])
						}
					}
				}
				rates[i] = float64(solver.Stats().Tasks) / time.Since(began).Seconds()
			})
		}
		group.Wait()
		return rates[0] + rates[1]
	}
	var ratios []float64
	for range 3 {
		ratios = append(ratios, rate(first, second)/rate(first))
	}
	return figure.Median(ratios)
}

// laneRates enumerates two bytes of goals taken at even steps, on each back end.
func laneRates(paths []*recordedPath) (map[jit.Backend]float64, error) {
	const goalsPerPath, maxProblems = 40, 200
	var problems []search.Problem
	for _, p := range paths {
		for i := 0; i < len(p.Tasks) && len(problems) < maxProblems; i += 1 + len(p.Tasks)/goalsPerPath {
			problem := search.Problem{Graph: p.graph, Conditions: []expr.ID{p.Tasks[i].Goal}, Input: p.Seed}
			for _, offset := range p.graph.Bytes(p.Tasks[i].Goal) {
				if offset < len(p.Seed) {
					problem.Free = append(problem.Free, search.Byte{Offset: uint32(offset)})
				}
			}
			problems = append(problems, problem)
		}
	}
	rates := map[jit.Backend]float64{}
	for _, backend := range jit.Available() {
		if slices.Contains([]jit.Backend{jit.Scalar, jit.AVX2, jit.AVX512}, backend) {
			var err error
			if rates[backend], err = search.Measure(problems, backend); err != nil {
				return nil, err
			}
		}
	}
	return rates, nil
}

// flipShare returns the share of answers to nested tasks that take the wanted side when replayed.
func (b *solverBench) flipShare(ctx context.Context, target suite.Target) (share float64, err error) {
	program, programErr := b.Program(ctx, target, suite.WithLurcher)
	seeds, seedErr := b.Seeds(ctx, target)
	lurcher, lurcherErr := b.Lurcher(ctx)
	if err := errors.Join(programErr, seedErr, lurcherErr); err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "lurcher-bench")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	process.Progress("replaying answers of %s", target.Name)
	args := slices.Concat([]string{"solve", "--json", "--solver", "fast", "--sample", strconv.Itoa(b.replays), "-i", seeds, "-o", dir, "--", program}, target.Args)
	text, err := process.Output(exec.CommandContext(ctx, lurcher, args...))
	if err != nil {
		return 0, err
	}
	var totals struct{ Sat, Flipped float64 }
	err = json.Unmarshal(text, &totals)
	return totals.Flipped / totals.Sat, err
}
