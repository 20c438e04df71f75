package reach_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/reach"
	"lurcher/internal/testprog"
)

// expectReach compares, for each from_ function, the to_ functions whose checks it
// reaches. A name that ends in ? is one that the analysis may add.
func expectReach(t *testing.T, build *program.Build, want map[string]string) {
	t.Helper()
	graph, got := reach.NewGraph(build.Manifest), map[string][]string{}
	for id, check := range build.Checks {
		weights := graph.Weights(func(other program.CheckID) uint32 {
			if int(other) == id {
				return 1
			}
			return 0
		})
		for _, function := range build.Funcs {
			if weights[function.Entry] > 0 {
				got[function.Name] = append(got[function.Name], strings.TrimPrefix(check.Function, "to_"))
			}
		}
	}
	for from, list := range want {
		i := slices.IndexFunc(build.Funcs, func(f program.Func) bool { return f.Name == "from_"+from })
		if i < 0 {
			t.Fatalf("no function from_%s", from)
		}
		reached, wanted := got["from_"+from], strings.Fields(list)
		for _, name := range wanted {
			if !strings.HasSuffix(name, "?") && !slices.Contains(reached, name) {
				t.Errorf("from_%s does not reach %s", from, name)
			}
		}
		for _, name := range reached {
			if name != "from_"+from && !slices.Contains(wanted, name) && !slices.Contains(wanted, name+"?") {
				t.Errorf("from_%s reaches %s", from, name)
			}
		}
		if edge := build.Edges[build.Blocks[build.Funcs[i].Entry].Edge]; int(edge.Reach) != len(reached) {
			t.Errorf("the edge into from_%s counts %d checks, want %d", from, edge.Reach, len(reached))
		}
	}
}

func TestIndirectAndEscapingCalls(t *testing.T) {
	clang, err := compile.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	foreign := filepath.Join(t.TempDir(), "foreign.o")
	if _, err := clang.Output(t.Context(), false, nil, "-c", "testdata/foreign.c", "-o", foreign); err != nil {
		t.Fatal(err)
	}
	expectReach(t, testprog.BuildOnly(t, derive.ManifestOnly, "testdata/calls.c", "-O2", foreign), map[string]string{
		"recursion": "direct", "variable": "left right", "heap": "heap", "table": "close_a close_b", "integer": "integer",
		"variadic": "variadic", "qsort": "compare", "nothing": "",
		"foreign_call": "escaped named compare?", "foreign_result": "escaped named compare?",
	})
}

func TestVirtualCalls(t *testing.T) {
	expectReach(t, testprog.BuildOnly(t, derive.ManifestOnly, "testdata/virtual.cc", "-O2"), map[string]string{
		"virtual": "square_sides circle_sides", "second_base": "circle_name circle_area?", "unrelated": "unrelated", "catch": "handler",
		"member_pointer": "square_sides circle_sides square_area? circle_area? circle_name?",
	})
}

func TestWeightsAgreeWithASearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		blocks := rapid.IntRange(1, 30).Draw(t, "blocks")
		// There are more checks than one batch holds.
		manifest := &program.Manifest{Checks: make([]program.Check, 1500)}
		for id := range blocks {
			block := program.Block{}
			for _, to := range rapid.SliceOfN(rapid.IntRange(0, blocks-1), 0, 3).Draw(t, "arcs") {
				if to%2 == 0 {
					block.Succs = append(block.Succs, program.BlockID(to))
				} else {
					block.Callees = append(block.Callees, program.FuncID(to))
				}
			}
			for check := range 200 {
				block.Checks = append(block.Checks, program.CheckID((id*130+check)%len(manifest.Checks)))
			}
			manifest.Blocks = append(manifest.Blocks, block)
			manifest.Funcs = append(manifest.Funcs, program.Func{Entry: program.BlockID(id)})
		}
		weight := func(id program.CheckID) uint32 { return uint32(id % 5 / 2) }
		for start, got := range reach.Weights(manifest, weight) {
			seen, counted, want := map[int]bool{}, make([]bool, len(manifest.Checks)), uint32(0)
			var visit func(id int)
			visit = func(id int) {
				if seen[id] {
					return
				}
				seen[id] = true
				for _, check := range manifest.Blocks[id].Checks {
					if !counted[check] {
						counted[check], want = true, want+weight(check)
					}
				}
				for _, to := range manifest.Blocks[id].Succs {
					visit(int(to))
				}
				for _, to := range manifest.Blocks[id].Callees {
					visit(int(to))
				}
			}
			if visit(start); got != want {
				t.Fatalf("block %d weighs %d, want %d", start, got, want)
			}
		}
	})
}
