package execute

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
)

func concealing(t *testing.T, way string, env ...string) Target {
	t.Helper()
	target := Target{Timeout: 10 * time.Second, AlwaysFork: way == "forked", Env: env}
	switch way {
	case "harness":
		target.Build = build(t, "conceal.c", "-w", "-DHARNESS", "-fsanitize=fuzzer")
	case "loop":
		target.Build = build(t, "conceal.c", "-w", "-DLOOP")
	default:
		target.Build, target.Args = build(t, "conceal.c", "-w"), []string{InputMarker}
	}
	return target
}

func sequence(inputs ...string) (list [][]byte) {
	for _, input := range inputs {
		list = append(list, []byte(input))
	}
	return list
}

func diagnose(t *testing.T, f *Fuzzer, inputs ...string) *Report {
	t.Helper()
	report, err := f.Diagnose(sequence(inputs...), 0)
	must(t, err)
	return report
}

// symbolize gives the functions and lines of the frames that lie in the derived program.
func symbolize(t *testing.T, target Target, stack []Frame) string {
	t.Helper()
	var frames []string
	for _, frame := range stack {
		if filepath.Dir(frame.Module) == target.Build.Dir {
			frames = append(frames, fmt.Sprint(frame.Module, " ", frame.Offset))
		}
	}
	if len(frames) == 0 {
		return ""
	}
	text, err := exec.CommandContext(t.Context(), target.Build.Symbolizer, frames...).Output()
	must(t, err)
	return string(text)
}

// concealed gives the signal of each input of conceal.c, or 0 if it is correct.
var concealed = []struct {
	input  string
	signal syscall.Signal
}{
	{"signal segv", unix.SIGSEGV}, {"sigset segv", unix.SIGSEGV}, {"ignore segv", unix.SIGSEGV},
	{"return segv", unix.SIGSEGV}, {"reraise segv", unix.SIGSEGV}, {"jump segv", unix.SIGSEGV},
	{"signal abort", unix.SIGABRT}, {"ignore abort", unix.SIGABRT}, {"assert", unix.SIGABRT},
	{"trap", unix.SIGILL}, {"guard", 0}, {"guard segv", unix.SIGSEGV}, {"huge", 0},
	{"altstack segv", unix.SIGSEGV},
	{"wait segv", unix.SIGSEGV}, {"wait signal segv", unix.SIGSEGV}, {"wait block segv", unix.SIGSEGV},
	{"await segv", unix.SIGSEGV}, {"wait detach 5 nap abort", unix.SIGABRT}, {"detach segv", unix.SIGSEGV},
	{"9 kill 9000 nap", 0}, {"6 kill 9000 nap", 0}, {"wait guard", 0},
}

func wantSignal(t *testing.T, input string, got Outcome, want syscall.Signal) {
	t.Helper()
	if got.Signal != want || (want == 0 && got.Status != Exited) {
		t.Errorf("%q %v, want signal %d", input, got, want)
	}
}

func TestConcealedFailuresCount(t *testing.T) {
	for _, way := range []string{"forked", "rewound", "harness", "loop"} {
		t.Run(way, func(t *testing.T) {
			target := concealing(t, way)
			f, sanitize := start(t, target), startSanitizer(t, target)
			for _, c := range concealed {
				wantSignal(t, c.input, run(t, f, c.input).Outcome, c.signal)
				wantSignal(t, "after "+c.input, run(t, f, "").Outcome, 0)
				for _, report := range []*Report{sanitize(c.input, 0), diagnose(t, f, c.input)} {
					wantSignal(t, c.input, report.Outcome, c.signal)
					if fault := report.Fault; (fault != nil) != (c.signal != 0) ||
						fault != nil && ("SIG"+fault.Description != unix.SignalName(c.signal) || len(fault.Stack) < 2) {
						t.Errorf("%q has the fault %+v", c.input, fault)
					}
				}
			}
			if r := run(t, f, "detach add"); len(r.Failed) != 1 || len(sanitize("detach add", 0).Failed) != 1 {
				t.Error("a check that fails in a child is missed")
			}
			for _, input := range []string{"callback allocate 25 fill", "signal detach allocate 24 poke"} {
				if fault := sanitize(input, 0).Fault; fault == nil || fault.Description != "heap-buffer-overflow" {
					t.Errorf("%q has the fault %+v", input, fault)
				}
			}
		})
	}
}

