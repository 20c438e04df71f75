package execute

import (
	"fmt"

	"lurcher/internal/program"
)

// Mode is how the fuzz program's runs are given processes.
type Mode uint8

const (
	// Forked gives each run a new process.
	Forked Mode = iota
	// Persistent runs a harness, or the body of __AFL_LOOP, many times in one.
	Persistent
	// Rewound runs main many times in one process, and undoes each run.
	Rewound
)

func (m Mode) String() string { return [...]string{"forked", "persistent", "rewound"}[m] }

// Mode returns how inputs are being run and, if rewinding was given up, why.
func (f *Fuzzer) Mode() (mode Mode, reason string) {
	switch {
	case f.persistent:
		return Persistent, ""
	case f.rewinding.on:
		return Rewound, ""
	}
	return Forked, f.rewinding.reason
}

// rewinding decides whether main may go on being rewound. It compares rewound
// runs with the same inputs in fresh processes.
type rewinding struct {
	on     bool
	reason string
	// Audits repeat ordinary runs, ever more rarely.
	nextAudit            uint64
	audits, failedAudits int
	// disputes counts all the runs that a fresh process contradicted.
	disputes       uint64
	crashes, finds uint64
}

func (r *rewinding) stop(reason string) { r.on, r.reason = false, reason }

func (r *rewinding) options() uint32 {
	if r.on {
		return optionRewind
	}
	return 0
}

// noteRefusals gives up when so many runs are done twice that forking is faster.
func (r *rewinding) noteRefusals(c *control, word *program.Word) {
	if r.on && c.refusals >= 16 && c.refusals > c.serial.Load()/4 {
		r.stop(explainRefusal(int(c.refused)-1, word))
	}
}

func explainRefusal(call int, word *program.Word) string {
	name := word.SystemCalls[call]
	if call == -1 { // the runtime's own trouble with memory
		name = "mmap"
	}
	switch name {
	case "seccomp":
		return "the kernel, or what the program holds open at its fork point, does not allow it"
	case "clone", "clone3", "fork", "vfork", "execve":
		return "the program starts threads or processes"
	case "rt_sigprocmask":
		return "the program starts threads or processes, or blocks all signals"
	case "chdir", "fchdir":
		return "the program changes its working folder"
	case "brk", "mmap", "munmap", "mremap", "mprotect", "madvise":
		return "the program changes memory in a way that cannot be undone"
	}
	return fmt.Sprintf("the program makes system call %d, which cannot be undone", call)
}

// doubts tells whether a rewound run should be repeated in a fresh process.
func (r *rewinding) doubts(outcome Outcome, novelty Novelty) bool {
	// A fork costs as much as dozens of runs, and triage replays whatever may be a
	// finding anyway. So a sample serves while rewinding has never been wrong.
	sampled := func(count *uint64) bool {
		*count++
		return *count <= 32 || *count%32 == 0
	}
	switch {
	case outcome.Status == Crashed:
		return novelty&^NewCount != 0 || sampled(&r.crashes)
	case outcome.Status != Exited || novelty == 0:
		return false
	}
	return novelty&NewFailure != 0 || r.disputes > 0 || sampled(&r.finds)
}

// verdict is what two runs of one input must agree on.
type verdict struct {
	outcome Outcome
	path    uint64
}

func (f *Fuzzer) verdictOf(index int, outcome Outcome) verdict {
	outcome.Duration = 0
	return verdict{outcome, f.server.memory.slots[index].pathHash}
}

// confirm repeats the rewound run of a slot if there is cause to, and returns
// the outcome that stands. The shared memory then describes that run.
func (f *Fuzzer) confirm(index int, rewound Outcome) (Outcome, error) {
	r, c := &f.rewinding, &f.server.memory.control
	audit := f.runs >= r.nextAudit && rewound.Status == Exited
	// What a bad access finds may differ in any two processes, and triage replays it anyway.
	if f.server.memory.hadBadAccess() || !r.doubts(rewound, f.server.memory.novelty()) && !audit {
		return rewound, nil
	}
	if audit {
		r.audits++
		r.nextAudit = f.runs + min(1+f.runs/2, 8192)
	}
	claimed := f.verdictOf(index, rewound)
	_, fresh, err := f.server.runSlots(index, index+1, optionFresh, f.freshTimeout())
	if first := f.verdictOf(index, fresh); err == nil && first != claimed {
		// Rewinding is not to blame if fresh runs differ among themselves.
		_, fresh, err = f.server.runSlots(index, index+1, optionFresh, f.freshTimeout())
		if f.verdictOf(index, fresh) == first {
			r.dispute(audit, f.runs)
			c.retire = 1 // and so the next child is of the kind now wanted
		}
	}
	fresh.Duration = rewound.Duration // what the input will cost to mutate
	f.server.memory.slots[index].duration = uint64(rewound.Duration)
	return fresh, err
}

// dispute tolerates a few: a program that reads uninitialised stack memory finds
// other values there.
func (r *rewinding) dispute(audit bool, runs uint64) {
	r.disputes++
	if audit {
		r.failedAudits++
	}
	if (r.failedAudits >= 3 && r.failedAudits > r.audits/8) || (r.disputes >= 16 && r.disputes > runs/64) {
		r.stop("rewound runs differed from runs in a fresh process")
	}
}
