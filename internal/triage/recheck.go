package triage

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"lurcher/internal/execute"
	fin "lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Recheck replays a finding's input. If the program has changed, the finding
// follows its code to the new position, or is marked as fixed. Output is what
// the program printed on standard error.
func (ex *Examiner) Recheck(ctx context.Context, id string) (state fin.State, output []byte, err error) {
	r := ex.registry
	r.mu.Lock()
	e := r.byID[id]
	old := e.finding
	input, err := r.inputOf(e)
	r.mu.Unlock()
	if err != nil {
		return "", nil, err
	}
	failures, output, err := ex.replayAs(ctx, old.Kind, input)
	if err != nil {
		return "", nil, err
	}
	if output, err = r.readable(output); err != nil {
		return "", nil, err
	}
	successor, err := r.successor(old, failures)
	if err != nil {
		return "", nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.bound(e) && successor != nil:
		return fin.Remains, output, nil
	case r.bound(e):
		return fin.Flaky, output, nil
	case successor == nil:
		fixed := *old
		fixed.Fixed, fixed.BuildID = true, r.build.BuildID
		return fin.Fixed, output, r.update(e, &fixed, nil, nil)
	}
	inherit(successor, old)
	successor.Size, successor.Minimized = len(input), old.Minimized
	// The old severity stands until the finding has been explained again.
	successor.Severity = max(successor.Severity, old.Severity)
	if err := r.update(e, successor, nil, nil); err != nil {
		return "", nil, err
	}
	r.bind(e)
	return fin.Remains, output, nil
}

// CurrentIn returns a test of whether a finding's position is one of this build.
// The same code checked out in another folder has the same build id, but other paths.
func CurrentIn(manifest *program.Manifest) func(*store.Finding) bool {
	files, seen := map[string][]string{}, map[string]bool{"": true}
	add := func(pos program.Position) {
		if !seen[pos.File] {
			seen[pos.File] = true
			files[filepath.Base(pos.File)] = append(files[filepath.Base(pos.File)], pos.File)
		}
	}
	for i := range manifest.Funcs {
		add(manifest.Funcs[i].Pos)
	}
	for i := range manifest.Checks {
		add(manifest.Checks[i].Pos)
	}
	return func(finding *store.Finding) bool {
		namesakes := files[filepath.Base(finding.File)]
		return finding.BuildID == manifest.BuildID && (len(namesakes) == 0 || slices.Contains(namesakes, finding.File))
	}
}

func exhausts(kind program.Kind) bool { return kind == program.Hang || kind == program.OutOfMemory }

// replayAs runs an input under the limits that a finding of its kind was confirmed under.
func (ex *Examiner) replayAs(ctx context.Context, kind program.Kind, input []byte) ([]failure, []byte, error) {
	if !exhausts(kind) {
		report, failures, err := ex.replay(input, ex.patience())
		if err != nil {
			return nil, nil, err
		}
		if report.Status == execute.Exited || report.Status == execute.Crashed || len(failures) > 0 {
			return failures, report.Stderr, nil
		}
	}
	return ex.registry.slow.run(ctx, input, func([]store.Frame) bool { return false })
}

// successor picks, among the failures of an old finding's own input, the one that is it.
func (r *Registry) successor(old *store.Finding, failures []failure) (*store.Finding, error) {
	var best *store.Finding
	bestLikeness := fin.Unrelated
	for i := range failures {
		r.mu.Lock()
		owner := r.byKey[failures[i].key()]
		taken := owner != nil && owner.finding.ID != old.ID
		r.mu.Unlock()
		if failures[i].kind != old.Kind || taken && !exhausts(old.Kind) {
			continue
		}
		candidate, err := r.describe(&failures[i])
		if err != nil {
			return nil, err
		}
		likeness := r.sources.Compare(old, candidate)
		// The input is evidence too: it follows a line into a renamed function or
		// file, and a hang is stopped wherever it happens to be.
		if exhausts(old.Kind) || old.Anchor.Text != "" && old.Anchor.Text == candidate.Anchor.Text && old.Operator == candidate.Operator {
			likeness = max(likeness, fin.Edited)
		}
		if likeness > bestLikeness {
			best, bestLikeness = candidate, likeness
		}
	}
	return best, nil
}

func (ex *Examiner) recheckOtherBuilds(ctx context.Context) error {
	r := ex.registry
	states := map[fin.State]int{}
	var inputs []Suspect
	for _, e := range slices.Clone(r.entries) {
		if r.isCurrent(e.finding) || r.options.Filter.Silences(e.finding, r.build.Name) {
			continue
		}
		wasFixed := e.finding.Fixed
		state, _, err := ex.Recheck(ctx, e.finding.ID)
		if ctx.Err() != nil {
			return nil // the rest keep their old build's id, and are replayed next time
		}
		if err != nil {
			return err
		}
		if !wasFixed || state != fin.Fixed {
			states[state]++
		}
		if state == fin.Fixed && !exhausts(e.finding.Kind) {
			input, err := r.inputOf(e)
			if err != nil {
				return err
			}
			inputs = append(inputs, Suspect{Input: input, FoundBy: "seed"})
		}
	}
	if len(states) > 0 {
		tell(r.options.OnNote, fmt.Sprintf("the program has changed; of its findings, still failing: %d, fixed: %d", states[fin.Remains], states[fin.Fixed]))
	}
	// A fix may only have moved the failure. These come last, so that no new
	// finding takes the place of an old one that has not been replayed yet.
	for i := range inputs {
		if _, err := ex.examine(&inputs[i], ex.patience()); err != nil {
			return err
		}
	}
	return nil
}
