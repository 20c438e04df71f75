// Package execute runs the derived programs under a fork server, within limits
// of time and memory, and reads what each run did. The other half of the
// protocol is in runtime/server.
package execute

import (
	"fmt"
	"syscall"
	"time"

	"lurcher/internal/program"
)

// MaxInput is the size in bytes of the largest input.
const MaxInput = 16 << 20

// The limits of a Target that sets none.
const (
	DefaultTimeout     = time.Second
	DefaultMemoryLimit = 2 << 30
)

// InputMarker stands for the input file in Target.Args.
const InputMarker = "@@"

// Target is a program and the way to run it.
type Target struct {
	Build *program.Build
	// Args follow the program's name. Without InputMarker in one of them the
	// input goes to standard input, or to the harness. argv.Marker stands for the input's options.
	Args []string
	// Timeout limits the time that one run computes or sleeps. Time spent
	// waiting for a core is not counted.
	Timeout time.Duration
	// MemoryLimit limits a run's resident size in bytes.
	MemoryLimit int64
	// AllocationLimit is the least size of a huge allocation; zero means MemoryLimit.
	AllocationLimit int64
	AllowNetwork    bool
	// AllowWrites lists the folders that the program can really change, as
	// confine.Resolve gives them. What it writes elsewhere is thrown away.
	AllowWrites []string
	// Env holds NAME=value pairs that are added to Lurcher's own environment.
	Env []string
	// Dir is the working folder; empty means Lurcher's own.
	Dir string
	// AlwaysFork gives each run of an ordinary main a process of its own.
	AlwaysFork bool
}

func (t Target) withDefaults() Target {
	if t.Timeout <= 0 {
		t.Timeout = DefaultTimeout
	}
	if t.MemoryLimit <= 0 {
		t.MemoryLimit = DefaultMemoryLimit
	}
	return t
}

// Status tells how a run ended.
type Status uint8

// The statuses. Crashed means a deadly signal or an ASan report in any thread or
// process of the run, even if the program then handled it by leaving.
const (
	Exited Status = iota
	Crashed
	TimedOut
	OutOfMemory
)

func (s Status) String() string {
	return [...]string{"exited", "crashed", "timed out", "ran out of memory"}[s]
}

// Outcome is the end of one run.
type Outcome struct {
	Status   Status
	Signal   syscall.Signal // if Crashed
	ExitCode int            // if Exited; -1 if the program killed its fork server
	Duration time.Duration
}

func (o Outcome) String() string {
	switch o.Status {
	case Exited:
		return fmt.Sprintf("exited with status %d", o.ExitCode)
	case Crashed:
		return fmt.Sprintf("crashed (%v)", o.Signal)
	default:
		return o.Status.String()
	}
}

// Hit is the first failure of a check in a run, with its operands.
type Hit struct {
	Check       program.CheckID
	Left, Right uint64
}
