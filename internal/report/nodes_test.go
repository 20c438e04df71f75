package report

import (
	"fmt"
	"strings"
	"testing"

	"lurcher/internal/store"
)

func TestTheLiveViewSumsTheNodesAndListsThoseThatFit(t *testing.T) {
	nodes := []store.Node{{Name: "self", Self: true, Connected: true}, {Name: "gone", Workers: 64, Execs: 500}}
	for i := range 10 {
		nodes = append(nodes, store.Node{Name: fmt.Sprint("n\x1b", i), Workers: 4, Execs: 1000, Rate: 100, Connected: true})
	}
	v := view{stats: store.Stats{Execs: 7, Workers: 2, Nodes: nodes}, rate: 5}
	for height, wanted := range map[int][]string{
		24: {"10,507  1,005 a second, 42 workers on 11 of 12 nodes", `n\x1b0`, "and 10 more", Tally(nil)},
		50: {`n\x1b9`, "away"},
	} {
		screen := strings.Join(v.render(80, height), "\n")
		for _, want := range wanted {
			if !strings.Contains(screen, want) {
				t.Errorf("%d lines lack %q:\n%s", height, want, screen)
			}
		}
	}
}
