package triage

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// This file makes text for people. Nothing is decided by it.

var (
	// rawFrame is a line of a stack that ASan printed without symbols.
	rawFrame = lazyPattern(`^(\s*#\d+) 0x[0-9a-f]+ +\((.+)\+0x([0-9a-f]+)\)`)
	// exception is how libstdc++ and libc++ name an exception that ends the program.
	exception = lazyPattern(`terminate called after throwing an instance of '([^'\n]{1,200})'|uncaught exception of type ([\w:]{0,200}\w)`)
)

func faultText(fault *execute.Fault, f *store.Finding, stderr []byte) string {
	text, access := fault.Description, "read"
	if fault.Write {
		access = "write"
	}
	switch {
	case text == "":
		text = "deadly signal"
	case f.Symptom == finding.NullDereference:
		text = "SIGSEGV: " + access + " through a null pointer"
	case f.Kind == program.Exit:
		text = "the harness ends its process by " + text
		if callee := calleeText(f.Stack); callee != " in "+fault.Description {
			text += callee
		}
		return text
	case isSignal(text):
		text = "SIG" + text
	case fault.Size > 0:
		text += fmt.Sprintf(": %s of %s", access, plural(fault.Size, "byte"))
	}
	if f.Symptom != stackOverflow {
		text += calleeText(f.Stack)
	}
	if f.Object != nil {
		text += objectText(f.Object)
	}
	if match := exception().FindSubmatch(stderr); match != nil && f.Kind == program.Abort {
		text += fmt.Sprintf(", for an uncaught %s%s", match[1], match[2])
	}
	return text
}

// calleeText names the library function that the user's code called, if any, as " in memcpy".
func calleeText(stack []store.Frame) string {
	if user := slices.IndexFunc(stack, func(frame store.Frame) bool { return !frame.Library }); user > 0 {
		if strings.HasPrefix(stack[user-1].Function, "operator new") {
			return " in operator new"
		} else if callee := finding.BareName(strings.TrimPrefix(stack[user-1].Function, "__asan_")); callee != "" {
			return " in " + strings.NewReplacer("::__cxx11::", "::", "::__1::", "::").Replace(callee)
		}
	}
	return ""
}

// objectText is such as ", 0 bytes after a block of 16".
func objectText(object *store.Object) string {
	name := fmt.Sprintf("a block of %d", object.Size)
	if object.Name != "" {
		name = fmt.Sprintf("%s variable '%s'", object.Storage, object.Name)
	} else if object.Storage != execute.Heap.String() {
		name = fmt.Sprintf("a %s variable of %d", object.Storage, object.Size)
	}
	text := fmt.Sprintf(", at offset %d in %s", object.Offset, name)
	if object.Offset < 0 {
		text = fmt.Sprintf(", %s before %s", plural(int(-object.Offset), "byte"), name)
	} else if past := object.Offset - int64(object.Size); past >= 0 {
		text = fmt.Sprintf(", %s after %s", plural(int(past), "byte"), name)
	}
	for _, frame := range finding.UserFrames(object.Freed) {
		if frame.File != "" && !strings.Contains(frame.Function, "::~") {
			return text + ", freed at " + shortPosition(frame.Position)
		}
	}
	return text
}

func circumstances(proof finding.Proof) (text string) {
	if len(proof.Earlier) > 0 {
		text = fmt.Sprintf(", after %s in the same process", plural(len(proof.Earlier), "earlier input"))
	}
	if proof.Unsanitized {
		text += ", only without AddressSanitizer"
	}
	return text
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func shortPosition(pos program.Position) string {
	if pos.File != "" {
		pos.File = filepath.Base(pos.File)
	}
	pos.Column = 0
	return pos.String()
}

// readable gives a target's standard error with names in ASan's stacks, and
// without the summary and the dump of shadow memory, which name only addresses.
func (r *Registry) readable(output []byte) ([]byte, error) {
	output, _, _ = bytes.Cut(output, []byte("Shadow bytes around the buggy address:"))
	output, _, _ = bytes.Cut(output, []byte("SUMMARY: AddressSanitizer:"))
	var out []byte
	for line := range bytes.Lines(output) {
		number, frames, err := r.framesOf(line)
		if err != nil {
			return nil, err
		}
		if frames == nil {
			out = append(out, line...)
		}
		for _, frame := range frames {
			place := frame.Module
			if frame.File != "" {
				place = frame.String()
			}
			if !finding.IsOwnSource(frame.File) {
				out = fmt.Appendf(out, "%s %s\n", number, strings.TrimSpace(frame.Function+" "+place))
			}
		}
	}
	return out, nil
}

// framesOf symbolises a line of one of ASan's stacks. Any other line has no frames.
func (r *Registry) framesOf(line []byte) (number []byte, frames []store.Frame, err error) {
	match := rawFrame().FindSubmatch(line)
	if match == nil || !r.symbolizer.knows(string(match[2])) {
		return nil, nil, nil
	}
	offset, _ := strconv.ParseUint(string(match[3]), 16, 64) // too many digits give an address with no name
	frames, err = r.symbolizer.frames(execute.Frame{Module: string(match[2]), Offset: offset})
	return match[1], frames, err
}
