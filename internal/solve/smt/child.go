package smt

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"lurcher/internal/expr"
)

// DefaultMemoryLimit is the memory that a child's Z3 may use, unless told otherwise.
const DefaultMemoryLimit = 1 << 30

const (
	startTimeout = 30 * time.Second
	// overrun, and half of a query's time-out, is how much longer the child may take. Z3 looks at
	// the clock seldom while it turns large terms into clauses.
	overrun = 50 * time.Millisecond
	// keptMemory is the size past which a child is replaced between two paths: what one
	// hard query took is seldom given back.
	keptMemory = 100 << 20
	// maxFailedStarts is how often a child that has never run may fail to start without saying why.
	maxFailedStarts = 3
)

// ErrUnavailable marks the errors that no later query will avoid, such as a missing library.
var ErrUnavailable = errors.New("no complete solver")

// refusal is an error whose cause is known, unlike a child's death or silence.
type refusal string

func (r refusal) Error() string { return string(r) }

// Child is Z3 in a process of its own, started on first use and again after it hangs or dies.
// It is not safe for concurrent use.
type Child struct {
	memoryLimit  int64
	graph        *expr.Graph
	sent         map[expr.ID]bool // empty at the start of a path
	sentTables   map[uint64]bool
	failedStarts int
	hasRun       bool

	process          *exec.Cmd
	toChild, replies *os.File
	encoder          *gob.Encoder
	decoder          *gob.Decoder
	endedCPU, cpu    time.Duration
	resident         int64
}

// NewChild returns a child whose Z3 may use memoryLimit bytes.
func NewChild(memoryLimit int64) *Child {
	return &Child{memoryLimit: memoryLimit, sent: map[expr.ID]bool{}, sentTables: map[uint64]bool{}}
}

// Use starts on the nodes of a new path.
func (c *Child) Use(g *expr.Graph) {
	if c.graph = g; c.resident > keptMemory {
		c.Close()
	}
	clear(c.sent)
	clear(c.sentTables)
}

// CPU is the processor time that the child and its forerunners have used.
func (c *Child) CPU() time.Duration { return c.endedCPU + c.cpu }

// Check answers a query. An error costs this query only, unless it is ErrUnavailable.
func (c *Child) Check(q *Query) (Answer, error) {
	if c.process == nil {
		if err := c.start(); err != nil {
			c.Close()
			// A start may fail for want of memory or time, and the next one succeed.
			if c.failedStarts++; errors.As(err, new(refusal)) || !c.hasRun && c.failedStarts >= maxFailedStarts {
				return Answer{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
			}
			return Answer{}, fmt.Errorf("lost a query to Z3: %w", err)
		}
		c.hasRun = true
	}
	r := &request{NewPath: len(c.sent) == 0, Query: *q, Tables: map[uint64]*expr.Table{}}
	for _, cond := range q.Conditions {
		c.collect(r, cond)
	}
	answer, err := c.exchange(r, time.Now().Add(q.Timeout+q.Timeout/2+overrun))
	if err != nil {
		c.Close()
		return Answer{}, fmt.Errorf("lost a query to Z3: %w", err)
	}
	return answer, nil
}

func (c *Child) collect(r *request, id expr.ID) {
	if id == expr.None || c.sent[id] {
		return
	}
	c.sent[id] = true
	n := c.graph.Node(id)
	r.IDs, r.Nodes = append(r.IDs, id), append(r.Nodes, *n)
	if n.Op == expr.Lookup && !c.sentTables[n.Value] {
		c.sentTables[n.Value], r.Tables[n.Value] = true, c.graph.TableOf(n)
	}
	for _, operand := range n.Operands() {
		c.collect(r, operand)
	}
}

func (c *Child) exchange(r *request, deadline time.Time) (Answer, error) {
	if err := c.toChild.SetWriteDeadline(deadline); err != nil {
		return Answer{}, err
	}
	if err := c.encoder.Encode(r); err != nil {
		return Answer{}, err
	}
	return c.receive(deadline)
}

func (c *Child) receive(deadline time.Time) (Answer, error) {
	if err := c.replies.SetReadDeadline(deadline); err != nil {
		return Answer{}, err
	}
	var r reply
	if err := c.decoder.Decode(&r); err != nil {
		return Answer{}, err
	}
	c.cpu, c.resident = r.CPU, r.Resident
	if r.Error != "" {
		return Answer{}, refusal(r.Error)
	}
	return r.Answer, nil
}

func (c *Child) start() error {
	if !canServe {
		return refusal("this program does not call smt.ServeIfChild")
	}
	if err := c.spawn(); err != nil {
		return fmt.Errorf("start the Z3 process: %w", err)
	}
	c.encoder, c.decoder = gob.NewEncoder(c.toChild), gob.NewDecoder(c.replies)
	_, err := c.receive(time.Now().Add(startTimeout))
	return err
}

func (c *Child) spawn() (err error) {
	var stdin, stdout *os.File
	defer func() { closeAll(stdin, stdout) }()
	if stdin, c.toChild, err = os.Pipe(); err != nil {
		return err
	}
	if c.replies, stdout, err = os.Pipe(); err != nil {
		return err
	}
	process := &exec.Cmd{
		Path:   "/proc/self/exe",
		Args:   []string{"lurcher-z3"},
		Env:    append(os.Environ(), fmt.Sprint(childVariable, "=", c.memoryLimit), "GOMAXPROCS=2"),
		Stdin:  stdin,
		Stdout: stdout,
		// In its own group, the child does not get the terminal's Ctrl-C.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := process.Start(); err != nil {
		return err
	}
	c.process = process
	return nil
}

// Close ends the process, if there is one. A later query starts another.
func (c *Child) Close() {
	closeAll(c.toChild, c.replies)
	c.toChild, c.replies, c.resident = nil, nil, 0
	if c.process != nil {
		_ = c.process.Process.Kill() // it may have ended already
		_ = c.process.Wait()         // it was killed, so this always reports a failure
		if state := c.process.ProcessState; state != nil {
			c.cpu = state.UserTime() + state.SystemTime()
		}
		c.process, c.endedCPU, c.cpu = nil, c.endedCPU+c.cpu, 0
	}
	c.Use(c.graph)
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		if pipe != nil {
			_ = pipe.Close() // a pipe holds nothing that closing could lose
		}
	}
}
