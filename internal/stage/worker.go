package stage

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/feedback"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// Fuzzer is what stages need of an execute.Fuzzer.
type Fuzzer interface {
	feedback.Fuzzer
	Run(input []byte) (*execute.Run, error)
	RunBatch(visit func(*execute.Run) error) error
	Compares(input []byte) ([]execute.Compare, error)
	Diagnose(inputs [][]byte, timeout time.Duration) (*execute.Report, error)
	Measure(on bool)
	MarkNearest(execute.Reading)
	Focus(execute.Gauge)
	EndRests()
	SetTimeout(time.Duration)
	Runs() uint64
	Mode() (mode execute.Mode, reason string)
	History() [][]byte
	KeepWholeHistory()
	Interrupt()
	Close() error
}

// Batch is what stages need of an execute.Batch.
type Batch interface {
	Reset()
	Len() int
	Add(input []byte) bool
	AddCustom(input []byte, maxLen int, seed uint32) bool
	AddCrossed(input, donor []byte, maxLen int, seed uint32) bool
	Input(i int) []byte
	PathHash(i int) uint64
	Duration(i int) time.Duration
}

// Worker is one core's processes. It runs inputs for a stage, and passes on what they show.
type Worker struct {
	Fuzzer   Fuzzer
	Examiner *triage.Examiner

	session *Session
	id      int
	random  *rand.Rand
	batch   Batch
	// limit is the fuzzer's present time-out, and told how far it knows the features seen.
	limit time.Duration
	told  int
	// gain is the worth of what the present job has found, and counted the runs of earlier jobs.
	gain    float64
	counted uint64
}

// NewWorker makes the worker with an id below Options.Workers, which takes over the fuzzer.
func (s *Session) NewWorker(ctx context.Context, id int, fuzzer Fuzzer, batch Batch) (*Worker, error) {
	examiner, err := s.Registry.Start(ctx, s.Target)
	if err != nil {
		return nil, errors.Join(err, fuzzer.Close())
	}
	return &Worker{Fuzzer: fuzzer, Examiner: examiner, session: s, id: id, random: rand.New(rand.NewPCG(s.RandomSeed, uint64(id))), batch: batch}, nil
}

// Close ends the worker's processes.
func (w *Worker) Close() error { return errors.Join(w.Examiner.Close(), w.Fuzzer.Close()) }

// Book adds a finished job to the campaign's totals, and returns its gain.
func (w *Worker) Book(source schedule.Source, cost time.Duration) (gain float64) {
	from := [...]Origin{schedule.Mutation: FromMutation, schedule.Solving: FromSolver}[source]
	w.session.Count(func(totals *store.Stats) {
		totals.Execs += w.Fuzzer.Runs() - w.counted
		from.Yield(totals).Seconds += cost.Seconds()
	})
	gain, w.gain, w.counted = w.gain, 0, w.Fuzzer.Runs()
	return gain
}

// prepare tells the fuzz program what every worker has seen, and sets its time-out.
func (w *Worker) prepare(limit time.Duration) {
	s := w.session
	w.told, w.limit = s.features.Tell(w.Fuzzer, w.told), min(limit, s.Target.Timeout)
	w.Fuzzer.SetTimeout(w.limit)
	if s.Registry.Unrepeated() > 0 {
		w.Fuzzer.KeepWholeHistory()
	}
}

// load returns an entry's contents, or nil if its file has gone.
func (w *Worker) load(entry *corpus.Entry) *corpus.Contents {
	contents, err := w.session.Corpus.Load(entry)
	if err != nil {
		w.noteGone(err)
	}
	return contents
}

func (w *Worker) noteGone(err error) {
	w.session.NoteOnce("inputs that have gone from the corpus are left out", err.Error())
}
