package libfuzzer

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"
)

// A campaign stops most runs after milliseconds, is slow to try them for longer, and calls
// only twice the limit a failure. So the user's own build gets those that look worst.
// Crashes of a bug that it has once run past wait here too.
const (
	mostSlow = 16
	// suspectLimit is the limit at which a stopped run is worth that before the end.
	suspectLimit = 20 * time.Millisecond
	// slowPart is the share of the time that it may take, and slowAllowance the time at the end.
	slowPart      = 0.1
	slowAllowance = 3 * time.Second
)

type slowInput struct {
	input []byte
	limit time.Duration
}

// slowInputs holds inputs that were stopped at a limit and have not been seen to end.
type slowInputs struct {
	mu sync.Mutex
	// waiting is sorted by limit, and then by age.
	waiting []slowInput
	tried   map[string]bool
	spent   time.Duration
}

func (s *slowInputs) forget(input []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = slices.DeleteFunc(s.waiting, func(slow slowInput) bool { return bytes.Equal(slow.input, input) })
}

func (s *slowInputs) add(input []byte, limit time.Duration) {
	s.forget(input)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tried[nameOf(input)] {
		return
	}
	s.waiting = append(s.waiting, slowInput{slices.Clone(input), limit})
	slices.SortStableFunc(s.waiting, func(a, b slowInput) int { return cmp.Compare(a.limit, b.limit) })
	s.waiting = s.waiting[max(0, len(s.waiting)-mostSlow):]
}

// take gives the worst input if it was stopped at least at a limit, and no more than allowance has been spent.
func (s *slowInputs) take(least, allowance time.Duration) (input []byte, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.waiting) - 1
	if last < 0 || s.waiting[last].limit < least || s.spent > allowance {
		return nil, false
	}
	if s.tried == nil {
		s.tried = map[string]bool{}
	}
	input, s.waiting = s.waiting[last].input, s.waiting[:last]
	s.tried[nameOf(input)] = true
	return input, true
}

// charge adds to the time spent, and returns it.
func (s *slowInputs) charge(cost time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent += cost
	return s.spent
}

func (f *fuzzing) offerSlow(input []byte, limit time.Duration) {
	f.slow.add(input, limit)
	allowance := time.Duration(slowPart * float64(time.Since(f.began)))
	if !f.seeded.Load() {
		allowance = f.slow.charge(0) // no seed may pass untried
	}
	f.trySlow(suspectLimit, allowance)
}

func (f *fuzzing) settleSlow() {
	for allowance := f.slow.charge(0) + slowAllowance; f.trySlow(0, allowance); {
	}
}

// trySlow reports whether there was an input to try, and it passed.
func (f *fuzzing) trySlow(least, allowance time.Duration) bool {
	input, ok := f.slow.take(least, allowance)
	if !ok || f.ended.Load() {
		return false
	}
	began := time.Now()
	seen, err := f.replay(f.interrupt, input)
	f.slow.charge(time.Since(began))
	f.decide(seen.failure(input), err)
	return seen.kind == ""
}
