// Package linear proves inequalities between sums of bounded integers, by adding up multiples of
// known ones. It is sound and far from complete: it is meant for the few steps that lie between a
// program's own test of a length and the check that the test protects.
package linear

import "math"

// Limit exceeds the magnitude of every form, which keeps all arithmetic within 64 bits.
const Limit = 1 << 60

const (
	maxTerms = 10
	maxDepth = 4 // facts in one proof
)

type term struct {
	variable    int
	coefficient int64
}

// Form is a constant plus multiples of variables. The zero Form is not valid, and neither is
// anything made from it, too long or too large.
type Form struct {
	Lo, Hi   int64 // by the variables' bounds alone
	constant int64
	size     float64   // bounds the magnitude of every partial sum
	signs    [2]uint64 // bit variable%64, for the positive and the negative coefficients
	count    int
	terms    [maxTerms]term // by variable
}

// Valid reports whether the form stands for a number.
func (f *Form) Valid() bool { return f.size > 0 }

// Terms is the number of variables in the form.
func (f *Form) Terms() int { return f.count }

// Constant returns the form of a number.
func Constant(v int64) Form {
	if v <= -Limit || v >= Limit {
		return Form{}
	}
	return Form{Lo: v, Hi: v, constant: v, size: math.Abs(float64(v)) + 1}
}

// Shift adds a number of a magnitude up to twice Limit.
func (f *Form) Shift(by int64) {
	if !f.Valid() {
		return
	}
	f.size += math.Abs(float64(by))
	f.Lo, f.Hi, f.constant = f.Lo+by, f.Hi+by, f.constant+by
	if f.size >= Limit {
		*f = Form{}
	}
}

// System is variables and what is known of them. It allocates nothing once its buffers have grown.
type System struct {
	// Fuel is how many more steps proofs may take.
	Fuel   int
	bounds [][2]int64
	facts  []Form         // each is at most 0
	used   [maxDepth]int  // the facts of the proof being sought
	rests  [maxDepth]Form // and what is left to prove after each
}

// Reset forgets all variables and facts.
func (s *System) Reset() { s.bounds, s.facts = s.bounds[:0], s.facts[:0] }

// Variable returns a new integer from lo to hi.
func (s *System) Variable(lo, hi int64) Form {
	if lo <= -Limit || hi >= Limit {
		return Form{}
	}
	if lo == hi {
		return Constant(lo)
	}
	f := Form{size: float64(max(-lo, hi, 1))}
	s.bounds = append(s.bounds, [2]int64{lo, hi})
	s.append(&f, term{len(s.bounds) - 1, 1})
	return f
}

func (s *System) append(f *Form, t term) {
	lo, hi := t.coefficient*s.bounds[t.variable][0], t.coefficient*s.bounds[t.variable][1]
	f.Lo, f.Hi = f.Lo+min(lo, hi), f.Hi+max(lo, hi)
	f.signs[uint64(t.coefficient)>>63] |= 1 << (t.variable & 63)
	f.terms[f.count] = t
	f.count++
}

// Combine returns x times a plus y times b.
func (s *System) Combine(x int64, a *Form, y int64, b *Form) (sum Form) {
	size := math.Abs(float64(x))*a.size + math.Abs(float64(y))*b.size + 1
	if !a.Valid() || !b.Valid() || size >= Limit {
		return sum
	}
	sum.size, sum.constant = size, x*a.constant+y*b.constant
	sum.Lo, sum.Hi = sum.constant, sum.constant
	for left, right := a.terms[:a.count], b.terms[:b.count]; len(left)+len(right) > 0; {
		var t term
		switch {
		case len(right) == 0 || len(left) > 0 && left[0].variable < right[0].variable:
			t, left = term{left[0].variable, x * left[0].coefficient}, left[1:]
		case len(left) == 0 || right[0].variable < left[0].variable:
			t, right = term{right[0].variable, y * right[0].coefficient}, right[1:]
		default:
			t, left, right = term{left[0].variable, x*left[0].coefficient + y*right[0].coefficient}, left[1:], right[1:]
		}
		if t.coefficient != 0 && sum.count == maxTerms {
			return Form{}
		} else if t.coefficient != 0 {
			s.append(&sum, t)
		}
	}
	return sum
}

// excess returns sign times f, less bound.
func (s *System) excess(sign int64, f *Form, bound int64) Form {
	k := Constant(bound)
	return s.Combine(sign, f, -1, &k)
}

// Assume records that f times sign, which is 1 or -1, is at most bound.
func (s *System) Assume(sign int64, f *Form, bound int64) {
	fact := s.excess(sign, f, bound)
	if !fact.Valid() || fact.Hi <= 0 {
		return
	}
	// A loop states one inequality with many constants, of which only the tightest matters.
	for i := range s.facts {
		if known := &s.facts[i]; known.signs == fact.signs && known.terms == fact.terms {
			if fact.constant > known.constant {
				*known = fact
			}
			return
		}
	}
	s.facts = append(s.facts, fact)
}

// Proves reports whether the facts show f times sign, which is 1 or -1, to be at most bound.
func (s *System) Proves(sign int64, f *Form, bound int64) bool {
	claim := s.excess(sign, f, bound)
	if !claim.Valid() || claim.Hi <= 0 {
		return claim.Valid()
	}
	// Short proofs are the likeliest, and one hopeless claim must leave fuel for the next.
	spare := s.Fuel / 2
	s.Fuel -= spare
	proved := false
	for depth := 1; depth <= maxDepth && !proved && s.Fuel > 0; depth++ {
		proved = s.search(&claim, 0, depth)
	}
	s.Fuel += spare
	return proved
}

// search proves a claim to be at most 0 with the facts after the first step of depth steps.
func (s *System) search(claim *Form, step, depth int) bool {
facts:
	for i := len(s.facts) - 1; i >= 0 && s.Fuel > 0; i-- {
		fact := &s.facts[i]
		if fact.signs[0]&claim.signs[0]|fact.signs[1]&claim.signs[1] == 0 {
			continue
		}
		for _, used := range s.used[:step] {
			if used == i {
				continue facts
			}
		}
		s.Fuel--
		s.used[step], s.rests[step] = i, s.eliminate(claim, fact)
		switch rest := &s.rests[step]; {
		case !rest.Valid():
		case rest.Hi <= 0:
			return true
		case step+1 < depth && rest.Lo <= 0 && rest.count <= claim.count+1 && s.search(rest, step+1, depth):
			return true
		}
	}
	return false
}

// eliminate returns a form that is at most 0 only if the claim is, and lacks the variable that
// weighs most among those that have one sign in the claim and the fact.
func (s *System) eliminate(claim, fact *Form) Form {
	var own, other, weight int64
	rest := fact.terms[:fact.count]
	for _, t := range claim.terms[:claim.count] {
		for len(rest) > 0 && rest[0].variable < t.variable {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].variable != t.variable || rest[0].coefficient^t.coefficient < 0 {
			continue
		}
		size, bounds := max(t.coefficient, -t.coefficient), s.bounds[t.variable]
		if w := size * (bounds[1] - bounds[0]); w > weight {
			own, other, weight = size, max(rest[0].coefficient, -rest[0].coefficient), w
		}
	}
	if weight == 0 {
		return Form{}
	}
	common := own
	for next := other; next != 0; {
		common, next = next, common%next
	}
	result := s.Combine(other/common, claim, -own/common, fact)
	result.Shift(1 - other/common) // an integer below 1 is at most 0
	return result
}
