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

// setUpCosts holds an *atomic.Int64 for each build's folder, since the server that
// runs the seeds learns what the others need.
var setUpCosts sync.Map

func setUpCostOf(dir string) *atomic.Int64 {
	cost, _ := setUpCosts.LoadOrStore(dir, new(atomic.Int64))
	return cost.(*atomic.Int64)
}

// setUp is what one server knows of its program's set-up.
type setUp struct {
	cost *atomic.Int64
	// slowdown is how many times longer the trace program may take than the others.
	slowdown time.Duration
	// probed is set from the start in a tracer, whose run cannot be repeated unknown to its reader.
	probed bool
	misses int
}

// allowance has room for a set-up that is slower than the one that was measured.
func (s *setUp) allowance() time.Duration {
	return time.Duration(s.cost.Load()) * max(s.slowdown, 1) * 3 / 2
}

// isSetUp tells from the times of two runs of one input whether the first did a set-up.
func isSetUp(first, second time.Duration) bool { return first >= leastSetUp && second <= first/4 }

func (s *setUp) learn(cost time.Duration) { s.cost.Store(max(s.cost.Load(), int64(cost))) }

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
			s.setUp.learn(min(first-second, probe.limit))
			break
		}
	}
	return nil
}

// discountSetUp repeats a slow run that may have done the set-up. The first run
// stands, with the second's duration, unless the second crashes.
func (f *Fuzzer) discountSetUp(index int, run *Run) (*Run, error) {
	memory, setUp := f.server.memory, &f.server.setUp
	spent, known := time.Duration(memory.control.spent), time.Duration(setUp.cost.Load())
	learning := f.runs <= setUpRuns && setUp.misses < setUpMisses
	if !f.persistent || run.Status != Exited || spent < leastSetUp || !learning && (known == 0 || spent < known/2) {
		return run, nil
	}
	first := *run
	first.Counters, first.Failed = slices.Clone(run.Counters), slices.Clone(run.Failed)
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
			setUp.learn(spent - again)
		}
	}
	memory.slots[index].pathHash, memory.slots[index].duration = first.PathHash, uint64(first.Duration)
	f.run = first
	return &f.run, nil
}
