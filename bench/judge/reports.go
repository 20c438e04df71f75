package judge

import (
	"regexp"
	"slices"
	"strings"
)

// fault is one complaint of a sanitizer, not yet symbolised.
type fault struct {
	kind string
	// stack holds the offsets of the frames that are in the program, the innermost first.
	stack []string
	input Input
}

// Each pattern starts a complaint, and captures its kind.
var (
	addressError  = regexp.MustCompile(`ERROR: AddressSanitizer: (?:attempting )?([\w-]+)`)
	directLeak    = regexp.MustCompile(`^Direct (leak) of`)
	uninitialised = regexp.MustCompile(`WARNING: MemorySanitizer: (use-of-uninitialized-value)`)
	undefined     = regexp.MustCompile(`runtime error: ([a-z -]*[a-z])`)
)

// allocationFailures are how ASan's reports begin when memory is refused.
var allocationFailures = []string{
	"requested", "allocator", "out", "out-of-memory", "calloc", "reallocarray", "pvalloc", "allocation-size-too-big", "invalid",
}

var frame = regexp.MustCompile(`^#\d+ 0x\w+ +\((\S+?)(?:\+(0x\w+))?[ )]`)

// faultsIn returns the complaints that start with the pattern, each with its first stack.
func faultsIn(report []string, start *regexp.Regexp, program string, in Input) []fault {
	var faults []fault
	for i, line := range report {
		if match := start.FindStringSubmatch(line); match != nil {
			faults = append(faults, fault{match[1], firstStack(report[i:], program), in})
		}
	}
	return faults
}

func firstStack(report []string, program string) (offsets []string) {
	isFrame := func(line string) bool { return strings.HasPrefix(line, "#") }
	for _, line := range report[max(0, slices.IndexFunc(report, isFrame)):] {
		if !isFrame(line) {
			break
		}
		if match := frame.FindStringSubmatch(line); match != nil && match[1] == program {
			offsets = append(offsets, match[2])
		}
	}
	return offsets
}
