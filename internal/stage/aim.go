package stage

import (
	"cmp"
	"slices"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
)

const (
	// These bound the inputs of one rank that wait for aim.
	mostUnaimed, mostUnaimedBytes = 1024, 4 << 20
	// An object is taken for a copy of the input if their sizes differ by at most copySlack.
	copySlack = 16
	// sureCuts is how many entries are cut at a read before it is passed over at times.
	sureCuts = 3
	// leastField is the least value that is sought in the input. Lesser ones are everywhere.
	leastField = 4
)

// aims is an input, and the readings that say how to push its accesses out of their objects.
type aims struct {
	holder *corpus.Holder
	// reads are of a copy of the input, and beaten are the records that it has set in other objects.
	reads  []execute.Reading
	beaten []corpus.Advance
}

func isOfInput(reading execute.Reading, input []byte) bool {
	difference := int(reading.Size) - len(input)
	return reading.Gauge.Bound() == execute.ObjectEnd && reading.Left >= 0 && max(difference, -difference) <= copySlack
}

// reopenReads has the next run report some reads of the input, however far from its end they
// are. One caller of a function may test the length, and the next not.
func (m *measuring) reopenReads() {
	for gauge, entries := range m.cuts {
		if m.random.IntN(entries) < sureCuts {
			m.Fuzzer.MarkNearest(execute.Reading{Gauge: gauge, Left: execute.MaxInput})
		}
	}
}

// planAims queues a run's input if aim may have an edit for it. ofEntry holds its readings if it is an entry.
func (m *measuring) planAims(holder *corpus.Holder, ofEntry []execute.Reading, set []corpus.Advance) {
	next := aims{holder: holder}
	for _, reading := range ofEntry {
		if isOfInput(reading, holder.Data) {
			next.reads = append(next.reads, reading)
			m.cuts[reading.Gauge]++
		}
	}
	for _, a := range set {
		switch {
		case isOfInput(a.Reading, holder.Data):
			if a.Offset != a.Before.Offset { // else the same cut would follow
				next.reads = append(next.reads, a.Reading)
			}
		case a.Beaten && a.Holder != nil && a.Gauge.Bound() == execute.ObjectEnd:
			next.beaten = append(next.beaten, a)
		}
	}
	if len(next.reads)+len(next.beaten) == 0 {
		return
	}
	waiting := &m.unaimed[rankOf(holder.Cost)]
	if waiting.len() >= mostUnaimed || waiting.len()*len(holder.Data) > mostUnaimedBytes {
		waiting.oldest()
	}
	waiting.push(next)
}

// aim edits the latest input so that each of its accesses would just pass the end of its
// object. It cuts the input short of a read of it, and moves the numbers in it that equal
// an object's size, or the end of an access.
func (m *measuring) aim(waiting *queue[aims]) error {
	next, ok := waiting.newest()
	if !ok {
		return nil
	}
	holder := next.holder
	var steps []mutate.Step
	for _, read := range next.reads {
		if steps = append(steps, mutate.Cut(int(read.Left)+1)); read.Left > 0 && m.records.Of(read.Gauge).Left > 0 {
			steps = append(steps, mutate.Cut(int(read.Left)))
		}
	}
	for _, advance := range next.beaten {
		if m.records.Of(advance.Gauge).Holder == holder {
			steps = append(steps, fieldSteps(advance)...)
		}
	}
	// The shortest cuts are of the latest reads, which went deepest into the program.
	slices.SortFunc(steps, func(a, b mutate.Step) int {
		return cmp.Or(cmp.Compare(a.Times, b.Times), cmp.Compare(a.Offset(), b.Offset()))
	})
	m.batch.Reset()
	for _, step := range slices.Compact(steps) {
		if step.Times <= step.Most(holder.Data, m.session.MaxLen) && time.Duration(m.batch.Len())*holder.Cost < onceTime/4 {
			m.addStep(holder, step)
		}
	}
	m.allow(holder.Cost)
	return m.runChildren(holder, nil)
}

// fieldSteps moves the numbers that may be behind what has changed since the beaten record.
func fieldSteps(a corpus.Advance) (steps []mutate.Step) {
	// A number may count elements, and may leave out the last, such as a string's end.
	move := func(amount uint32, sign int) {
		for scale := uint32(1); scale <= 8 && amount%scale == 0 && amount/scale >= leastField; scale *= 2 {
			for _, value := range []uint32{amount / scale, amount/scale - 1} {
				steps = append(steps, mutate.Counting(a.Holder.Data, value, sign*(int(a.Left)/int(scale)+1))...)
			}
		}
	}
	if a.Size != a.Before.Size {
		move(a.Size, -1)
	}
	if end := a.Size - uint32(a.Left); end != a.Before.Size-uint32(a.Before.Left) {
		move(end, 1)
	}
	return steps
}
