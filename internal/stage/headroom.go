package stage

import (
	"context"
	"math/bits"
	"slices"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
)

const (
	// headroomJob is long enough to pay for changing the program's code twice.
	headroomJob = 3 * corpus.RoundTime
	// Accesses that rest are measured again after restTime of this work.
	restTime = time.Second
	// leastMeasuredLimit allows, in a run's time-out, for the accesses that have yet to rest.
	leastMeasuredLimit = 3 * leastChildLimit
	// A run has the first rank if it takes about fastRun, and the next if four times as long.
	ranks, fastRun = 6, 50 * time.Microsecond
)

// headroom keeps, for each access, the input that comes nearest to the end of its object,
// and tries to beat it. Most bugs need no new edge, only a larger count or a shorter buffer.
type headroom struct {
	records corpus.Records
	// The entries that wait to be measured, and the inputs that wait for aim, by rank.
	unmeasured [ranks]queue[*corpus.Entry]
	unaimed    [ranks]queue[aims]
	workers    []headroomState
}

// rankOf puts off the work on slow inputs, each of which would keep many fast ones waiting.
func rankOf(cost time.Duration) int {
	return min(bits.Len(uint(cost/fastRun))/2, ranks-1)
}

type headroomState struct {
	mutator *mutate.Mutator
	buffer  []byte
	jobs    int
	// cuts counts, for each read of the input, the entries that were cut at it.
	cuts map[execute.Gauge]int
	// rested is the time since the rests were last ended.
	rested time.Duration
}

func newHeadroom(s *Session) Stage {
	h := &headroom{workers: make([]headroomState, s.Workers)}
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, _ []byte, _ Origin) error {
		switch {
		case s.NoMutate, entry.Near:
		case entry.NewEdge:
			h.unmeasured[rankOf(entry.Cost())].push(entry)
		default:
			h.unmeasured[rankOf(4*entry.Cost()+4*fastRun)].push(entry)
		}
		return nil
	})
	return h
}

func (*headroom) Budget() schedule.Budget {
	return schedule.Budget{Source: schedule.Mutation, Part: 0.15}
}

func (h *headroom) Ready() bool { return h.records.HasHolders() || h.firstRank() < ranks }

// firstRank is the first at which an input waits, or else ranks.
func (h *headroom) firstRank() (rank int) {
	for rank < ranks && h.unaimed[rank].len()+h.unmeasured[rank].len() == 0 {
		rank++
	}
	return rank
}

func (h *headroom) Run(ctx context.Context, w *Worker) (err error) {
	state, began := &h.workers[w.id], time.Now()
	if state.mutator == nil {
		state.mutator, state.cuts = mutate.New(w.random.Uint64(), w.session.Dictionary), make(map[execute.Gauge]int)
	}
	if state.rested > restTime {
		state.rested = 0
		w.Fuzzer.EndRests()
	}
	w.Fuzzer.Measure(true)
	defer w.Fuzzer.Measure(false)
	job := &measuring{headroom: h, headroomState: state, Worker: w}
	// One job in three goes to beating records, however much else waits.
	state.jobs++
	for err == nil && ctx.Err() == nil && h.Ready() && time.Since(began) < headroomJob {
		switch rank := h.firstRank(); {
		case rank == ranks || state.jobs%3 == 0 && h.records.HasHolders():
			err = job.beat()
		case h.unaimed[rank].len() > 0:
			err = job.aim(&h.unaimed[rank])
		default:
			err = job.survey(&h.unmeasured[rank])
		}
	}
	state.rested += time.Since(began)
	return err
}

// measuring is one job of the stage.
type measuring struct {
	*headroom
	*headroomState
	*Worker
}

// allow sets the time-out for measured children of an input.
func (m *measuring) allow(cost time.Duration) {
	m.prepare(max(leastMeasuredLimit, slowFactor*cost))
}

func newHolder(input []byte, cost time.Duration, origin *corpus.Entry) *corpus.Holder {
	file, options := argv.Cut(input)
	return &corpus.Holder{Data: file, Options: options, Cost: cost, Origin: origin}
}

// addStep adds a holder's child to the batch, and reports whether there was room.
func (m *measuring) addStep(holder *corpus.Holder, step mutate.Step) bool {
	m.buffer = append(step.Apply(m.buffer, holder.Data), holder.Options...)
	return m.batch.Add(m.buffer)
}

// runChildren runs a batch that was made from a holder. advanced, which may be nil, hears
// of the records that each input sets.
func (m *measuring) runChildren(parent *corpus.Holder, advanced func(index int, set []corpus.Advance)) error {
	return m.runMeasured(func(run *execute.Run, input []byte) {
		holder := newHolder(slices.Clone(input), run.Duration, parent.Origin)
		holder.Changed = mutate.Changes(parent.Data, holder.Data)
		set := m.records.Offer(run.Readings, holder, m.Fuzzer.MarkNearest)
		if m.planAims(holder, nil, set); advanced != nil {
			advanced(run.Index, set)
		}
	})
}

