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
	// Aborts marks a check that ends its run whenever it is reached.
	Aborts bool
	// Pointer marks a check of where a pointer leads. A program has very many, and
	// its branches decide them more often than the input's bytes do.
	Pointer bool
	// Harm says which is the finding when a fault follows a failed check.
	Harm Harm
	// word says how a check of this kind failed.
	word func(operation) string
}

// Harm relates a failed check to a crash or a memory error near it.
type Harm uint8

const (
	// Announces is for a check that only tells early of the fault, which is the finding.
	Announces Harm = iota + 1
	// Causes is for a check that is the mistake, and has the fault as its consequence.
	Causes
)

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
	Name: program.Vptr, Severity: program.High, CWE: 843,
	Summary:      "An object is used as one of a class that it does not have",
	Suppressions: []string{"vptr_check", "undefined"}, Pointer: true, Harm: Causes, word: wordClass,
}, {
	Name: program.Uninitialised, Severity: program.Medium, CWE: 457,
	Summary:      "Uninitialised memory decides a branch, an address or a system call",
	Suppressions: []string{"uninitialized", "use-of-uninitialized-value"},
}, {
	Name: program.Abort, Severity: program.Medium, CWE: 617,
	Summary: "An assertion fails or the program aborts",
	Faults:  []string{"ABRT"}, Aborts: true, word: wordAbort,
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
	Name: program.Null, Severity: program.Medium, CWE: 476,
	Summary:      "A null pointer is used as if it led to an object",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Causes, word: wordNull,
}, {
	Name: program.ObjectSize, Severity: program.Medium, CWE: 119,
	Summary:      "An object is too small for the type that it is used as",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Announces, word: wordObjectSize,
}, {
	Name: program.FunctionType, Severity: program.Medium, CWE: 686,
	Summary:      "A function is called through a pointer of another type",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Announces, word: wordFunction,
}, {
	Name: program.ReturnsNonnull, Severity: program.Medium, CWE: 476,
	Summary:      "A function returns null although it is declared not to",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Causes, word: wordNonnull,
}, {
	Name: program.Bool, Severity: program.Medium, CWE: 758,
	Summary:      "A bool holds neither true nor false",
	Suppressions: []string{"undefined"}, Harm: Causes, word: wordValue,
}, {
	Name: program.Enum, Severity: program.Medium, CWE: 758,
	Summary:      "An enumeration holds a value outside its range",
	Suppressions: []string{"undefined"}, Harm: Causes, word: wordValue,
}, {
	Name: program.Builtin, Severity: program.Medium, CWE: 758,
	Summary:      "A builtin is given a value for which it is undefined",
	Suppressions: []string{"invalid-builtin-use", "undefined"}, Harm: Causes, word: wordBuiltin,
}, {
	Name: program.VLABound, Severity: program.Medium, CWE: 1284,
	Summary:      "The length of a variable-length array is not positive",
	Suppressions: []string{"undefined"}, Harm: Causes, word: wordArrayLength,
}, {
	Name: program.Return, Severity: program.Medium, CWE: 758,
	Summary:      "A function ends without returning its value",
	Suppressions: []string{"undefined"}, Aborts: true, word: wordReturn,
}, {
	Name: program.Unreachable, Severity: program.Medium, CWE: 758,
	Summary:      "Code that is declared unreachable is reached",
	Suppressions: []string{"undefined"}, Aborts: true, word: wordUnreachable,
}, {
	Name: program.Alignment, Severity: program.Medium, CWE: 758,
	Summary:      "A pointer is not aligned for its type",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Announces, word: wordAlignment,
}, {
	Name: program.PointerOverflow, Severity: program.Medium, CWE: 823,
	Summary:      "Pointer arithmetic wraps, or starts or ends at null",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Announces, word: wordPointerOverflow,
}, {
	Name: program.NonnullArgument, Severity: program.Medium, CWE: 476,
	Summary:      "Null is passed to a function that is declared not to take it",
	Suppressions: []string{"undefined"}, Pointer: true, Harm: Causes, word: wordNonnull,
}, {
	Name: program.Nullability, Severity: program.Medium, CWE: 476,
	Summary:      "A _Nonnull pointer is given the value null",
	Suppressions: []string{"nullability-arg", "nullability-assign", "nullability-return"}, Pointer: true, Harm: Causes, word: wordNonnull,
}, {
	Name: program.FloatCastOverflow, Severity: program.Medium, CWE: 681,
	Summary:      "A floating-point number does not fit the integer that it is converted to",
	Suppressions: []string{"undefined"}, Harm: Causes, word: wordFloatCast,
}, {
	Name: program.FloatDivideByZero, Severity: program.Medium, CWE: 369,
	Summary:      "A floating-point number is divided by zero",
	Suppressions: []string{"undefined"}, Harm: Causes, word: wordFloatDivision,
}, {
	Name: program.ImplicitTruncation, Severity: program.Medium, CWE: 197,
	Summary: "An implicit conversion drops bits of an integer",
	Suppressions: []string{
		"implicit-conversion", "implicit-bitfield-conversion", "implicit-integer-truncation", "implicit-signed-integer-truncation",
		"implicit-signed-integer-truncation-or-sign-change", "implicit-unsigned-integer-truncation",
	}, Harm: Causes, word: wordConversion,
}, {
	Name: program.ImplicitSignChange, Severity: program.Medium, CWE: 195,
	Summary:      "An implicit conversion changes the sign of an integer",
	Suppressions: []string{"implicit-conversion", "implicit-integer-sign-change"}, Harm: Causes, word: wordConversion,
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
	Suppressions: []string{"unsigned-integer-overflow", "unsigned-shift-base"}, Overflow: true, word: wordWrap,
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
func Weight(name program.Kind) uint32 {
	kind := KindOf(name)
	if kind.Pointer {
		return 1
	}
	return 1 << (kind.Severity - program.Low)
}

// KindNames spells the kinds for messages and shell completion.
func KindNames() []string {
	names := make([]string, len(Kinds))
	for i := range Kinds {
		names[i] = string(Kinds[i].Name)
	}
	return names
}
