// Package feedback decides what makes an input worth keeping: a run shows features,
// and one that no run has shown before is news.
package feedback

import (
	"slices"
	"sync"
	"sync/atomic"

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// Feature is a site, such as an edge, at one of eight levels, such as how often it was taken.
type Feature uint32

const levels = 8

// At is the feature of a site at a level from 0 to 7.
func At(site uint32, level int) Feature { return Feature(site*levels + uint32(level)) }

// Site is the feature without its level.
func (f Feature) Site() uint32 { return uint32(f / levels) }

func (f Feature) bit() uint8 { return 1 << (f % levels) }

// Domain is one kind of feedback. It numbers its sites from 0.
type Domain interface {
	// Sites bounds the numbers of its sites.
	Sites() int
	// Observe shows each feature of a run, at most one for a site.
	Observe(run *execute.Run, show func(Feature))
	// Mute tells a fuzz program that a feature is no reason to end a batch.
	Mute(fuzzer Fuzzer, feature Feature)
}

// Fuzzer is a fuzz program, which judges its own runs by what it was told has been seen.
type Fuzzer interface {
	MarkSeen(edges []execute.Count, failed []program.CheckID)
	MarkKnown(key uint32)
}

// Set holds the features that have been seen. It numbers the sites of all domains
// in one row, in which an edge's site is its id. It is safe for concurrent use.
type Set struct {
	domains []Domain
	// starts holds each domain's first feature, and then the end of the last.
	starts []Feature
	seen   []atomic.Uint32 // by site: a bit for each level

	mu  sync.RWMutex
	log []Feature // only grows
}

// NewSet starts with nothing seen. settled tells the checks whose failures need no replay,
// and known the suspicions.
func NewSet(manifest *program.Manifest, settled func(program.CheckID) bool, known func(execute.Suspicion) bool) *Set {
	s := &Set{starts: []Feature{0}, domains: []Domain{
		edgeCounts{len(manifest.Edges)},
		failedChecks{len(manifest.Checks), settled},
		suspicions{known},
		extraCounters{manifest.Harness},
	}}
	for i, domain := range s.domains {
		s.starts = append(s.starts, s.starts[i]+At(uint32(domain.Sites()), 0))
	}
	s.seen = make([]atomic.Uint32, s.starts[len(s.domains)].Site())
	return s
}

// Sites bounds the sites of all domains.
func (s *Set) Sites() int { return len(s.seen) }

// Features lists what a run shows, in order.
func (s *Set) Features(run *execute.Run) (features []Feature) {
	for i, domain := range s.domains {
		domain.Observe(run, func(feature Feature) { features = append(features, s.starts[i]+feature) })
	}
	slices.Sort(features)
	return features
}

// Add takes in the features of a run, and reports whether any was news. again are
// those of a second run of the same input. A site on which the two differ is unstable:
// it is news if it was never seen at all, and then never again.
func (s *Set) Add(features, again []Feature) (news bool) {
	var added []Feature
	for _, feature := range features {
		for len(again) > 0 && again[0] < feature {
			again = again[1:]
		}
		site, bits := feature.Site(), uint32(feature.bit())
		stable := len(again) > 0 && again[0] == feature
		if !stable {
			bits = 1<<levels - 1
		}
		if bits&^s.seen[site].Load() == 0 {
			continue
		}
		before := s.seen[site].Or(bits)
		news = news || before == 0 || stable && before&bits == 0
		for level := range levels {
			if (bits&^before)>>level&1 != 0 {
				added = append(added, At(site, level))
			}
		}
	}
	if len(added) > 0 {
		s.mu.Lock()
		s.log = append(s.log, added...)
		s.mu.Unlock()
	}
	return news
}

// Tell mutes in a fuzz program what was added after the first told features, and
// returns the number to give next time.
func (s *Set) Tell(fuzzer Fuzzer, told int) int {
	s.mu.RLock()
	log := s.log
	s.mu.RUnlock()
	for _, feature := range log[told:] {
		next, _ := slices.BinarySearch(s.starts, feature+1)
		s.domains[next-1].Mute(fuzzer, feature-s.starts[next-1])
	}
	return len(log)
}

// Sites lists the sites of features.
func Sites(features []Feature) []uint32 {
	sites := make([]uint32, len(features))
	for i, feature := range features {
		sites[i] = feature.Site()
	}
	return sites
}