// runMeasured judges the batch's runs, and shows take those that have readings.
func (m *measuring) runMeasured(take func(run *execute.Run, input []byte)) error {
	return m.Fuzzer.RunBatch(func(run *execute.Run) error {
		input := m.batch.Input(run.Index)
		// An input that fails already would hide the next bug behind its own.
		if run.Status != execute.Exited || len(run.BadAccesses()) > 0 {
			run.Readings = slices.DeleteFunc(run.Readings, func(reading execute.Reading) bool { return reading.Left >= 0 })
		}
		if len(run.Readings) > 0 {
			take(run, input)
		}
		if run.Status == execute.Exited && run.Novelty == 0 {
			return nil
		}
		m.Fuzzer.Measure(false) // or the entry would seem dear
		defer m.Fuzzer.Measure(true)
		_, err := m.judge(input, run, FromMutation)
		return err
	})
}

// survey measures some of the entries that wait, the latest first.
func (m *measuring) survey(waiting *queue[*corpus.Entry]) error {
	var holders []*corpus.Holder
	var total, longest time.Duration
	for m.batch.Reset(); total < batchTime; {
		entry, ok := waiting.newest()
		if !ok {
			break
		}
		contents := m.load(entry)
		if contents == nil {
			continue
		}
		if !m.batch.Add(contents.Data) {
			waiting.push(entry)
			break
		}
		if holders = append(holders, newHolder(contents.Data, entry.Cost(), entry)); len(holders) == 1 && entry.NewEdge {
			m.reopenReads()
		}
		total, longest = total+entry.Cost(), max(longest, entry.Cost())
	}
	m.allow(longest)
	return m.runMeasured(func(run *execute.Run, _ []byte) {
		holder := holders[run.Index]
		m.planAims(holder, run.Readings, m.records.Offer(run.Readings, holder, m.Fuzzer.MarkNearest))
	})
}

// beat mutates the holder of a record for one batch, and goes on with any child that beats it.
func (m *measuring) beat() error {
	const mostBatches = 8
	record := m.records.Pick(m.random)
	if record.Holder == nil {
		return nil
	}
	if quits, err := m.quits(record.Holder.Origin); quits || err != nil {
		return err
	}
	for range mostBatches {
		if err := m.mutateHolder(record); err != nil {
			return err
		}
		latest := m.records.Of(record.Gauge)
		if latest.Reading == record.Reading {
			return m.keep(record)
		}
		if record = latest; record.Holder == nil {
			break
		}
	}
	return nil
}

// quits tells whether an entry's options end the program before it reads its file.
func (m *measuring) quits(entry *corpus.Entry) (bool, error) {
	if m.session.options == nil {
		return false, nil
	}
	parent := m.newParent(entry)
	if parent == nil {
		return false, nil
	}
	m.Fuzzer.Measure(false)
	defer m.Fuzzer.Measure(true)
	return m.session.options.quits(m.Worker, parent)
}

// mutateHolder runs a batch of steps and havoc, and then takes further the steps that paid.
func (m *measuring) mutateHolder(record corpus.Record) error {
	holder, s := record.Holder, m.session
	hints := mutate.Hints{}
	if origin := m.load(holder.Origin); origin != nil {
		if hints.Tokens = origin.Hints.Tokens; len(origin.Data) == len(holder.Data)+len(holder.Options) {
			hints = origin.Hints
		}
	}
	if holder.Changed != nil {
		hints.Changed = holder.Changed
	}
	maxLen := min(s.MaxLen, 2*len(holder.Data)+startLen)
	donor, _ := argv.Cut(s.Corpus.Donor(m.random))
	steps := map[int]mutate.Step{}
	m.batch.Reset()
	for added, size := true, min(4+int(batchTime/(holder.Cost+1)), mostBatch); added && m.batch.Len() < size; {
		step, ok := m.mutator.Step(holder.Data, &hints, maxLen)
		switch stepped := ok && m.random.IntN(3) > 0; {
		case stepped:
			steps[m.batch.Len()] = step
			added = m.addStep(holder, step)
		case s.Target.Build.CustomMutator:
			added = m.batch.AddCustom(holder.Data, maxLen, m.random.Uint32())
		default:
			m.buffer = append(m.mutator.Havoc(m.buffer, holder.Data, donor, &hints, maxLen), holder.Options...)
			added = m.batch.Add(m.buffer)
		}
	}
	m.allow(holder.Cost)
	m.Fuzzer.Focus(record.Gauge)
	var climbs []climb
	err := m.runChildren(holder, func(index int, set []corpus.Advance) {
		if step, ok := steps[index]; ok {
			climbs = append(climbs, climbsOf(step, set, record.Gauge)...)
		}
	})
	for _, next := range climbs[:min(len(climbs), mostClimbs)] {
		if err == nil {
			err = m.climb(holder, next)
		}
	}
	return err
}

// keep makes an entry of a holder that has lasted, if it is far nearer than the last one was.
func (m *measuring) keep(record corpus.Record) error {
	// A cut brings any read of the input to its end, and so shows nothing.
	if record.Gauge.Bound() != execute.ObjectEnd || isOfInput(record.Reading, record.Holder.Data) || !m.records.Keep(record.Reading) {
		return nil
	}
	m.Fuzzer.Measure(false)
	defer m.Fuzzer.Measure(true)
	return m.admitNear(slices.Concat(record.Holder.Data, record.Holder.Options))
}
