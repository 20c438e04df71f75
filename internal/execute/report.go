package execute

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Frame is a place in a program or shared library.
type Frame struct {
	// Module is the file's path.
	Module string
	// Offset is an address in that file, as llvm-symbolizer takes it. For a
	// caller it lies inside the call instruction.
	Offset uint64
}

// FailedCheck is the first failure of a check in a run.
type FailedCheck struct {
	Hit
	// Stack starts at the check.
	Stack []Frame
}

// Region is where an object lives.
type Region uint8

// The regions.
const (
	Heap Region = iota + 1
	Stack
	Global
)

func (r Region) String() string {
	return [...]string{Heap: "heap", Stack: "stack", Global: "global"}[r]
}

// Object is the block or variable that a fault misused.
type Object struct {
	Region Region
	// Name may be empty for a variable on the stack, and Line is where such a one is declared, or 0.
	Name string
	Line int
	// Offset is from the object's start to the first bad byte, or to the address
	// that was freed. It is negative before the start.
	Size, Offset int64
	// The stacks of a block start in the allocator. For a variable on the stack,
	// Allocated is the start of the function that owns it.
	Allocated, Freed []Frame
}

// Fault is an ASan report or a deadly signal.
type Fault struct {
	// Description is ASan's name for the error, such as "heap-buffer-overflow"
	// or "double-free"; or "stack-overflow", "SEGV", "BUS", "FPE", "ILL", "TRAP"
	// or "ABRT"; or "out-of-memory" for a std::bad_alloc that nothing catches;
	// or the function by which a harness ends its process, such as "exit".
	Description string
	Write       bool
	Size        int // of the access; 0 if unknown
	Address     uint64
	// Stack starts at the fault, which may be in libc or ASan.
	Stack []Frame
	// LastCheck is the check that failed last, repeats included, if its function
	// is on Stack.
	LastCheck *FailedCheck
	// ChecksBefore is how many of the report's failed checks came earlier.
	ChecksBefore int
	// Object is nil unless ASan knows of one at or beside Address.
	Object *Object
}

// Survived is an error that did not end its run. Only the sanitize program reports them.
type Survived struct {
	// Description is "leak", "huge-allocation" or "overwrite-input".
	Description string
	// Size is the bytes that were lost, asked for or changed. Count is the blocks that were lost.
	Size, Count uint64
	// Stack is that of the allocation, or of the write.
	Stack []Frame
}

// Report is what one run in a new process did.
type Report struct {
	Outcome
	// Index is the run's input in a sequence: the one that ended the process, or
	// else the last. Only a harness or an __AFL_LOOP gets past the first.
	Index int
	// InputRead tells whether any process of the run read or mapped the input.
	InputRead bool
	// Failed is in the order of failing. It has stacks only for a sequence's last input.
	Failed []FailedCheck
	// Fault is nil if there was none, or if a signal left no time to record it.
	Fault *Fault
	// Survived is of a sequence's last input, but for the leaks, which are of all.
	Survived []Survived
	// LeakCheckTime is zero if no leak check was tried.
	LeakCheckTime   time.Duration
	LeakCheckFailed bool
	// Passed are the faults before that one, if the run recovered from them.
	Passed []*Fault
	// Interrupted is the stack of a run that timed out or ran out of memory.
	Interrupted []Frame
	// Stderr is the end of the program's standard error.
	Stderr []byte
}

// placeSequence puts inputs in the single slot, each after its size.
func (s *Server) placeSequence(inputs [][]byte) error {
	if len(inputs) == 0 {
		return errors.New("a sequence needs at least one input")
	}
	data, largest := s.memory.data[MaxInput:MaxInput], 0
	for _, input := range inputs {
		input = s.target.Tidy(input)
		if err := checkSize(input); err != nil {
			return err
		}
		if len(data)+sizePrefix+len(input) > maxSequence {
			return fmt.Errorf("the %d inputs of the sequence have more than %d MiB in all", len(inputs), maxSequence>>20)
		}
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(input))), input...)
		largest = max(largest, len(input))
	}
	s.memory.slots[single], s.sequenceLength = slot{size: uint32(largest)}, uint32(len(inputs))
	return nil
}

// report runs inputs in one new process. The report is the caller's to keep.
func (s *Server) report(inputs [][]byte, timeout time.Duration) (*Report, error) {
	return s.reportWith(0, inputs, timeout)
}

func (s *Server) reportWith(options uint32, inputs [][]byte, timeout time.Duration) (*Report, error) {
	if err := s.placeSequence(inputs); err != nil {
		return nil, err
	}
	_, outcome, err := s.runSlots(single, single+1, options|optionFresh|optionReport, timeout)
	if err != nil {
		return nil, err
	}
	memory := s.memory
	report := &Report{
		Outcome:     outcome,
		Index:       min(int(memory.control.sequenceIndex), len(inputs)-1),
		InputRead:   memory.control.inputRead != 0,
		Interrupted: s.frames(&memory.interrupted),

		LeakCheckTime:   time.Duration(memory.control.leakCheckTime),
		LeakCheckFailed: memory.control.leakCheckFailed != 0,
	}
	for i := range min(memory.control.survivedCount, maxSurvived) {
		survived := &memory.survived[i]
		report.Survived = append(report.Survived, Survived{cString(survived.description[:]), survived.size, survived.count, s.frames(&survived.stack)})
	}
	var places []int
	for i, hit := range s.hits(nil, func(place int) { places = append(places, place) }) {
		report.Failed = append(report.Failed, FailedCheck{hit, s.frames(&memory.hitStacks[places[i]])})
	}
	if fault := &memory.fault; outcome.Status == Crashed && fault.description[0] != 0 {
		report.Fault = s.fault(fault, report, places)
	}
	s.addPassed(report, places)
	return report, nil
}

// fault takes the places in the shared memory of the report's failed checks.
func (s *Server) fault(shared *sharedFault, report *Report, places []int) *Fault {
	fault := &Fault{
		Description:  cString(shared.description[:]),
		Write:        shared.write != 0,
		Size:         int(shared.size),
		Address:      shared.address,
		Stack:        s.frames(&shared.stack),
		ChecksBefore: int(min(shared.hitCount, uint64(len(places)))),
		Object:       s.object(&shared.object),
	}
	if i := slices.Index(places, int(shared.lastHit)-1); i >= 0 {
		fault.LastCheck = &report.Failed[i]
	}
	return fault
}

func (s *Server) object(object *sharedObject) *Object {
	if object.region < uint32(Heap) || object.region > uint32(Global) {
		return nil
	}
	return &Object{
		Region: Region(object.region), Name: cString(object.name[:]), Line: int(object.line),
		Size: object.size, Offset: object.offset,
		Allocated: s.frames(&object.allocated), Freed: s.frames(&object.freed),
	}
}

func (s *Server) frames(stack *sharedStack) []Frame {
	const moduleShift = 56
	var frames []Frame
	for _, frame := range stack.frames[:min(stack.depth, maxFrames)] {
		module := cString(s.memory.modules[(frame>>moduleShift)%maxModules][:])
		if module == "" {
			module = s.path
		}
		frames = append(frames, Frame{module, frame & (1<<moduleShift - 1)})
	}
	return frames
}
