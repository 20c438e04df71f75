package triage

import (
	"bytes"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	// A search of the corpus runs all of it, so a target that fails at random gets only a few.
	mostCorpusSearches = 4
	mostCorpusBytes    = 4 << 20 // what a sequence has room for beside the largest input
	// mostDropped bounds the earlier inputs that are left out because they end the process themselves.
	mostDropped = 16
	// mostCorrupters of them may be known to corrupt memory: each costs a run of the whole history.
	mostCorrupters = 4
	// shorteningRuns is enough to find a few inputs among ten thousand.
	shorteningRuns = 200
)

// reproduce looks for a way to repeat what the fuzz program saw and the sanitize
// program did not: without the sanitizer, after the inputs that ran before, or after
// one of the corpus. What cannot be repeated is set apart.
func (ex *Examiner) reproduce(suspect *Suspect, result *Result) error {
	r, crashed := ex.registry, suspect.Outcome.Status == execute.Crashed
	lost := r.open(suspect.Failed)
	// A wrap that depends on earlier runs, such as that of a counter, is not worth the search.
	serious := slices.DeleteFunc(slices.Clone(lost), func(hit execute.Hit) bool {
		return finding.KindOf(r.build.Checks[hit.Check].Kind).Severity == program.Low
	})
	if crashed || suspect.misusedMemory() || len(serious) > 0 {
		shows := func(seen *run) bool {
			return seen.Status == execute.Crashed ||
				!crashed && slices.ContainsFunc(seen.Failed, func(failed execute.FailedCheck) bool { return hasFailed(serious, failed.Check) })
		}
		if seen, err := ex.repeat(suspect, shows); err != nil {
			return err
		} else if seen != nil {
			found, err := ex.confirm(seen, suspect, ex.patience())
			result.Findings = append(result.Findings, found...)
			return err
		}
		r.unrepeated.Add(1)
		result.Unrepeated = true
	} else if err := ex.examinePlain(suspect, result); err != nil {
		return err
	}
	if crashed || suspect.misusedMemory() {
		return ex.SetApart(*suspect, "not when replayed")
	}
	for _, hit := range lost {
		f := &failure{Finding: finding.OfCheck(&r.build.Checks[hit.Check]), hit: &execute.FailedCheck{Hit: hit}}
		if err := ex.setApart(f, suspect, "not in a fresh process"); err != nil {
			return err
		}
	}
	return nil
}

// Unrepeated counts this session's failures that did not happen again, even after their history.
func (r *Registry) Unrepeated() int { return int(r.unrepeated.Load()) }

// examinePlain looks for a crash that needs the C library's allocator, which hands out
// the block that was last freed. Neither the fuzz nor the sanitize program's does.
func (ex *Examiner) examinePlain(suspect *Suspect, result *Result) error {
	seen, err := ex.run(finding.Proof{Input: suspect.Input, Unsanitized: true}, ex.briefTime())
	if err != nil || seen.Status != execute.Crashed {
		return err
	}
	found, err := ex.confirm(seen, suspect, ex.patience())
	result.Findings = append(result.Findings, found...)
	return err
}

// repeat returns the first run that shows the failure, trying the simplest ways first.
func (ex *Examiner) repeat(suspect *Suspect, shows func(*run) bool) (*run, error) {
	if seen, err := ex.run(finding.Proof{Input: suspect.Input, Unsanitized: true}, ex.patience()); err != nil || shows(seen) {
		return seen, err
	}
	if suspect.History == nil {
		return nil, nil
	}
	if seen, err := ex.runAfter(suspect.History(), suspect, shows, true); err != nil || seen != nil || ex.registry.Unrepeated() >= mostCorpusSearches {
		return seen, err
	}
	// The suspect follows each input, since the next may undo the state.
	var earlier [][]byte
	size := 0
	err := ex.registry.folder.Inputs(func(_ string, input []byte) error {
		if size += len(input) + len(suspect.Input) + 8; size <= mostCorpusBytes {
			earlier = append(earlier, suspect.Input, input)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ex.runAfter(earlier, suspect, shows, false)
}

// runAfter runs a suspect after others on both programs, until one shows the failure. Earlier
// inputs that end the process themselves, or loop, are left out. In a true history, one that corrupts
// memory explains any later crash of the fuzz program, so its run is the answer if no other is.
func (ex *Examiner) runAfter(earlier [][]byte, suspect *Suspect, shows func(*run) bool, history bool) (corrupter *run, err error) {
	proof, limit := finding.Proof{Input: suspect.Input, Earlier: slices.Clone(earlier)}, ex.firstLimit(suspect)
	for dropped, corrupters := 0, 0; len(proof.Earlier) > 0 && dropped <= mostDropped && corrupters <= mostCorrupters; {
		seen, err := ex.runToEnd(proof, limit)
		if err != nil {
			return nil, err
		}
		switch last := seen.Index == len(proof.Earlier); {
		case last && shows(seen):
			return seen, nil
		case last && proof.Unsanitized:
			return corrupter, nil
		case last:
			proof.Unsanitized = true
			continue
		case bytes.Equal(seen.proof.Input, suspect.Input):
			proof.Earlier = proof.Earlier[:seen.Index]
			continue
		case proof.Unsanitized || !history:
		case len(ex.registry.news(seen)) > 0:
			return seen, nil
		case seen.find(func(f *failure) bool { return f.Object != nil }) != nil:
			corrupter, corrupters = seen, corrupters+1
		}
		proof.Earlier, dropped = slices.Delete(proof.Earlier, seen.Index, seen.Index+1), dropped+1
	}
	return corrupter, nil
}

// runToEnd gives the run of the input that ends the process, or else of the last.
func (ex *Examiner) runToEnd(proof finding.Proof, limit time.Duration) (*run, error) {
	seen, err := ex.run(proof, limit)
	if err != nil || seen.Index >= len(proof.Earlier) {
		return seen, err
	}
	if seen.proof.Input, seen.proof.Earlier = proof.Earlier[seen.Index], slices.Clone(proof.Earlier[:seen.Index]); seen.Status == execute.Crashed {
		err = ex.listFailures(seen)
	}
	return seen, err
}

// shorten drops the earlier inputs that a failure does not need.
func (ex *Examiner) shorten(best *run, f *store.Finding) (*run, error) {
	if best.like(f) == nil {
		return best, nil
	}
	runs := 0
	for size := len(best.proof.Earlier); size > 0; size = min(size-1, (size+1)/2) {
		for start := 0; start < len(best.proof.Earlier) && runs < shorteningRuns; runs++ {
			proof := best.proof
			proof.Earlier = slices.Concat(proof.Earlier[:start], proof.Earlier[min(start+size, len(proof.Earlier)):])
			if seen, err := ex.run(proof, ex.patience()); err != nil {
				return nil, err
			} else if seen.like(f) != nil {
				best = seen
			} else {
				start += size
			}
		}
	}
	return ex.dropLater(best, f)
}
