package execute

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	maxUses   = 512
	siteMarks = 1 << 16
)

type sharedUse struct {
	key, site, position, input uint32
	callee                     [48]byte
	stack                      sharedStack
	object                     sharedObject
}

type sharedUses struct {
	count       uint32
	list        [maxUses]sharedUse
	overwritten [siteMarks]byte
}

// fills are what fresh memory holds in each round. Every bit differs among them, and text has none of them.
var fills = [...]byte{0xa7, 0xd9, 0x1c}

// ErrNoTracker is part of the error if the uninit program cannot run.
var ErrNoTracker = errors.New("uninitialised memory is not checked")

// Use is a branch, an address or a library call that an undefined value decides.
type Use struct {
	// Key stands for the last few calls and the value's source, in any run of one build.
	Key uint32
	// Index is the first input of the sequence that shows it.
	Index int
	// Callee is the library function that was given the value, if any.
	Callee string
	Stack  []Frame
	// Object is where the value came from. Its Size is 0 if neither that nor Offset is known.
	Object *Object
	// Buffer is set if libraries write to such objects, as when a file is read into them.
	Buffer bool

	site, position uint32
}

// Tracker runs the uninit program, which has one server for each fill, started on need.
// Only Interrupt is safe for concurrent use.
type Tracker struct {
	target Target

	mu          sync.Mutex
	servers     [len(fills)]*Server
	interrupted bool
}

// NewTracker starts nothing yet.
func NewTracker(target Target) *Tracker { return &Tracker{target: target} }

// Suspect runs inputs in one new process, and lists what may be uses of uninitialised memory.
func (t *Tracker) Suspect(inputs [][]byte, timeout time.Duration) (*Report, []Use, error) {
	return t.run(0, inputs, timeout)
}

// Prove keeps those of the suspected uses that other fills bear out. In a correct program, a
// suspicion is a byte that a library has written and that equals the fill. Under another fill
// that byte is seen to be written, so a use must then recur with the very same byte each time.
// Where libraries never write, one more round is proof, as the fill may change the path.
func (t *Tracker) Prove(inputs [][]byte, timeout time.Duration, suspected []Use) ([]Use, error) {
	recurs, exactly := make([]int, len(suspected)), make([]int, len(suspected))
	for round := 1; round < len(fills); round++ {
		_, uses, err := t.run(round, inputs, timeout)
		if err != nil {
			return nil, err
		}
		for i, use := range suspected {
			if at := slices.IndexFunc(uses, func(other Use) bool { return other.Key == use.Key }); at >= 0 {
				if recurs[i]++; uses[at].position == use.position {
					exactly[i]++
				}
			}
		}
		if slices.Max(recurs) == 0 && !slices.ContainsFunc(suspected, func(use Use) bool { return !t.isOverwritten(use) }) {
			return nil, nil
		}
	}
	var proven []Use
	for i, use := range suspected {
		if use.Buffer = t.isOverwritten(use); exactly[i] == len(fills)-1 || recurs[i] > 0 && !use.Buffer {
			proven = append(proven, use)
		}
	}
	return proven, nil
}

func (t *Tracker) isOverwritten(use Use) bool {
	return slices.ContainsFunc(t.servers[:], func(s *Server) bool { return s != nil && s.memory.uses.overwritten[use.site%siteMarks] != 0 })
}

func (t *Tracker) run(round int, inputs [][]byte, timeout time.Duration) (report *Report, uses []Use, err error) {
	server, err := t.server(round)
	if err == nil {
		shared := &server.memory.uses
		for i := range min(shared.count, maxUses) {
			shared.list[i].key = 0
		}
		shared.count = 0
		report, err = server.report(inputs, timeout)
	}
	if errors.Is(err, ErrInterrupted) {
		return nil, nil, err
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrNoTracker, err)
	}
	for i := range min(server.memory.uses.count, maxUses) {
		use := &server.memory.uses.list[i]
		// The key is written last, and a run may be stopped before that.
		if object := server.object(&use.object); use.key != 0 && object != nil && int(use.input) < len(inputs) {
			uses = append(uses, Use{
				Key: use.key, Index: int(use.input), Callee: cString(use.callee[:]), Stack: server.frames(&use.stack), Object: object,
				site: use.site, position: use.position,
			})
		}
	}
	return report, uses, nil
}

func (t *Tracker) server(round int) (*Server, error) {
	if t.servers[round] == nil {
		server, err := startServer(&Server{
			target: t.target, path: t.target.Build.Uninit(), env: []string{"LURCHER_FILL=" + string(fills[round:round+1])},
		})
		if err != nil {
			return nil, err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.servers[round] = server; t.interrupted {
			server.Interrupt()
		}
	}
	return t.servers[round], nil
}

// Interrupt is Server.Interrupt.
func (t *Tracker) Interrupt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.interrupted = true
	for _, server := range t.servers {
		if server != nil {
			server.Interrupt()
		}
	}
}

// Close ends the programs.
func (t *Tracker) Close() (err error) {
	for _, server := range t.servers {
		if server != nil {
			err = errors.Join(err, server.Close())
		}
	}
	return err
}
