package triage

import (
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	// mostFruitlessHistories bounds the long replays that a session spends on false suspicions.
	mostFruitlessHistories = 8
	// historyTime is what the earlier inputs of such a replay may have taken while fuzzing.
	historyTime = 100 * time.Millisecond
)

// suspectedKinds are those that a suspicion other than a bad access stands for.
var suspectedKinds = map[execute.SuspicionKind]program.Kind{
	execute.Leaked: program.Leak, execute.HarnessExited: program.Exit, execute.InputChanged: program.OverwriteInput, execute.HugeAllocation: program.HugeAllocation,
}

// examineCarried looks among earlier inputs for what the fuzz program suspected and the
// input alone did not show. A block may be lost by a later input than allocated it, and
// the fuzz program may notice later still.
func (ex *Examiner) examineCarried(first *run, suspect *Suspect, result *Result) error {
	r, age := ex.registry, 0
	var kinds []program.Kind
	for _, suspicion := range suspect.Suspicions {
		kind, ok := suspectedKinds[suspicion.Kind]
		// A known leak may stand beside one that needs earlier inputs. The other kinds are shown, known or not.
		shown := kind != program.Leak && slices.ContainsFunc(first.Survived, func(survived execute.Survived) bool { return survived.Description == string(kind) })
		if ok && !shown && !r.Silences(&store.Finding{Kind: kind}) && (suspicion.Age() > 0 || !slices.ContainsFunc(result.Findings, func(f *store.Finding) bool { return f.Kind == kind })) {
			kinds, age = append(kinds, kind), max(age, suspicion.Age())
		}
	}
	if len(kinds) == 0 || suspect.History == nil {
		return nil
	}
	history := suspect.History()
	if len(history) == 0 {
		return nil
	}
	allocator := suspect.Input
	if age > 0 && age <= len(history) {
		allocator = history[len(history)-age]
	}
	// One input may have lost its own block, or have allocated the one that its repetition loses.
	if found, err := ex.confirmKinds(kinds, [][]byte{allocator, allocator}, suspect, result); err != nil || found || r.fruitlessHistories.Load() >= mostFruitlessHistories {
		return err
	}
	recent := history[max(len(history)-1-int(historyTime/max(suspect.Outcome.Duration, 10*time.Microsecond)), 0):]
	if age > len(recent) {
		recent = slices.Concat([][]byte{allocator}, recent)
	}
	found, err := ex.confirmKinds(kinds, append(recent, suspect.Input), suspect, result)
	if !found {
		r.fruitlessHistories.Add(1)
	}
	return err
}

// confirmKinds runs inputs in one process, but for those that end it early or make a huge
// allocation, and admits its failures of some kinds. It reports whether any was new.
func (ex *Examiner) confirmKinds(kinds []program.Kind, inputs [][]byte, suspect *Suspect, result *Result) (bool, error) {
	last := len(inputs) - 1
	proof := finding.Proof{Input: inputs[last], Earlier: inputs[:last], Leaks: slices.Contains(kinds, program.Leak)}
	for range mostDropped {
		// ASan takes long over each huge allocation, and a history may hold thousands.
		seen, err := ex.run(finding.Proof{Input: proof.Input, Earlier: proof.Earlier, UntilHuge: true}, ex.patience())
		if err == nil && seen.Index >= len(proof.Earlier) && !exhausted(seen.Outcome) {
			seen, err = ex.run(proof, ex.patience())
		}
		if err != nil || exhausted(seen.Outcome) {
			return false, err
		}
		if seen.Index < len(proof.Earlier) {
			proof.Earlier = slices.Delete(proof.Earlier, seen.Index, seen.Index+1)
			continue
		}
		seen.failures = slices.DeleteFunc(seen.failures, func(f *failure) bool { return !slices.Contains(kinds, f.Kind) })
		found, err := ex.confirm(seen, suspect, ex.patience())
		result.Findings = append(result.Findings, found...)
		return len(found) > 0, err
	}
	return false, nil
}

// dropLater takes inputs off the end of a leak's proof. The check comes after the last, which
// may have had no part in it.
func (ex *Examiner) dropLater(best *run, f *store.Finding) (*run, error) {
	for f.Kind == program.Leak && len(best.proof.Earlier) > 0 {
		proof, last := best.proof, len(best.proof.Earlier)-1
		proof.Input, proof.Earlier = proof.Earlier[last], proof.Earlier[:last]
		seen, err := ex.run(proof, ex.patience())
		if err != nil || seen.like(f) == nil {
			return best, err
		}
		best = seen
	}
	return best, nil
}
