package campaign

import (
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

// maxSlow bounds the inputs that wait for the full time limit.
const maxSlow = 64

// suspect is an input that waits for a dearer run than it has had.
type suspect struct {
	input  []byte
	origin origin
}

// suspects holds the inputs that wait for the sanitize program or for the full
// time limit. Each gets only a small share of the time, so order matters.
type suspects struct {
	// newEdges are the entries that reached new code, and others the rest.
	newEdges, others []suspect
	// paths has a bit for each path hash that was given to the sanitize program.
	paths []uint64

	// slow starts with the inputs that failed a check, and failing counts them.
	slow    []suspect
	failing int
	// slowEdges marks the edges of the slow inputs so far.
	slowEdges []bool
}

func newSuspects(edges int) suspects {
	return suspects{paths: make([]uint64, 1<<18), slowEdges: make([]bool, edges)}
}

func (s *suspects) unsanitized() int { return len(s.newEdges) + len(s.others) }

// nextUnsanitized takes the latest, which has gone deepest into the program.
func (s *suspects) nextUnsanitized() suspect {
	list := &s.others
	if len(s.newEdges) > 0 {
		list = &s.newEdges
	}
	next := (*list)[len(*list)-1]
	*list = (*list)[:len(*list)-1]
	return next
}

// isNewPath reports whether no run with this path hash was offered before.
func (s *suspects) isNewPath(hash uint64) bool {
	word, bit := &s.paths[hash>>6%uint64(len(s.paths))], uint64(1)<<(hash&63)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

// offerSlow keeps an input that timed out, if it did so somewhere new or after a
// check had newly failed.
func (s *suspects) offerSlow(input []byte, run *execute.Run, from origin) {
	isNew := false
	for count := range run.Taken() {
		isNew = isNew || !s.slowEdges[count.Edge]
		s.slowEdges[count.Edge] = true
	}
	if run.Novelty&execute.NewFailure != 0 && s.failing < maxSlow/8 {
		s.slow = slices.Insert(s.slow, s.failing, suspect{slices.Clone(input), from})
		s.failing++
	} else if isNew && len(s.slow) < maxSlow {
		s.slow = append(s.slow, suspect{slices.Clone(input), from})
	}
}

func (s *suspects) nextSlow() suspect {
	next := s.slow[0]
	s.slow, s.failing = s.slow[1:], max(s.failing-1, 0)
	return next
}

// slowIsDue keeps inputs that are merely slow waiting while a young campaign finds
// something every moment: to confirm one hang takes many seconds of a core.
func (b *board) slowIsDue() bool {
	const lull, youth = 2 * time.Second, 2 * time.Minute
	return len(b.suspects.slow) > 0 && (b.suspects.failing > 0 || b.config.NoMutate ||
		time.Since(b.lastFind) > lull || b.share.Spent(schedule.Mutate) > youth)
}
