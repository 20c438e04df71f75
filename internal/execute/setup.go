package execute

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A harness may set itself up on its first call, and so again in every new child.
// Once the time of that is known it is added to every limit, not only to a first
// run's: the set-up may wait for an input that passes some test, and killing a
// child does not pay until it has lost more time than a new one would.

const (
	// leastSetUp is the shortest set-up that can be told from a slow input.
	leastSetUp = 5 * time.Millisecond
	// A set-up is looked for in a program's first runs, until a few slow ones have had none.
	setUpRuns, setUpMisses = 1024, 3
)

// setUpProbes are tried in order. No harness that libFuzzer can run hangs on the empty
// input, but many return before their set-up if the input is short.
var setUpProbes = []struct {
	input []byte
	limit time.Duration
}{{nil, 30 * time.Second}, {bytes.Repeat([]byte(" "), longestProbe), 5 * time.Second}}

const longestProbe = 64

// setUpCosts holds a *setUpCost for each build's folder, since the server that
// runs the seeds learns what the others need.
var setUpCosts sync.Map

type setUpCost struct {
	duration atomic.Int64
	// input is one that makes the harness set itself up, and ends well.
	input atomic.Pointer[[]byte]
}

func setUpCostOf(dir string) *setUpCost {
	cost, _ := setUpCosts.LoadOrStore(dir, new(setUpCost))
	return cost.(*setUpCost)
}

// setUp is what one server knows of its program's set-up.
type setUp struct {
	cost *setUpCost
	// slowdown is how many times longer the trace program may take than the others.
	slowdown time.Duration
	// probed is set from the start in a tracer, whose run cannot be repeated unknown to its reader.
	probed bool
	misses int
	// mayWarmUp is set in a tracer of a harness, until it has tried to.
	mayWarmUp bool
}

// allowance has room for a set-up that is slower than the one that was measured.
func (s *setUp) allowance() time.Duration {
	return time.Duration(s.cost.duration.Load()) * max(s.slowdown, 1) * 3 / 2
}

// isSetUp tells from the times of two runs of one input whether the first did a set-up.
func isSetUp(first, second time.Duration) bool { return first >= leastSetUp && second <= first/4 }

func (s *setUp) learn(cost time.Duration, input []byte) {
	s.cost.duration.Store(max(s.cost.duration.Load(), int64(cost)))
	input = slices.Clone(input)
	s.cost.input.Store(&input)
}

// warmUp restarts a tracer so that it does the set-up once, before its fork point.
// Unlike a replay, a trace need not start from nothing. If the set-up starts threads,
// or fails, the next run starts the tracer as it was.
func (s *Server) warmUp() error {
	input := s.setUp.cost.input.Load()
	if !s.setUp.mayWarmUp || input == nil || s.forksEarly() {
		return nil
	}
	s.setUp.mayWarmUp = false
	s.memory.slots[0] = slot{size: uint32(copy(s.memory.data[:MaxInput], *input))}
	if err := s.stop(); err != nil {
		return err
	}
	s.options |= optionWarmUp
	if s.start() != nil || s.memory.control.needsEarlyFork != 0 {
		s.options &^= optionWarmUp
		return s.stop()
	}
	s.setUp.cost = new(setUpCost)
	return nil
}

// probeSetUp follows a server's first time-out, which may have cut a set-up short. It
// runs each probe twice in a new process, and leaves the single slot as it was.
func (s *Server) probeSetUp() error {
	s.setUp.probed = true
	data := s.memory.data[MaxInput:][:2*(sizePrefix+longestProbe)]
	savedData, savedSlot, savedLength := slices.Clone(data), s.memory.slots[single], s.sequenceLength
	defer func() {
		copy(data, savedData)
		s.memory.slots[single], s.sequenceLength = savedSlot, savedLength
		s.stderr.take()
	}()
	c := &s.memory.control
	for _, probe := range setUpProbes {
		if err := s.placeSequence([][]byte{probe.input, probe.input}); err != nil {
			return err
		}
		c.mostSpent = 0
		_, outcome, err := s.runWithin(single, single+1, optionFresh|optionReport, probe.limit)
		if err != nil || outcome.Status == TimedOut {
			return err
		}
		if first, second := time.Duration(c.mostSpent), time.Duration(c.spent); outcome.Status == Exited && isSetUp(first, second) {
			s.setUp.learn(min(first-second, probe.limit), probe.input)
			break
		}
	}
	return nil
}

// discountSetUp repeats a slow run that may have done the set-up. The first run
// stands, with the second's duration, unless the second crashes.
func (f *Fuzzer) discountSetUp(index int, run *Run) (*Run, error) {
	memory, setUp := f.server.memory, &f.server.setUp
	spent, known := time.Duration(memory.control.spent), time.Duration(setUp.cost.duration.Load())
	learning := f.runs <= setUpRuns && setUp.misses < setUpMisses
	if !f.persistent || run.Status != Exited || spent < leastSetUp || !learning && (known == 0 || spent < known/2) {
		return run, nil
	}
	first := *run
	first.Counters, first.Failed, first.Suspicions = slices.Clone(run.Counters), slices.Clone(run.Failed), slices.Clone(run.Suspicions)
	_, second, err := f.server.runSlots(index, index+1, f.options(), f.timeout)
	if err != nil {
		return nil, err
	}
	if second.Status == Crashed {
		return f.collect(index, second), nil
	}
	if again := time.Duration(memory.control.spent); second.Status != Exited || !isSetUp(spent, again) {
		setUp.misses++
	} else {
		first.Duration = second.Duration
		if learning {
			input := memory.data[MaxInput:][:min(memory.slots[single].size, MaxInput)]
			if index != single {
				input = f.batch.Input(index)
			}
			setUp.learn(spent-again, input)
		}
	}
	memory.slots[index].pathHash, memory.slots[index].duration = first.PathHash, uint64(first.Duration)
	f.run = first
	return &f.run, nil
}
