package triage

import (
	"cmp"
	"context"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// feature is an edge in one bucket of counts or, with bucket zero, a failed check.
type feature struct {
	id     uint32
	bucket uint8
}

// Distiller picks from a corpus few and small inputs that do all that it does.
type Distiller struct {
	fuzzer *execute.Fuzzer
	// smallest holds, for each feature, the smallest input that has it.
	smallest map[feature]*specimen
	owners   map[feature]int
	// Seen counts the inputs given, and Failing those left out because they
	// crash, hang or run out of memory.
	Seen, Failing int
}

type specimen struct {
	input    []byte
	features []feature
}

// NewDistiller judges inputs on fuzzer.
func NewDistiller(fuzzer *execute.Fuzzer) *Distiller {
	return &Distiller{fuzzer: fuzzer, smallest: map[feature]*specimen{}, owners: map[feature]int{}}
}

// Add runs an input, and holds on to it while it is the smallest with some feature.
func (d *Distiller) Add(input []byte) error {
	run, err := d.fuzzer.Run(input)
	if err != nil {
		return err
	}
	d.Seen++
	if run.Status != execute.Exited {
		d.Failing++
		return nil
	}
	s := &specimen{input: input}
	for count := range run.Taken() {
		s.features = append(s.features, feature{uint32(count.Edge), count.Bucket})
	}
	for _, hit := range run.Failed {
		s.features = append(s.features, feature{id: uint32(hit.Check)})
	}
	for _, f := range s.features {
		d.owners[f]++
		if best := d.smallest[f]; best == nil || len(input) < len(best.input) {
			d.smallest[f] = s
		}
	}
	return nil
}

// Result returns the inputs to keep, and the edges that they cover. The rarest
// features choose first, as their inputs bring the common ones along.
func (d *Distiller) Result() (inputs [][]byte, edges int) {
	features := make([]feature, 0, len(d.smallest))
	covered := map[program.EdgeID]bool{}
	for f := range d.smallest {
		if features = append(features, f); f.bucket != 0 {
			covered[program.EdgeID(f.id)] = true
		}
	}
	slices.SortFunc(features, func(a, b feature) int {
		return cmp.Or(cmp.Compare(d.owners[a], d.owners[b]), cmp.Compare(a.id, b.id), cmp.Compare(a.bucket, b.bucket))
	})
	held := map[feature]bool{}
	for _, f := range features {
		if !held[f] {
			inputs = append(inputs, d.smallest[f].input)
			for _, brought := range d.smallest[f].features {
				held[brought] = true
			}
		}
	}
	return inputs, len(covered)
}

// ShrinkAlongPath minimises an input that does not fail: the result takes the
// same edges as often. If ctx ends, it returns the best so far.
func ShrinkAlongPath(ctx context.Context, fuzzer *execute.Fuzzer, input []byte) ([]byte, error) {
	run, err := fuzzer.Run(input)
	if err != nil {
		return nil, err
	}
	path, status := run.PathHash, run.Status
	s := newShrinker(input, thoroughBudget, true)
	for candidate, ok := s.propose(); ok && ctx.Err() == nil; candidate, ok = s.propose() {
		if run, err = fuzzer.Run(candidate); err != nil {
			return nil, err
		}
		s.judge(run.PathHash == path && run.Status == status)
	}
	return s.best, nil
}
