package solve

import (
	"time"

	"lurcher/internal/expr"
)

// Mode chooses the rungs of the ladder.
type Mode uint8

// The modes.
const (
	All  Mode = iota // every rung
	Fast             // every rung but Z3
	Z3               // Z3 alone, on the whole slice of each task
)

// DefaultSMTTimeout is the time that Z3 gets for a task of Normal effort, unless told otherwise.
const DefaultSMTTimeout = 200 * time.Millisecond

// Options configure a Solver.
type Options struct {
	Solver     Mode
	SMTTimeout time.Duration // for a task of Normal effort; zero means DefaultSMTTimeout
	SMTMemory  int64         // in bytes; zero means smt.DefaultMemoryLimit
	Seed       uint64
}

// Effort says how much a task is worth.
type Effort uint8

// The efforts. In mode All, Low never asks Z3 and High gives it ten times the time-out.
const (
	Normal Effort = iota
	Low
	High
)

// Task asks for inputs on which Goal holds and that follow a path as far as Prefix.
type Task struct {
	Goal       expr.ID
	Prefix     int  // only the first Prefix conditions bind
	LastBranch bool // no condition binds
	Answers    int  // how many different inputs to look for; zero means one
	Effort     Effort
	Relax      bool // if the whole task is not solved, try the goal alone
}

// Status is the outcome of a task.
type Status uint8

// The outcomes. Unsat is a proof, and never rests on a soft condition.
const (
	Unknown Status = iota
	Sat
	Unsat
)

func (s Status) String() string { return [...]string{"unknown", "sat", "unsat"}[s] }

// Rung is a step of the ladder.
type Rung uint8

// The rungs, cheapest first.
const (
	RungCache     Rung = iota // constant goals and results known from other tasks
	RungRefute                // ranges and byte sets
	RungInvert                // pushing wanted values down to the input
	RungEnumerate             // compiled code over a whole small domain
	RungDescend               // compiled code, by joint descent
	RungZ3
	RungCount // the number of rungs
)

func (r Rung) String() string {
	return [...]string{"cache", "refute", "invert", "enumerate", "descend", "z3"}[r]
}

// Result is the answer to a Task.
type Result struct {
	Status Status // of the whole task
	// Inputs are whole inputs, resized if the length was solved for. They are valid until the
	// Solver's next task: copy what is to be kept.
	Inputs    [][]byte
	Relaxed   bool // Status is not Sat, and Inputs satisfy the goal only
	Loosened  bool // Status is Sat, but a soft condition was given up
	GoalUnsat bool // the goal is known to hold on no input, whatever the path
	Rung      Rung // the one that decided Status, or the last one tried
}

// RungStats describe the work of one rung.
type RungStats struct {
	Sat, Unsat uint64
	Time       time.Duration // elapsed, so for Z3 it includes waiting for the child
}

// Stats are the totals of a Solver.
type Stats struct {
	Tasks, Sat, Unsat, Unknown uint64
	Relaxed, Loosened          uint64
	Rungs                      [RungCount]RungStats
	IndexTime                  time.Duration // spent on learning the facts of paths
	Candidates                 uint64        // evaluated by compiled code
	CodeHits, CodeMisses       uint64        // of the cache of compiled code
	Z3Queries                  uint64
	Z3Remembered               uint64        // queries that an earlier one answered
	FalseConditions            uint64        // ignored, since they do not hold on their seed
	Z3Lost                     uint64        // queries on which Z3 hung, died or ran out of memory
	Z3CPU                      time.Duration // used by the child, so not part of this process's
}
