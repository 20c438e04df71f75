package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	// sanitizerSlowdown is how many time-outs of the fuzz program the sanitize program gets.
	sanitizerSlowdown = 4
	// mostApart bounds the failures set apart: an unsteady target makes them without end.
	mostApart = 64
)

// Suspect is an input that may fail. Examine keeps none of its slices.
type Suspect struct {
	Input []byte
	// FoundBy is seed, mutation, solver or import.
	FoundBy string
	Seconds float64
	// Outcome and Failed are those of the fuzz program, if it ran the input.
	Outcome execute.Outcome
	Failed  []execute.Hit
	// Suspicions are its new ones, and BadAccesses the sites of all of that kind.
	Suspicions  []execute.Suspicion
	BadAccesses []uint64
	// Guess marks one input of many, which gets a long run only if a new failure waits on that.
	Guess bool
	// History, which may be nil, gives the inputs that ran earlier in the same process.
	History func() [][]byte
}

// Result is what the replay of a suspect came to.
type Result struct {
	// Findings are the new ones.
	Findings []*store.Finding
	// Passed is set if the sanitize program ran to its end with no fault, not even a known or silenced one.
	Passed bool
	// Slow is set if it ran out of time or memory, so that only ExamineSlow can tell more.
	Slow bool
	// Unrepeated is set if a failure did not happen again, even after its history.
	Unrepeated bool
}

func exhausted(outcome execute.Outcome) bool {
	return outcome.Status == execute.TimedOut || outcome.Status == execute.OutOfMemory
}

// patience is the time that the sanitize program gets for a run that ends.
func (ex *Examiner) patience() time.Duration { return sanitizerSlowdown * ex.target.Timeout }

// briefTime is the limit of a run that is only a guess, or only adds detail. Many such
// inputs loop, and to wait for each would take seconds from the fuzzing.
func (ex *Examiner) briefTime() time.Duration {
	const usualRuns = 32
	if ex.usualTime == 0 {
		return ex.target.Timeout
	}
	return min(max(ex.sampleTime(), usualRuns*ex.usualTime), ex.patience())
}

// firstLimit is the time that the sanitize program gets for a suspect before anything calls for more.
func (ex *Examiner) firstLimit(suspect *Suspect) time.Duration {
	switch {
	case exhausted(suspect.Outcome):
		return ex.sampleTime() // the run need only get as far as the check
	case suspect.Guess:
		return min(ex.patience(), sanitizerSlowdown*max(ex.briefTime(), suspect.Outcome.Duration))
	}
	return ex.patience()
}

// briefTrace is briefTime for the trace program.
func (ex *Examiner) briefTrace() time.Duration { return tracerSlowdown * ex.briefTime() }

// open lists the failed checks that would be new findings.
func (r *Registry) open(hits []execute.Hit) []execute.Hit {
	return slices.DeleteFunc(slices.Clone(hits), func(hit execute.Hit) bool {
		return int(hit.Check) >= len(r.build.Checks) || !r.Wanted(hit.Check) || r.Triggered(hit.Check)
	})
}

// Examine replays a suspect. Of one that ran out of time or memory it confirms only
// what came before the limit; see ExamineSlow.
func (ex *Examiner) Examine(suspect Suspect) (Result, error) {
	failed := suspect.Outcome.Status == execute.Crashed || suspect.misusedMemory() || len(ex.registry.open(suspect.Failed)) > 0
	if exhausted(suspect.Outcome) && !failed && !suspect.suspectedOf(execute.HugeAllocation) {
		return Result{}, nil
	}
	result, err := ex.examine(&suspect, ex.firstLimit(&suspect))
	if errors.Is(err, execute.ErrInterrupted) && failed {
		err = cmp.Or(ex.SetApart(suspect, "the campaign ended before it was replayed"), err)
	}
	return result, err
}

// ExamineOnAll is Examine for an input that is said to fail in some way, and so gets a run
// on the uninit program too. The result is that of the sanitize program.
func (ex *Examiner) ExamineOnAll(suspect Suspect) (Result, error) {
	result, err := ex.Examine(suspect)
	if err == nil && !result.Slow {
		suspect.Outcome.Duration = ex.target.Timeout // it has not been measured
		_, err = ex.Screen([]Suspect{suspect})
	}
	return result, err
}

func (ex *Examiner) examine(suspect *Suspect, limit time.Duration) (result Result, err error) {
	first, err := ex.run(finding.Proof{Input: suspect.Input, Leaks: ex.seeksLeaks(suspect)}, limit)
	if err != nil {
		return result, err
	}
	if first.Status == execute.TimedOut && limit < ex.patience() && !exhausted(suspect.Outcome) {
		if missed, err := ex.missedNews(first, suspect); err != nil {
			return result, err
		} else if missed {
			return ex.examine(suspect, ex.patience())
		}
	}
	result.Passed = first.Status == execute.Exited
	result.Findings, err = ex.confirm(first, suspect, limit)
	switch crashed := suspect.Outcome.Status == execute.Crashed; {
	case err != nil, exhausted(suspect.Outcome):
	case first.Status == execute.Crashed:
		err = ex.examineBehind(first, suspect, &result)
	case (crashed || suspect.misusedMemory()) && first.find(func(f *failure) bool { return f.Kind == program.ArrayBounds }) != nil:
		// A wild index may jump ASan's red zones, and yet not get past the fuzz program.
	case crashed || result.Passed:
		err = ex.reproduce(suspect, &result)
	default:
		result.Slow = true
	}
	if err == nil && result.Passed {
		err = ex.examineCarried(first, suspect, &result)
	}
	return result, err
}

