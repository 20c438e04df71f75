package store

import (
	"cmp"
	"slices"

	"lurcher/internal/program"
)

// Finding is one bug, proven by an input that failed when replayed. A Finding
// that has been handed out is never changed; an update is a new copy.
type Finding struct {
	// ID stays the same when lines move or the source's folder is renamed.
	ID       string           `json:"id"`
	Kind     program.Kind     `json:"kind"`
	Severity program.Severity `json:"severity"`
	program.Position
	Function string  `json:"function"`
	Stack    []Frame `json:"stack"`
	// FoundBy is seed, mutation, solver or import.
	FoundBy string `json:"found_by"`
	// Seconds is the campaign's age when the finding was made.
	Seconds float64 `json:"seconds"`

	// Message says what failed, with the operands' values.
	Message string `json:"message"`
	// Operator is the failed check's operator; a finding without a check has none.
	Operator string `json:"operator,omitempty"`
	// Type is the type that the check's operation needs, if it names one.
	Type string `json:"type,omitempty"`
	// Fault is the crash or AddressSanitizer report that the input ends in here.
	Fault string `json:"fault,omitempty"`
	// Symptom is the fault's name alone, such as heap-buffer-overflow or SEGV.
	Symptom string `json:"symptom,omitempty"`
	// FaultStack is where an overflow's value goes on to cause the fault.
	FaultStack []Frame `json:"fault_stack,omitempty"`
	// Group is equal for the memory errors of one object and one misuser.
	Group string `json:"group,omitempty"`
	// Unsanitized is set if the input fails only without AddressSanitizer.
	Unsanitized bool `json:"unsanitized,omitempty"`
	// Behind is set if the input fails here only after another memory error.
	Behind bool `json:"behind,omitempty"`
	// Object is the memory that the fault misused, if it is known.
	Object *Object `json:"object,omitempty"`
	// Options are those that the program needs in place of @options.
	Options []string `json:"options,omitempty"`
	// Earlier counts the inputs that must run before this one in the same process.
	Earlier int `json:"earlier,omitempty"`
	// Source holds the lines around the position, as they were.
	Source      []SourceLine `json:"source,omitempty"`
	Anchor      Anchor       `json:"anchor,omitzero"`
	Explanation *Explanation `json:"explanation,omitempty"`

	Size         int  `json:"size"`
	OriginalSize int  `json:"original_size"`
	Minimized    bool `json:"minimized"`
	// Fixed is set while the input does not fail on the build named by BuildID.
	Fixed   bool   `json:"fixed,omitempty"`
	BuildID string `json:"build_id"`
	// WordSize is that of the latest build that failed, in bits. An old finding has none, which stands for 64.
	WordSize int `json:"word_size,omitempty"`
	// Program is the name of the program that failed, and Arguments a hash of its
	// arguments. A replay that passes is held against them.
	Program   string `json:"program,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	// Harnesses names those of a project that reach the bug, starting with the one
	// whose input this is. It is not saved.
	Harnesses []string `json:"harnesses,omitempty"`
}

// Incidental reports whether a finding is a legal wrap that happens whenever its
// code runs, as far as was seen, such as the constant -1u.
func (f *Finding) Incidental() bool {
	return f.Severity == program.Low && f.Explanation != nil && f.Explanation.Concrete
}

// Frame is one level of a stack, the innermost first.
type Frame struct {
	Function string `json:"function"`
	program.Position
	// Inlined is set when the function was inlined into the next frame's.
	Inlined bool `json:"inlined,omitempty"`
	// Library is set for the C and C++ libraries and the sanitizers' runtime.
	Library bool `json:"library,omitempty"`
	// Module is the file and offset of a frame that has no source position.
	Module string `json:"module,omitempty"`
}

// Object is a heap block or a variable.
type Object struct {
	// Storage is heap, stack or global.
	Storage string `json:"storage"`
	// Name is a variable's; a heap block has none.
	Name string `json:"name,omitempty"`
	Size uint64 `json:"size"`
	// Offset is that of the bad address from the object's start.
	Offset int64 `json:"offset"`
	// Allocated is the stack that allocated a block, or the declaration of a
	// stack variable. Freed is the stack that freed a block, if one did.
	Allocated []Frame `json:"allocated,omitempty"`
	Freed     []Frame `json:"freed,omitempty"`
}

// SourceLine is one numbered line of a source file.
type SourceLine struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// Anchor finds a position again after the lines have moved.
type Anchor struct {
	// Text is the source line without its white space.
	Text string `json:"text"`
	// Offset is the column's place in Text.
	Offset int `json:"offset"`
	// Repeat counts the earlier lines of the function that have the same Text.
	Repeat int `json:"repeat"`
}

// Explanation ties a failure to the input. Offsets refer to the file named input.
type Explanation struct {
	// Text is the whole explanation in a sentence.
	Text string `json:"text"`
	// Fields are the bytes whose values decide the failure.
	Fields []Field `json:"fields,omitempty"`
	// Condition is what must hold of those bytes for the failure to happen.
	Condition string `json:"condition,omitempty"`
	// Indirect is set if the failing operation's own values were not traced, so that
	// Fields and Condition are those of the last test of the input.
	Indirect bool `json:"indirect,omitempty"`
	// Guards are the other bytes that the branches on the way test.
	Guards []Span `json:"guards,omitempty"`
	// Concrete is set if the check's failure was not seen to depend on the input.
	Concrete bool `json:"concrete,omitempty"`
	// Consequence is where the wrong value was seen to go.
	Consequence *Consequence `json:"consequence,omitempty"`
}

// Span is a run of input bytes.
type Span struct {
	Offset int `json:"offset"`
	Size   int `json:"size"`
}

// Field is a span that the program reads as one value.
type Field struct {
	Span
	// Type is such as "u32, little-endian"; it is empty for plain bytes.
	Type  string `json:"type,omitempty"`
	Value string `json:"value"`
}

// Consequence is a use of an overflowed value that makes it dangerous.
type Consequence struct {
	// Use is "allocation size", "copy length" or "index".
	Use string `json:"use"`
	program.Position
}

// SortFindings puts the most severe first, and equals in the source's order.
func SortFindings(findings []*Finding) {
	rank := func(f *Finding) program.Severity {
		if f.Incidental() {
			return 0
		}
		return f.Severity
	}
	slices.SortFunc(findings, func(a, b *Finding) int {
		return cmp.Or(
			cmp.Compare(rank(b), rank(a)),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.ID, b.ID))
	})
}
