package triage

import (
	"bytes"
	"context"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	// Sequences start short and double, so that a slow program does not overrun the time by much.
	shortestSequence = 2
	longestSequence  = 2048
	sequenceRounds   = 4
)

// ExamineSequences runs the corpus in random orders, many inputs to a process, for about
// the allowance, and returns the new findings.
//
// The fuzz program soon reuses a block that an earlier input has freed, so it may miss
// a later use, and every other replay has a process to itself.
func (ex *Examiner) ExamineSequences(ctx context.Context, allowance time.Duration, seconds float64) (found []*store.Finding, err error) {
	var pool [][]byte
	size := 0
	err = ex.registry.folder.Inputs(func(_ string, input []byte) error {
		if size += len(input); size > mostCorpusBytes || len(pool) == longestSequence {
			return fs.SkipAll // the order is that of hashes, so this is a fair sample
		}
		pool = append(pool, input)
		return nil
	})
	began := time.Now()
	for length := shortestSequence; length <= longestSequence; length *= 2 {
		for range sequenceRounds {
			if err != nil || len(pool) == 0 || ctx.Err() != nil || time.Since(began) > allowance {
				return found, err
			}
			seen, err := ex.runToEnd(drawSequence(pool, length), ex.target.Timeout)
			switch {
			case err != nil:
				return found, err
			case seen.Status == execute.Exited && len(seen.proof.Earlier) == 0 && !ex.target.Build.Harness:
				return found, nil // the program takes one input to a process
			case seen.Status == execute.Exited:
				continue
			}
			// The wraps of a counter that grows from run to run are not worth shortening.
			seen.failures = slices.DeleteFunc(seen.failures, func(f *failure) bool { return f.Severity == program.Low })
			more, err := ex.confirm(seen, &Suspect{Input: seen.proof.Input, FoundBy: "mutation", Seconds: seconds}, ex.patience())
			if found = append(found, more...); err != nil {
				return found, err
			}
			pool = slices.DeleteFunc(pool, func(input []byte) bool { return bytes.Equal(input, seen.proof.Input) })
		}
	}
	return found, nil
}

// drawSequence picks inputs at random, at least one, as far as a sequence has room.
func drawSequence(pool [][]byte, length int) finding.Proof {
	var inputs [][]byte
	for size := 0; len(inputs) < length && size < mostCorpusBytes; size += len(inputs[len(inputs)-1]) {
		inputs = append(inputs, pool[rand.IntN(len(pool))])
	}
	return finding.Proof{Input: inputs[len(inputs)-1], Earlier: inputs[:len(inputs)-1]}
}
