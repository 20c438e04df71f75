package execute

import "slices"

// SuspicionKind is what a run is suspected of.
type SuspicionKind uint32

// The kinds of suspicion.
const (
	// BadAccess is any use or free of memory that AddressSanitizer would report.
	BadAccess SuspicionKind = iota
	// Leaked is a block to which no pointer leads at the end of a run.
	Leaked
	// HarnessExited is a harness's call of exit or its like.
	HarnessExited
	// InputChanged is a harness's change to its constant input.
	InputChanged
	// HugeAllocation is a request for as much as the memory limit.
	HugeAllocation
)

// SuspicionKeys bounds the keys of suspicions.
const SuspicionKeys = 1 << 18

// Suspicion is a sign of a bug, which did not end its run of the fuzz program.
type Suspicion struct {
	Kind SuspicionKind
	// Key tells it from others, and is the same in every process of the program.
	Key uint32
	// Context is the same for the suspicions of one chain of calls, whatever their object.
	Context uint64
	// Site is, for a bad access, its address in the fuzz program.
	Site uint64
}

// IsBadAccess tells a suspicion of that kind.
func (s Suspicion) IsBadAccess() bool { return s.Kind == BadAccess }

// Age is how many runs before this one a leaked block was allocated, and 0 for other kinds.
func (s Suspicion) Age() int {
	if s.Kind != Leaked {
		return 0
	}
	return int(uint32(s.Site))
}

// BadAccesses lists the sites of the run's suspicions of that kind.
func (r *Run) BadAccesses() (sites []uint64) {
	for _, suspicion := range r.Suspicions {
		if suspicion.IsBadAccess() {
			sites = append(sites, suspicion.Site)
		}
	}
	return sites
}

// MarkKnown makes the suspicions with a key no longer new.
func (f *Fuzzer) MarkKnown(key uint32) { f.server.memory.knownSuspicions[key] = 1 }

func (m *memory) listed() []Suspicion {
	return m.suspicions[:min(m.control.suspicionCount, maxSuspicions)]
}

func (m *memory) appendSuspicions(list []Suspicion) []Suspicion {
	for _, suspicion := range m.listed() {
		if suspicion.Key < SuspicionKeys {
			list = append(list, suspicion)
		}
	}
	return list
}

func (m *memory) hadBadAccess() bool { return slices.ContainsFunc(m.listed(), Suspicion.IsBadAccess) }
