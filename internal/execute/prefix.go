package execute

import (
	"errors"
	"slices"
	"time"
)

// The fuzz program skips its prefix: what main does before it first uses the input. The
// other programs run it every time, so to them it is a set-up, and no finding depends on it.

// prefixAudit watches for a program that notes the time in its prefix, and so behaves
// otherwise as its server grows old.
type prefixAudit struct {
	// input is the first that was not empty: a seed, or a variant of an entry.
	input []byte
	// The next audit is due when the server has reached this age.
	born time.Time
	age  time.Duration
}

func (s *Server) skipsPrefix() bool { return s.memory.control.prefix != 0 }

// skippedPrefix is the time that each run saves by starting at the first use of its input.
func (f *Fuzzer) skippedPrefix() time.Duration {
	return min(time.Duration(f.server.memory.control.prefix), startLimit)
}

// auditPrefix compares an old server with a new one, at ages that double.
func (f *Fuzzer) auditPrefix(next []byte) error {
	a, s := &f.prefix, f.server
	if !s.skipsPrefix() {
		return nil
	}
	if a.age == 0 {
		a.born, a.age = time.Now(), max(time.Second, 20*f.skippedPrefix())
		s.setUp.learn(f.skippedPrefix(), nil)
	}
	if len(a.input) == 0 {
		a.input = slices.Clone(next)
	}
	if time.Since(a.born) < a.age {
		return nil
	}
	old, oldSteady, oldErr := f.steadyVerdict(a.input)
	stopErr := s.stop()
	young, youngSteady, youngErr := f.steadyVerdict(a.input)
	a.born, a.age = time.Now(), 2*a.age
	if err := errors.Join(oldErr, stopErr, youngErr); err != nil || old == young || !oldSteady || !youngSteady {
		return err
	}
	s.options &^= optionSkipPrefix
	return errors.Join(s.stop(), s.start())
}

// steadyVerdict runs an input in three new processes, and tells whether they agree.
func (f *Fuzzer) steadyVerdict(input []byte) (first verdict, steady bool, err error) {
	for i := range 3 {
		outcome, err := f.server.Run(input, 0)
		if i == 0 {
			first = f.verdictOf(single, outcome)
		}
		if err != nil || f.verdictOf(single, outcome) != first {
			return first, false, err
		}
	}
	return first, true, nil
}
