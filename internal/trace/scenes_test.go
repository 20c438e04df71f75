package trace_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
	"lurcher/internal/trace"
)

const scenesPath = "testdata/scenes.c"

// stage is testdata/scenes.c, built.
type stage struct {
	build *program.Build
	lines []string
}

func TestScenes(t *testing.T) {
	source, err := os.ReadFile(scenesPath)
	if err != nil {
		t.Fatal(err)
	}
	for _, level := range []string{"-O0", "-O2"} {
		s := stage{testprog.BuildOnly(t, derive.Trace, scenesPath, level, "-w"), strings.Split(string(source), "\n")}
		for name, test := range map[string]func(*testing.T){
			"bounds": s.bounds, "consequences": s.consequences, "losses": s.losses, "contexts": s.contexts,
			"hot code": s.hotCode, "limits": s.limits, "races": s.races, "endings": s.endings,
			"overwriting": s.overwriting, "diagnosis": s.diagnosis,
		} {
			t.Run(name+level, test)
		}
	}
}

func (s stage) play(t *testing.T, scene string, input []byte) *trace.Trace {
	t.Helper()
	return run(t, start(t, s.build, trace.Options{}, scene), input)
}

func (s stage) marked(pos program.Position, mark string) bool {
	return pos.Line > 0 && strings.HasSuffix(pos.File, scenesPath) && strings.HasSuffix(s.lines[pos.Line-1], "/* "+mark+" */")
}

// events lists the indices of the events of some kinds on a marked line.
func (s stage) events(tr *trace.Trace, mark string, kinds ...trace.Kind) (indices []int) {
	for i, e := range tr.Events {
		if slices.Contains(kinds, e.Kind) && s.marked(tr.Position(e), mark) {
			indices = append(indices, i)
		}
	}
	return indices
}

func holds(tr *trace.Trace, goal expr.ID, input []byte) bool {
	evaluator := expr.NewEvaluator(tr.Graph)
	evaluator.SetInput(input)
	return evaluator.Holds(goal)
}

func lost(tr *trace.Trace, reason trace.Reason) (count int) {
	for _, loss := range tr.Losses {
		if loss.Reason == reason {
			count += loss.Count
		}
	}
	return count
}

// Each access must leave its object from exactly one value of the input byte on.
func (s stage) bounds(t *testing.T) {
	tr := s.play(t, "bounds", []byte{3})
	for mark, least := range map[string]int{
		"heap": 20, "stack": 30, "global": 40, "large": 200, "look-up": 40, "copy": 21, "fill": 31, "masked": 256,
		"grown": 60, "field": 255 - 9, "header": 256 - 32, "zeroed": 255 - 4, "variable": 255 - 19,
	} {
		var goals []expr.ID
		for _, i := range s.events(tr, mark, trace.Access, trace.Copy) {
			goals = append(goals, tr.Failure(tr.Events[i])...)
		}
		for value := range 256 {
			if got := holds(tr, tr.Graph.Any(goals...), []byte{byte(value)}); got != (value >= least) {
				t.Errorf("%s: leaving the object is %v for %d, but starts at %d", mark, got, value, least)
				break
			}
		}
	}
}

func (s stage) consequences(t *testing.T) {
	tr := s.play(t, "consequences", []byte{2, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0})
	for mark, want := range map[string]trace.Kind{"size": trace.Alloc, "length": trace.Copy, "index": trace.Access, "hash": 0, "nowhere": 0} {
		checks := s.events(tr, mark, trace.Check)
		if len(checks) == 0 {
			t.Errorf("%s: no check", mark)
		} else if sink, _ := tr.Consequence(checks[0]); sink.Kind != want {
			t.Errorf("%s: the result reaches %q, want %q", mark, sink.Kind, want)
		}
	}
}

func (s stage) losses(t *testing.T) {
	tr := s.play(t, "losses", []byte{1, 0, 3, 4, 5, 6})
	for mark, reason := range map[string]trace.Reason{
		"assembly": trace.Assembly, "foreign": trace.Uninstrumented, "quadruple": trace.Unsupported,
		"address": trace.PinnedAddress, "count": trace.PinnedSize, "stale": trace.Overwritten,
	} {
		if !slices.ContainsFunc(tr.Losses, func(loss trace.Loss) bool {
			return loss.Reason == reason && s.marked(s.build.Sites[loss.Site].Pos, mark)
		}) {
			t.Errorf("%s: no loss for %s among %v", mark, reason, tr.Losses)
		}
	}
	if stale := s.events(tr, "stale", trace.Branch); len(stale) > 0 {
		t.Error("a byte that was overwritten is still symbolic")
	}
	pin, soft, _ := tr.Condition(tr.Events[s.events(tr, "address", trace.Access)[0]])
	if !soft || holds(tr, pin, []byte{1, 0, 3, 9, 5, 6}) {
		t.Errorf("the address is not pinned softly by %s", tr.Graph.Format(pin))
	}
}

