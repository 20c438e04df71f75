package program

import (
	"fmt"
	"slices"
)

// Check is one sanitizer check, or one call that aborts the program.
type Check struct {
	Kind     Kind
	Pos      Position
	Function string // demangled, as written in the source, before inlining
	// Ordinal tells apart the checks of one kind at one position.
	Ordinal int
	// Operator is the source's operator: + - * / % << >> neg [], the name of the
	// function that aborts, or an operation in words, such as "member call".
	Operator string
	// Type is the type that the operation needs, where the message names one.
	Type string
	// Bits and Signed describe the left operand, RightBits and RightSigned the right.
	Bits, RightBits     int
	Signed, RightSigned bool
	// Removed tells why the check cannot fail; it is Kept if it may.
	Removed Removal
	// Implicit marks a null check that has no code in the fuzz and trace programs,
	// since the access that follows it faults.
	Implicit bool
}

// Removal is the reason that a check was dropped from the fuzz and trace programs.
type Removal uint8

const (
	// Kept marks a check that may fail.
	Kept Removal = iota
	// Optimised marks a check that the optimiser proved harmless or dead.
	Optimised
	// Pruned marks a check that a dominating comparison with a constant rules out.
	Pruned
)

// Removals counts the checks by the reason for their removal.
func (m *Manifest) Removals() map[Removal]int {
	counts := map[Removal]int{}
	for _, check := range m.Checks {
		counts[check.Removed]++
	}
	return counts
}

// Kind is a kind of check or finding.
type Kind string

// The kinds that code refers to by name. Package finding has the table of all.
const (
	Memory           Kind = "memory"
	Crash            Kind = "crash"
	ArrayBounds      Kind = "array-bounds"
	Uninitialised    Kind = "uninitialised"
	Abort            Kind = "abort"
	DivideByZero     Kind = "divide-by-zero"
	Shift            Kind = "shift"
	SignedOverflow   Kind = "signed-overflow"
	UnsignedOverflow Kind = "unsigned-overflow"
	Leak             Kind = "leak"
	Exit             Kind = "exit"
	OverwriteInput   Kind = "overwrite-input"
	HugeAllocation   Kind = "huge-allocation"
	Hang             Kind = "hang"
	OutOfMemory      Kind = "out-of-memory"
)

// The kinds of the other checks of UndefinedBehaviorSanitizer. Most have its names.
const (
	Bool               Kind = "bool"
	Builtin            Kind = "builtin"
	Enum               Kind = "enum"
	FunctionType       Kind = "function"
	Null               Kind = "null"
	ObjectSize         Kind = "object-size"
	Return             Kind = "return"
	ReturnsNonnull     Kind = "returns-nonnull-attribute"
	Unreachable        Kind = "unreachable"
	VLABound           Kind = "vla-bound"
	Vptr               Kind = "vptr"
	Alignment          Kind = "alignment"
	FloatCastOverflow  Kind = "float-cast-overflow"
	FloatDivideByZero  Kind = "float-divide-by-zero"
	ImplicitSignChange Kind = "implicit-sign-change"
	ImplicitTruncation Kind = "implicit-truncation"
	NonnullArgument    Kind = "nonnull-attribute"
	Nullability        Kind = "nullability"
	PointerOverflow    Kind = "pointer-overflow"
)

// Severity ranks findings; a greater value is worse.
type Severity uint8

// The severities. The zero value is none of them.
const (
	Low Severity = iota + 1
	Medium
	High
)

var severityNames = []string{"none", "low", "medium", "high"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText writes the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity's name.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown severity %q: use high, medium, low or none", text)
	}
	*s = Severity(i)
	return nil
}

// Verdict is what a campaign knows about a check.
type Verdict string

// The verdicts. Infeasible holds for the paths tried, and never means safe.
const (
	Unreached  Verdict = "unreached"
	Reached    Verdict = "reached"
	Infeasible Verdict = "infeasible"
	Triggered  Verdict = "triggered"
)
