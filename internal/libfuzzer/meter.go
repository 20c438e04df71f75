package libfuzzer

import (
	"bytes"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/stage"
)

// meteredFuzzer holds a worker to -runs, and sees the runs that meet a limit. An input
// counts once, however often the campaign runs it in a row.
type meteredFuzzer struct {
	*execute.Fuzzer
	fuzzing *fuzzing
	limit   time.Duration
	last    []byte
	inBatch bool
}

// meteredBatch takes no more inputs than are left to run.
type meteredBatch struct {
	*execute.Batch
	fuzzing *fuzzing
}

func (f *fuzzing) startFuzzer(target execute.Target) (stage.Fuzzer, stage.Batch, error) {
	fuzzer, err := execute.StartFuzzer(target)
	if err != nil {
		return nil, nil, err
	}
	return &meteredFuzzer{Fuzzer: fuzzer, fuzzing: f}, meteredBatch{fuzzer.Batch(), f}, nil
}

// hasRuns tells whether -runs leaves room for one more input after those that wait.
func (f *fuzzing) hasRuns(waiting int) bool {
	return f.Runs < 0 || f.runs.Load()+int64(waiting) < f.Runs
}

func (b meteredBatch) Add(input []byte) bool {
	return b.fuzzing.hasRuns(b.Len()) && b.Batch.Add(input)
}

func (b meteredBatch) AddCustom(input []byte, maxLen int, seed uint32) bool {
	return b.fuzzing.hasRuns(b.Len()) && b.Batch.AddCustom(input, maxLen, seed)
}

func (b meteredBatch) AddCrossed(input, donor []byte, maxLen int, seed uint32) bool {
	return b.fuzzing.hasRuns(b.Len()) && b.Batch.AddCrossed(input, donor, maxLen, seed)
}

func (m *meteredFuzzer) SetTimeout(limit time.Duration) {
	m.limit = limit
	m.Fuzzer.SetTimeout(limit)
}

func (m *meteredFuzzer) Run(input []byte) (*execute.Run, error) {
	if f := m.fuzzing; !m.inBatch && !bytes.Equal(input, m.last) {
		if f.seeded.Load() && !f.hasRuns(0) {
			f.stop()
			return nil, execute.ErrInterrupted
		}
		f.runs.Add(1)
		m.last = append(m.last[:0], input...)
	}
	run, err := m.Fuzzer.Run(input)
	if err == nil {
		err = m.observe(input, run)
	}
	return run, err
}

func (m *meteredFuzzer) RunBatch(visit func(*execute.Run) error) error {
	f, batch, before := m.fuzzing, m.Batch(), m.Runs()
	f.endSeeding()
	m.inBatch = true
	err := m.Fuzzer.RunBatch(func(run *execute.Run) error {
		if err := m.observe(batch.Input(run.Index), run); err != nil {
			return err
		}
		return visit(run)
	})
	m.inBatch = false
	if f.runs.Add(min(int64(batch.Len()), int64(m.Runs()-before))); !f.hasRuns(0) {
		f.stop()
	}
	return err
}

func (m *meteredFuzzer) observe(input []byte, run *execute.Run) error {
	f := m.fuzzing
	f.slowest.Store(max(f.slowest.Load(), int64(run.Duration)))
	switch run.Status {
	case execute.TimedOut:
		f.offerSlow(input, m.limit)
	case execute.OutOfMemory:
		f.offerSlow(input, f.target.Timeout)
	case execute.Crashed:
		if f.slow.forget(input); f.doubtsCrashes.Load() {
			f.offerSlow(input, suspectLimit)
		}
	case execute.Exited:
		f.slow.forget(input)
	}
	if f.ended.Load() {
		return execute.ErrInterrupted
	}
	// A known bug of these kinds ends no run of the fuzz program, but would end the user's.
	for _, suspicion := range run.Suspicions {
		if _, fails := f.ignored.Load(artifactFor(suspicion.Kind)); fails {
			return f.corpus.withhold(input, false)
		}
	}
	return nil
}

func artifactFor(kind execute.SuspicionKind) string {
	switch kind {
	case execute.Leaked:
		return leak
	case execute.HugeAllocation:
		return oom
	default:
		return crash
	}
}
