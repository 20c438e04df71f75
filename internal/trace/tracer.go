// Package trace runs the trace program and turns a run's nodes and events into
// conditions and goals for the solver.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lurcher/internal/execute"
	"lurcher/internal/program/wire"
)

// Options bounds a trace. A zero field takes its default.
type Options struct {
	// MaxNodes and MaxEvents are the sizes of the tables. When one is full, the
	// rest of the run is concrete.
	MaxNodes, MaxEvents int
	// MaxDepth is the depth at which an expression becomes concrete.
	MaxDepth int
	// HotLimit is how often one piece of code may make nodes or events under the
	// same callers. It grows with the input, and shrinks as the trace grows.
	HotLimit int
	// Unbounded lifts all four bounds as far as the format allows.
	Unbounded bool
}

// The default bounds.
const (
	DefaultMaxNodes  = 4 << 20
	DefaultMaxEvents = 1 << 20
	DefaultMaxDepth  = 2048
	DefaultHotLimit  = 256
)

// How the bound on hot code follows from HotLimit and the input's size.
const (
	maxHotLimit   = 1 << 20
	workPerVisit  = 16
	bytesPerScale = 4 << 10
	maxScale      = 8
)

// Thorough follows hot code further than the default bounds do. It suits an
// input that is traced a second time, or only once.
func Thorough() Options { return Options{HotLimit: 4 * DefaultHotLimit} }

// Validate reports the bounds that the trace memory cannot hold.
func (o Options) Validate() error {
	_, err := o.header(0)
	return err
}

// header gives the limits of a run on an input of some size.
func (o Options) header(size int) (wire.Header, error) {
	if o.Unbounded {
		// Losses are counted in the event table, even when other events no longer fit.
		return wire.Header{MaxNodes: wire.MaxNodes, MaxEvents: wire.MaxEvents - 1<<16, MaxDepth: math.MaxUint16, FreeWork: math.MaxUint32}, nil
	}
	var err error
	limit := func(name string, value, fallback, most int) uint32 {
		if value < 0 || value > most {
			err = errors.Join(err, fmt.Errorf("a trace's limit on %s cannot be %d: choose from 1 to %d", name, value, most))
		}
		return uint32(cmp.Or(value, fallback))
	}
	header := wire.Header{
		MaxNodes:  limit("nodes", o.MaxNodes, DefaultMaxNodes, wire.MaxNodes),
		MaxEvents: limit("events", o.MaxEvents, DefaultMaxEvents, wire.MaxEvents),
		MaxDepth:  limit("depth", o.MaxDepth, DefaultMaxDepth, math.MaxUint16),
		HotLimit:  limit("hot code", o.HotLimit, DefaultHotLimit, maxHotLimit),
	}
	// A longer input has more parts for the same code to read, up to a point.
	scale := uint32(1 + min(size/bytesPerScale, maxScale-1))
	header.FreeWork = workPerVisit * header.HotLimit
	header.HotLimit *= scale
	header.AmpleWork = workPerVisit * header.HotLimit
	return header, err
}

// memory is a view of the trace memory. The target can overwrite it at any
// time, so each entry is copied before it is checked and used.
type memory struct {
	header *wire.Header
	events []wire.Event
	nodes  []wire.Node
	tables []byte
}

// Tracer is a trace program that waits at its fork point. It is not safe for
// concurrent use.
type Tracer struct {
	target  execute.Target
	server  *execute.Server
	file    *os.File
	mapping []byte
	memory  memory
	options Options
	runs    uint32
	trace   *Trace
	// mostNodes is the largest trace whose pages are still held.
	mostNodes int
}

// Start starts the target's trace program.
func Start(target execute.Target, options Options) (*Tracer, error) {
	err := options.Validate()
	if err != nil {
		return nil, err
	}
	t := &Tracer{target: target, options: options, trace: newTrace(target.Build.Manifest)}
	if err := t.mapMemory(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make the trace memory: %w", err), t.Close())
	}
	if t.server, err = execute.StartTracer(target, t.file); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *Tracer) mapMemory() error {
	descriptor, err := unix.MemfdCreate("lurcher-trace", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return err
	}
	t.file = os.NewFile(uintptr(descriptor), "trace memory")
	if err := t.file.Truncate(wire.MemorySize); err != nil {
		return err
	}
	// A target that shrank the file would kill the reader with SIGBUS.
	if _, err := unix.FcntlInt(t.file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK); err != nil {
		return err
	}
	if t.mapping, err = unix.Mmap(descriptor, 0, wire.MemorySize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return err
	}
	t.memory = memory{
		header: (*wire.Header)(unsafe.Pointer(&t.mapping[0])),
		events: unsafe.Slice((*wire.Event)(unsafe.Pointer(&t.mapping[wire.EventsOffset])), wire.MaxEvents),
		nodes:  unsafe.Slice((*wire.Node)(unsafe.Pointer(&t.mapping[wire.NodesOffset])), wire.MaxNodes),
		tables: t.mapping[wire.TablesOffset:],
	}
	return nil
}

// Run traces one input. A timeout of zero means the target's. A run that
// crashes or times out gives what it had recorded. The trace, with its graph,
// is valid until the next Run or Close.
func (t *Tracer) Run(input []byte, timeout time.Duration) (*Trace, error) {
	input = t.target.Tidy(input)
	start, err := t.options.header(len(input))
	if err != nil {
		return nil, err
	}
	t.releaseMemory()
	// Nothing is cleared between runs: the counters restart, and the new run
	// number tells its events from older ones.
	t.runs++
	start.Run, start.Nodes = t.runs, 1
	*t.memory.header = start
	t.memory.nodes[0] = wire.Node{}
	outcome, err := t.server.Run(input, timeout)
	if err != nil {
		return nil, err
	}
	t.trace.read(t.memory, start, input, outcome)
	return t.trace, nil
}

// releaseMemory frees the pages that a huge trace took, once a small one has followed it.
func (t *Tracer) releaseMemory() {
	const small, huge = 1 << 16, 1 << 18 // nodes
	if t.mostNodes = max(t.mostNodes, t.trace.Nodes); t.mostNodes > huge && t.trace.Nodes < small {
		_ = unix.Madvise(t.mapping[os.Getpagesize():], unix.MADV_REMOVE) // if it fails, they stay
		t.mostNodes = 0
	}
}

// SetOptions changes the bounds of the runs that follow.
func (t *Tracer) SetOptions(options Options) { t.options = options }

// Interrupt is execute.Server.Interrupt.
func (t *Tracer) Interrupt() { t.server.Interrupt() }

// Close ends the trace program and frees the trace memory.
func (t *Tracer) Close() error {
	var errs []error
	if t.server != nil {
		errs = append(errs, t.server.Close())
	}
	if t.mapping != nil {
		errs = append(errs, unix.Munmap(t.mapping))
	}
	if t.file != nil {
		errs = append(errs, t.file.Close())
	}
	t.file, t.mapping = nil, nil
	return errors.Join(errs...)
}