func (s stage) contexts(t *testing.T) {
	tr := s.play(t, "contexts", []byte("abcd"))
	visits := s.events(tr, "shared", trace.Branch)
	if len(visits) != 4 {
		t.Fatalf("%d visits, want 4", len(visits))
	}
	for i, caller := range []string{"first caller", "first caller", "first caller", "second caller"} {
		e := tr.Events[visits[i]]
		if pos := s.build.Sites[tr.CallSites(e.Context)[0]].Pos; !s.marked(pos, caller) || int(e.Occurrence) != i%3 {
			t.Errorf("visit %d is occurrence %d under %s", i, e.Occurrence, pos)
		}
	}
	e := tr.Events[s.events(tr, "long", trace.Branch)[0]]
	if other := tr.Side(e, tr.OtherSides(e)[0]); holds(tr, other, make([]byte, 100)) || !holds(tr, other, make([]byte, 101)) {
		t.Errorf("%s does not ask for 101 bytes", tr.Graph.Format(other))
	}
}

func (s stage) hotCode(t *testing.T) {
	input := bytes.Repeat([]byte("a"), 60000)
	input[50000] = 'x'
	tracer := start(t, s.build, trace.Options{}, "hot")
	var counts []int
	for _, options := range []trace.Options{{}, trace.Thorough(), {Unbounded: true}} {
		tracer.SetOptions(options)
		tr := run(t, tracer, input)
		each := s.events(tr, "each", trace.Branch)
		if counts = append(counts, len(each)); !options.Unbounded && lost(tr, trace.Hot) < len(input)-len(each) {
			t.Errorf("%d of %d visits were kept, and %d losses counted", len(each), len(input), lost(tr, trace.Hot))
		}
		if !slices.ContainsFunc(each, func(i int) bool { return tr.Events[i].Taken != tr.Events[each[0]].Taken }) {
			t.Error("the rare side of a hot branch was cut")
		}
		if len(s.events(tr, "after", trace.Branch)) != 1 {
			t.Error("the branch after the hot loop was cut")
		}
	}
	if counts[0] > len(input)/10 || counts[0] >= counts[1] || counts[2] != len(input) {
		t.Errorf("the quick, thorough and unbounded traces keep %v visits", counts)
	}
}

func (s stage) limits(t *testing.T) {
	input := bytes.Repeat([]byte("a"), 300)
	for options, want := range map[trace.Options]string{{MaxNodes: 100}: "node table", {MaxEvents: 100}: "event table"} {
		tr := run(t, start(t, s.build, options, "hot"), input)
		if !strings.Contains(tr.Truncated, want) || len(tr.Events) == 0 || tr.Outcome.Status != execute.Exited {
			t.Errorf("%+v: %s, cut by %q after %d events", options, tr.Outcome, tr.Truncated, len(tr.Events))
		}
	}
	if tr := run(t, start(t, s.build, trace.Options{MaxDepth: 50}, "hot"), input); lost(tr, trace.TooDeep) == 0 {
		t.Error("no expression was too deep")
	}
	if err := (trace.Options{MaxNodes: 1 << 30}).Validate(); err == nil {
		t.Error("more nodes than the memory holds were accepted")
	}
}

// Four threads or processes write the tables at once, and none may lose an entry.
func (s stage) races(t *testing.T) {
	input := bytes.Repeat([]byte("0123456789"), 3000)
	for _, scene := range []string{"threads", "processes"} {
		tr := run(t, start(t, s.build, trace.Options{Unbounded: true}, scene), input)
		if visits := s.events(tr, "racing", trace.Branch); len(visits) != len(input) || tr.Truncated != "" {
			t.Errorf("%s: %d visits of %d; cut by %q", scene, len(visits), len(input), tr.Truncated)
		}
	}
}

func (s stage) endings(t *testing.T) {
	tracer := start(t, s.build, trace.Options{}, "ending")
	for input, want := range map[string]execute.Status{"c": execute.Crashed, "h": execute.TimedOut} {
		tr, err := tracer.Run([]byte(input), 300*time.Millisecond)
		if err != nil {
			t.Fatal(err)
		}
		if tr.Outcome.Status != want || len(s.events(tr, "before the end", trace.Branch)) != 1 {
			t.Errorf("%s, with %d events; want %s and the branch before it", tr.Outcome, len(tr.Events), want)
		}
	}
}

func (s stage) overwriting(t *testing.T) {
	tracer := start(t, s.build, trace.Options{}, "overwrite")
	for place := range byte(3) {
		for _, fill := range []byte{1, 0x1a, 0xff} {
			tr, err := tracer.Run([]byte{fill, place, 0, 0}, 0)
			if err != nil {
				t.Fatal(err)
			}
			if trace.UseAll(tr); !strings.Contains(tr.Truncated, "overwrote") {
				t.Errorf("filling place %d with %#x gives a trace cut by %q", place, fill, tr.Truncated)
			}
			if tr = run(t, tracer, []byte{0, 0, 0, 0}); tr.Truncated != "" || len(s.events(tr, "shared", trace.Branch)) != 4 {
				t.Errorf("after filling place %d with %#x, the next trace is cut by %q", place, fill, tr.Truncated)
			}
		}
	}
}

func (s stage) diagnosis(t *testing.T) {
	if cause := s.play(t, "none", []byte("abcd")).Diagnose(); !strings.Contains(cause, "did not read its input") {
		t.Errorf("a program that reads nothing gets %q", cause)
	}
	if cause := s.play(t, "contexts", []byte("abcd")).Diagnose(); cause != "" {
		t.Errorf("a program with branches gets %q", cause)
	}
}
