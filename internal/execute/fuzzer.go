package execute

import (
	"errors"
	"time"

	"lurcher/internal/program"
)

// Fuzzer runs the fuzz program. It is not safe for concurrent use.
type Fuzzer struct {
	server  *Server
	batch   Batch
	run     Run
	timeout time.Duration
	runs    uint64
	// armings counts the times that measuring has been started.
	armings uint32

	persistent   bool
	wholeHistory bool
	rewinding    rewinding
	prefix       prefixAudit
}

// StartFuzzer starts the fuzz program. Nothing has been seen yet.
func StartFuzzer(target Target) (*Fuzzer, error) {
	options := optionSkipPrefix
	if target.HasOptions() {
		options = 0 // all that main does may depend on them
	}
	server, err := startServer(&Server{target: target, path: target.Build.Fuzz(), repliesQuickly: true, options: options})
	if err != nil {
		return nil, err
	}
	f := &Fuzzer{server: server, batch: Batch{memory: server.memory}}
	f.persistent = target.Build.Harness
	f.rewinding.on = !f.persistent && !target.AlwaysFork
	if f.rewinding.on && server.forksEarly() {
		f.rewinding.stop("the program starts threads or processes before its fork point")
	}
	f.MarkSeen([]Count{{program.NoEdge, AllBuckets}}, nil)
	return f, nil
}

// SetTimeout replaces the target's time-out for later runs.
func (f *Fuzzer) SetTimeout(timeout time.Duration) { f.timeout = timeout }

// freshTimeout allows for the page faults of a new process, and for breakpoints.
func (f *Fuzzer) freshTimeout() time.Duration {
	if f.timeout <= 0 {
		return 0
	}
	return f.timeout + 50*time.Millisecond
}

// Runs is the number of inputs run so far.
func (f *Fuzzer) Runs() uint64 { return f.runs }

// MarkSeen adds to the set that novelty is judged against. Nothing else does.
func (f *Fuzzer) MarkSeen(edges []Count, failed []program.CheckID) {
	memory := f.server.memory
	for _, count := range edges {
		memory.seen[count.Edge] |= count.Bucket
	}
	for _, check := range failed {
		memory.seenFailed[check] = 1
	}
}

// Run runs one input. It leaves the batch alone.
func (f *Fuzzer) Run(input []byte) (*Run, error) {
	if err := errors.Join(f.auditPrefix(input), f.server.place(input)); err != nil {
		return nil, err
	}
	_, outcome, err := f.runSlots(single, single+1)
	if err != nil {
		return nil, err
	}
	return f.discountSetUp(single, f.collect(single, outcome))
}

// Batch returns the Fuzzer's one batch.
func (f *Fuzzer) Batch() *Batch { return &f.batch }

// RunBatch runs the batch's inputs in order, and calls visit for each run that
// is new or did not exit. An error from visit ends the batch. visit may call
// any method but RunBatch, and must not change the batch.
func (f *Fuzzer) RunBatch(visit func(*Run) error) error {
	if f.batch.Len() > 0 {
		if err := f.auditPrefix(f.batch.Input(0)); err != nil {
			return err
		}
	}
	for next := 0; next < f.batch.Len(); {
		index, outcome, err := f.runSlots(next, f.batch.Len())
		if err != nil {
			return err
		}
		next = index + 1
		if outcome.Status == Exited && f.server.memory.control.novelty == 0 {
			continue
		}
		run, err := f.discountSetUp(index, f.collect(index, outcome))
		if err != nil {
			return err
		}
		if err := visit(run); err != nil {
			return err
		}
	}
	return nil
}

// Diagnose runs inputs in order in one new process, and reports on the one that
// ends it or else the last. It serves for a failure that the sanitize program does
// not repeat, so the process uses the C library's allocator and checks no access.
// The report has no Stderr and no Object. The time-out is for each input,
// and zero means the target's.
func (f *Fuzzer) Diagnose(inputs [][]byte, timeout time.Duration) (*Report, error) {
	f.server.options |= optionPlainHeap
	defer func() { f.server.options &^= optionPlainHeap }()
	return f.server.report(inputs, timeout)
}

func (f *Fuzzer) options() uint32 {
	if f.persistent && f.wholeHistory {
		return optionWholeHistory
	}
	return f.rewinding.options()
}

func (f *Fuzzer) runSlots(first, end int) (int, Outcome, error) {
	index, outcome, err := f.server.runSlots(first, end, f.options(), f.timeout)
	if err != nil {
		return index, outcome, err
	}
	f.runs += uint64(index + 1 - first)
	c := &f.server.memory.control
	switch Mode(c.mode) {
	case Persistent:
		f.persistent, f.rewinding.on = true, false
	case Rewound:
		outcome, err = f.confirm(index, outcome)
	case Forked:
	}
	f.rewinding.noteRefusals(c, f.server.target.Build.Word())
	if f.rewinding.reason != "" && !f.persistent {
		c.retire = 1 // a child that rewinds may still be waiting
	}
	return index, outcome, err
}

func (f *Fuzzer) collect(index int, outcome Outcome) *Run {
	memory, edges := f.server.memory, len(f.server.target.Build.Edges)
	f.run = Run{
		Outcome:    outcome,
		Index:      index % single,
		Counters:   memory.counters[:edges:edges],
		Failed:     f.server.hits(f.run.Failed[:0], nil),
		Suspicions: memory.appendSuspicions(f.run.Suspicions[:0]),
		Readings:   memory.appendReadings(f.run.Readings[:0]),
		Novelty:    memory.novelty(),
		PathHash:   memory.slots[index].pathHash,
		Rejected:   memory.control.rejected != 0,
		extra:      memory.counters[FirstExtra:][:min(memory.control.extraCount, ExtraCounters)],
	}
	return &f.run
}

// Interrupt is Server.Interrupt.
func (f *Fuzzer) Interrupt() { f.server.Interrupt() }

// Close ends the program.
func (f *Fuzzer) Close() error { return f.server.Close() }
