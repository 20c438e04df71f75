package triage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/feedback"
	"lurcher/internal/program"
)

// Distiller picks from a corpus few and small inputs that do all that it does.
type Distiller struct {
	fuzzer   *execute.Fuzzer
	edges    int
	feedback *feedback.Set
	// smallest holds, for each feature, the smallest input that has it.
	smallest map[feedback.Feature]*specimen
	owners   map[feedback.Feature]int
	// Seen counts the inputs given, and Failing those left out because they
	// crash, hang or run out of memory.
	Seen, Failing int
}

type specimen struct {
	input    []byte
	features []feedback.Feature
}

// NewDistiller judges inputs on fuzzer.
func NewDistiller(fuzzer *execute.Fuzzer, manifest *program.Manifest) *Distiller {
	return &Distiller{
		fuzzer: fuzzer, edges: len(manifest.Edges), feedback: feedback.NewSet(manifest, func(program.CheckID) bool { return true }, execute.Suspicion.IsBadAccess),
		smallest: map[feedback.Feature]*specimen{}, owners: map[feedback.Feature]int{},
	}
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
	if run.Rejected {
		return nil
	}
	s := &specimen{input, d.feedback.Features(run)}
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
	features := slices.Sorted(maps.Keys(d.smallest))
	edges, _ = slices.BinarySearch(slices.Compact(feedback.Sites(features)), uint32(d.edges))
	slices.SortStableFunc(features, func(a, b feedback.Feature) int { return cmp.Compare(d.owners[a], d.owners[b]) })
	held := map[feedback.Feature]bool{}
	for _, f := range features {
		if !held[f] {
			inputs = append(inputs, d.smallest[f].input)
			for _, brought := range d.smallest[f].features {
				held[brought] = true
			}
		}
	}
	return inputs, edges
}

// ShrinkAlongPath minimises an input that does not fail: the result takes the
// same edges as often. If ctx ends, it returns the best so far.
func ShrinkAlongPath(ctx context.Context, fuzzer *execute.Fuzzer, input []byte) ([]byte, error) {
	run, err := fuzzer.Run(input)
	if err != nil {
		return nil, err
	}
	path, status := run.PathHash, run.Status
	return Shrink(ctx, input, func(candidate []byte) (bool, error) {
		run, err := fuzzer.Run(candidate)
		return err == nil && run.PathHash == path && run.Status == status, err
	})
}

// Shrink minimises an input for as long as keeps is true of it. If ctx ends, it returns the best so far.
func Shrink(ctx context.Context, input []byte, keeps func([]byte) (bool, error)) ([]byte, error) {
	s := newShrinker(input, thoroughBudget, true)
	err := s.shrink(ctx, keeps)
	return s.input(), err
}