func TestHandlerOfASharedLibraryHidesNothing(t *testing.T) {
	clang, err := compile.FindClang()
	must(t, err)
	library := filepath.Join(t.TempDir(), "libhandler.so")
	_, err = clang.Output(t.Context(), false, nil, "-shared", "-fPIC", "testdata/handler.c", "-o", library)
	must(t, err)
	source := testprog.Source(t, "main.c", `#include <signal.h>
#include <stdio.h>
void hide_bus_errors(void);
int main(void) {
  if (getchar() == 'x')
    hide_bus_errors();
  raise(SIGBUS);
}`)
	target := Target{Build: testprog.BuildOnly(t, derive.Fuzz|derive.Sanitize, source, library), Timeout: 10 * time.Second}
	f, sanitize := start(t, target), startSanitizer(t, target)
	for _, input := range []string{"", "x"} {
		wantSignal(t, input, run(t, f, input).Outcome, unix.SIGBUS)
		wantSignal(t, input, sanitize(input, 0).Outcome, unix.SIGBUS)
	}
}

func TestHandlerThatNeverReturnsIsACrash(t *testing.T) {
	report := startSanitizer(t, concealing(t, "forked"))("stay segv", 50*time.Millisecond)
	wantSignal(t, "stay segv", report.Outcome, unix.SIGSEGV)
}

func TestTraceProgramSeesConcealedFailures(t *testing.T) {
	memory, err := os.Open(os.DevNull)
	must(t, err)
	defer memory.Close()
	target := Target{Build: testprog.Build(t, "testdata/conceal.c", "-w"), Args: []string{InputMarker}, Timeout: 10 * time.Second}
	for _, env := range [][]string{nil, {"WORKER=1"}} {
		target.Env = env
		tracer, err := StartTracer(target, memory)
		must(t, err)
		for input, want := range map[string]syscall.Signal{"signal segv": unix.SIGSEGV, "wait abort": unix.SIGABRT, "guard": 0} {
			outcome, err := tracer.Run([]byte(input), 0)
			must(t, err)
			wantSignal(t, input, outcome, want)
		}
		must(t, tracer.Close())
	}
}

func TestDiagnoseGivesLines(t *testing.T) {
	target := concealing(t, "rewound")
	fault := diagnose(t, start(t, target), "signal segv").Fault
	if fault == nil || !fault.Write || fault.Address != 0 {
		t.Fatalf("%+v", fault)
	}
	if place := symbolize(t, target, fault.Stack[:1]); !strings.HasPrefix(place, "poke\n") || !strings.Contains(place, "conceal.c:53:") {
		t.Errorf("the stack starts at %q", place)
	}
}

func TestFaultsNameTheirObject(t *testing.T) {
	target := concealing(t, "harness")
	sanitize := startSanitizer(t, target)
	for _, c := range []struct{ input, object, allocated, freed string }{
		{"allocate 26 poke", "heap  24 26", "allocate", ""},
		{"allocate -2 poke", "heap  24 -2", "allocate", ""},
		{"allocate 99 fill", "heap  24 24", "allocate", ""},
		{"allocate release 3 poke", "heap  24 3", "allocate", "release"},
		{"allocate release release", "heap  24 0", "allocate", "release"},
		{"allocate 8 release", "heap  24 8", "allocate", ""},
		{"getline 120 poke", "heap  120 120", "read_line", ""},
		{"10 local", "stack before 10 10", "own_variables", ""},
		{"-1 local", "stack before 10 -1", "own_variables", ""},
		{"12 first", "global first_table 12 12", "", ""},
		{"21 second", "global second_table 20 21", "", ""},
	} {
		fault := sanitize(c.input, 0).Fault
		if fault == nil || fault.Object == nil {
			t.Errorf("%q has the fault %+v", c.input, fault)
			continue
		}
		o := fault.Object
		if o.Region == Stack && o.Name == "" { // older clangs keep no names of local variables
			o.Name = "before"
		}
		if got := fmt.Sprintf("%v %s %d %d", o.Region, o.Name, o.Size, o.Offset); got != c.object || (o.Line == 62) != (o.Region == Stack) {
			t.Errorf("%q misuses %q of line %d, want %q", c.input, got, o.Line, c.object)
		}
		for _, stack := range [][2]string{{symbolize(t, target, o.Allocated), c.allocated}, {symbolize(t, target, o.Freed), c.freed}} {
			if got, want := stack[0], stack[1]; (got == "") != (want == "") || !strings.Contains(got, want) {
				t.Errorf("%q: want %q in the stack %q", c.input, want, got)
			}
		}
	}
}

