package execute

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// startLimit bounds the time that a program takes to reach its fork point.
const startLimit = time.Minute

func (s *Server) command() *exec.Cmd {
	input := s.scratch.InputPath()
	args, optionsAt := s.target.arguments(input)
	const firstExtra = 3
	files := make([]*os.File, sharedDescriptor-firstExtra+1)
	files[traceDescriptor-firstExtra] = s.extra
	files[sharedDescriptor-firstExtra] = s.memory.file
	// Binding symbols at once saves doing so in every child. With rseq the kernel
	// would write to memory that a rewind restores.
	env := slices.Concat([]string{"LD_BIND_NOW=1", "GLIBC_TUNABLES=glibc.pthread.rseq=0"}, os.Environ(), s.target.Env, s.env,
		[]string{"LURCHER_SERVER=1", "LURCHER_INPUT=" + input, optionsAt})
	return &exec.Cmd{Path: s.path, Args: args, Env: env, Dir: s.target.Dir, Stderr: s.stderr.writer, ExtraFiles: files}
}

// checkProgram refuses to restart a program that is not the one first started.
func (s *Server) checkProgram() error {
	file, err := os.Stat(s.path)
	if err != nil {
		return fmt.Errorf("the derived program is gone (%w): run the command again to derive it", err)
	}
	if s.file != nil && !os.SameFile(s.file, file) {
		return fmt.Errorf("%s was replaced while in use: run the command again", s.path)
	}
	s.file = file
	return nil
}

// limitStack lowers the limit that programs inherit, if there is a most. The kernel puts libraries
// just below the stack's room, which in a small address space may be where the shadow goes.
func limitStack(most uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_STACK, &limit); err != nil || most == 0 || limit.Cur <= most {
		return err
	}
	limit.Cur = most
	return unix.Setrlimit(unix.RLIMIT_STACK, &limit)
}

// start launches a server and welcomes it, without which it takes us for dead.
func (s *Server) start() error {
	if err := s.launch(); err != nil {
		return err
	}
	s.memory.control.welcomed.Store(1)
	wake(&s.memory.control.welcomed)
	return nil
}

// launch returns once the program has reached its fork point.
func (s *Server) launch() (err error) {
	if err := s.checkProgram(); err != nil {
		return err
	}
	if err := limitStack(s.target.Build.Word().LargestStack); err != nil {
		return fmt.Errorf("cannot lower the limit on the stack: %w", err)
	}
	if s.scratch, err = newScratch(s.target, s.repliesQuickly && !s.largeInputs); err != nil {
		return err
	}
	c := &s.memory.control
	*c = control{options: s.options, dirty: 1}
	clear(s.memory.failed[:len(s.target.Build.Checks)])
	s.request = 1
	c.request.Store(s.request)
	s.dead.Store(false)
	process, err := startProcess(s.command(), s.scratch.Policy, s.target.AllowNetwork, func() {
		s.dead.Store(true)
		c.reply.Add(1 << 31) // whoever is about to sleep on it must not
		wake(&c.reply)
	})
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", s.path, err)
	}
	s.process = process
	// A server that answered and left while we were suspended is replaced by the first run.
	if !s.await(startLimit) && (c.protocol == 0 || !s.dead.Load()) {
		return s.explainStart()
	}
	if c.protocol != protocol {
		return fmt.Errorf("%s was derived by another version of Lurcher: derive it again", s.path)
	}
	return nil
}

func (s *Server) explainStart() error {
	name := s.target.Build.Name
	if s.interrupted.Load() {
		return ErrInterrupted
	}
	if !s.dead.Load() {
		return fmt.Errorf("%s did not reach its fork point (main, or __AFL_INIT) in %v", name, startLimit)
	}
	if err := s.failure(); err != nil {
		return err
	}
	<-s.process.ended
	message := fmt.Sprintf("%s ended (%v) before it took any input", name, s.process.command.ProcessState)
	if text := bytes.TrimSpace(s.stderr.take()); len(text) > 0 {
		message += "; it said: " + string(text[max(0, len(text)-2000):])
	}
	return errors.New(message)
}

func (s *Server) stop() (err error) {
	if s.process != nil {
		s.process.stop()
	}
	if s.scratch != nil {
		err = s.scratch.remove()
	}
	s.process, s.scratch = nil, nil
	return err
}
