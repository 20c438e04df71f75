package execute

import (
	"os"
	"slices"
	"strings"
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

// Fault is an ASan report or a deadly signal.
type Fault struct {
	// Description is ASan's name for the error, such as "heap-buffer-overflow"
	// or "double-free"; or "stack-overflow", "SEGV", "BUS", "FPE", "ILL", "TRAP"
	// or "ABRT".
	Description string
	Write       bool
	Size        int // of the access; 0 if unknown
	Address     uint64
	// Stack starts at the fault, which may be in libc or ASan.
	Stack []Frame
	// LastCheck is the check that failed last, repeats included, if its function
	// is on Stack.
	LastCheck *FailedCheck
}

// Report is what one run of the sanitize program did.
type Report struct {
	Outcome
	// Failed is in the order of failing.
	Failed []FailedCheck
	// Fault is nil if there was none, or if a signal left no time to record it.
	Fault *Fault
	// Interrupted is the stack of a run that timed out or ran out of memory.
	Interrupted []Frame
	// Stderr is the end of the program's standard error.
	Stderr []byte
}

// Sanitizer runs the sanitize program. It is not safe for concurrent use.
type Sanitizer struct{ server *Server }

const (
	// The user's ASAN_OPTIONS override these.
	asanDefaults = "detect_leaks=0:allocator_may_return_null=1:detect_odr_violation=0:malloc_context_size=12:print_legend=0"
	// The runtime depends on these; it handles signals itself.
	asanRequired = "symbolize=0:abort_on_error=1:halt_on_error=1:log_path=stderr:color=never:use_sigaltstack=0:" +
		"handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0:handle_sigtrap=0:handle_abort=0"
)

// StartSanitizer starts the sanitize program.
func StartSanitizer(target Target) (*Sanitizer, error) {
	options := []string{asanDefaults}
	for _, variable := range slices.Concat(os.Environ(), target.Env) {
		if value, ok := strings.CutPrefix(variable, "ASAN_OPTIONS="); ok {
			options = append(options, value)
		}
	}
	server, err := startServer(&Server{
		target:  target,
		path:    target.Build.Sanitize(),
		env:     []string{"ASAN_OPTIONS=" + strings.Join(append(options, asanRequired), ":")},
		options: optionKeepStderr,
	})
	if err != nil {
		return nil, err
	}
	server.stderr.take() // what came before the fork point belongs to no run
	return &Sanitizer{server}, nil
}

// Run runs the program on input in a new process. A timeout of zero means the
// target's. The report is the caller's to keep.
func (s *Sanitizer) Run(input []byte, timeout time.Duration) (*Report, error) {
	outcome, err := s.server.Run(input, timeout)
	if err != nil {
		return nil, err
	}
	memory := s.server.memory
	report := &Report{Outcome: outcome, Interrupted: s.frames(&memory.interrupted), Stderr: s.server.stderr.take()}
	var places []int
	for i, hit := range s.server.hits(nil, func(place int) { places = append(places, place) }) {
		report.Failed = append(report.Failed, FailedCheck{hit, s.frames(&memory.hitStacks[places[i]])})
	}
	if fault := &memory.fault; fault.description[0] != 0 {
		report.Fault = &Fault{
			Description: cString(fault.description[:]),
			Write:       fault.write != 0,
			Size:        int(fault.size),
			Address:     fault.address,
			Stack:       s.frames(&fault.stack),
		}
		if i := slices.Index(places, int(fault.lastHit)-1); i >= 0 {
			report.Fault.LastCheck = &report.Failed[i]
		}
	}
	return report, nil
}

func (s *Sanitizer) frames(stack *sharedStack) []Frame {
	const moduleShift = 56
	var frames []Frame
	for _, frame := range stack.frames[:min(stack.depth, maxFrames)] {
		module := cString(s.server.memory.modules[(frame>>moduleShift)%maxModules][:])
		if module == "" {
			module = s.server.path
		}
		frames = append(frames, Frame{module, frame & (1<<moduleShift - 1)})
	}
	return frames
}

// Interrupt is Server.Interrupt.
func (s *Sanitizer) Interrupt() { s.server.Interrupt() }

// Close ends the program.
func (s *Sanitizer) Close() error { return s.server.Close() }
