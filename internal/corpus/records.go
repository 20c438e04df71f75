package corpus

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/execute"
)

const (
	// recordsBudget is the memory for holders. Past it, only small inputs become holders.
	recordsBudget, smallHolder = 16 << 20, 1024
	// contenders is how many records are drawn for each one that is picked.
	contenders = 16
)

// boundWorth is how often bugs pass each kind of bound.
var boundWorth = [...]float64{execute.ObjectEnd: 1, execute.ObjectStart: 0.1, execute.StackEnd: 0.5, execute.Wrap: 0.1}

// Holder is an input that holds records of headroom. Most are soon beaten, so they stay
// in memory, and only one that lasts becomes an entry.
type Holder struct {
	// Data is its file, and Options the tail that holds its options, if it has any.
	Data, Options []byte
	Cost          time.Duration
	// Origin is the entry that it is, or was made from. Changed are the offsets of its last edit.
	Origin  *Entry
	Changed []int

	// The records' lock guards these.
	records, rounds int
}

// Record is the nearest reading of a gauge. Holder is nil once the bound has been passed.
type Record struct {
	execute.Reading
	Holder *Holder
	// Beaten is set once it has been, which shows that the input decides it.
	Beaten bool

	picks int
	// kept is the reading of the last holder that was an entry.
	kept execute.Reading
}

// Advance is a record that a run has set, and the reading that it beat, if Beaten.
type Advance struct {
	Record
	Before execute.Reading
}

// Records holds each gauge's record. Its zero value is empty and ready.
type Records struct {
	mu          sync.Mutex
	byGauge     map[execute.Gauge]*Record
	all, beaten []*Record
	// held is the holders' bytes, and holders their number.
	held    int
	holders atomic.Int64
}

// Offer takes a run's readings, and returns the records that they set. The holder's data
// is kept, and must not change. nearest hears the record of each of their gauges.
func (r *Records) Offer(readings []execute.Reading, holder *Holder, nearest func(execute.Reading)) (advances []Advance) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byGauge == nil {
		r.byGauge = make(map[execute.Gauge]*Record)
	}
	for _, reading := range readings {
		record := r.byGauge[reading.Gauge]
		switch {
		case record == nil:
			record = &Record{kept: reading}
			r.byGauge[reading.Gauge], r.all = record, append(r.all, record)
		case reading.Left >= record.Left:
			nearest(record.Reading)
			continue
		case !record.Beaten:
			record.Beaten, r.beaten = true, append(r.beaten, record)
		}
		before := record.Reading
		record.Reading = reading
		r.handOver(record, holder)
		nearest(reading)
		advances = append(advances, Advance{*record, before})
	}
	return advances
}

func (r *Records) handOver(record *Record, to *Holder) {
	if from := record.Holder; from != nil {
		if from.records--; from.records == 0 {
			r.held -= len(from.Data)
			r.holders.Add(-1)
		}
	}
	if record.Holder = nil; record.Left < 0 || to.records == 0 && r.held > recordsBudget && len(to.Data) > smallHolder {
		return
	}
	if record.Holder, to.records = to, to.records+1; to.records == 1 {
		r.held += len(to.Data)
		r.holders.Add(1)
	}
}

// HasHolders reports whether there is a record to beat.
func (r *Records) HasHolders() bool { return r.holders.Load() > 0 }

// Of is the record of a gauge that has one.
func (r *Records) Of(gauge execute.Gauge) Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *r.byGauge[gauge]
}

// Pick chooses a record to beat. Its Holder is nil if there is none.
func (r *Records) Pick(random *rand.Rand) Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	var best *Record
	for i := 0; i < contenders && len(r.all) > 0; i++ {
		// Most accesses are to a field of a structure, and always as near.
		list := r.all
		if i%4 > 0 && len(r.beaten) > 0 {
			list = r.beaten
		}
		if record := list[random.IntN(len(list))]; record.Holder != nil && (best == nil || record.promise() > best.promise()) {
			best = record
		}
	}
	if best == nil {
		return Record{}
	}
	best.picks++
	best.Holder.rounds++
	return *best
}

func (r *Record) promise() float64 {
	worth := boundWorth[r.Gauge.Bound()]
	if !r.Beaten {
		worth /= 4
	}
	if r.Left == 0 { // as is any loop that fills its buffer
		worth /= 4
	}
	return worth / float64((1+r.picks)*(2+r.Holder.rounds)) / (1 + float64(r.Holder.Cost)/float64(RoundTime/8))
}

// Keep reports whether a record deserves an entry, and if so takes it to get one. That needs
// one hexadecimal digit less of headroom than the last entry had, or one more of offset.
func (r *Records) Keep(reading execute.Reading) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := r.byGauge[reading.Gauge]
	level := func(n uint32) int { return (bits.Len32(n) + 3) / 4 }
	if record.Reading != reading || level(uint32(reading.Left)) >= level(uint32(record.kept.Left)) && level(reading.Offset) <= level(record.kept.Offset) {
		return false
	}
	record.kept = reading
	return true
}