func TestFailuresOfCXX(t *testing.T) {
	target := Target{Build: build(t, "conceal.cc", "-std=c++17", "-fsanitize=fuzzer"), Timeout: 10 * time.Second}
	f, sanitize := start(t, target), startSanitizer(t, target)
	for input, want := range map[string]syscall.Signal{"cope": 0, "uncaught": unix.SIGABRT, "throw": unix.SIGABRT} {
		wantSignal(t, input, run(t, f, input).Outcome, want)
	}
	wantSignal(t, "cope", sanitize("cope", 0).Outcome, 0)
	for input, want := range map[string]string{"uncaught": "out-of-memory", "throw": "ABRT", "mismatch": "alloc-dealloc-mismatch"} {
		if fault := sanitize(input, 0).Fault; fault == nil || fault.Description != want {
			t.Errorf("%q has the fault %+v", input, fault)
		}
	}
	if fault := sanitize("text", 0).Fault; fault == nil || fault.Object == nil || !strings.Contains(symbolize(t, target, fault.Object.Allocated), "make_text") {
		t.Errorf("the stack of an allocation does not get through the C++ library: %+v", fault)
	}
}

func TestInputRead(t *testing.T) {
	for way, want := range map[string]bool{"pread": true, "mmap": true, "child": true, "stdin": true, "open": false} {
		target := concealing(t, "forked")
		if target.Args = append(target.Args, way); way == "stdin" {
			target.Args[0] = "-"
		}
		sanitize := startSanitizer(t, target)
		if sanitize("x", 0).InputRead != want || way != "mmap" && sanitize("", 0).InputRead != want {
			t.Errorf("%s: want %v", way, want)
		}
	}
	if !startSanitizer(t, concealing(t, "harness"))("", 0).InputRead {
		t.Error("a harness did not read its input")
	}
}

func TestHistoryRepeatsCarriedState(t *testing.T) {
	for _, way := range []string{"harness", "loop"} {
		target := concealing(t, way)
		f := start(t, target)
		runBatch(t, f, "before", "segv", "fire", "arm", "add", "", "fire")
		history := f.History()
		// A slow machine may make a run look like a set-up, which is repeated.
		if got := slices.CompactFunc(slices.Clone(history), bytes.Equal); !slices.EqualFunc(got, sequence("fire", "arm", "add", ""), bytes.Equal) {
			t.Fatalf("%s: the history is %q", way, history)
		}
		s, err := StartSanitizer(target)
		must(t, err)
		for _, replay := range []func([][]byte, time.Duration) (*Report, error){s.RunSequence, f.Diagnose} {
			report, err := replay(append(history, sequence("fire", "after")...), 0)
			must(t, err)
			fromEarlier := func(failed FailedCheck) bool { return target.Build.Checks[failed.Check].Kind != program.Null }
			if report.Signal != unix.SIGSEGV || report.Index != len(history) || slices.ContainsFunc(report.Failed, fromEarlier) {
				t.Errorf("%s: %+v", way, report)
			}
			report, err = replay(sequence("fire", "add"), 0)
			must(t, err)
			if report.Status != Exited || report.Index != 1 || len(report.Failed) != 1 || len(report.Failed[0].Stack) == 0 {
				t.Errorf("%s: %+v", way, report)
			}
		}
		must(t, s.Close())
	}
}

func TestHistoryIsBounded(t *testing.T) {
	f := start(t, concealing(t, "harness"))
	inputs := slices.Concat([]string{"arm"}, slices.Repeat([]string{strings.Repeat(" ", 1<<16)}, 100), []string{"fire"})
	if r := runBatch(t, f, inputs...)[101]; r.Status != Crashed || len(f.History()) < 31 || len(f.History()) > 64 {
		t.Errorf("%v after %d inputs", r.Outcome, len(f.History()))
	}
	f.KeepWholeHistory()
	if r := runBatch(t, f, inputs...)[101]; r.Status == Crashed {
		t.Error("a child outlived its history")
	}
	if r := runBatch(t, f, slices.Concat([]string{"segv"}, inputs[:60], []string{"fire"})...)[61]; r.Status != Crashed || string(f.History()[0]) != "arm" {
		t.Errorf("%v after %d inputs", r.Outcome, len(f.History()))
	}
}

func TestThreadsOfTheStartUpServeEveryRun(t *testing.T) {
	for _, way := range []string{"rewound", "harness", "loop"} {
		target := concealing(t, way, "WORKER=1")
		f, sanitize := start(t, target), startSanitizer(t, target)
		for _, input := range []string{"", "segv", "arm", "signal segv", ""} {
			want := map[bool]syscall.Signal{true: unix.SIGSEGV}[strings.HasSuffix(input, "segv")]
			wantSignal(t, input, run(t, f, input).Outcome, want)
			wantSignal(t, input, sanitize(input, 0).Outcome, want)
		}
		markSeen(f, run(t, f, "word"))
		if compares, err := f.Compares([]byte("word")); err != nil || len(compares) == 0 {
			t.Errorf("%s: %d comparisons, %v", way, len(compares), err)
		}
		if way == "rewound" {
			continue
		}
		if fault := sanitize("& allocate 24 poke", 0).Fault; fault == nil || fault.Object == nil {
			t.Errorf("%s: work that nothing waits for has the fault %+v", way, fault)
		}
	}
}

