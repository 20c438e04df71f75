package triage

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"lurcher/internal/argv"
)

// shrinker searches for a smaller and plainer input that fails as the first did.
// The search can be put down and taken up again at any step.
type shrinker struct {
	// best is the file so far, and options the tail that goes with it.
	best, options []byte
	// budget is the number of candidates that each stage may propose.
	budget int
	// thorough repeats the stages until they gain nothing.
	thorough bool

	stage     stage
	left      int // of this stage's budget
	tooShort  int // the longest prefix known not to fail, or -1
	size, end int // of the block to try next; blocks go from the input's end to its start
	gained    bool
	candidate []byte
}

type stage int

const (
	cutTail stage = iota
	dropBlocks
	// zeroBlocks leaves only the bytes that matter, which is the best to be had for
	// formats whose offsets keep anything from being dropped.
	zeroBlocks
	finished
)

func newShrinker(input []byte, budget int, thorough bool) *shrinker {
	s := &shrinker{budget: budget, thorough: thorough}
	s.best, s.options = argv.Cut(input)
	s.enter(cutTail)
	return s
}

// input is the smallest so far.
func (s *shrinker) input() []byte { return append(slices.Clip(s.best), s.options...) }

func (s *shrinker) enter(next stage) {
	if next == zeroBlocks && isText(s.best) {
		next++
	}
	if next == finished && s.thorough && s.gained {
		next, s.gained = cutTail, false
	}
	s.stage, s.left, s.tooShort, s.end = next, s.budget, -1, len(s.best)
	s.size = 1
	for 2*s.size < len(s.best) {
		s.size *= 2
	}
}

func isText(input []byte) bool {
	return utf8.Valid(input) && !bytes.ContainsFunc(input, func(r rune) bool { return r < ' ' && (r < '\t' || r > '\r') })
}

// shrink goes on until it has finished, or ctx ends. It tries at least one candidate.
func (s *shrinker) shrink(ctx context.Context, fails func([]byte) (bool, error)) error {
	for candidate, ok := s.propose(); ok; candidate, ok = s.propose() {
		verdict, err := fails(append(slices.Clip(candidate), s.options...))
		if err != nil {
			return err
		}
		if s.judge(verdict); ctx.Err() != nil {
			return nil
		}
	}
	// These come last, since the smaller file may need fewer.
	input, err := argv.Minimize(s.input(), fails)
	if err == nil {
		s.best, s.options = argv.Cut(input)
	}
	return err
}

// propose returns the next input to try, until there is none.
func (s *shrinker) propose() (candidate []byte, ok bool) {
	for s.stage != finished {
		switch {
		case s.left == 0 || s.size == 0 || s.stage == cutTail && s.tooShort+1 >= len(s.best):
			s.enter(s.stage + 1)
		case s.stage == cutTail:
			s.candidate = s.best[:(s.tooShort+len(s.best)+1)/2]
			if len(s.candidate) == len(s.best) {
				s.candidate = s.best[:len(s.best)-1]
			}
			return s.candidate, true
		case s.end <= 0:
			s.size, s.end = s.size/2, len(s.best)
		case s.stage == dropBlocks:
			s.candidate = slices.Concat([]byte{}, s.best[:s.start()], s.best[s.end:])
			return s.candidate, true
		case bytes.Count(s.best[s.start():s.end], []byte{0}) == s.end-s.start():
			s.end = s.start()
		default:
			s.candidate = slices.Clone(s.best)
			clear(s.candidate[s.start():s.end])
			return s.candidate, true
		}
	}
	return nil, false
}

// start keeps blocks aligned, as the fields of most formats are.
func (s *shrinker) start() int { return (s.end - 1) / s.size * s.size }

// judge takes the verdict on the last candidate.
func (s *shrinker) judge(fails bool) {
	s.left--
	if fails {
		s.best, s.gained = s.candidate, true
	}
	switch {
	case s.stage != cutTail:
		s.end = s.start()
	case !fails:
		s.tooShort = len(s.candidate)
	}
}
