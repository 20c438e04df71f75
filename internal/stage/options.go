package stage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
)

// extendEvery is how many turns pass between two of extend, whose own is far longer than the others'.
const extendEvery = 48

// options chooses the program's options. It takes turns at three jobs: the survey of what the
// program accepts, each accepted option on each input that reached new code, and random edits.
type options struct {
	session   *Session
	catalogue *argv.Catalogue
	// base is the input that the survey adds its probes to.
	base     atomic.Pointer[surveyBase]
	choosing sync.Mutex
	// fresh holds the inputs that are yet to get each option.
	fresh queue[[]byte]
	// reads holds, by path hash, whether the program reads its input on that path, and quitters
	// the opposite by entry.
	reads, quitters sync.Map
	turns           atomic.Uint64
	mutators        []*mutate.Mutator
}

type surveyBase struct {
	input []byte
	cost  time.Duration
	reads bool
}

func newOptions(s *Session) Stage {
	o := &options{session: s}
	if !s.Target.HasOptions() || s.SeedsOnly {
		return o
	}
	o.catalogue, o.mutators = argv.NewCatalogue(s.Target.Build.CommandLine), make([]*mutate.Mutator, s.Workers)
	s.options = o
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, input []byte, from Origin) error {
		if entry.NewEdge || from == FromSeed && bytes.Equal(input, argv.File(input)) {
			o.offer(input)
		}
		return nil
	})
	return o
}

// offer queues an input to be tried with each option. A nil stage does nothing.
func (o *options) offer(input []byte) {
	const most = 1024
	if o != nil && hasRoom(&o.fresh, input, most) {
		o.fresh.push(slices.Clone(input))
	}
}

// Budget is a fixed share: most bugs of options lie in their combinations, which show no new edge.
func (*options) Budget() schedule.Budget { return schedule.Budget{Part: 0.8} }

func (o *options) Ready() bool {
	return o.catalogue != nil && (!o.session.NoMutate || o.catalogue.Surveying() || o.fresh.len() > 0)
}

func (o *options) Run(ctx context.Context, w *Worker) error {
	turn, noMutate, began := o.turns.Add(1), o.session.NoMutate, time.Now()
	defer o.session.Count(func(totals *store.Stats) { totals.Mutation.Seconds += time.Since(began).Seconds() })
	switch {
	case o.catalogue.Surveying() && (noMutate || turn%4 > 0):
		return o.survey(ctx, w)
	case noMutate || turn%extendEvery == 1 && o.fresh.len() > 0:
		return o.extend(ctx, w)
	}
	return o.mutate(ctx, w)
}

// readsInput tells whether a run that has exited got as far as reading its file.
func (o *options) readsInput(w *Worker, input []byte, path uint64) (bool, error) {
	if known, ok := o.reads.Load(path); ok {
		return known.(bool), nil
	}
	report, err := w.Fuzzer.Diagnose([][]byte{input}, 0)
	if err != nil {
		return false, err
	}
	o.reads.Store(path, report.InputRead)
	return report.InputRead, nil
}

// try runs and judges an input, and tells what the program made of it.
func (o *options) try(w *Worker, input []byte) (result argv.Result, err error) {
	input, exited := o.session.Target.Tidy(input), false
	_, err = w.try(input, FromMutation, func(run *execute.Run) {
		exited, result.Edges = run.Status == execute.Exited, len(run.Counters)-bytes.Count(run.Counters, []byte{0})
		result.Path, result.Succeeds = run.PathHash, exited && run.ExitCode == 0
	})
	if err == nil && exited {
		result.Reads, err = o.readsInput(w, input, result.Path)
	}
	return result, err
}

// quits tells whether the program ends before it reads an entry's file, so that no change
// of that can matter. A nil stage says no.
func (o *options) quits(w *Worker, p *parent) (bool, error) {
	if o == nil {
		return false, nil
	}
	if known, ok := o.quitters.Load(p.Entry); ok {
		return known.(bool), nil
	}
	run, err := w.probe(p.Data, FromMutation)
	reads := true
	if err == nil && run.Status == execute.Exited {
		reads, err = o.readsInput(w, p.Data, run.PathHash)
	}
	if err != nil {
		return false, err
	}
	o.quitters.Store(p.Entry, !reads)
	if reads {
		o.noteReader(p.Data, p.Cost())
	}
	return !reads, nil
}