func TestSetUpOnTheFirstCallGetsItsTime(t *testing.T) {
	const setUp = 200 * time.Millisecond
	for _, firstLimit := range []time.Duration{2 * time.Millisecond, 10 * time.Second} {
		setUpCosts.Clear()
		f := start(t, concealing(t, "harness", "SET_UP=200"))
		f.SetTimeout(firstLimit)
		for range 2 {
			if r := run(t, f, "word"); r.Status != Exited || r.Duration >= setUp {
				t.Errorf("a child's first run %v in %v", r.Outcome, r.Duration)
			}
			markSeen(f, run(t, f, "word"))
			f.SetTimeout(2 * time.Millisecond)
			wantSignal(t, "segv", run(t, f, "segv").Outcome, unix.SIGSEGV)
		}
		for range 2 { // in a new child, and in one that has set itself up
			if compares, err := f.Compares([]byte("word")); err != nil || len(compares) == 0 {
				t.Errorf("%d comparisons, %v", len(compares), err)
			}
		}
		if r := run(t, f, "9000 nap"); r.Status != TimedOut {
			t.Errorf("a hang %v", r.Outcome)
		}
	}
	setUpCosts.Clear()
}

func TestTracerSetsItselfUpOnce(t *testing.T) {
	defer setUpCosts.Clear()
	memory, err := os.Open(os.DevNull)
	must(t, err)
	defer memory.Close()
	target := Target{Build: testprog.Build(t, "testdata/conceal.c", "-w", "-DHARNESS", "-fsanitize=fuzzer"), Env: []string{"SET_UP=100"}}
	run(t, start(t, target), "arm")
	tracer, err := StartTracer(target, memory)
	must(t, err)
	outcome, err := tracer.Run([]byte("fire"), 0) // which fails only after the input of the set-up
	must(t, err)
	wantSignal(t, "fire", outcome, unix.SIGSEGV)
	must(t, tracer.Close())
}

func TestSanitizerOptionsHideNothing(t *testing.T) {
	t.Setenv("LSAN_OPTIONS", "exitcode=0 replace_intrin=0")
	target := concealing(t, "harness", "UBSAN_OPTIONS=help=1,include=/missing", "ASAN_OPTIONS=poison_heap=0:redzone=3:redzone=64:"+
		`quarantine_size_mb=0:start_deactivated=1:suppressions="/no: such":detect_leaks=0:nonsense`)
	sanitize := startSanitizer(t, target)
	for _, input := range []string{"allocate 25 fill", "allocate release allocate -60 poke"} {
		if report := sanitize(input, 0); report.Fault == nil || report.Fault.Object == nil {
			t.Errorf("%q: %+v", input, report)
		}
	}
	used, _ := sortOptions(target)
	unused := strings.ReplaceAll(strings.Join(unusedOptions(target), ","), "SAN_OPTIONS", "")
	if want := "exitcode in L,replace_intrin in L,help in UB,include in UB,poison_heap in A,redzone in A," +
		"quarantine_size_mb in A,start_deactivated in A,detect_leaks in A,nonsense in A"; unused != want || !slices.Equal(used, []string{"redzone=64"}) {
		t.Errorf("used %q, and not %q", used, unused)
	}
}

func TestKillForWantOfMemory(t *testing.T) {
	for _, way := range []string{"forked", "rewound", "harness"} {
		target := concealing(t, way)
		f := start(t, target)
		if r := runBatch(t, f, "", "starve")[1]; r.Status != OutOfMemory || startSanitizer(t, target)("starve", 0).Status != OutOfMemory {
			t.Errorf("%s: %v", way, r.Outcome)
		}
	}

	// The program stands in for the kernel by killing its server, which a namespace would prevent.
	found, counters := findIsolation, kernelCounters
	defer func() { findIsolation, kernelCounters = found, counters }()
	findIsolation = func() isolation { return isolation{} }
	kills := 0
	kernelCounters = func() ([]byte, error) {
		kills++
		return fmt.Appendf(nil, "pgfault 7\noom_kill %d\npgsteal 0\n", kills), nil
	}
	f := start(t, concealing(t, "forked"))
	if r := run(t, f, "parent"); r.Status != OutOfMemory {
		t.Errorf("the server was killed, and the run %v", r.Outcome)
	}
	wantExit(t, f, "", 0)
}
