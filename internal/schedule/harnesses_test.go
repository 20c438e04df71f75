package schedule

import (
	"testing"
	"time"
)

func TestHarnessesGetTimeByTheirYield(t *testing.T) {
	turns := NewTurns([]float64{1, 1, 1})
	play := func(yielding int) (counts [3]int) {
		for range 1000 {
			next := turns.Next(1, func(int) bool { return true })
			counts[next]++
			turns.Spend(next, 100*time.Millisecond, map[bool]float64{true: 1}[next == yielding])
		}
		return counts
	}
	for _, yielding := range []int{0, 2} {
		if counts := play(yielding); counts[yielding] < 700 || counts[1] < 30 {
			t.Errorf("while only %d finds anything, the turns are %v", yielding, counts)
		}
	}
	turns.End(2)
	if counts := play(2); counts[2] > 0 {
		t.Errorf("a harness that has ended had %d turns", counts[2])
	}
}
