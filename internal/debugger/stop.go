package debugger

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
)

// stdinVariable names the file that the program gets as its standard input.
const stdinVariable = "LURCHER_STDIN"

// stop is how gdb is to stop at a finding. A deadly signal needs no breakpoint, and ASan aborts.
type stop struct {
	breakpoints      []string
	env, asanOptions []string
	// line is the finding's place as gdb spells it, or empty.
	line string
}

// plainName matches the names that need no escapes. A finding's text must never become a command.
var plainName = regexp.MustCompile(`^[^'"\\\x00-\x1f\x7f]+$`)

func (s *Session) planStop(checks []program.Check) stop {
	f, plan := s.Finding, stop{}
	if name := filepath.Base(f.File); f.Line > 0 && plainName.MatchString(name) {
		plan.line = fmt.Sprintf("'%s':%d", name, f.Line)
	}
	var conditions []string
	for id, check := range checks {
		// An abort first says what has failed.
		if check.Kind == f.Kind && check.Pos == f.Position && f.Kind != program.Abort {
			conditions = append(conditions, fmt.Sprintf("*(unsigned *)&__lurcher_failing_check == %d", id))
		}
	}
	if symbolizer := s.Target.Build.Symbolizer; plainName.MatchString(symbolizer) {
		plan.asanOptions = []string{"symbolize=1", "external_symbolizer_path='" + symbolizer + "'"}
	}
	if f.Behind {
		plan.asanOptions = append(plan.asanOptions, "halt_on_error=0")
	}
	switch kind := finding.KindOf(f.Kind); {
	case len(conditions) > 0:
		plan.breakpoints = []string{"break __lurcher_stop_at_check if " + strings.Join(conditions, " || ")}
	case f.Behind:
		name := regexp.MustCompile(`\w*$`).FindString(finding.BareName(f.Function))
		plan.breakpoints = []string{fmt.Sprintf(`break __sanitizer_report_error_summary if $_any_caller_matches(".*%s", 8)`, name)}
	case f.Kind == program.Exit:
		for _, function := range kind.Faults {
			plan.breakpoints = append(plan.breakpoints, "break -qualified "+function)
		}
	case f.Kind == program.Hang:
		seconds := max(2, math.Ceil(cmp.Or(s.Target.Timeout, execute.DefaultTimeout).Seconds()))
		plan.breakpoints, plan.env = []string{"handle SIGALRM stop print nopass"}, []string{fmt.Sprint("LURCHER_ALARM=", seconds)}
	case f.Kind == program.HugeAllocation:
		largest := max(1, cmp.Or(s.Target.MemoryLimit, execute.DefaultMemoryLimit)>>20-1)
		plan.asanOptions = append(plan.asanOptions, "allocator_may_return_null=0", fmt.Sprint("max_allocation_size_mb=", largest))
	case plan.line != "" && (kind.Survived || kind.Exhausts || f.Kind == program.Uninitialised):
		s.Note(fmt.Sprintf("no run ends at a finding of the kind %s, so gdb stops each time that its line is reached", f.Kind))
		plan.breakpoints = []string{"break " + plan.line}
	}
	return plan
}

// script runs the program, and selects the frame of the finding's function.
func (s stop) script(redirects bool) string {
	lines := []string{"set breakpoint pending on", "set pagination off"}
	if redirects {
		lines = append(lines, `set exec-wrapper /bin/sh -c 'exec "$0" "$@" <"$`+stdinVariable+`"'`)
	}
	lines = append(append(lines, s.breakpoints...), "run", "if $_isvoid($_exitcode)")
	if s.line != "" {
		lines = append(lines, "frame function "+s.line, "info locals")
	}
	return strings.Join(append(lines, "else", `echo lurcher: the input did not fail in this run\n`, "end", ""), "\n")
}
