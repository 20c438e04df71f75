package stage

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
)

const (
	// startEntries is the size of the reduced corpus.
	startEntries = 4
	// An attempt ends when it has found nothing of its own for leastPatience runs and
	// one part in patiencePart of all its runs, or holds mostAttemptBytes.
	leastPatience, patiencePart = 2000, 8
	mostAttemptBytes            = 8 << 20
)

// restart begins again from a few entries, once finds have dried up. It forgets what
// the campaign has covered, and so comes to the same code with other inputs, which the
// corpus would turn down. Only what is news to the campaign is kept for good.
type restart struct {
	session *Session
	tactic  tactic
	workers []attempt
}

// attempt is one fresh start.
type attempt struct {
	mutator *mutate.Mutator
	inputs  []corpus.Contents
	// seen has the buckets of each edge.
	seen                  []uint8
	bytes, runs, lastFind int
	buffer                []byte
}

func newRestart(s *Session) Stage {
	return &restart{session: s, tactic: tactic{plateau: &s.plateau}, workers: make([]attempt, s.Workers)}
}

func (*restart) Budget() schedule.Budget { return schedule.Budget{Source: schedule.Mutation, Part: 1} }

func (r *restart) Ready() bool {
	return !r.session.NoMutate && !r.session.Target.Build.CustomMutator && r.tactic.due()
}

func (r *restart) Run(ctx context.Context, w *Worker) (err error) {
	s, a, began := r.session, &r.workers[w.id], time.Now()
	defer func() { r.tactic.spend(time.Since(began), w.gain) }()
	if len(a.inputs) == 0 || a.runs-a.lastFind > max(leastPatience, a.runs/patiencePart) || a.bytes > mostAttemptBytes {
		return a.begin(w)
	}
	parent := a.pick(w.random)
	w.prepare(max(leastChildLimit, s.usualLimit/4))
	for err == nil && ctx.Err() == nil && time.Since(began) < corpus.RoundTime {
		maxLen := min(s.MaxLen, len(parent.Data)+len(parent.Data)/4+64)
		a.buffer = a.mutator.Havoc(a.buffer, parent.Data, a.pick(w.random).Data, &parent.Hints, maxLen)
		err = a.try(w, a.buffer, parent)
	}
	return err
}

func (a *attempt) begin(w *Worker) error {
	s := w.session
	*a = attempt{mutator: mutate.New(w.random.Uint64(), s.Dictionary), seen: make([]uint8, len(s.Target.Build.Edges))}
	for range startEntries {
		if parent := w.newParent(s.Corpus.Pick(w.random)); parent != nil {
			if err := a.try(w, parent.Data, *parent.Contents); err != nil {
				return err
			}
		}
	}
	return nil
}

// pick leans to the latest inputs, which have had the fewest rounds.
func (a *attempt) pick(random *rand.Rand) corpus.Contents {
	return a.inputs[max(random.IntN(len(a.inputs)), random.IntN(len(a.inputs)))]
}

func (a *attempt) try(w *Worker, input []byte, parent corpus.Contents) error {
	a.runs++
	_, err := w.try(input, FromMutation, func(run *execute.Run) {
		if run.Status != execute.Exited {
			return
		}
		news := false
		for count := range run.Taken() {
			news = news || a.seen[count.Edge] == 0
			a.seen[count.Edge] |= count.Bucket
		}
		if news {
			hints := mutate.Hints{Tokens: parent.Hints.Tokens, Changed: mutate.Changes(parent.Data, input)}
			a.inputs = append(a.inputs, corpus.Contents{Data: slices.Clone(input), Hints: hints})
			a.bytes, a.lastFind = a.bytes+len(input), a.runs
		}
	})
	return err
}
