package triage

import (
	"encoding/binary"
	"sync"
	"time"
)

// edgeSet is the edges that some kind of run has covered.
type edgeSet []bool

// add reports whether the counters hold an edge that is new to the set. With no
// counters to go by, every run is new.
func (s *edgeSet) add(counters []byte) bool {
	if len(*s) < len(counters) {
		*s = append(*s, make([]bool, len(counters)-len(*s))...)
	}
	grew := len(counters) == 0
	for i := 0; i < len(counters); i++ {
		if i%8 == 0 && i+8 <= len(counters) && binary.LittleEndian.Uint64(counters[i:]) == 0 {
			i += 7
		} else if counters[i] != 0 && !(*s)[i] {
			(*s)[i], grew = true, true
		}
	}
	return grew
}

// repeatShare is the part of the time, one in so many, spent on crashes that
// look known.
const repeatShare = 100

// crashSieve holds back the flood of crashes that follows a shallow bug. One that
// covers no edge that earlier crashes did not is most likely a known one. Two bugs
// can share all their edges, though, so such crashes are still sampled.
type crashSieve struct {
	began time.Time

	mu    sync.Mutex
	edges edgeSet
	spent time.Duration
}

func (s *crashSieve) isNew(counters []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.edges.add(counters)
}

func (s *crashSieve) canAffordRepeat() bool {
	const headStart = 30 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spent*repeatShare < time.Since(s.began)+headStart
}

func (s *crashSieve) charge(since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent += time.Since(since)
}
