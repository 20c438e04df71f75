package solve

import (
	"cmp"
	"math"
	"slices"

	"lurcher/internal/expr"
)

// floatSystem is the constraints that compare floats. When several share fields, as windows on
// x + y and x - y do, no move of one field keeps them all, so Newton's method moves all at once.
type floatSystem struct {
	job     *job
	windows []floatWindow
	fields  []expr.ID // the floats that are read, not computed
}

// floatWindow says that the float a, less b unless that is None, lies from lo to hi.
type floatWindow struct {
	a, b   expr.ID
	lo, hi float64
}

const (
	maxFloatWindows = 32
	maxFloatFields  = 8
	maxFloatSize    = 256 // of a comparison, as a tree
	maxNewtonSteps  = 24
	maxNewtonStarts = 16
)

// direction holds a number for each field.
type direction [maxFloatFields]float64

func (d *direction) dot(e *direction) (sum float64) {
	for i := range d {
		sum += d[i] * e[i]
	}
	return sum
}

func (d *direction) addScaled(factor float64, e *direction) {
	for i := range d {
		d[i] += factor * e[i]
	}
}

// solveFloats starts from the seed, and then from random values of moderate size. Inversion mends
// what rounding leaves, and the constraints that are not on floats.
func (j *job) solveFloats() {
	s := floatSystem{job: j}
	for start := 0; start < min(2*j.budget.attempts, maxNewtonStarts) && j.undecided(); start++ {
		if j.restart(); !s.collect() {
			return
		}
		j.prepare(1)
		if start > 0 {
			for _, field := range s.fields {
				s.set(field, math.Ldexp(j.random.NormFloat64(), j.random.IntN(8)))
			}
		}
		margin := math.Ldexp(1, -4-6*(start%3))
		for step := 0; step < maxNewtonSteps && s.advance(margin); step++ {
			j.steps = laterAttemptSteps
		}
		j.workLimit = j.work + j.budget.work/4
		j.repair()
	}
}

// collect finds the windows, the narrowest first, and reports whether they tie fields together.
func (s *floatSystem) collect() bool {
	j := s.job
	s.windows, s.fields = s.windows[:0], s.fields[:0]
	for i := range j.constraints {
		c := &j.constraints[i]
		n, holds := j.graph.Node(c.node), c.want.One == 1
		isWindow := n.Op == expr.FLt || n.Op == expr.FLe || n.Op == expr.FEq && holds
		if isWindow && !j.nodes[c.node].wide && n.A != n.B && j.nodes[c.node].size <= maxFloatSize && len(s.windows) < maxFloatWindows {
			s.addWindow(n, holds)
		}
	}
	slices.SortStableFunc(s.windows, func(a, b floatWindow) int { return cmp.Compare(a.hi-a.lo, b.hi-b.lo) })
	for i := range s.windows {
		s.linearize(&s.windows[i])
	}
	return len(s.fields) > 1
}

func (s *floatSystem) addWindow(n *expr.Node, holds bool) {
	w, bound, below := floatWindow{n.A, n.B, math.Inf(-1), math.Inf(1)}, 0.0, holds
	if s.job.graph.IsConst(w.a) {
		w.a, w.b, below = w.b, w.a, !below
	}
	if s.job.graph.IsConst(w.b) {
		bound, w.b = s.number(w.b), expr.None
	}
	at := slices.IndexFunc(s.windows, func(other floatWindow) bool { return other.a == w.a && other.b == w.b })
	if at < 0 {
		at, s.windows = len(s.windows), append(s.windows, w)
	}
	// Stepping one value inwards makes a strict bound inclusive.
	inclusive := func(inwards float64) float64 {
		if (n.Op == expr.FLt) == holds {
			return math.Nextafter(bound, inwards)
		}
		return bound
	}
	if below || n.Op == expr.FEq {
		s.windows[at].hi = min(s.windows[at].hi, inclusive(w.lo))
	}
	if !below || n.Op == expr.FEq {
		s.windows[at].lo = max(s.windows[at].lo, inclusive(w.hi))
	}
}

func (s *floatSystem) number(id expr.ID) float64 {
	return expr.Float(s.job.value(id), s.job.graph.Width(id))
}

// set gives a field a value, if its bytes allow it.
func (s *floatSystem) set(field expr.ID, v float64) {
	n := s.job.graph.Node(field)
	if n.Op == expr.IntToF {
		v = math.Round(v) + 0 // no integer converts to -0
	}
	target := expr.FloatBits(v, int(n.Width))
	want := expr.Exactly(int(n.Width), target)
	s.job.careful = false
	s.job.achieve(field, &want, target)
}

