package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// input is a file that a fuzzer kept, and when.
type input struct {
	path    string
	seconds float64
}

// violation is a sanitizer's complaint, and the first input to cause it.
type violation struct {
	Position string  `json:"position"`
	Kind     string  `json:"kind"`
	Seconds  float64 `json:"seconds"`
	Input    string  `json:"input"`
}

// unsignedWrap is UBSan's name for the one kind that is legal C.
const unsignedWrap = "unsigned-integer-overflow"

var (
	ubsanSummary = regexp.MustCompile(`^SUMMARY: UndefinedBehaviorSanitizer: (\S+) (\S+:\d+:\d+)`)
	asanError    = regexp.MustCompile(`ERROR: AddressSanitizer: (?:attempting )?([\w-]+)`)
	asanFrame    = regexp.MustCompile(`^#(\d+) 0x\w+ +\((\S+)\+(0x\w+)\)`)
)

// violations replays inputs, which are in order of time, on a neutral sanitizer
// build. It returns one violation for each position and kind.
func (c *Cache) violations(ctx context.Context, program string, args []string, inputs []input) (_ []violation, err error) {
	replay, err := c.startReplayer(ctx, program, args,
		"ASAN_OPTIONS=symbolize=0:detect_leaks=0:handle_abort=1:handle_sigill=1:allocator_may_return_null=1:"+
			"max_allocation_size_mb=1024:malloc_context_size=0:print_legend=0:detect_stack_use_after_return=0",
		"UBSAN_OPTIONS=symbolize=0:report_error_type=1")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, replay.Close()) }()

	var found []violation
	seen := map[[2]string]bool{}
	positions := map[string]string{} // by stack
	for _, in := range inputs {
		note := func(position, kind string) {
			position = strings.TrimPrefix(filepath.Clean(position), c.Dir+"/")
			if key := [2]string{position, kind}; !seen[key] {
				seen[key] = true
				found = append(found, violation{position, kind, in.seconds, in.path})
			}
		}
		lines, err := replay.run(in.path)
		if err != nil {
			return nil, err
		}
		for i, line := range lines {
			if match := ubsanSummary.FindStringSubmatch(line); match != nil {
				note(match[2], match[1])
			} else if match := asanError.FindStringSubmatch(line); match != nil {
				// Where a stack runs out is chance, so all such reports are one position.
				if match[1] == "stack-overflow" {
					note("stack", match[1])
					break
				}
				stack := topOfStack(program, lines[i:])
				if positions[stack] == "" {
					if positions[stack], err = c.firstSourcePosition(ctx, program, stack); err != nil {
						return nil, err
					}
				}
				note(positions[stack], match[1])
				break
			}
		}
	}
	return found, nil
}

// topOfStack returns the offsets, one a line, of the program's innermost frames
// in a report's first stack.
func topOfStack(program string, report []string) string {
	var offsets []string
	started := false
	for _, line := range report {
		frame := asanFrame.FindStringSubmatch(line)
		if frame == nil {
			continue
		}
		if frame[1] == "0" && started || len(offsets) == 6 {
			break
		}
		started = true
		if filepath.Base(frame[2]) == filepath.Base(program) {
			offsets = append(offsets, frame[3])
		}
	}
	return strings.Join(offsets, "\n")
}

// firstSourcePosition skips the frames of the sanitizer's runtime and of system headers.
func (c *Cache) firstSourcePosition(ctx context.Context, program, offsets string) (string, error) {
	cmd := exec.CommandContext(ctx, "llvm-symbolizer-19", "--functions=none", "--obj="+program)
	cmd.Stdin = strings.NewReader(offsets + "\n")
	text, err := output(cmd)
	for position := range strings.FieldsSeq(string(text)) {
		if strings.HasPrefix(position, c.Dir) {
			return position, err
		}
	}
	return "unknown", err
}

// branchesOverTime replays inputs, which are in order of time, on a neutral
// llvm-cov build. It returns the source branches covered at each moment.
func (c *Cache) branchesOverTime(ctx context.Context, program string, args []string, inputs []input, moments []float64) (_ []int, err error) {
	dir, err := os.MkdirTemp("", "lurcher-bench")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// With %c the counters are a shared mapping of the file, which every child adds to.
	replay, err := c.startReplayer(ctx, program, args, "LLVM_PROFILE_FILE="+filepath.Join(dir, "counters%c"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, replay.Close()) }()

	var counts []int
	covered := 0
	for _, moment := range moments {
		due := slices.IndexFunc(inputs, func(in input) bool { return in.seconds > moment })
		if due < 0 {
			due = len(inputs)
		}
		for _, in := range inputs[:due] {
			if _, err := replay.run(in.path); err != nil {
				return nil, err
			}
		}
		if inputs = inputs[due:]; due > 0 {
			if covered, err = coveredBranches(ctx, program, filepath.Join(dir, "counters")); err != nil {
				return nil, err
			}
		}
		counts = append(counts, covered)
	}
	return counts, nil
}

func coveredBranches(ctx context.Context, program, counters string) (int, error) {
	profile := counters + ".profdata"
	if _, err := output(exec.CommandContext(ctx, "llvm-profdata-19", "merge", "-sparse", counters, "-o", profile)); err != nil {
		return 0, err
	}
	text, err := output(exec.CommandContext(ctx, "llvm-cov-19", "export", "-summary-only", "-num-threads=1", "-instr-profile", profile, program))
	if err != nil {
		return 0, err
	}
	var export struct {
		Data []struct {
			Totals struct{ Branches struct{ Covered int } }
		}
	}
	if err := json.Unmarshal(text, &export); err != nil || len(export.Data) != 1 {
		return 0, errors.Join(err, fmt.Errorf("llvm-cov gave no totals: %.200s", bytes.TrimSpace(text)))
	}
	return export.Data[0].Totals.Branches.Covered, nil
}
