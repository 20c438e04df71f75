// Package finding says what a finding is: its kinds, its identity from one build
// to the next, what silences it, and which checks a campaign has triggered. It
// runs no program; package triage does.
package finding

import (
	"slices"

	"lurcher/internal/program"
)

// Kind is all that Lurcher knows of one kind of finding.
type Kind struct {
	// Name is part of the campaign folder's format.
	Name program.Kind
	// Severity holds until a finding is shown to do further harm.
	Severity program.Severity
	// CWE is the kind's number in the Common Weakness Enumeration.
	CWE int
	// Summary says in a sentence, without its full stop, what goes wrong.
	Summary string
	// Suppressions are the sanitizers' types that silence it, as its name does.
	Suppressions []string
	// Faults are the ends of a run that mean this kind, as execute.Fault describes them.
	Faults []string
	// Corrupts marks a bad access or a wild jump, which makes a check that causes it high.
	Corrupts bool
	// Overflow marks a wrong value that may do harm further on.
	Overflow bool
	// Exhausts marks a run that is stopped at a limit, wherever it happens to be.
	Exhausts bool
	// Survived marks an error that is no check, and does not end the run.
	Survived bool
	// word says how a check of this kind failed.
	word func(operation) string
}

// Kinds lists every kind, the most severe first. The first also takes each
// report of AddressSanitizer that no other names.
var Kinds = []Kind{{
	Name: program.Memory, Severity: program.High, CWE: 119,
	Summary: "Memory is accessed outside its object or its lifetime", Corrupts: true,
}, {
	Name: program.Crash, Severity: program.High, CWE: 20,
	Summary: "The program dies of a signal or overflows its stack",
	Faults:  []string{"stack-overflow"}, Corrupts: true,
}, {
	Name: program.ArrayBounds, Severity: program.High, CWE: 129,
	Summary:      "An array index is out of bounds",
	Suppressions: []string{"bounds", "local-bounds", "undefined"}, word: wordIndex,
}, {
	Name: program.Abort, Severity: program.Medium, CWE: 617,
	Summary: "An assertion fails or the program aborts",
	Faults:  []string{"ABRT"}, word: wordAbort,
}, {
	Name: program.DivideByZero, Severity: program.Medium, CWE: 369,
	Summary:      "An integer is divided by zero",
	Suppressions: []string{"integer-divide-by-zero", "undefined"}, Faults: []string{"FPE"}, word: wordDivision,
}, {
	Name: program.Shift, Severity: program.Medium, CWE: 1335,
	Summary:      "A shift is undefined",
	Suppressions: []string{"shift-exponent", "undefined"}, word: wordShift,
}, {
	Name: program.SignedOverflow, Severity: program.Medium, CWE: 190,
	Summary:      "A signed integer overflows",
	Suppressions: []string{"signed-integer-overflow", "shift-base", "undefined"}, Overflow: true, word: wordOverflow,
}, {
	Name: program.Leak, Severity: program.Medium, CWE: 401,
	Summary: "Allocated memory is no longer reachable", Survived: true,
}, {
	Name: program.Exit, Severity: program.Medium, CWE: 705,
	Summary: "A harness ends its process",
	Faults:  []string{"exit", "quick_exit", "_exit", "_Exit"},
}, {
	Name: program.OverwriteInput, Severity: program.Medium, CWE: 471,
	Summary: "A harness changes its constant input", Survived: true,
}, {
	Name: program.HugeAllocation, Severity: program.Low, CWE: 789,
	Summary: "One allocation asks for as much as the memory limit", Survived: true,
}, {
	Name: program.UnsignedOverflow, Severity: program.Low, CWE: 190,
	Summary:      "An unsigned integer wraps, which is legal but may be unintended",
	Suppressions: []string{"unsigned-integer-overflow"}, Overflow: true, word: wordWrap,
}, {
	Name: program.Hang, Severity: program.Low, CWE: 835,
	Summary:  "The program does not finish",
	Exhausts: true,
}, {
	Name: program.OutOfMemory, Severity: program.Low, CWE: 789,
	Summary: "The program uses memory without bound",
	Faults:  []string{"allocation-size-too-big", "out-of-memory", "rss-limit-exceeded"}, Exhausts: true,
}}

// KindOf returns a kind's row, which is empty if there is no such kind.
func KindOf(name program.Kind) *Kind {
	for i := range Kinds {
		if Kinds[i].Name == name {
			return &Kinds[i]
		}
	}
	return &Kind{}
}

// KindOfFault names the kind of a run that a signal or AddressSanitizer ended.
func KindOfFault(description string, signal bool) program.Kind {
	for i := range Kinds {
		if slices.Contains(Kinds[i].Faults, description) {
			return Kinds[i].Name
		}
	}
	if signal {
		return program.Crash
	}
	return program.Memory
}

// Weight is the worth of one untriggered check of a kind to the scheduler.
func Weight(name program.Kind) uint32 { return 1 << (KindOf(name).Severity - program.Low) }

// KindNames spells the kinds for messages and shell completion.
func KindNames() []string {
	names := make([]string, len(Kinds))
	for i := range Kinds {
		names[i] = string(Kinds[i].Name)
	}
	return names
}
