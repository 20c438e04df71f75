package reach

import (
	"slices"
	"unsafe"
)

// node stands for a value, or for the content of an object. Zero stands for a
// value that cannot hold an address.
type node = int32

// solver finds the least sets that satisfy Andersen's inclusion constraints. It
// works in waves: shrink each cycle of inclusions to one node, push the sets
// along in topological order, then let the rules add the inclusions that follow
// from loads, stores and calls through the sets that grew.
type solver struct {
	leader []node   // a node's representative is its leader's, or itself
	into   [][]node // the nodes that include this one
	sets   []set
	pushed []set // what was last pushed along into
	rules  []rule
	// targets gives one record to all equal sets, by their bytes.
	targets map[string]*targets
	changed bool
}

// rule applies a load, store or call to whatever a pointer points at.
type rule struct {
	pointer node
	seen    set
	apply   func(*targets)
}

// targets is a set of objects with a hub for each way of using them all. Joining
// n users to m objects through a hub takes n+m inclusions, not n times m.
type targets struct {
	set
	readHub, writeHub node
	slots             map[int64]set
	calls             map[signature]*body
}

func newSolver() *solver {
	s := &solver{targets: map[string]*targets{}}
	s.newNode()
	return s
}

func (s *solver) newNode() node {
	n := node(len(s.leader))
	s.leader, s.into = append(s.leader, n), append(s.into, nil)
	s.sets, s.pushed = append(s.sets, nil), append(s.pushed, nil)
	return n
}

func (s *solver) find(n node) node {
	for s.leader[n] != n {
		s.leader[n] = s.leader[s.leader[n]]
		n = s.leader[n]
	}
	return n
}

func (s *solver) pointsTo(n node) set { return s.sets[s.find(n)] }

// add makes a node point at more objects.
func (s *solver) add(n node, objects set) {
	if n = s.find(n); n != 0 {
		grown := s.sets[n].union(objects)
		s.changed = s.changed || !grown.same(s.sets[n])
		s.sets[n] = grown
	}
}

// flow makes one node include another.
func (s *solver) flow(from, to node) {
	if from, to = s.find(from), s.find(to); from == 0 || to == 0 || from == to {
		return
	}
	if known := s.into[from]; len(known) == 0 || known[len(known)-1] != to {
		s.into[from] = append(known, to)
		s.add(to, s.sets[from])
	}
}

// when calls apply each time that the pointer's set has grown.
func (s *solver) when(pointer node, apply func(*targets)) {
	if pointer != 0 {
		s.rules = append(s.rules, rule{pointer: pointer, apply: apply})
	}
}

func (s *solver) solve() {
	for s.changed = true; s.changed; {
		s.push(s.shrinkCycles())
		s.changed = false
		// All rules see the sets as they are now, so that equal ones stay equal.
		sets := slices.Clone(s.sets)
		for i := range s.rules {
			if r, now := &s.rules[i], sets[s.find(s.rules[i].pointer)]; !r.seen.same(now) {
				grown := !r.seen.includes(now)
				if r.seen = now; grown {
					r.apply(s.targetsOf(now))
				}
			}
		}
	}
}

func (s *solver) targetsOf(objects set) *targets {
	key := unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(objects))), 8*len(objects))
	t := s.targets[key]
	if t == nil {
		t = &targets{set: objects, slots: map[int64]set{}, calls: map[signature]*body{}}
		s.targets[key] = t
	}
	return t
}

// shrinkCycles returns the representatives, each after all that include it.
func (s *solver) shrinkCycles() []node {
	component, count := components(s.into)
	order := slices.Repeat([]node{-1}, count)
	for i, own := range component {
		switch n, first := node(i), order[own]; {
		case s.leader[n] != n:
		case first < 0:
			order[own] = n
		default:
			s.leader[n] = first
			s.into[first], s.sets[first] = append(s.into[first], s.into[n]...), s.sets[first].union(s.sets[n])
			s.into[n], s.sets[n], s.pushed[n], s.pushed[first] = nil, nil, nil, nil
		}
	}
	order = slices.DeleteFunc(order, func(n node) bool { return n < 0 })
	listedFor := make([]node, len(s.leader))
	for _, n := range order {
		kept := s.into[n][:0]
		for _, to := range s.into[n] {
			if to = s.find(to); to != n && listedFor[to] != n {
				listedFor[to], kept = n, append(kept, to)
			}
		}
		s.into[n] = kept
	}
	return order
}

func (s *solver) push(order []node) {
	for _, n := range slices.Backward(order) {
		if s.sets[n].same(s.pushed[n]) {
			continue
		}
		s.sets[n] = s.targetsOf(s.sets[n]).set
		s.pushed[n] = s.sets[n]
		for _, to := range s.into[n] {
			s.sets[to] = s.sets[to].union(s.sets[n])
		}
	}
}
