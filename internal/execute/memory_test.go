package execute

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"unsafe"

	"lurcher/internal/program"
)

func TestLayoutMatchesTheHeader(t *testing.T) {
	var s *shared
	source := "#include \"lurcher.h\"\n"
	for expression, want := range map[string]uintptr{
		"sizeof(struct lurcher_shared)":                unsafe.Sizeof(*s),
		"offsetof(struct lurcher_shared, seen_failed)": unsafe.Offsetof(s.seenFailed),
		"offsetof(struct lurcher_shared, control)":     unsafe.Offsetof(s.control),
		"offsetof(struct lurcher_shared, slots)":       unsafe.Offsetof(s.slots),
		"offsetof(struct lurcher_shared, hits)":        unsafe.Offsetof(s.hits),
		"offsetof(struct lurcher_shared, fault)":       unsafe.Offsetof(s.fault),
		"offsetof(struct lurcher_shared, compares)":    unsafe.Offsetof(s.compares),
		"offsetof(struct lurcher_control, timeout_ns)": unsafe.Offsetof(s.control.timeout),
		"offsetof(struct lurcher_control, refusals)":   unsafe.Offsetof(s.control.refusals),
		"offsetof(struct lurcher_control, overdue)":    unsafe.Offsetof(s.control.overdue),
		"offsetof(struct lurcher_control, error)":      unsafe.Offsetof(s.control.errno),
		"offsetof(struct lurcher_shared, history)":     unsafe.Offsetof(s.history),
		"offsetof(struct lurcher_fault, object)":       unsafe.Offsetof(s.fault.object),
		"offsetof(struct lurcher_control, spent_ns)":   unsafe.Offsetof(s.control.spent),
		"offsetof(struct lurcher_use, object)":         unsafe.Offsetof(s.uses.list[0].object),
		"offsetof(struct lurcher_headroom, resting)":   unsafe.Offsetof(s.headroom.resting),
		"LURCHER_NEW_READING":                          uintptr(newReading),
		"LURCHER_WRAP":                                 uintptr(Wrap),
		"LURCHER_FAR":                                  far,
		"LURCHER_FORK_EARLY":                           uintptr(optionForkEarly),
		"LURCHER_WATCH_INPUT":                          uintptr(optionWatchInput),
		"LURCHER_RECOVER":                              uintptr(optionRecover),
		"LURCHER_NEW_SUSPICION":                        uintptr(NewSuspicion),
		"LURCHER_HUGE_ALLOCATION":                      uintptr(HugeAllocation),
		"LURCHER_GLOBAL":                               uintptr(Global),
		"LURCHER_PROTOCOL":                             protocol,
		"LURCHER_KEEP_STDERR":                          uintptr(optionKeepStderr),
		"LURCHER_OUT_OF_MEMORY":                        uintptr(OutOfMemory),
		"LURCHER_NEW_FAILURE":                          uintptr(NewFailure),
		"LURCHER_REWOUND":                              uintptr(Rewound),
		"LURCHER_CONSTANT":                             compareConstant,
	} {
		source += fmt.Sprintf("_Static_assert(%s == %d, \"\");\n", expression, want)
	}
	compiler := strings.Replace(misbehaving(t, "stdin").Build.Symbolizer, "llvm-symbolizer", "clang", 1)
	for _, word := range program.Words {
		command := exec.CommandContext(t.Context(), compiler, word.Flag, "-fsyntax-only", "-I../../runtime", "-xc", "-")
		command.Stdin = strings.NewReader(source)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%d bits: %v\n%s", word.Bits, err, output)
		}
	}
}
