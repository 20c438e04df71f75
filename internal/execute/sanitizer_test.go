package execute

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"lurcher/internal/program"
)

func startSanitizer(t *testing.T, target Target) (sanitize func(input string, timeout time.Duration) *Report) {
	t.Helper()
	s, err := StartSanitizer(target)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return func(input string, timeout time.Duration) *Report {
		report, err := s.Run([]byte(input), timeout)
		must(t, err)
		return report
	}
}

// function names the first frame that lies in the program.
func function(t *testing.T, build *program.Build, stack []Frame) string {
	t.Helper()
	for _, frame := range stack {
		if frame.Module == build.Sanitize() {
			text, err := exec.CommandContext(t.Context(), build.Symbolizer, "--obj", frame.Module, fmt.Sprint(frame.Offset)).Output()
			must(t, err)
			name, _, _ := strings.Cut(string(text), "\n")
			return name
		}
	}
	return ""
}

func TestSanitizerReportsFaults(t *testing.T) {
	target := misbehaving(t, "harness")
	sanitize := startSanitizer(t, target)
	for _, c := range []struct {
		input, description, function string
		write, check                 bool
	}{
		{"overflow 8", "heap-buffer-overflow", "obey", true, false},
		{"past", "heap-buffer-overflow", "LLVMFuzzerTestOneInput", false, false},
		{"copy 9", "heap-buffer-overflow", "__asan_memcpy", true, false},
		{"free", "double-free", "", false, false},
		{"segv", "SEGV", "obey", true, true},
		{"jump", "SEGV", "obey", false, false},
		{"recurse", "stack-overflow", "recurse", true, false},
		{"divide 0", "FPE", "obey", false, true},
		{"abort", "ABRT", "", false, true},
	} {
		report := sanitize(c.input, 0)
		fault := report.Fault
		if report.Status != Crashed || fault == nil || fault.Description != c.description || fault.Write != c.write || (fault.LastCheck != nil) != c.check {
			t.Errorf("%s %v: %+v", c.input, report.Outcome, fault)
		} else if got := function(t, target.Build, fault.Stack); c.function != "" && got != c.function {
			t.Errorf("%s: the stack starts in %q", c.input, got)
		}
		if clean := sanitize("overflow 7", 0); clean.Status != Exited || clean.Fault != nil || len(clean.Failed)+len(clean.Stderr) != 0 {
			t.Errorf("after %s: %+v", c.input, clean)
		}
	}
}

func TestSanitizerReportsChecksHangsAndOutput(t *testing.T) {
	target := misbehaving(t, "stdin")
	sanitize := startSanitizer(t, target)
	if report := sanitize("add 6", 0); len(report.Failed) != 1 || report.Failed[0].Right != 6 || function(t, target.Build, report.Failed[0].Stack) != "obey" {
		t.Errorf("%+v", report)
	}
	if report := sanitize("spin", 100*time.Millisecond); report.Status != TimedOut || function(t, target.Build, report.Interrupted) != "obey" {
		t.Errorf("%+v", report)
	}
	if report := sanitize("deaf", 50*time.Millisecond); report.Status != TimedOut {
		t.Errorf("%+v", report)
	}
	if text := sanitize("flood", 0).Stderr; len(text) != tailSize || !bytes.HasSuffix(text, []byte(" 1999\n")) {
		t.Errorf("%d bytes of standard error", len(text))
	}
}
