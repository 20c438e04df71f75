package stage

import (
	"testing"
	"time"
)

func TestAPlateauNeedsADroughtAndEndsWithGrowth(t *testing.T) {
	var p plateau
	if p.cover(1000); p.reached() {
		t.Error("reached just after a find")
	}
	p.began, p.grown = time.Now().Add(-time.Hour), time.Now().Add(-time.Minute)
	if p.reached() {
		t.Error("reached after a minute's drought in an hour")
	}
	p.grown = time.Now().Add(-10 * time.Minute)
	if p.cover(5); !p.reached() {
		t.Error("a trickle of edges ends the plateau")
	}
	if p.cover(6); p.reached() {
		t.Error("growth does not end the plateau")
	}
}

func TestTacticsGetTimeByTheirYield(t *testing.T) {
	const job, rounds = 10 * time.Millisecond, 20000
	for gain, want := range map[float64]float64{0: leastTacticTime, 0.01: 1, 0.1: mostTacticTime} {
		var p plateau
		p.cover(1)
		p.grown = p.grown.Add(-time.Hour)
		tried, jobs := tactic{plateau: &p}, 0
		for range rounds {
			for p.spend(job, 0.01); tried.due(); jobs++ {
				tried.spend(job, gain)
			}
		}
		if got := float64(jobs) / rounds; got < 0.75*want || got > 1.25*want {
			t.Errorf("a gain of %v gets %.2f of havoc's time, want about %v", gain, got, want)
		}
	}
}
