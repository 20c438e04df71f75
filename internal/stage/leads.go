package stage

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"lurcher/internal/corpus"
	"lurcher/internal/directed"
	"lurcher/internal/execute"
	"lurcher/internal/program"
)

const (
	// directedRounds is the part of the rounds of mutation that goes to entries with a lead.
	directedRounds = 0.85
	// A lead is traced until mostMisses traces in a row have gained nothing.
	// One with no goal near the changes counts as idleMisses.
	mostMisses, idleMisses = 128, 8
)

// leads knows the entries that reach changed code, or come nearest to it.
type leads struct {
	session *Session
	// exhausted is set while no lead has an entry to trace.
	exhausted atomic.Bool

	mu sync.Mutex
	// ahead is the course's, or nil while that is out of date. It is replaced, never changed.
	ahead   map[program.EdgeID]bool
	current []*lead
	byEdge  map[program.EdgeID]*lead
	traced  map[*corpus.Entry]bool
}

type lead struct {
	directed.Lead
	// entries show the edge, of the first scanned of the corpus. Those before untraced have been traced.
	entries           []*corpus.Entry
	scanned, untraced int
	traces, misses    int
}

func newLeads(s *Session) *leads {
	l := &leads{session: s, byEdge: map[program.EdgeID]*lead{}, traced: map[*corpus.Entry]bool{}}
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, _ []byte, _ Origin) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, edge := range l.edgesOf(entry) {
			if s.Directed.Note(program.EdgeID(edge)); entry.NewEdge && l.ahead[program.EdgeID(edge)] {
				l.ahead = nil
			}
		}
		l.exhausted.Store(false)
		return nil
	})
	s.onFailure = append(s.onFailure, func(_ *Worker, run *execute.Run, _ suspect) error {
		s.noteReach(run)
		return nil
	})
	return l
}

// noteReach tells a directed session of the edges of a run that may not join the corpus.
func (s *Session) noteReach(run *execute.Run) {
	if s.Directed != nil {
		for count := range run.Taken() {
			s.Directed.Note(count.Edge)
		}
	}
}

func (l *leads) edgesOf(entry *corpus.Entry) []uint32 {
	sites := entry.Sites()
	end, _ := slices.BinarySearch(sites, uint32(len(l.session.Target.Build.Edges)))
	return sites[:end]
}

func (l *leads) update() {
	if l.ahead != nil {
		return
	}
	course := l.session.Directed.Course(l.session.Engine.Frontier.Covered)
	l.ahead, l.current = course.Ahead, nil
	for _, next := range course.Leads {
		if l.byEdge[next.Edge] == nil {
			l.byEdge[next.Edge] = new(lead)
		}
		l.byEdge[next.Edge].Lead, l.current = next, append(l.current, l.byEdge[next.Edge])
	}
}

// scan brings a lead's entries up to date.
func (d *lead) scan(entries []*corpus.Entry) {
	for _, entry := range entries[d.scanned:] {
		if _, shows := slices.BinarySearch(entry.Sites(), uint32(d.Edge)); shows {
			d.entries = append(d.entries, entry)
		}
	}
	d.scanned = len(entries)
}

// lighter gives the place of the smaller and faster of two entries, chosen at random.
func lighter(entries []*corpus.Entry, random *rand.Rand) int {
	bulk := func(i int) float64 { return entries[i].Cost().Seconds() * float64(entries[i].Size()+32) }
	first, second := random.IntN(len(entries)), random.IntN(len(entries))
	if bulk(second) < bulk(first) {
		return second
	}
	return first
}

// pick chooses the input for one round of mutation.
func (s *Session) pick(random *rand.Rand) *corpus.Entry {
	if s.leads != nil && random.Float64() < directedRounds {
		if entry := s.leads.pick(random); entry != nil {
			return entry
		}
	}
	return s.Corpus.Pick(random)
}

func (l *leads) pick(random *rand.Rand) *corpus.Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.update()
	var chosen *lead
	var sum float64
	for _, d := range l.current {
		if sum += d.Weight; random.Float64()*sum <= d.Weight {
			chosen = d
		}
	}
	if chosen == nil {
		return nil
	}
	if chosen.scan(l.session.Corpus.Entries()); len(chosen.entries) == 0 {
		return nil
	}
	return chosen.entries[lighter(chosen.entries, random)]
}

// nextTrace takes an entry of the lead that has had the fewest traces for its weight, and
// gives the uncovered edges on the way to the changes. The lead is nil if there is none.
func (l *leads) nextTrace(random *rand.Rand) (*lead, *corpus.Entry, map[program.EdgeID]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.update()
	due := func(d *lead) float64 { return float64(1+d.traces) / d.Weight }
	for entries := l.session.Corpus.Entries(); ; {
		var best *lead
		for _, d := range l.current {
			if d.misses < mostMisses && (d.untraced < len(d.entries) || d.scanned < len(entries)) && (best == nil || due(d) < due(best)) {
				best = d
			}
		}
		if best == nil {
			l.exhausted.Store(true)
			return nil, nil, nil
		}
		for best.scan(entries); best.untraced < len(best.entries); {
			left := best.entries[best.untraced:]
			i := lighter(left, random)
			left[0], left[i] = left[i], left[0]
			if best.untraced++; !l.traced[left[0]] {
				l.traced[left[0]] = true
				best.traces++
				return best, left[0], l.ahead
			}
		}
	}
}

// book records how a lead's trace went.
func (l *leads) book(d *lead, hadGoals, gained bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case gained:
		d.misses = 0
	case hadGoals:
		d.misses++
	default:
		d.misses += idleMisses
	}
}