// linearize returns a window's value and gradient on the candidate.
func (s *floatSystem) linearize(w *floatWindow) (value float64, gradient direction) {
	value = s.number(w.a)
	s.differentiate(w.a, 1, &gradient)
	if w.b != expr.None {
		value -= s.number(w.b)
		s.differentiate(w.b, -1, &gradient)
	}
	return value, gradient
}

// differentiate adds factor times a node's gradient to sum, and records the fields that it meets.
func (s *floatSystem) differentiate(id expr.ID, factor float64, sum *direction) {
	j, n := s.job, s.job.graph.Node(id)
	if j.nodes[id].reads == 0 {
		return
	}
	both := func(a, b float64) {
		s.differentiate(n.A, factor*a, sum)
		s.differentiate(n.B, factor*b, sum)
	}
	switch n.Op {
	case expr.FAdd, expr.FConvert, expr.FRound:
		both(1, 1)
	case expr.FSub:
		both(1, -1)
	case expr.FMul:
		both(s.number(n.B), s.number(n.A))
	case expr.FDiv:
		both(1/s.number(n.B), -s.number(id)/s.number(n.B))
	case expr.FSqrt:
		both(0.5/s.number(id), 0)
	case expr.Ite:
		s.differentiate([2]expr.ID{n.C, n.B}[j.value(n.A)], factor, sum)
	default:
		if inner := s.beforeSignChange(n); inner != expr.None {
			s.differentiate(inner, factor*math.Copysign(1, s.number(id))*math.Copysign(1, s.number(inner)), sum)
			return
		}
		if !slices.Contains(s.fields, id) && len(s.fields) < maxFloatFields {
			s.fields = append(s.fields, id)
		}
		if at := slices.Index(s.fields, id); at >= 0 {
			sum[at] += factor
		}
	}
}

// beforeSignChange returns the float of which n is the negation or the magnitude, or None.
func (s *floatSystem) beforeSignChange(n *expr.Node) expr.ID {
	g := s.job.graph
	if mask, fixed := g.ConstValue(n.B); n.Op == expr.Xor && fixed && mask == 1<<(n.Width-1) {
		return n.A
	}
	if a := g.Node(n.A); n.Op == expr.ZExt && a.Op == expr.Extract && a.Value == 0 && a.Width == n.Width-1 && a.From == n.Width {
		return a.A
	}
	return expr.None
}

// inside returns the value nearest to v that is within the window by a relative margin.
func (w *floatWindow) inside(v, margin float64) float64 {
	bound, inwards := w.lo, 1.0
	if v > w.hi {
		bound, inwards = w.hi, -1
	}
	return bound + inwards*min(margin*max(math.Abs(bound), 1), (w.hi-w.lo)/2)
}

// advance makes a short move that would meet the windows if they were linear. It takes them one by
// one, each at right angles to the gradients of those before. It reports whether a field changed.
func (s *floatSystem) advance(margin float64) bool {
	values, gradients := make([]float64, len(s.windows)), make([]direction, len(s.windows))
	for i := range s.windows {
		values[i], gradients[i] = s.linearize(&s.windows[i])
	}
	var move direction
	var normals []direction
	var taken [maxFloatWindows]bool
	for i := 0; i < len(s.windows); i++ {
		w, gradient := &s.windows[i], &gradients[i]
		predicted := values[i] + gradient.dot(&move)
		if taken[i] || w.lo <= predicted && predicted <= w.hi {
			continue
		}
		normal := *gradient
		for k := range normals {
			normal.addScaled(-normal.dot(&normals[k])/normals[k].dot(&normals[k]), &normals[k])
		}
		const parallel = 1e-18 // the squared sine of an angle that is only rounding
		if length := normal.dot(&normal); length > parallel*gradient.dot(gradient) {
			move.addScaled((w.inside(predicted, margin)-predicted)/length, &normal)
			normals, taken[i] = append(normals, normal), true
			i = -1 // the move may have left an earlier window
		}
	}
	if math.IsNaN(move.dot(&move)) {
		return false
	}
	mark := len(s.job.changes)
	for i, field := range s.fields {
		s.set(field, s.number(field)+move[i])
	}
	return len(s.job.changes) > mark
}