// missedNews reports whether a replay was stopped short of a new failure that the fuzz
// program saw. An input that crashes there may loop here, on the other contents of fresh
// memory, and each variant of a known crash would then cost seconds.
func (ex *Examiner) missedNews(stopped *run, suspect *Suspect) (bool, error) {
	for _, hit := range ex.registry.open(suspect.Failed) {
		if !slices.ContainsFunc(stopped.Failed, func(failed execute.FailedCheck) bool { return failed.Check == hit.Check }) {
			return true, nil
		}
	}
	if suspect.Outcome.Status != execute.Crashed {
		return suspect.misusedMemory() || suspect.suspectedOf(execute.Leaked), nil
	}
	seen, err := ex.run(finding.Proof{Input: suspect.Input, Unsanitized: true}, ex.patience())
	return err == nil && len(ex.registry.news(seen)) > 0, err
}

// hasFailed reports whether any of the checks is among the hits.
func hasFailed(hits []execute.Hit, checks ...program.CheckID) bool {
	return slices.ContainsFunc(hits, func(hit execute.Hit) bool { return slices.Contains(checks, hit.Check) })
}

// news lists the failures of a run that have no finding yet, or end worse than theirs does.
func (r *Registry) news(first *run) []*failure {
	for _, f := range first.failures {
		f.Options = argv.Words(first.proof.Input)
	}
	return slices.DeleteFunc(slices.Clone(first.failures), func(f *failure) bool { return f.cause != nil || r.Covers(f.Finding) })
}

// confirm admits the new failures of a run that happen twice, and sets the others apart.
func (ex *Examiner) confirm(first *run, suspect *Suspect, limit time.Duration) (found []*store.Finding, err error) {
	var second *run
	for _, f := range ex.registry.news(first) {
		seen := first
		if !first.confirmed && (f.Fault != "" || len(first.proof.Earlier) > 0 || !hasFailed(suspect.Failed, f.hit.Check)) {
			if second == nil {
				if second, err = ex.run(first.proof, limit); err != nil {
					return found, err
				}
			}
			if seen, err = ex.shorten(second, f.Finding); err != nil {
				return found, err
			}
		}
		var admitted *store.Finding
		if again := seen.like(f.Finding); again == nil {
			err = ex.setApart(f, suspect, "not on a second run")
		} else if admitted, err = ex.admit(seen, again, suspect); admitted != nil {
			found = append(found, admitted)
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// admit records a confirmed failure. It returns the finding if that is new.
func (ex *Examiner) admit(seen *run, f *failure, suspect *Suspect) (*store.Finding, error) {
	r := ex.registry
	seen, f, err := ex.unasked(seen, f)
	if f == nil {
		return nil, err
	}
	if seen, f, err = ex.withFewestOptions(seen, f); err != nil {
		return nil, err
	}
	record, err := ex.describe(f, seen.proof)
	if err != nil {
		return nil, err
	}
	record.FoundBy, record.Seconds = suspect.FoundBy, suspect.Seconds
	var output []byte
	if f.Fault != "" {
		if output, err = r.readable(seen.Stderr); err != nil {
			return nil, err
		}
	}
	proof := seen.proof
	proof.Input = slices.Clone(argv.Tidy(proof.Input))
	before, after, err := r.Admit(record, proof, output)
	switch {
	case err != nil || after == nil || after.Silenced:
	case before == nil || !before.Live || before.Silenced:
		tell(r.options.OnFinding, after.Finding)
		return after.Finding, nil
	case after.Severity > before.Severity:
		tell(r.options.OnRaised, after.Finding)
	}
	return nil, err
}

// SetApart keeps a suspect that was not confirmed. Why completes "..., but ".
func (ex *Examiner) SetApart(suspect Suspect, why string) error {
	left := &store.Finding{Kind: program.Crash, Fault: "a run failed while fuzzing"}
	switch suspect.Outcome.Status {
	case execute.Crashed:
		left.Fault = cmp.Or(unix.SignalName(suspect.Outcome.Signal), "a crash") + " while fuzzing"
	case execute.TimedOut:
		left.Kind, left.Fault = program.Hang, "a run took too long"
	case execute.OutOfMemory:
		left.Kind, left.Fault = program.OutOfMemory, "a run took too much memory"
	case execute.Exited:
		if suspect.misusedMemory() {
			left.Kind, left.Fault = program.Memory, "a run seemed to misuse memory while fuzzing"
		}
	}
	return ex.setApart(&failure{Finding: left}, &suspect, why)
}

func (ex *Examiner) setApart(f *failure, suspect *Suspect, why string) error {
	r := ex.registry
	record, err := ex.describe(f, finding.Proof{Input: suspect.Input})
	if err != nil {
		return err
	}
	record.FoundBy, record.Seconds, record.Message = suspect.FoundBy, suspect.Seconds, record.Message+", but "+why
	if record.ID = finding.Identify(record, 0); record.File == "" {
		record.ID = store.Hash(suspect.Input)[:finding.IDLength]
	}
	// The first of each kind is told, and is kept however many there are.
	_, told := r.told.LoadOrStore(record.Kind, true)
	_, twice := r.told.LoadOrStore(record.ID, true)
	if twice || told && r.apart.Load() >= mostApart || !r.folder.Locked() || r.Silences(record) {
		return nil
	}
	added, err := r.folder.AddFlaky(record, suspect.Input)
	if added {
		r.apart.Add(1)
	}
	if !told && err == nil {
		tell(r.options.OnNote, fmt.Sprintf("%s: not a finding; its input is set apart as %s", record.Message, r.folder.FlakyPath(record.ID)))
	}
	return err
}
