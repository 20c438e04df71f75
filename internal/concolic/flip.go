package concolic

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/seeds"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// flipTraceSlowdown is how many of the target's time-outs a trace may take.
const flipTraceSlowdown = 20

// FlipConfig describes one pass of Flip.
type FlipConfig struct {
	Folder *store.Folder
	Target execute.Target
	Seeds  []string
	Solver solve.Options
	// LastBranch solves each goal without the conditions before it.
	LastBranch bool
	// Sample, unless 0, is how many of each seed's goals are solved, chosen at random.
	Sample int
	// Note hears what the user should know.
	Note func(string)
}

// FlipResult is the totals of a pass.
type FlipResult struct {
	store.SolverStats
	// SolverCPUSeconds counts building the expressions, slicing, compiling and Z3.
	SolverCPUSeconds float64 `json:"solver_cpu_seconds"`
	// Loosened is the number of answers that move an address or a size that the trace took as fixed.
	Loosened uint64 `json:"loosened"`
	// Written is the number of answers that were new to the corpus.
	Written int `json:"written"`
	// Rungs tells, by name, what each rung of the ladder settled.
	Rungs map[string]RungResult `json:"rungs"`
}

// RungResult is the work of one rung of the ladder.
type RungResult struct {
	Sat     uint64  `json:"sat"`
	Unsat   uint64  `json:"unsat"`
	Seconds float64 `json:"seconds"`
}

// flipper holds two tracers, since a seed's trace must outlive its answers' traces.
type flipper struct {
	FlipConfig
	tracer, replayer *trace.Tracer
	fuzzer           *execute.Fuzzer
	solver           *solve.Solver
	search           Search
	covered          map[program.EdgeID]bool
	cpu, replayLimit time.Duration
	result           FlipResult
}

// Flip solves once for every other side of every symbolic branch along the seeds,
// on one core, and puts the answers in the folder's corpus. If ctx ends first, it
// returns the totals so far.
func Flip(ctx context.Context, config FlipConfig) (_ FlipResult, err error) {
	f := &flipper{FlipConfig: config, solver: solve.New(config.Solver), covered: make(map[program.EdgeID]bool)}
	f.search.Task.LastBranch = f.LastBranch
	defer f.solver.Close()
	if f.tracer, err = trace.Start(f.Target, trace.Thorough()); err != nil {
		return f.result, err
	}
	defer func() { err = errors.Join(err, f.tracer.Close()) }()
	if f.replayer, err = trace.Start(f.Target, trace.Thorough()); err != nil {
		return f.result, err
	}
	defer func() { err = errors.Join(err, f.replayer.Close()) }()
	if f.fuzzer, err = execute.StartFuzzer(f.Target); err != nil {
		return f.result, err
	}
	defer func() { err = errors.Join(err, f.fuzzer.Close()) }()

	summary, err := seeds.WalkFor(f.Target, f.Seeds, func(name string, seed []byte) error { return f.flipAlong(ctx, name, seed) })
	if err != nil && ctx.Err() == nil {
		return f.result, err
	}
	if skipped := summary.Skipped(); skipped != "" {
		f.Note(skipped)
	}
	if err := f.solver.Err(); err != nil {
		if config.Solver.Solver == solve.Z3 {
			return f.result, err
		}
		f.Note("solved without Z3: " + err.Error())
	}
	f.result.Add(f.search.Totals)
	stats := f.solver.Stats()
	f.result.SolverCPUSeconds = (f.cpu + stats.Z3CPU).Seconds()
	f.result.Loosened = stats.Loosened
	f.result.Rungs = make(map[string]RungResult)
	for rung, work := range stats.Rungs {
		f.result.Rungs[solve.Rung(rung).String()] = RungResult{work.Sat, work.Unsat, work.Time.Seconds()}
	}
	return f.result, f.saveStats()
}

func (f *flipper) flipAlong(ctx context.Context, name string, seed []byte) error {
	started := time.Now()
	traced, err := f.tracer.Run(seed, flipTraceSlowdown*f.Target.Timeout)
	if err != nil {
		return err
	}
	f.result.Traces++
	f.replayLimit = f.Target.Timeout + 2*time.Since(started)
	if cause := traced.Diagnose(); cause != "" {
		f.Note(name + ": no branch depends on the input: " + cause)
	}
	// The clock stops for the replays.
	began, path := processTime(), NewPath(f.solver, traced)
	for answer := range f.search.Answers(ctx, path, f.goals(path)) {
		f.cpu += processTime() - began
		if err := f.replay(answer.Input, traced, answer.Goal); err != nil {
			return err
		}
		began = processTime()
	}
	f.cpu += processTime() - began
	return ctx.Err()
}

// goals lists the sides to solve for, in order.
func (f *flipper) goals(path *Path) []Goal {
	goals := path.Goals(math.MaxInt, func(_ int, event trace.Event) bool { return event.Kind == trace.Branch })
	if f.Sample == 0 {
		return goals
	}
	random, sample := rand.New(rand.NewPCG(f.Solver.Seed, 0)), goals[:0]
	for i, goal := range goals {
		if random.IntN(len(goals)-i) < f.Sample-len(sample) {
			sample = append(sample, goal)
		}
	}
	return sample
}

// replay saves an answer, and counts it as flipped if its own trace takes the
// wanted side at the same visit to the same branch.
func (f *flipper) replay(answer []byte, traced *trace.Trace, goal Goal) error {
	_, added, err := f.Folder.AddInput(answer)
	if err != nil {
		return err
	}
	if added {
		f.result.Written++
		run, err := f.fuzzer.Run(answer)
		if err != nil {
			return err
		}
		for count := range run.Taken() {
			f.covered[count.Edge] = true
		}
	}
	again, err := f.replayer.Run(answer, f.replayLimit)
	if err != nil {
		return err
	}
	event := traced.Events[goal.Event]
	_, before := distinctVisits(traced, traced.Events[:goal.Event+1], event.ID)
	visits, _ := distinctVisits(again, again.Events, event.ID)
	if at := slices.Index(before, traced.Side(event, 0)); at < len(visits) && visits[at].Taken == goal.Side {
		f.result.Flipped++
	}
	return nil
}

// distinctVisits returns the visits to a branch, and their conditions, without those
// that repeat a condition. A trace leaves out most repeats, but which depends on addresses.
func distinctVisits(traced *trace.Trace, events []trace.Event, branch uint32) (visits []trace.Event, conds []expr.ID) {
	seen := make(map[expr.ID]bool)
	for _, e := range events {
		if e.Kind != trace.Branch || e.ID != branch {
			continue
		}
		if cond := traced.Side(e, 0); !seen[cond] {
			seen[cond], visits, conds = true, append(visits, e), append(conds, cond)
		}
	}
	return visits, conds
}

func (f *flipper) saveStats() error {
	stats, err := f.Folder.LoadStats()
	if err != nil {
		return err
	}
	stats.Execs += f.fuzzer.Runs()
	stats.Corpus += f.result.Written
	stats.Edges, stats.EdgesTotal = max(stats.Edges, len(f.covered)), len(f.Target.Build.Edges)-1
	stats.Solver.Add(f.result.SolverStats)
	return errors.Join(f.Folder.SaveManifest(f.Target.Build), f.Folder.SaveStats(stats))
}

// processTime is the CPU time of all our threads, the garbage collector's too.
func processTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // this clock always exists
	return time.Duration(now.Nano())
}
