package stage

import (
	"context"
	"math"
	"slices"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/corpus"
	"lurcher/internal/directed"
	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// directedStages are those that a session which aims at changed code has besides the usual.
func (s *Session) directedStages(solving *solving) []Stage {
	if s.Directed == nil {
		return nil
	}
	s.leads = newLeads(s)
	near, far := &lateSeeds{session: s, near: true}, &lateSeeds{session: s}
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, _ []byte, from Origin) error {
		if _, waits := s.lateSeeds.LoadAndDelete(entry.Hash); !waits || from != FromSeed {
			return nil
		}
		if slices.ContainsFunc(s.leads.edgesOf(entry), func(edge uint32) bool { return s.Directed.Reaches(program.EdgeID(edge)) }) {
			s.seedsLeft.Add(1)
			near.waiting.push(entry)
		} else {
			far.waiting.push(entry)
		}
		return nil
	})
	return []Stage{&directedSolving{solving}, near, far}
}

// directedSolving traces the entries that have a lead, and solves only for the goals in changed
// code, on the way to it and behind it. So it gets through many entries in little time.
type directedSolving struct{ solving *solving }

// Budget does not depend on the yield, which knows nothing of what the user has asked for.
func (*directedSolving) Budget() schedule.Budget { return schedule.Budget{Part: 1.5} }

func (d *directedSolving) Ready() bool {
	s := d.solving.session
	return !s.NoSolve && !s.leads.exhausted.Load()
}

func (d *directedSolving) Run(ctx context.Context, w *Worker) error {
	s, began := d.solving.session, time.Now()
	lead, entry, ahead := s.leads.nextTrace(w.random)
	if lead == nil {
		return nil
	}
	contents := w.load(entry)
	if contents == nil {
		return nil
	}
	defer s.Count(func(totals *store.Stats) { totals.Solving.Seconds += time.Since(began).Seconds() })
	w.prepare(max(s.usualLimit, 4*entry.Cost()))
	traced, err := d.solving.trace(ctx, w, contents.Data, schedule.Thorough, max(schedule.TraceLimit(0, schedule.Quick), 20*entry.Cost()))
	if err != nil {
		return err
	}
	path, hadGoals := concolic.NewPath(d.solving.workers[w.id].solver, traced), false
	for _, pass := range []struct {
		nearness directed.Nearness
		depth    schedule.Depth
	}{{directed.Changed, schedule.Thorough}, {directed.Behind, schedule.Quick}} {
		job := &concolic.Job{Job: &schedule.Job{Entry: entry, Depth: pass.depth}, Path: path, Runner: answers{w}, Terms: s.Share.Terms()}
		job.Only = func(event trace.Event) bool { return d.nearness(traced, event, ahead) == pass.nearness }
		if !slices.ContainsFunc(traced.Events, job.Only) {
			continue
		}
		hadGoals = true
		hints, err := s.Engine.Solve(ctx, job)
		if err != nil || ctx.Err() != nil {
			return err
		}
		if s.Engine.Book(job, nil); pass.nearness == directed.Changed {
			s.Corpus.AddHints(entry, len(contents.Data), hints)
		}
	}
	s.leads.book(lead, hadGoals, w.gain >= gainNewEdge)
	return nil
}

// nearness counts a branch that leads on towards the changes as changed. What a model of
// a library function does is put down to the code that called it.
func (d *directedSolving) nearness(traced *trace.Trace, event trace.Event, ahead map[program.EdgeID]bool) directed.Nearness {
	target, manifest := d.solving.session.Directed, d.solving.session.Target.Build.Manifest
	var block program.BlockID
	switch event.Kind {
	case trace.Check:
		return target.Check(program.CheckID(event.ID))
	case trace.Branch:
		branch := &manifest.Branches[event.ID]
		if block = branch.Block; slices.ContainsFunc(branch.Sides, func(side program.EdgeID) bool { return ahead[side] }) {
			return directed.Changed
		}
	default:
		block = manifest.Sites[event.ID].Block
	}
	if nearness, ok := target.Block(block); ok {
		return nearness
	}
	for _, site := range traced.CallSites(event.Context) {
		block = manifest.Sites[site].Block
		if nearness, ok := target.Block(block); ok {
			// The comparison that a branch tests may be made in the model, as for strcmp.
			if slices.ContainsFunc(manifest.Blocks[block].Succs, func(next program.BlockID) bool { return ahead[manifest.Blocks[next].Edge] }) {
				return directed.Changed
			}
			return nearness
		}
	}
	return directed.Elsewhere
}

// lateSeeds gives the sanitize and uninit programs the seeds that a directed session has
// so far run only on the fuzz program. Those that are near reach changed code, and must all be run.
type lateSeeds struct {
	session *Session
	near    bool
	waiting queue[*corpus.Entry]
}

// postpones reports whether a seed that is about to join the corpus can wait for its dearer runs.
func (g *seeding) postpones(w *Worker, next seed, run *execute.Run) bool {
	if g.Directed == nil || run.Status != execute.Exited || run.Rejected || w.needsReplay(run) || !g.keeps(next) {
		return false
	}
	g.lateSeeds.Store(next.hash, true)
	return true
}

// SeedsLeft reports whether a seed that reaches changed code has yet to run on the sanitize program.
func (s *Session) SeedsLeft() bool { return s.seedsLeft.Load() > 0 }

func (l *lateSeeds) Budget() schedule.Budget {
	if l.near {
		return schedule.Budget{Part: 0.3}
	}
	return schedule.Budget{Part: 0.02}
}

func (l *lateSeeds) Ready() bool { return l.waiting.len() > 0 }

func (l *lateSeeds) Run(_ context.Context, w *Worker) error {
	s := l.session
	entry, ok := l.waiting.oldest()
	if !ok {
		return nil
	}
	// The folder has the input as it was given, before trimming.
	if input, err := s.Folder.Input(entry.Hash); err != nil {
		w.noteGone(err)
	} else {
		result, err := w.examine(input, nil, FromSeed)
		if err == nil {
			err = w.screenSeed(seed{input: input, hash: entry.Hash}, &execute.Run{Outcome: execute.Outcome{Duration: entry.Cost()}})
		}
		if err != nil {
			return err
		}
		if result.Passed {
			s.sanitized.Store(entry.Hash, true)
		}
	}
	if l.near {
		s.seedsLeft.Add(-1)
	}
	return nil
}

// Finish leaves the seeds that cannot feel the changes for the start of the next session.
func (l *lateSeeds) Finish(ctx context.Context, w *Worker) error {
	if !l.near {
		return nil
	}
	return drain(ctx, w, l, math.MaxInt64)
}
