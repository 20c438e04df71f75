package execute

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"
)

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
	s.server.stderr.take() // what came before belongs to no run
	report, err := s.server.report(inputs, timeout)
	if err != nil {
		return nil, err
	}
	report.Stderr = s.server.stderr.take()
	if fault := report.Fault; fault != nil && fault.Object != nil &&
		(s.mayBeCut(fault.Object.Allocated) || s.mayBeCut(fault.Object.Freed)) {
		err = s.completeStacks(fault, inputs[:report.Index+1], timeout)
	}
	return report, err
}

// mayBeCut tells whether a shared library, which may keep no frame pointer, called
// the allocator or the runtime's operator new.
func (s *Sanitizer) mayBeCut(stack []Frame) bool {
	return slices.ContainsFunc(stack[:min(len(stack), 3)], func(frame Frame) bool { return frame.Module != s.server.path })
}

// completeStacks leaves the fault as it is unless a second run meets the same one.
func (s *Sanitizer) completeStacks(fault *Fault, inputs [][]byte, timeout time.Duration) error {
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
	const slowdown = 4
	report, err := server.report(inputs, slowdown*max(timeout, server.target.Timeout))
	if err != nil {
		return err
	}
	if again := report.Fault; again != nil && again.Object != nil && slices.Equal(again.Stack, fault.Stack) {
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
