package triage

import (
	"cmp"
	"context"
	"fmt"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// verdict is what a saved finding's input does on this build.
type verdict struct {
	finding.Replay
	seen *run
	// failure is the finding today, if it remains, and now its description.
	failure *failure
	now     *store.Finding
	// foreign is set if the run was of another program, or of none of the input.
	foreign bool
}

// Recheck replays findings. Each follows its code to a new position, or is marked as fixed
// if there is evidence of that. The other failures on the way become findings.
func (ex *Examiner) Recheck(ctx context.Context, ids ...string) ([]finding.Replay, error) {
	r := ex.registry
	replays := make([]finding.Replay, len(ids))
	var changed []*run
	for i, id := range ids {
		old := r.Record(id)
		v, err := ex.judge(ctx, old)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if replays[i] = v.Replay; v.seen != nil {
			if replays[i].Output, err = r.readable(v.seen.Stderr); err != nil {
				return nil, err
			}
			if !v.foreign && (!old.Live || v.State != finding.Remains) {
				changed = append(changed, v.seen)
			}
		}
		if err := ex.settle(old, v, replays[i].Output); err != nil {
			return nil, err
		}
	}
	// A fix may only have moved the failure. These come last, so that no new
	// finding takes the place of an old one that has not been replayed yet.
	for _, seen := range changed {
		if _, err := ex.confirm(seen, &Suspect{Input: seen.proof.Input, FoundBy: "seed"}, ex.patience()); err != nil {
			return nil, err
		}
	}
	return replays, nil
}

// settle saves a verdict.
func (ex *Examiner) settle(old *finding.Record, v verdict, output []byte) (err error) {
	r, next := ex.registry, *old.Finding
	next.Program, next.Arguments = r.programOf(old.Finding), r.argumentsOf(old.Finding) // the folder may forget its command
	switch {
	case v.State == finding.Remains && !old.Live:
		v.now.Minimized = old.Minimized
		if v.now.Fault == "" {
			output = nil
		}
		v.now.Explanation = nil // Polish makes it again, and looks for the harm that this build allows
		_, err = r.Update(old, finding.Inherit(v.now, old.Finding), true, nil, output)
	case v.State == finding.Fixed && (!old.Fixed || old.BuildID != r.build.BuildID):
		next.Fixed, next.BuildID = true, r.build.BuildID
		_, err = r.Update(old, &next, false, nil, nil)
	case v.State == finding.Unverified && old.Program == "":
		_, err = r.Update(old, &next, old.Live, nil, nil)
	}
	return err
}

// Follow tells how a finding's input fails on this build, and changes nothing. The
// list is empty if the finding is fixed; ok is false if the replay proves nothing.
func (ex *Examiner) Follow(ctx context.Context, id string) (today []*store.Finding, ok bool, err error) {
	v, err := ex.judge(ctx, ex.registry.Record(id))
	if err != nil || v.State != finding.Remains {
		return nil, v.State == finding.Fixed, err
	}
	if v.failure.cause != nil {
		today = append(today, v.failure.cause.Finding)
	}
	return append(today, v.now), true, nil
}

func (ex *Examiner) judge(ctx context.Context, old *finding.Record) (v verdict, err error) {
	proof, err := ex.registry.Proof(old)
	if err != nil {
		return v, fmt.Errorf("finding %s is damaged (%w): resume the campaign, or remove its folder", old.ID, err)
	}
	// Both programs are asked, since a change may move a failure from one to the other.
	for _, unsanitized := range []bool{old.Unsanitized, !old.Unsanitized} {
		proof.Unsanitized = unsanitized
		seen, err := ex.runAs(ctx, old.Kind, proof)
		if err != nil {
			return v, err
		}
		if v.failure, v.now, err = ex.successor(old, seen); v.now != nil || err != nil {
			v.State, v.seen = finding.Remains, seen
			return v, err
		}
		if v.seen == nil || v.seen.Status == execute.Exited && seen.Status != execute.Exited {
			v.seen = seen
		}
		if finding.KindOf(old.Kind).Exhausts {
			break
		}
	}
	v.State = finding.Unverified
	if v.Reason = ex.foreign(old.Finding, v.seen); v.Reason != "" {
		v.foreign = true
	} else if v.Reason, err = ex.doubt(old.Finding, v.seen); v.Reason == "" {
		v.State = finding.Fixed
		if !old.Fixed && old.BuildID == ex.registry.build.BuildID {
			v.State = finding.Flaky
		}
	}
	return v, err
}

// runAs runs a proof under the limits that a finding of its kind was confirmed under.
func (ex *Examiner) runAs(ctx context.Context, kind program.Kind, proof finding.Proof) (*run, error) {
	if !finding.KindOf(kind).Exhausts {
		seen, err := ex.run(proof, ex.patience())
		// The slow run is a plain one of the sanitize program, and its passing says nothing of these.
		special := proof.Unsanitized || proof.Uninitialised || proof.Behind || len(proof.Earlier) > 0 || finding.KindOf(kind).Survived
		if err != nil || !exhausted(seen.Outcome) || len(seen.failures) > 0 || special {
			return seen, err
		}
	}
	return ex.runSlow(ctx, proof, func([]store.Frame) bool { return false })
}

// successor picks, among the failures of an old finding's own input, the one that is it.
func (ex *Examiner) successor(old *finding.Record, seen *run) (best *failure, now *store.Finding, err error) {
	r, kind, floor := ex.registry, finding.KindOf(old.Kind), finding.Unrelated
	if f := seen.like(old.Finding); f != nil && old.Live {
		now, err = ex.describe(f, seen.proof)
		return f, now, err
	}
	for _, f := range seen.failures {
		if f.Kind != old.Kind && (!kind.Corrupts || !finding.KindOf(f.Kind).Corrupts) {
			continue
		}
		candidate, err := ex.describe(f, seen.proof)
		if err != nil {
			return nil, nil, err
		}
		// A bad access may show as a crash on one build, and as a memory error on the next.
		renamed := *old.Finding
		renamed.Kind, renamed.Group = f.Kind, ""
		likeness := r.Compare(&renamed, candidate)
		switch {
		case likeness >= finding.Moved:
		case kind.Exhausts, old.Group != "" && old.Group == f.Group, // a hang is stopped wherever it happens to be
			old.Anchor.Text != "" && old.Anchor.Text == candidate.Anchor.Text && old.Operator == f.Operator: // its function is renamed
			likeness = finding.Edited
		case likeness > finding.Unrelated || r.wasExtracted(old.Finding, candidate):
			// Another line of the same function is the same bug only if the same bytes decide it.
			if err := ex.explain(candidate, seen.proof); err != nil {
				return nil, nil, err
			}
			if likeness = max(likeness, finding.Replaced); !finding.SameBytes(old.Finding, candidate) {
				continue
			}
		}
		taken := r.Find(func(other *finding.Record) bool {
			return other.ID != old.ID && (other.Live && finding.PlaceOf(other.Finding) == finding.PlaceOf(candidate) || r.Compare(other.Finding, candidate) == finding.Identical)
		})
		if likeness > floor && (taken == nil || likeness >= finding.Moved || kind.Exhausts || old.Group != "") {
			best, now, floor = f, candidate, likeness
		}
	}
	return best, now, nil
}

// wasExtracted reports whether a finding's line has given way to a call of the candidate's function.
func (r *Registry) wasExtracted(old, candidate *store.Finding) bool {
	frames := innermost(candidate.Stack)
	return len(frames) == 2 && old.Operator == candidate.Operator && old.Anchor.Text != "" &&
		finding.BareName(frames[1].Function) == finding.BareName(old.Function) && !r.Holds(frames[1].Position, old.Anchor)
}

// resume replays the findings that are not known to fail on this build.
func (ex *Examiner) resume(ctx context.Context) error {
	r := ex.registry
	var old []*finding.Record
	var ids []string
	for record := range r.Records() {
		if !record.Live && !record.Silenced {
			old, ids = append(old, record), append(ids, record.ID)
		}
	}
	replays, err := ex.Recheck(ctx, ids...)
	if ctx.Err() != nil {
		return nil // the rest keep their old build's id, and are replayed next time
	}
	states := map[finding.State]int{}
	for i, replay := range replays {
		if !old[i].Fixed || replay.State == finding.Remains {
			if states[replay.State]++; replay.State == finding.Unverified && states[replay.State] == 1 {
				tell(r.options.OnNote, fmt.Sprintf("finding %s stays open: %s", ids[i], replay.Reason))
			}
		}
	}
	if len(states) > 0 {
		text := fmt.Sprintf("the program has changed; of its findings, still failing: %d, fixed: %d", states[finding.Remains], states[finding.Fixed])
		if left := states[finding.Unverified] + states[finding.Flaky]; left > 0 {
			text += fmt.Sprintf(", unverified: %d", left)
		}
		tell(r.options.OnNote, text)
	}
	return err
}
