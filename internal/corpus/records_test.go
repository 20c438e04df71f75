package corpus

import (
	"math/rand/v2"
	"testing"

	"lurcher/internal/execute"
)

func offer(r *Records, holder *Holder, left int32) (advances []Advance, nearest int32) {
	reading := execute.Reading{Left: left, Offset: uint32(999 - left), Size: 1000}
	advances = r.Offer([]execute.Reading{reading}, holder, func(record execute.Reading) { nearest = record.Left })
	return advances, nearest
}

func TestTheNearestInputHoldsARecordUntilTheBoundIsPassed(t *testing.T) {
	var r Records
	first, second, random := new(Holder), new(Holder), rand.New(rand.NewPCG(1, 1))
	offer(&r, first, 500)
	if advances, nearest := offer(&r, second, 600); len(advances) > 0 || nearest != 500 || r.Pick(random).Holder != first {
		t.Errorf("a farther input gives %+v, and the record %d", advances, nearest)
	}
	if advances, _ := offer(&r, second, 499); len(advances) != 1 || advances[0].Before.Left != 500 || r.Pick(random).Holder != second {
		t.Errorf("a nearer input gives %+v", advances)
	}
	if offer(&r, first, -1); r.HasHolders() || r.Pick(random).Holder != nil {
		t.Error("a bound that has been passed is still worked on")
	}
}

func TestAGaugeGetsFewEntries(t *testing.T) {
	var r Records
	kept := 0
	for left := int32(999); left >= 0; left-- {
		if advances, _ := offer(&r, new(Holder), left); r.Keep(advances[0].Reading) {
			kept++
		}
	}
	if kept < 3 || kept > 6 {
		t.Errorf("%d of 1000 records in a row were kept", kept)
	}
}
