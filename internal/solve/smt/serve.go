package smt

import (
	"encoding/gob"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/expr"
)

// childVariable makes a process the Z3 child. Its value is the memory limit in bytes.
const childVariable = "LURCHER_Z3_CHILD"

// canServe is true in a program that calls ServeIfChild, and so may be executed again as a child.
var canServe bool

// request carries a query and the nodes of it that the child has not seen on this path.
type request struct {
	NewPath bool
	IDs     []expr.ID
	Nodes   []expr.Node
	Tables  map[uint64]*expr.Table
	Query   Query
}

type reply struct {
	Answer Answer
	CPU    time.Duration // of the child since it started
	Error  string
	// Resident is the child's size in bytes.
	Resident int64
}

// ServeIfChild must be the first call in main, and in the TestMain of tests that solve with Z3.
// In a Z3 child it serves queries and never returns.
func ServeIfChild() {
	limit, isChild := os.LookupEnv(childVariable)
	if !isChild {
		canServe = true
		return
	}
	if err := serve(limit); err != nil {
		_ = gob.NewEncoder(os.Stdout).Encode(reply{Error: err.Error()}) // the parent is the only one to tell
		os.Exit(2)
	}
	os.Exit(0)
}

// runtimeAllowance is address space for the Go runtime, thread stacks and malloc's overhead.
const runtimeAllowance = 512 << 20

func limitMemory(l *library, limit string) error {
	bytes, err := strconv.ParseUint(limit, 10, 64)
	if err != nil {
		return fmt.Errorf("%s is for Lurcher's own use: unset it", childVariable)
	}
	// Z3 counts its own allocations and gives up cleanly; the kernel's limit catches the rest.
	l.setGlobal("memory_max_size", strconv.FormatUint(max(bytes>>20, 1), 10))
	var data unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &data); err != nil {
		return fmt.Errorf("limit Z3's memory: %w", err)
	}
	data.Cur = min(data.Cur, bytes+runtimeAllowance)
	if err := unix.Setrlimit(unix.RLIMIT_DATA, &data); err != nil {
		return fmt.Errorf("limit Z3's memory: %w", err)
	}
	return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
}

func serve(limit string) error {
	session, err := Open()
	if err != nil {
		return err
	}
	if err := limitMemory(session.context.library, limit); err != nil {
		return err
	}
	requests := make(chan *request)
	go readRequests(requests)
	replies := gob.NewEncoder(os.Stdout)
	if replies.Encode(reply{CPU: processCPU()}) != nil {
		return nil //nolint:nilerr // the parent has gone
	}
	var nodes *mirror
	for r := range requests {
		if r.NewPath || nodes == nil {
			nodes = &mirror{nodes: map[expr.ID]*expr.Node{}, tables: map[uint64]*expr.Table{}}
			session.Use(nodes)
		}
		nodes.add(r)
		answer, err := session.Check(&r.Query)
		out := reply{Answer: answer, CPU: processCPU(), Resident: residentSize()}
		if err != nil {
			out.Error = err.Error()
		}
		if replies.Encode(out) != nil {
			break
		}
	}
	return nil
}

// readRequests runs beside Z3, so that the child ends with its parent even in mid-query.
func readRequests(requests chan<- *request) {
	decoder := gob.NewDecoder(os.Stdin)
	for {
		r := &request{}
		if decoder.Decode(r) != nil {
			os.Exit(0)
		}
		requests <- r
	}
}

func processCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

// residentSize is zero without /proc.
func residentSize() int64 {
	var mapped, pages int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &mapped, &pages)
	return pages * int64(os.Getpagesize())
}

// mirror is the child's copy of the nodes that it has been sent, under the parent's ids.
type mirror struct {
	nodes  map[expr.ID]*expr.Node
	tables map[uint64]*expr.Table
}

func (m *mirror) Node(id expr.ID) *expr.Node       { return m.nodes[id] }
func (m *mirror) TableOf(n *expr.Node) *expr.Table { return m.tables[n.Value] }

func (m *mirror) add(r *request) {
	for i, id := range r.IDs {
		m.nodes[id] = &r.Nodes[i]
	}
	for id, table := range r.Tables {
		m.tables[id] = table
	}
}
