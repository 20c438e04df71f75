package execute

// These mirror runtime/lurcher.h.
const (
	headroomSites = 1<<18 + 1<<15
	maxReadings   = 4096
	far           = 1 << 30
	// newReading stops a batch as any novelty does, but shows only in Run.Readings.
	newReading Novelty = 16
)

// Bound is something that an access must stay short of.
type Bound uint32

// The bounds.
const (
	// ObjectEnd and ObjectStart are those of the block or variable that it is in.
	ObjectEnd Bound = iota
	ObjectStart
	// StackEnd is measured for the deepest access of a run.
	StackEnd
	// Wrap is the number of accesses in a run that would wrap a count of 16 bits.
	Wrap
	bounds
)

// Gauge is one bound of one access in the code. It is the same in every process of the program.
type Gauge uint32

// Bound is what the gauge measures the distance to.
func (g Gauge) Bound() Bound { return Bound(g) % bounds }

func (g Gauge) site() uint32 { return uint32(g) / uint32(bounds) }

// Reading is the nearest that a run came to a bound.
type Reading struct {
	Gauge Gauge
	// Left is the headroom, or -1 if the bound was passed.
	Left int32
	// Offset is where the access starts, in an object of Size bytes.
	Offset, Size uint32
}

type sharedHeadroom struct {
	arming, focus, count, _ uint32
	readings                [maxReadings]Reading
	nearest                 [headroomSites * bounds]uint32
	resting                 [headroomSites]byte
}

// Measure starts or ends the measuring of headroom, which makes runs slower. A measured run
// with a reading ends its batch as news does. Only code whose edges are seen is measured.
func (f *Fuzzer) Measure(on bool) {
	if f.server.memory.headroom.arming = 0; on {
		f.armings++
		f.server.memory.headroom.arming = f.armings
	}
}

// MarkNearest leaves out of later runs the readings of a gauge that are no nearer than this one.
func (f *Fuzzer) MarkNearest(reading Reading) {
	f.server.memory.headroom.nearest[reading.Gauge] = uint32(far - reading.Left)
}

// Focus measures a gauge however often its access is made. Any other access rests, and is
// not measured, once it has cost a tenth of a millisecond.
func (f *Fuzzer) Focus(gauge Gauge) {
	headroom := &f.server.memory.headroom
	if headroom.focus = gauge.site(); headroom.resting[gauge.site()] != 0 {
		headroom.resting[gauge.site()] = 0
		f.Measure(headroom.arming != 0)
	}
}

// EndRests has every access measured again, from the next call of Measure.
func (f *Fuzzer) EndRests() { clear(f.server.memory.headroom.resting[:]) }

func (m *memory) novelty() Novelty { return Novelty(m.control.novelty) &^ newReading }

func (m *memory) appendReadings(list []Reading) []Reading {
	if Novelty(m.control.novelty)&newReading == 0 {
		return list
	}
	for _, reading := range m.headroom.readings[:min(m.headroom.count, maxReadings)] {
		if reading.Gauge.site() < headroomSites && reading.Left >= -1 && reading.Left < far {
			list = append(list, reading)
		}
	}
	return list
}
