package feedback

import (
	"slices"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

func newSet(settled program.CheckID) *Set {
	manifest := &program.Manifest{Edges: make([]program.Edge, 4), Checks: make([]program.Check, 3)}
	return NewSet(manifest, func(id program.CheckID) bool { return id == settled }, func(s execute.Suspicion) bool { return s.Key == 7 })
}

func counts(s *Set, counters ...byte) []Feature {
	return s.Features(&execute.Run{Counters: append([]byte{0}, counters...)})
}

func TestNewsIsANewSiteOrAStableNewLevel(t *testing.T) {
	s := newSet(0)
	for _, step := range []struct {
		name          string
		first, second []byte
		want          bool
	}{
		{"a new edge", []byte{4, 0}, []byte{4, 0}, true},
		{"the same bucket", []byte{7, 0}, []byte{7, 0}, false},
		{"a new bucket", []byte{8, 0}, []byte{8, 0}, true},
		{"an unstable count", []byte{1, 0}, []byte{2, 0}, false},
		{"any later count of that edge", []byte{200, 0}, []byte{200, 0}, false},
		{"a new edge that is unstable", []byte{4, 1}, []byte{4, 0}, true},
	} {
		if got := s.Add(counts(s, step.first...), counts(s, step.second...)); got != step.want {
			t.Errorf("%s: news is %v", step.name, got)
		}
	}
}

type fuzzer struct {
	edges  []execute.Count
	failed []program.CheckID
	known  []uint32
}

func (f *fuzzer) MarkKnown(key uint32) { f.known = append(f.known, key) }

func (f *fuzzer) MarkSeen(edges []execute.Count, failed []program.CheckID) {
	f.edges, f.failed = append(f.edges, edges...), append(f.failed, failed...)
}

func TestAFuzzerIsToldOnceOfEdgesAndOfSettledChecksOnly(t *testing.T) {
	s, f := newSet(0), new(fuzzer)
	features := s.Features(&execute.Run{Counters: []byte{0, 0, 0, 3}, Failed: []execute.Hit{{Check: 2}, {Check: 0}}})
	s.Add(features, features)
	s.Tell(f, s.Tell(f, 0))
	if !slices.Equal(f.edges, []execute.Count{{Edge: 3, Bucket: 4}}) || !slices.Equal(f.failed, []program.CheckID{0}) {
		t.Errorf("told of %+v", f)
	}
	if sites := Sites(features); !slices.Equal(sites, []uint32{3, 4}) {
		t.Errorf("sites = %v, want the edge's id and then the first site after the edges", sites)
	}
}

func TestAFuzzerIsToldOfSettledSuspicionsOnly(t *testing.T) {
	s, f := newSet(0), new(fuzzer)
	features := s.Features(&execute.Run{Suspicions: []execute.Suspicion{{Key: 9}, {Key: 7}}})
	if !s.Add(features, features) || s.Tell(f, 0) != 1 || !slices.Equal(f.known, []uint32{7}) {
		t.Errorf("told of %+v", f)
	}
}
