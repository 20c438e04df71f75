package stage

import (
	"context"
	"sync/atomic"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/schedule"
	"lurcher/internal/triage"
)

const (
	// A job gives a harness as many inputs as lately took screenTime, up to screenBytes.
	screenTime  = 10 * time.Millisecond
	screenBytes = 1 << 20
	// mostSamples bounds the waiting inputs that the corpus did not keep, and samplesOfBatch
	// how many of them one round of mutation adds.
	mostSamples, samplesOfBatch = 512, 64
)

// uninit runs inputs on the uninit program: each crash in new code, each entry, the latest
// first, and then samples of the rest.
type uninit struct {
	session *Session
	waitingEntries
	samples queue[suspect]
	// urgent are the crashes, and what an earlier job did not get to.
	urgent queue[hashed]
	// further is how many inputs a job takes after its first.
	further atomic.Int64
	// paths holds the path hashes that have been sampled, and crashEdges the edges of the crashes.
	paths, crashEdges marks
}

func newUninit(s *Session) Stage {
	u := &uninit{session: s, paths: newMarks(1 << 24), crashEdges: newMarks(len(s.Target.Build.Edges))}
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, input []byte, from Origin) error {
		if from != FromSeed {
			s.unscreened.Store(entry.Hash, true)
		}
		return u.listen(entry, input, from)
	})
	s.screenLater = func(input []byte, from Origin) { u.sample(input, from, 0) }
	s.onRound = append(s.onRound, u.sampleBatch)
	// An undefined pointer is likely to end the run, so that no entry shows it.
	s.onFailure = append(s.onFailure, func(_ *Worker, run *execute.Run, failed suspect) error {
		if run.Status == execute.Crashed && len(u.crashEdges.claim(run)) > 0 {
			u.urgent.push(hashed{suspect: newSuspect(failed.input, failed.from, failed.outcome)})
		}
		return nil
	})
	return u
}

func (u *uninit) sample(input []byte, from Origin, cost time.Duration) bool {
	room := hasRoom(&u.samples, input, mostSamples)
	if room {
		u.samples.push(newSuspect(input, from, execute.Outcome{Duration: cost}))
	}
	return room
}

// sampleBatch prefers new paths: one old edge may skip the write, and another make the read.
// With nothing else to do it takes any, since a shorter length need change no path.
func (u *uninit) sampleBatch(w *Worker) {
	idle := !u.Ready()
	for i, taken := 0, 0; i < w.batch.Len() && taken < samplesOfBatch; i++ {
		hash, cost := w.batch.PathHash(i), w.batch.Duration(i)
		if hash == 0 || cost >= w.limit || u.paths.has(hash) && (!idle || i >= samplesOfBatch/2) {
			continue
		}
		if !u.sample(w.batch.Input(i), FromMutation, cost) {
			return
		}
		u.paths.add(hash)
		taken++
	}
}

func (*uninit) Budget() schedule.Budget { return schedule.Budget{Part: 0.03} }

func (u *uninit) Ready() bool {
	return u.urgent.len()+u.len()+u.samples.len() > 0 && u.session.Registry.Screens()
}

func (u *uninit) Run(_ context.Context, w *Worker) error {
	var taken []hashed
	var suspects []triage.Suspect
	for size := 0; len(taken) <= int(u.further.Load()) && size < screenBytes; {
		next, ok := u.take(w)
		if !ok {
			break
		}
		taken, suspects, size = append(taken, next), append(suspects, w.forTriage(next.suspect)), size+len(next.input)
	}
	if len(taken) == 0 {
		return nil
	}
	began := time.Now()
	done, err := w.screen(suspects...)
	if err != nil || !u.session.Registry.Screens() {
		return err
	}
	if u.session.Target.Build.Harness {
		u.further.Store(min(int64(done)*int64(screenTime)/int64(time.Since(began)), 4*int64(done), mostSamples))
	}
	for _, next := range taken[:done] {
		u.session.unscreened.Delete(next.hash)
	}
	for _, next := range taken[done:] {
		u.urgent.push(next)
	}
	return nil
}

func (u *uninit) take(w *Worker) (next hashed, ok bool) {
	if next, ok = u.urgent.oldest(); ok {
		return next, true
	}
	for _, entries := range []*queue[foundEntry]{&u.newEdges, &u.newCounts} {
		if next, ok = w.takeEntry(entries); ok {
			return next, true
		}
	}
	next.suspect, ok = u.samples.oldest()
	return next, ok
}

// Finish leaves the entries that it does not get to for the start of the next session.
func (u *uninit) Finish(ctx context.Context, w *Worker) error {
	return drain(ctx, w, u, 500*time.Millisecond)
}

func (w *Worker) screen(suspects ...triage.Suspect) (done int, err error) {
	result, err := w.Examiner.Screen(suspects)
	w.gain += gainFinding * float64(len(result.Findings))
	return result.Done, err
}

// screenSeed gives a seed to the uninit program at once.
func (w *Worker) screenSeed(next seed, run *execute.Run) (err error) {
	if run.Status == execute.Exited || run.Status == execute.Crashed {
		_, err = w.screen(w.forTriage(suspect{input: next.input, from: FromSeed, outcome: run.Outcome}))
	}
	if !w.session.Registry.Screens() {
		w.session.unscreened.Store(next.hash, true)
	}
	return err
}
