package race

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/bench/cache"
	"lurcher/bench/fuzzer"
	"lurcher/bench/judge"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

// Race is the part of a plan that has no result yet.
type Race struct {
	builder *suite.Builder
	store   Store
	limit   time.Duration
	heats   []*heat
}

// heat is one trial of one entry.
type heat struct {
	Entry
	trial  int
	target suite.Target
	side   *fuzzer.Side
	dir    string

	runner *fuzzer.Runner
	judge  *judge.Judge
	result *Result // nil until it has run
}

func (h *heat) String() string     { return fmt.Sprintf("%s, trial %d, %s", h.Target, h.trial, h.Side) }
func (h *heat) inputsFile() string { return filepath.Join(h.dir, inputsName) }

// inputsName is the file that lists what a run kept.
const inputsName = "inputs.json"

// New lists what is left of a plan that was made from these targets and sides.
// Trials come outermost, so that a race cut short has run every target.
func New(b *suite.Builder, store Store, plan Plan, targets []suite.Target, sides []*fuzzer.Side) (*Race, error) {
	r := &Race{builder: b, store: store, limit: plan.Limit}
	for trial := 1; trial <= plan.Trials; trial++ {
		for i, e := range plan.Entries {
			if twin := slices.IndexFunc(plan.Entries, func(other Entry) bool { return other.Key == e.Key }); twin < i {
				if trial == 1 {
					process.Progress("%s: %s is the same as %s, and shares its results", e.Target, e.Side, plan.Entries[twin].Side)
				}
				continue
			}
			result, err := store.Load(e, trial)
			if err != nil {
				return nil, err
			}
			if result != nil && result.Verdict != nil {
				continue
			}
			h := &heat{
				Entry: e, trial: trial, dir: runFolder(b.Folder, e, trial),
				target: targets[slices.IndexFunc(targets, func(t suite.Target) bool { return t.Name == e.Target })],
				side:   sides[slices.Index(plan.Sides, e.Side)],
			}
			if cache.Exists(h.inputsFile()) {
				h.result = result
			}
			r.heats = append(r.heats, h)
		}
	}
	return r, nil
}

// Left is the number of runs that have no verdict.
func (r *Race) Left() int { return len(r.heats) }

// Build makes all that the runs need, so that no build takes time from one.
func (r *Race) Build(ctx context.Context, jobs int) error {
	byKey := map[string][]*heat{}
	for _, h := range r.heats {
		byKey[h.Key] = append(byKey[h.Key], h)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	// Taking one side at a time keeps two jobs from waiting for one target's judge.
	firsts := slices.DeleteFunc(slices.Clone(r.heats), func(h *heat) bool { return byKey[h.Key][0] != h })
	slices.SortStableFunc(firsts, func(a, b *heat) int { return strings.Compare(a.Side, b.Side) })
	for _, first := range firsts {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			scorer, err := judge.New(ctx, r.builder, first.target)
			if err != nil {
				return err
			}
			runner, err := first.side.Prepare(ctx, first.target)
			for _, h := range byKey[first.Key] {
				h.runner, h.judge = runner, scorer
			}
			return err
		})
	}
	return group.Wait()
}

// Run takes the built heats in rounds, of as many as the cores hold. A round is
// judged when all its fuzzers have stopped. A failed heat does not stop the
// others, and is run again when the race is resumed.
func (r *Race) Run(ctx context.Context, cores []int) error {
	for _, h := range r.heats {
		if h.side.Cores() > len(cores) {
			return fmt.Errorf("the side %q needs more than the %d cores here", h.Side, len(cores))
		}
	}
	var failures []error
	for len(r.heats) > 0 && ctx.Err() == nil {
		var round []*heat
		round, r.heats = nextRound(r.heats, len(cores))
		// Sides change cores from trial to trial, in case one core is slower.
		turn := round[0].trial % len(cores)
		free := slices.Concat(cores[turn:], cores[:turn])
		errs := make([]error, len(round))
		var group sync.WaitGroup
		for i, h := range round {
			own := free[:h.side.Cores()]
			free = free[len(own):]
			group.Go(func() { errs[i] = r.fuzz(ctx, h, own) })
		}
		group.Wait()
		for i, h := range round {
			if errs[i] == nil {
				group.Go(func() { errs[i] = r.score(ctx, h) })
			}
		}
		group.Wait()
		for i, err := range errs {
			if err != nil && ctx.Err() == nil {
				process.Progress("%s failed: %v", round[i], err)
				failures = append(failures, fmt.Errorf("%s failed", round[i]))
			}
		}
	}
	if ctx.Err() != nil {
		failures = append(failures, errors.New("stopped: the same command resumes"))
	}
	return errors.Join(failures...)
}

// nextRound takes the earliest heats that fit on the cores together.
func nextRound(heats []*heat, cores int) (round, rest []*heat) {
	for _, h := range heats {
		if h.side.Cores() <= cores {
			cores -= h.side.Cores()
			round = append(round, h)
		} else {
			rest = append(rest, h)
		}
	}
	return round, rest
}

func (r *Race) fuzz(ctx context.Context, h *heat, cores []int) error {
	if h.result != nil {
		return nil
	}
	process.Progress("%s on cores %v (%d runs wait)", h, cores, len(r.heats))
	outcome, kept, err := h.runner.Run(ctx, h.dir, cores, r.limit)
	if err != nil {
		return err
	}
	if err := cache.SaveJSON(h.inputsFile(), kept); err != nil {
		return err
	}
	h.result = &Result{Outcome: outcome}
	return r.store.Save(h.Entry, h.trial, h.result)
}

func (r *Race) score(ctx context.Context, h *heat) error {
	var kept []judge.Input
	if err := cache.LoadJSON(h.inputsFile(), &kept); err != nil {
		return err
	}
	v, err := h.judge.Score(ctx, kept)
	if err != nil {
		return err
	}
	process.Progress("%s: %d bugs, %d branches; %d inputs judged in %.1f s", h, len(v.Bugs), v.Branches, v.Inputs, v.Seconds)
	h.result.Verdict = v
	return r.store.Save(h.Entry, h.trial, h.result)
}