// noteReader learns from an input that the program reads. If it needs an option to do so, the survey has learnt nothing yet.
func (o *options) noteReader(input []byte, cost time.Duration) {
	o.catalogue.Adopt(argv.Words(input))
	if base := o.base.Load(); base != nil && !base.reads && o.base.CompareAndSwap(base, &surveyBase{input, cost, true}) {
		o.catalogue.Restart()
	}
}

// chooseBase takes the entry that gets furthest of those that are not slow, and without its options if it needs none.
func (o *options) chooseBase(w *Worker) (*surveyBase, error) {
	o.choosing.Lock()
	defer o.choosing.Unlock()
	if base := o.base.Load(); base != nil {
		return base, nil
	}
	entries := slices.SortedStableFunc(slices.Values(o.session.Corpus.Entries()), func(a, b *corpus.Entry) int { return cmp.Compare(a.Cost(), b.Cost()) })
	entry := slices.MaxFunc(entries[:(3*len(entries)+3)/4], func(a, b *corpus.Entry) int { return cmp.Compare(len(a.Sites()), len(b.Sites())) })
	base := &surveyBase{cost: entry.Cost()}
	if contents := w.load(entry); contents != nil {
		w.prepare(o.session.Target.Timeout)
		for _, input := range [][]byte{contents.Data, argv.File(contents.Data)} {
			if result, err := o.try(w, input); err != nil {
				return nil, err
			} else if result.Reads || !base.reads {
				base.input, base.reads = input, result.Reads
			}
		}
	}
	o.base.Store(base)
	return base, nil
}

func (o *options) survey(ctx context.Context, w *Worker) error {
	base, err := o.chooseBase(w)
	if err != nil {
		return err
	}
	file, words := argv.Split(base.input)
	w.prepare(max(o.session.usualLimit, slowFactor*base.cost))
	for deadline := time.Now().Add(corpus.RoundTime); ctx.Err() == nil && time.Now().Before(deadline) && o.base.Load() == base; {
		probe, ok := o.catalogue.Probe()
		if !ok {
			break
		}
		if err := o.runProbe(w, probe, file, words, base); err != nil {
			return err
		}
	}
	if found, accepted := o.catalogue.Count(); !o.catalogue.Surveying() && accepted == 0 {
		o.session.NoteOnce(fmt.Sprintf("the program reads its input with none of the %d options that were found in it", found),
			"put @options where it expects options, and give those that it cannot do without yourself")
	}
	return nil
}

func (o *options) runProbe(w *Worker, probe argv.Probe, file []byte, words []string, base *surveyBase) error {
	input := o.session.Target.Tidy(argv.Join(file, argv.With(words, probe.Words)))
	result, err := o.try(w, input)
	if err == nil && probe.Decoy != nil {
		var run *execute.Run
		if run, err = w.probe(o.session.Target.Tidy(argv.Join(file, argv.With(words, probe.Decoy))), FromMutation); err == nil {
			result.DecoyPath = run.PathHash
		}
	}
	if err != nil {
		return err
	}
	// A library may parse the value, and then no new edge gets it traced.
	if o.catalogue.Learn(probe, result) {
		o.traceLater(input)
	}
	if result.Reads && !base.reads {
		o.noteReader(input, o.session.usualLimit/slowFactor)
	}
	return nil
}

func (o *options) traceLater(input []byte) {
	if s := o.session; !s.NoSolve {
		s.Engine.Queue.AddStone(input, &schedule.Job{}, schedule.Goal{Event: -1, Last: true}, true)
	}
}

