package execute

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"lurcher/internal/program"
)

// slowdown is how much longer a second run may take, which is to give better stacks.
const slowdown = 4

// Sanitizer runs the sanitize program. It is not safe for concurrent use.
type Sanitizer struct {
	server *Server
	// unwinding walks the stack of every allocation by the exception tables. That
	// is slow, so it starts only when frame pointers have not been enough.
	unwinding atomic.Pointer[Server]
}

// StartSanitizer starts the sanitize program.
func StartSanitizer(target Target) (*Sanitizer, error) {
	server, err := startSanitizeServer(target)
	if err != nil {
		return nil, err
	}
	return &Sanitizer{server: server}, nil
}

func startSanitizeServer(target Target, asanOptions ...string) (*Server, error) {
	return startServer(&Server{
		target:  target,
		path:    target.Build.Sanitize(),
		env:     sanitizerEnvironment(target, asanOptions),
		options: optionKeepStderr,
	})
}

// Run runs the program on input in a new process. A timeout of zero means the
// target's. The report is the caller's to keep.
func (s *Sanitizer) Run(input []byte, timeout time.Duration) (*Report, error) {
	return s.RunSequence([][]byte{input}, timeout)
}

// RunSequence is Run for inputs that one process takes in order, each within the
// time-out. It reports on the one that ends the process, or else on the last.
func (s *Sanitizer) RunSequence(inputs [][]byte, timeout time.Duration) (*Report, error) {
	return s.run(0, inputs, timeout)
}

// FindLeaks is RunSequence with a leak check, if the process gets to its end.
func (s *Sanitizer) FindLeaks(inputs [][]byte, timeout time.Duration) (*Report, error) {
	return s.run(optionFindLeaks, inputs, timeout)
}

// RunUntilHuge is RunSequence for a process that ends at its first huge allocation. ASan
// takes a good part of a second over each.
func (s *Sanitizer) RunUntilHuge(inputs [][]byte, timeout time.Duration) (*Report, error) {
	return s.run(optionEndAtHuge, inputs, timeout)
}

func (s *Sanitizer) run(options uint32, inputs [][]byte, timeout time.Duration) (*Report, error) {
	s.server.stderr.take() // what came before belongs to no run
	report, err := s.server.reportWith(options, inputs, timeout)
	if err != nil {
		return nil, err
	}
	report.Stderr, inputs = s.server.stderr.take(), inputs[:report.Index+1]
	if fault := report.Fault; fault != nil && fault.Object != nil && (s.mayBeCut(fault.Object.Allocated) || s.mayBeCut(fault.Object.Freed)) ||
		slices.ContainsFunc(report.Survived, func(leak Survived) bool { return isLeak(leak) && s.mayBeCut(leak.Stack) }) {
		err = s.completeStacks(report, options, inputs, timeout)
	}
	if err == nil && slices.ContainsFunc(report.Survived, isOverwrite) {
		err = s.findWriters(report, inputs, timeout)
	}
	return report, err
}

func isLeak(survived Survived) bool { return survived.Description == string(program.Leak) }

func isOverwrite(survived Survived) bool {
	return survived.Description == string(program.OverwriteInput)
}

// refine takes the errors of one kind from a second run, if that has any.
func (r *Report) refine(again *Report, isOfKind func(Survived) bool) {
	if better := slices.DeleteFunc(slices.Clone(again.Survived), func(other Survived) bool { return !isOfKind(other) }); len(better) > 0 {
		r.Survived = append(slices.DeleteFunc(r.Survived, isOfKind), better...)
	}
}

// findWriters runs a harness again with its input write-protected. An overwrite that this
// does not show, such as the kernel's, keeps the harness's entry as its stack.
func (s *Sanitizer) findWriters(report *Report, inputs [][]byte, timeout time.Duration) error {
	again, err := s.server.reportWith(optionWatchInput, inputs, slowdown*max(timeout, s.server.target.Timeout))
	if err == nil {
		report.refine(again, isOverwrite)
	}
	return err
}

// mayBeCut tells whether a shared library, which may keep no frame pointer, called
// the allocator or the runtime's operator new.
func (s *Sanitizer) mayBeCut(stack []Frame) bool {
	return slices.ContainsFunc(stack[:min(len(stack), 3)], func(frame Frame) bool { return frame.Module != s.server.path })
}

// completeStacks leaves the report as it is unless a second run fails in the same way.
func (s *Sanitizer) completeStacks(report *Report, options uint32, inputs [][]byte, timeout time.Duration) error {
	server := s.unwinding.Load()
	if server == nil {
		var err error
		if server, err = startSanitizeServer(s.server.target, "fast_unwind_on_malloc=0"); err != nil {
			return err
		}
		s.unwinding.Store(server)
		if s.server.interrupted.Load() {
			return ErrInterrupted
		}
	}
	second, err := server.reportWith(options, inputs, slowdown*max(timeout, server.target.Timeout))
	if err != nil {
		return err
	}
	report.refine(second, isLeak)
	if fault, again := report.Fault, second.Fault; fault != nil && fault.Object != nil && again != nil && again.Object != nil && slices.Equal(again.Stack, fault.Stack) {
		fault.Object.Allocated, fault.Object.Freed = again.Object.Allocated, again.Object.Freed
	}
	return nil
}

// Interrupt is Server.Interrupt.
func (s *Sanitizer) Interrupt() {
	s.server.Interrupt()
	if server := s.unwinding.Load(); server != nil {
		server.Interrupt()
	}
}

// Close ends the program.
func (s *Sanitizer) Close() error {
	err := s.server.Close()
	if server := s.unwinding.Load(); server != nil {
		err = errors.Join(err, server.Close())
	}
	return err
}
