package finding

import (
	"fmt"
	"slices"
	"strings"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// redZone is the least gap that ASan leaves around an object. It charges an address
// to the nearest object, which further out than this is a guess.
const redZone = 16

// UserFrames leaves out the frames of libraries.
func UserFrames(stack []store.Frame) []store.Frame {
	return slices.DeleteFunc(slices.Clone(stack), func(frame store.Frame) bool { return frame.Library })
}

// IsFreed reports whether a finding is the use of a block that had been freed.
func IsFreed(f *store.Finding) bool { return f.Object != nil && len(f.Object.Freed) > 0 }

// Group names the object of a memory error and the function that misused it, in terms
// that outlast moved lines. It is empty if the object is not known.
func (s *Sources) Group(f *store.Finding) string {
	misuser, object, stack := f.Function, f.Object, UserFrames(f.Stack)
	var name string
	switch {
	case f.Kind == program.ArrayBounds:
		name = arrayAt(s.Line(f.Position), f.Column)
	case object == nil:
	case IsFreed(f):
		// The mistake is that of the function that had the block freed and then went on.
		freed := UserFrames(object.Freed)
		if i := running(freed, stack); i < len(freed) {
			misuser = freed[i].Function
		}
		name = "freed " + s.site(freed, stack)
	default:
		allocated := UserFrames(object.Allocated)
		if len(stack) > 1 && !slices.ContainsFunc(allocated, func(frame store.Frame) bool { return frame.Function == misuser }) &&
			s.onlyAccesses(stack[0], stack[1], object) {
			misuser = stack[1].Function
		}
		near := object.Offset >= -redZone && object.Offset < int64(object.Size)+redZone
		switch {
		case !near && running(allocated, stack) == len(allocated):
		case object.Name == "" && object.Storage == "stack":
			name = fmt.Sprint(object.Size, s.site(allocated, stack))
		case object.Name == "":
			name = "allocated " + s.site(allocated, stack)
		case len(allocated) == 0 || allocated[0].Function == misuser:
			name = object.Name
		default:
			name = object.Name + s.site(allocated, stack)
		}
	}
	if name == "" {
		return ""
	}
	return store.Hash([]byte(BareName(misuser) + "\n" + name))[:IDLength]
}

// Declare takes a stack variable from the frame that holds it to its declaration at a
// line, which may be in a function that was inlined there, and reads its name.
func (s *Sources) Declare(object *store.Object, line int, stack []store.Frame) {
	if line == 0 || len(object.Allocated) == 0 {
		return
	}
	owner := object.Allocated[len(object.Allocated)-1]
	if end := slices.IndexFunc(stack, func(frame store.Frame) bool { return !frame.Inlined && frame.Function == owner.Function }); end >= 0 {
		owner = stack[end]
		// A variable is declared above its use, so its function is the one that comes next.
		for i := end - 1; i >= 0 && stack[i].Inlined; i-- {
			frame := stack[i]
			if frame.Line >= line && (owner.Line < line || frame.Line < owner.Line) && s.MayBeIn(program.Position{File: frame.File, Line: line}, frame.Function) {
				owner = frame
			}
		}
	}
	used := words(s.Line(owner.Position))
	owner.Line, owner.Column, owner.Inlined = line, 0, false
	object.Allocated = []store.Frame{owner}
	// Of several arrays on one line, it is the one that the failing statement names.
	declarations := strings.Split(s.Line(owner.Position), "[")
	for _, text := range declarations[:len(declarations)-1] {
		if name := text[len(strings.TrimRightFunc(text, isNameRune)):]; object.Name == "" || slices.Contains(used, name) && !slices.Contains(used, object.Name) {
			object.Name = name
		}
	}
}

// running gives the innermost frame of an earlier stack whose call is still in
// progress on the present one, or len(earlier).
func running(earlier, present []store.Frame) int {
	for i, frame := range earlier {
		for j := range present {
			if frame.Function == present[j].Function && (i+1 == len(earlier) || j+1 == len(present) || earlier[i+1].Position == present[j+1].Position) {
				return i
			}
		}
	}
	return len(earlier)
}

// site names the call that allocated or freed a block, looking through wrappers.
func (s *Sources) site(earlier, present []store.Frame) string {
	if len(earlier) == 0 {
		return "" // such as a harness's input
	}
	i, last := 0, min(running(earlier, present), len(earlier)-1)
	for i < last && s.wraps(earlier[i]) {
		i++
	}
	if anchor := s.Anchor(earlier[i].Position); anchor.Text != "" {
		return fmt.Sprint(BareName(earlier[i].Function), anchor)
	}
	return fmt.Sprint(BareName(earlier[i].Function), earlier[i].Line, earlier[i].Column)
}

// wraps reports whether a frame only passes its caller's size or pointer on, as xmalloc does.
func (s *Sources) wraps(frame store.Frame) bool {
	name := strings.ToLower(BareName(frame.Function))
	parameters, found := s.parameters(frame.Position, frame.Function)
	if !found {
		return strings.Contains(name, "alloc") || strings.Contains(name, "dup") || strings.HasSuffix(name, "free")
	}
	line := s.Line(frame.Position)
	call, _, _ := strings.Cut(line[min(max(frame.Column-1, 0), len(line)):], ";")
	// A field or an element of a parameter, or the size of its type, is the function's own choice.
	call = strings.NewReplacer("->", "_", ".", "_", "[", "_", "sizeof(struct ", "_", "sizeof(*", "_", "sizeof(", "_", "sizeof *", "_").Replace(call)
	return slices.ContainsFunc(words(call), func(word string) bool { return slices.Contains(parameters, word) })
}

// onlyAccesses reports whether a frame is of a helper such as read_u32: one that has several
// calls, tests nothing, and goes where its parameters say. The mistake is then its caller's.
func (s *Sources) onlyAccesses(frame, caller store.Frame, object *store.Object) bool {
	parameters, found := s.parameters(frame.Position, frame.Function)
	line, name := s.Line(frame.Position), BareName(frame.Function)
	name = name[strings.LastIndex(name, ":")+1:]
	if !found || isEntry(name) || strings.Contains(line, "->") || slices.Contains(words(line), object.Name) ||
		!slices.ContainsFunc(words(line), func(word string) bool { return slices.Contains(parameters, word) }) {
		return false
	}
	for _, above := range slices.Backward(s.Lines(frame.File)[:frame.Line]) {
		if slices.ContainsFunc(words(above), func(word string) bool { return slices.Contains([]string{"if", "for", "while", "switch"}, word) }) {
			return false
		} else if slices.Contains(words(above), name) {
			break
		}
	}
	calls := 0
	for _, text := range s.Lines(caller.File) {
		// A call is indented, and a declaration at the top level is not.
		if code := squeeze(text); strings.TrimLeft(text, " \t") != text && strings.Contains(code, name+"(") && slices.Contains(words(text), name) {
			calls++
		}
	}
	return calls > 1
}

// arrayAt is the array that is indexed at a column, such as "table" or "p->names", or empty.
func arrayAt(line string, column int) string {
	name, _, indexed := strings.Cut(line[min(max(column-1, 0), len(line)):], "[")
	if !indexed || strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) && !strings.ContainsRune("->.", r) }) {
		return ""
	}
	return name
}
