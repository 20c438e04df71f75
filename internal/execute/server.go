package execute

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"lurcher/internal/program"
)

const (
	// maxRestarts bounds the runs in a row that may each cost a server.
	maxRestarts = 20
	// single is the slot of an input that is not part of a batch.
	single = maxBatch
)

// ErrInterrupted is the error of every run after Interrupt.
var ErrInterrupted = errors.New("the run was interrupted")

// Server is a derived program that waits at its fork point. It is not safe for
// concurrent use.
type Server struct {
	target  Target
	path    string
	env     []string
	extra   *os.File // the trace memory
	options uint32   // those that hold for every request
	// repliesQuickly is set if most replies come within a few milliseconds.
	repliesQuickly bool

	memory  *memory
	stderr  *tail
	scratch *scratch
	process *process // nil if the server must be started
	file    os.FileInfo
	dead    atomic.Bool

	interrupted atomic.Bool
	closing     sync.Mutex // keeps Interrupt from memory that Close unmaps

	request        uint32
	sequenceLength uint32 // of the sequence in the single slot
	restarts       int
	setUp          setUp
	// largeInputs keeps the input file out of a small /dev/shm.
	largeInputs bool
}

// StartTracer starts the trace program, which finds memory at descriptor 196.
// The file must stay open until Close.
func StartTracer(target Target, memory *os.File) (*Server, error) {
	return startServer(&Server{target: target, path: target.Build.Trace(), extra: memory, setUp: setUp{slowdown: 8, probed: true, mayWarmUp: target.Build.Harness}})
}

