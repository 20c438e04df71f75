package triage

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// unasked returns the failure, with its run, if it is the program's own doing, and else nil. To take long or
// use much memory is no bug if an option asks for it, as --repeat=1000000000 does.
func (ex *Examiner) unasked(seen *run, f *failure) (*run, *failure, error) {
	if !finding.KindOf(f.Kind).Exhausts && f.Kind != program.HugeAllocation {
		return seen, f, nil
	}
	proof := seen.proof
	if proof.Input = argv.Tame(proof.Input, argv.Modest); bytes.Equal(proof.Input, argv.Tidy(seen.proof.Input)) {
		return seen, f, nil
	}
	seen, err := ex.run(proof, ex.patience())
	if err != nil {
		return nil, nil, err
	}
	return seen, seen.like(f.Finding), nil
}

// runUnasked is runSlow for a suspect whose options are made to ask for little. For a sleep
// even --wait=3 is much, which the first sample of the stack shows.
func (ex *Examiner) runUnasked(input []byte) (*run, error) {
	input, least, waits := argv.Tame(input, argv.Modest), argv.Tame(input, 0), false
	seen, err := ex.runSlow(ex.halted, finding.Proof{Input: input}, func(stack []store.Frame) bool {
		waits = !bytes.Equal(input, least) &&
			slices.ContainsFunc(stack, func(frame store.Frame) bool { return frame.Library && strings.Contains(frame.Function, "sleep") })
		return waits || ex.registry.isKnownLoop(stack)
	})
	if waits && err == nil {
		return ex.runUnasked(least)
	}
	return seen, err
}

// withFewestOptions returns a confirmed failure without the options that it does not need. This
// does not wait for Polish, since a finding is announced at once.
func (ex *Examiner) withFewestOptions(seen *run, f *failure) (*run, *failure, error) {
	proof := seen.proof
	if len(argv.Words(proof.Input)) == 0 || !ex.target.HasOptions() {
		return seen, f, nil
	}
	fails, err := ex.oracle(f.Finding, proof)
	if err == nil {
		proof.Input, err = argv.Reduce(proof.Input, fails)
	}
	if err == nil && len(argv.Words(proof.Input)) < len(argv.Words(seen.proof.Input)) {
		var again *run
		if again, err = ex.runAs(ex.halted, f.Kind, proof); err == nil {
			if same := again.like(f.Finding); same != nil && same.Severity >= f.Severity && (same.Fault != "" || f.Fault == "") {
				return again, same, nil
			}
		}
	}
	if errors.Is(err, execute.ErrInterrupted) || ex.halted.Err() != nil {
		err = nil // the finding stands as it is
	}
	return seen, f, err
}

// lacksOptions says why a command cannot show that a finding with options is fixed, or is empty.
func (ex *Examiner) lacksOptions(old *store.Finding) string {
	if !ex.target.HasOptions() && slices.ContainsFunc(old.Options, func(word string) bool { return !slices.Contains(ex.target.Args, word) }) {
		return fmt.Sprintf("it needs the options %q: put @options in the command", strings.Join(old.Options, " "))
	}
	return ""
}

// partOptions takes the bytes of an input's options out of the fields, and names the options instead.
func (f *fields) partOptions(input []byte, offsets []int) {
	file, words := argv.Split(input)
	f.listed = slices.DeleteFunc(f.listed, func(field store.Field) bool { return field.Offset >= len(file) })
	f.length = min(f.length, len(file))
	read, first := map[int]bool{}, 0
	for _, offset := range offsets {
		if word, _, ok := argv.WordAt(input, offset); ok {
			read[word] = true
		}
	}
	for _, group := range argv.Groups(words) {
		for i := range group {
			if read[first+i] {
				f.options = append(f.options, strings.Join(group, " "))
				break
			}
		}
		first += len(group)
	}
}
