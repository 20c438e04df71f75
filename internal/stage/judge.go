package stage

import (
	"slices"

	"lurcher/internal/argv"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/feedback"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// Origin is where an input came from, as a finding's found_by spells it.
type Origin string

// The origins.
const (
	FromSeed     Origin = "seed"
	FromMutation Origin = "mutation"
	FromSolver   Origin = "solver"
	FromImport   Origin = "import"
)

// Yield is the part of the totals that an origin counts towards. Seeds and imports count towards none.
func (o Origin) Yield(totals *store.Stats) *store.Yield {
	switch o {
	case FromMutation:
		return &totals.Mutation
	case FromSolver:
		return &totals.Solving
	default:
		return new(store.Yield)
	}
}

// What a job gains by its finds. An input with several new edges counts little
// more than one with one, since the rest is luck.
const (
	gainEntry    = 0.03
	gainNewEdge  = 1
	gainEachEdge = 0.1
	gainFinding  = 12
	// A finding of low severity, such as a harmless wrap, is only a lead towards a bug.
	gainLead = 2
)

// try runs an input and judges it. see, which may be nil, sees the run first.
func (w *Worker) try(input []byte, from Origin, see func(*execute.Run)) (*corpus.Entry, error) {
	run, err := w.Fuzzer.Run(input)
	if err != nil {
		return nil, err
	}
	if see != nil {
		see(run)
	}
	return w.judge(input, run, from)
}

// judge acts on a run: a failure goes to the stages that listen, and news to the
// corpus. It returns the input's entry if it was kept, and may run it again.
func (w *Worker) judge(input []byte, run *execute.Run, from Origin) (*corpus.Entry, error) {
	if run.Status != execute.Exited {
		return nil, w.fail(input, run, from)
	}
	if run.Novelty == 0 {
		return nil, nil
	}
	if err := w.confirmChecks(input, run, from); err != nil {
		return nil, err
	}
	if _, tail := argv.Cut(input); tail != nil {
		return w.admitNeeded(input, run, from)
	}
	return w.admit(input, run, from, false)
}

func (w *Worker) fail(input []byte, run *execute.Run, from Origin) error {
	w.countFailure(run)
	for _, listen := range w.session.onFailure {
		if err := listen(w, run, suspect{input: input, from: from, outcome: run.Outcome}); err != nil {
			return err
		}
	}
	return nil
}

// probe runs an input to measure it. Even so, a crash or a suspicion counts.
func (w *Worker) probe(input []byte, from Origin) (*execute.Run, error) {
	run, err := w.Fuzzer.Run(input)
	switch {
	case err != nil:
	case run.Status == execute.Crashed:
		err = w.fail(input, run, from)
	case len(w.session.suspicions.open(run)) > 0:
		_, err = w.examine(input, run, from)
	}
	return run, err
}

func (w *Worker) countFailure(run *execute.Run) {
	switch run.Status {
	case execute.Crashed:
		w.session.Count(func(totals *store.Stats) { totals.Crashes++ })
	case execute.TimedOut:
		w.session.Count(func(totals *store.Stats) { totals.Timeouts++ })
	default:
	}
}

// openFailures lists the failed checks of a run that are a reason to replay it.
func (w *Worker) openFailures(run *execute.Run) []execute.Hit {
	return slices.DeleteFunc(slices.Clone(run.Failed), func(hit execute.Hit) bool { return w.session.isSettled(hit.Check) })
}

// needsReplay tells whether a run has a failed check or a suspicion that is not settled.
func (w *Worker) needsReplay(run *execute.Run) bool {
	return len(w.openFailures(run))+len(w.session.suspicions.open(run)) > 0
}

func (w *Worker) confirmChecks(input []byte, run *execute.Run, from Origin) (err error) {
	if w.needsReplay(run) {
		_, err = w.examine(input, run, from)
	}
	return err
}

// admit runs an input a second time, to tell which of its features are stable, and
// adds it to the corpus if they are still news, or regardless.
func (w *Worker) admit(input []byte, run *execute.Run, from Origin, regardless bool) (*corpus.Entry, error) {
	if run.Rejected {
		w.dismiss(run)
		return nil, nil
	}
	s := w.session
	input = s.Target.Tidy(input)
	features, cost := s.features.Features(run), run.Duration
	again := features
	if run.Novelty != 0 && run.Status == execute.Exited {
		second, err := w.probe(input, from)
		if err != nil {
			return nil, err
		}
		if second.Status == execute.Exited {
			again, cost = s.features.Features(second), min(cost, second.Duration)
		}
	}
	news := s.features.Add(features, again)
	if w.prepare(w.limit); !news && !regardless {
		return nil, nil
	}
	sites, fresh := feedback.Sites(features), 0
	for _, site := range sites {
		if int(site) < len(s.Target.Build.Edges) && s.Engine.Frontier.Cover(program.EdgeID(site)) {
			fresh++
		}
	}
	entry, err := s.Corpus.Add(input, sites, cost, fresh > 0)
	if entry == nil {
		return nil, err
	}
	w.credit(from, fresh)
	return entry, s.announce(entry, input, from)
}

// admitNear adds the holder of a record to the corpus. That is no find, and gains nothing.
func (w *Worker) admitNear(input []byte) error {
	s := w.session
	run, err := w.probe(input, FromMutation)
	if err != nil || run.Status != execute.Exited {
		return err
	}
	entry, err := s.Corpus.AddNear(input, feedback.Sites(s.features.Features(run)), run.Duration)
	if entry == nil {
		return err
	}
	s.Count(func(totals *store.Stats) { totals.Mutation.Inputs++ })
	return s.announce(entry, input, FromMutation)
}

func (s *Session) announce(entry *corpus.Entry, input []byte, from Origin) error {
	for _, listen := range s.onEntry {
		if err := listen(entry, input, from); err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) credit(from Origin, freshEdges int) {
	if w.gain += gainEntry; freshEdges > 0 {
		w.gain += gainNewEdge + gainEachEdge*float64(freshEdges)
		w.session.plateau.cover(freshEdges)
	}
	w.session.Count(func(totals *store.Stats) {
		from.Yield(totals).Inputs++
		from.Yield(totals).Edges += freshEdges
	})
	if from == FromMutation {
		w.session.lastFind.Store(int64(w.session.Age()))
	}
}

// examine replays an input on the sanitize program. run, if not nil, is its run on the
// fuzz program, and the worker's latest.
func (w *Worker) examine(input []byte, run *execute.Run, from Origin) (triage.Result, error) {
	replay := w.forTriage(suspect{input: input, from: from})
	if run != nil {
		replay.Outcome, replay.Failed, replay.History = run.Outcome, w.openFailures(run), w.Fuzzer.History
		replay.Suspicions, replay.BadAccesses = w.session.suspicions.open(run), run.BadAccesses()
	}
	return w.replay(w.Examiner.Examine, replay)
}

// replay has triage examine a suspect in one of its ways, and acts on the result.
func (w *Worker) replay(examine func(triage.Suspect) (triage.Result, error), replay triage.Suspect) (triage.Result, error) {
	result, err := examine(replay)
	for _, found := range result.Findings {
		if found.Severity == program.Low {
			w.gain += gainLead
		} else {
			w.gain += gainFinding
		}
	}
	if result.Slow {
		w.session.confirmHangLater(newSuspect(replay.Input, Origin(replay.FoundBy), replay.Outcome))
	}
	w.session.suspicions.replayed(replay, result)
	for _, hit := range replay.Failed {
		if w.session.Engine.IsOpen(hit.Check) {
			w.session.unconfirmed[hit.Check].Add(1)
		}
	}
	return result, err
}

func (w *Worker) forTriage(s suspect) triage.Suspect {
	guess := s.from == FromMutation || s.from == FromSolver
	return triage.Suspect{Input: s.input, FoundBy: string(s.from), Seconds: w.session.Age().Seconds(), Outcome: s.outcome, BadAccesses: s.badAccesses, Guess: guess}
}