// extend tries an input with each option that it lacks. A value that is only used deep in the program
// shows no new edge until it is right, so the solver gets the input with as many values as leave its path whole.
func (o *options) extend(ctx context.Context, w *Worker) error {
	input, ok := o.fresh.newest()
	if !ok {
		return nil
	}
	w.prepare(o.session.usualLimit)
	result, err := o.try(w, input)
	if err != nil {
		return err
	}
	if result.Reads {
		o.noteReader(input, o.session.usualLimit/slowFactor)
	} else if len(argv.Words(input)) > 0 && o.base.Load() != nil && o.base.Load().reads {
		return nil
	}
	file, words := argv.Split(input)
	flags, valued := o.catalogue.Absent(w.random, words)
	w.random.Shuffle(len(valued), func(i, j int) { valued[i], valued[j] = valued[j], valued[i] })
	all, deadline := words, time.Now().Add(onceTime)
	for i, form := range slices.Concat(valued, flags) {
		if ctx.Err() != nil || time.Now().After(deadline) && !o.session.NoMutate {
			break
		}
		if _, err := o.try(w, argv.Join(file, argv.With(words, form))); err != nil {
			return err
		}
		if i < len(valued) && len(all) < mostTracedWords {
			if wider, err := o.try(w, argv.Join(file, argv.With(all, form))); err != nil {
				return err
			} else if wider.Reads && wider.Edges >= result.Edges {
				all = argv.With(all, form)
			}
		}
	}
	if len(all) > len(words) {
		o.traceLater(o.session.Target.Tidy(argv.Join(file, all)))
	}
	return nil
}

// mostTracedWords leaves room in an input for the options that mutation adds.
const mostTracedWords = 32

// pickParent mostly passes over entries that end the program early, but a parser of options has bugs too.
func (o *options) pickParent(w *Worker) (p *parent, err error) {
	const tries = 4
	for try, quits := 0, true; try < tries && quits && err == nil; try++ {
		if p = w.newParent(o.session.Corpus.Pick(w.random)); p != nil {
			quits, err = o.quits(w, p)
		}
	}
	return p, err
}

// mutate edits an entry's options at random, and more often than not takes another file as well.
func (o *options) mutate(ctx context.Context, w *Worker) error {
	s := o.session
	p, err := o.pickParent(w)
	if p == nil || err != nil {
		return err
	}
	if o.mutators[w.id] == nil {
		o.mutators[w.id] = mutate.New(w.random.Uint64(), s.Dictionary)
	}
	file, words := argv.Split(p.Data)
	maxLen := min(s.MaxLen, len(file)+len(file)/4+64)
	var buffer []byte
	for deadline := time.Now().Add(corpus.RoundTime); ctx.Err() == nil && time.Now().Before(deadline); {
		w.batch.Reset()
		for added, size := true, p.batchSize(); added && w.batch.Len() < size; {
			donorFile, donorWords := argv.Split(s.Corpus.Donor(w.random))
			switch choice := w.random.IntN(16); {
			case choice < 5:
				buffer = o.mutators[w.id].Havoc(buffer, file, donorFile, &p.Hints, maxLen)
			case choice < 10 && donorFile != nil:
				buffer = append(buffer[:0], donorFile...)
			default:
				buffer = append(buffer[:0], file...)
			}
			buffer = argv.Append(buffer, o.catalogue.Mutate(w.random, words, donorWords))
			added = w.batch.Add(buffer)
		}
		if err := w.runBatch(p, nil); err != nil {
			return err
		}
	}
	for _, listen := range s.onRound {
		listen(w)
	}
	return nil
}

// admitNeeded is admit for an input with options. Each entry keeps only those that its news needs.
func (w *Worker) admitNeeded(input []byte, run *execute.Run, from Origin) (first *corpus.Entry, err error) {
	// Each option may have brought news of its own.
	const mostEntries = 8
	input = w.session.Target.Tidy(input)
	for range mostEntries {
		wanted := run.Novelty
		fewer, err := argv.Reduce(input, func(candidate []byte) (bool, error) {
			run, err := w.probe(candidate, from)
			return err == nil && run.Status == execute.Exited && run.Novelty&wanted == wanted, err
		})
		if err == nil {
			run, err = w.probe(fewer, from)
		}
		if err != nil || run.Status != execute.Exited {
			return first, err
		}
		if err := w.confirmChecks(fewer, run, from); err != nil {
			return first, err
		}
		entry, err := w.admit(fewer, run, from, false)
		if first = cmp.Or(first, entry); err != nil || len(fewer) == len(input) {
			return first, err
		}
		if run, err = w.probe(input, from); err != nil || run.Status != execute.Exited || run.Novelty == 0 {
			return first, err
		}
	}
	return first, nil
}
