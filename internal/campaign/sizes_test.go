package campaign

import (
	"testing"

	"lurcher/internal/concolic"
)

const recordsSeed = "G\x1a\x00G\x17\x00a\x04\x00nameb\x06\x00tablesc\x04\x00textT\x08\x00trailer!"

func TestAnswersResizeTheirRecords(t *testing.T) {
	r := newRig(t, "records.c")
	r.plant([]byte(recordsSeed))
	got := r.run(solving(concolic.Options{NoFlip: true, SeedsOnly: true}), nil)
	wantFunctions(t, got, "long_copy", "small_table")
}

func TestNestedRecordsGrowWithTheirLengthsMended(t *testing.T) {
	r := newRig(t, "records.c")
	r.plant([]byte(recordsSeed))
	got := r.run(Config{}, func(o outcome) bool { return o.findings["long_loop"] != nil })
	if found := got.findings["long_loop"]; found == nil || found.FoundBy != "solver" {
		t.Errorf("found %v, and the long loop as %+v", got.functions(), found)
	}
}