func startServer(s *Server) (*Server, error) {
	s.target = s.target.withDefaults()
	build := s.target.Build
	if len(build.Edges) > int(FirstExtra) || len(build.Checks) > maxChecks {
		return nil, fmt.Errorf("%s has %d edges and %d checks, and the limit is %d of each",
			build.Name, len(build.Edges), len(build.Checks), FirstExtra)
	}
	if !build.Harness {
		s.options |= optionUseFile
		if !slices.ContainsFunc(s.target.Args, func(arg string) bool { return strings.Contains(arg, InputMarker) }) {
			s.options |= optionUseStdin
		}
	}
	var err error
	if s.path, err = filepath.Abs(s.path); err != nil {
		return nil, err
	}
	if s.memory, err = newMemory(); err != nil {
		return nil, err
	}
	if s.stderr, err = newTail(); err != nil {
		return nil, errors.Join(err, s.memory.close())
	}
	s.setUp.cost = setUpCostOf(build.Dir)
	if err = s.start(); err == nil && s.memory.control.needsEarlyFork != 0 {
		s.options |= optionForkEarly
		err = errors.Join(s.stop(), s.start())
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// failure returns the error that a server reported before it gave up.
func (s *Server) failure() error {
	c := &s.memory.control
	if c.errno == 0 || !s.dead.Load() {
		return nil
	}
	return fmt.Errorf("the fork server of %s could not %s: %w", s.target.Build.Name,
		cString(c.failedStep[:]), syscall.Errno(c.errno))
}

// await waits for the reply. It returns false if the server dies, or begins no
// run for as long as patience.
func (s *Server) await(patience time.Duration) bool {
	const nap = time.Second
	c := &s.memory.control
	if s.repliesQuickly {
		sleepBrieflyWhile(&c.reply, s.request-1)
	}
	serial, waited := c.serial.Load(), time.Duration(0)
	for {
		reply := c.reply.Load()
		if reply == s.request {
			return true
		}
		if s.dead.Load() || s.interrupted.Load() || waited > patience {
			return false
		}
		before := time.Now()
		sleepWhile(&c.reply, reply, nap)
		// A campaign that was suspended has not been waiting all that time.
		waited += min(time.Since(before), nap)
		if latest := c.serial.Load(); latest != serial {
			serial, waited = latest, 0
		}
	}
}

// submit starts the runs of the slots from first up to end.
func (s *Server) submit(first, end int, options uint32, timeout time.Duration) error {
	if s.interrupted.Load() {
		return ErrInterrupted
	}
	if s.process == nil || s.outgrowsScratch(first, end) || s.dead.Load() {
		if err := errors.Join(s.stop(), s.start()); err != nil {
			return errors.Join(err, s.stop())
		}
	}
	c := &s.memory.control
	c.options, c.cursor, c.end = s.options|options, uint32(first), uint32(end)
	c.sequenceLength, c.sequenceIndex = 0, 0
	if options&optionReport != 0 {
		c.sequenceLength = s.sequenceLength
	}
	c.timeout, c.memoryLimit = uint64(timeout), uint64(s.target.MemoryLimit)
	c.allocationLimit = uint64(cmp.Or(s.target.AllocationLimit, s.target.MemoryLimit))
	s.request++
	c.request.Store(s.request)
	wake(&c.request)
	return nil
}

// runSlots runs slots from first until one is new, does not exit or is the last
// before end. It returns that slot and its outcome.
func (s *Server) runSlots(first, end int, options uint32, timeout time.Duration) (int, Outcome, error) {
	if timeout <= 0 {
		timeout = s.target.Timeout
	}
	allowance := s.setUp.allowance()
	if s.skipsPrefix() {
		allowance = 0
	}
	index, outcome, err := s.runWithin(first, end, options, timeout+allowance)
	if err != nil || outcome.Status != TimedOut || allowance > 0 || s.setUp.probed || s.memory.control.loops == 0 {
		return index, outcome, err
	}
	if err := s.probeSetUp(); err != nil {
		return index, outcome, err
	}
	return s.runWithin(index, end, options, timeout+s.setUp.allowance())
}

// runWithin is runSlots with no allowance for a set-up.
func (s *Server) runWithin(first, end int, options uint32, timeout time.Duration) (int, Outcome, error) {
	c, index := &s.memory.control, first
	// The server enforces the time-out; this only catches a server that is stuck.
	patience := 20*timeout + 30*time.Second
	if s.forksEarly() {
		patience += startLimit
	}
	var kills uint64
	// The input may be innocent of a server's death, so it gets a second server.
	for attempt := 0; ; attempt++ {
		if err := s.submit(index, end, options, timeout); err != nil {
			return index, Outcome{}, err
		}
		answered := s.await(patience)
		if reached := min(int(c.cursor), end-1); reached > index {
			index, attempt, s.restarts = reached, 0, 0
		}
		if answered && c.status <= uint32(OutOfMemory) {
			break
		}
		before := kills
		kills = outOfMemoryKills()
		starved := attempt == 1 && kills > before && s.dead.Load()
		if starved {
			s.restarts = 0
		}
		err := s.giveUp()
		if starved {
			return index, Outcome{Status: OutOfMemory}, err
		}
		if err != nil || attempt == 1 {
			return index, Outcome{ExitCode: -1}, err
		}
	}
	s.restarts = 0
	outcome := Outcome{Status: Status(c.status), Duration: time.Duration(s.memory.slots[index].duration)}
	switch outcome.Status {
	case Exited:
		outcome.ExitCode = int(c.code)
	case Crashed:
		outcome.Signal = syscall.Signal(c.code)
	default:
	}
	return index, outcome, nil
}

// forksEarly tells whether each child runs the program's start-up for itself.
func (s *Server) forksEarly() bool { return s.options&optionForkEarly != 0 }

// giveUp drops a server that did not answer; the next run starts another.
func (s *Server) giveUp() error {
	err := s.failure()
	if errors.Is(err, syscall.ENOSPC) && s.scratch.inMemory {
		err, s.largeInputs = nil, true
	}
	if s.interrupted.Load() {
		err = ErrInterrupted
	}
	s.memory.control.novelty, s.memory.control.mode = 0, uint32(Forked)
	if s.restarts++; err == nil && s.restarts >= maxRestarts {
		err = fmt.Errorf("%s killed its fork server, or overwrote the server's memory, in %d runs in a row",
			s.target.Build.Name, s.restarts)
	}
	return errors.Join(err, s.stop())
}

func checkSize(input []byte) error {
	if len(input) > MaxInput {
		return fmt.Errorf("the input has %d bytes, and the limit is %d MiB", len(input), MaxInput>>20)
	}
	return nil
}

// place puts input in the single slot.
func (s *Server) place(input []byte) error {
	input = s.target.Tidy(input)
	if err := checkSize(input); err != nil {
		return err
	}
	copy(s.memory.data[MaxInput:], input)
	s.memory.slots[single] = slot{offset: MaxInput, size: uint32(len(input))}
	return nil
}

// Run runs the program on input in a new process. A timeout of zero means the
// target's.
func (s *Server) Run(input []byte, timeout time.Duration) (Outcome, error) {
	if err := errors.Join(s.warmUp(), s.place(input)); err != nil {
		return Outcome{}, err
	}
	_, outcome, err := s.runSlots(single, single+1, optionFresh, timeout)
	return outcome, err
}

// hits appends the checks that failed in the last run, and calls each, if not
// nil, with their places in the shared memory.
func (s *Server) hits(hits []Hit, each func(index int)) []Hit {
	for i, hit := range s.memory.hits[:min(s.memory.control.hitCount, maxHits)] {
		if hit.check < uint64(len(s.target.Build.Checks)) {
			hits = append(hits, Hit{program.CheckID(hit.check), hit.left, hit.right})
			if each != nil {
				each(i)
			}
		}
	}
	return hits
}

// Interrupt makes the present run and all later ones return ErrInterrupted.
// Unlike the other methods, it may be called from any goroutine at any time.
func (s *Server) Interrupt() {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.interrupted.Store(true)
	if s.memory.shared != nil {
		wake(&s.memory.control.reply)
	}
}

// Close ends the program and all that it started. A second call does nothing.
func (s *Server) Close() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.memory.shared == nil {
		return nil
	}
	return errors.Join(s.stop(), s.stderr.close(), s.memory.close())
}
