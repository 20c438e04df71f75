package campaign

import (
	"slices"

	"lurcher/internal/execute"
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

	slow []suspect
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
	if len(s.slow) == maxSlow {
		return
	}
	isNew := run.Novelty&execute.NewFailure != 0 && len(s.slow) < maxSlow/8
	for count := range run.Taken() {
		isNew = isNew || !s.slowEdges[count.Edge]
		s.slowEdges[count.Edge] = true
	}
	if isNew {
		s.slow = append(s.slow, suspect{slices.Clone(input), from})
	}
}

func (s *suspects) nextSlow() suspect {
	next := s.slow[0]
	s.slow = s.slow[1:]
	return next
}
