package triage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// trackerSlowdown is how much more time than on the fuzz program an input gets on the uninit program.
const trackerSlowdown = 64

// Screens reports whether uses of uninitialised memory are wanted, and can be looked for.
func (r *Registry) Screens() bool {
	return !r.untrackable.Load() && !r.Silences(&store.Finding{Kind: program.Uninitialised})
}

// Screening is what one process of the uninit program came to.
type Screening struct {
	// Findings are the new ones.
	Findings []*store.Finding
	// Done counts the leading inputs that need no further run. It is at least one.
	Done int
}

// Screen runs inputs in one process of the uninit program, as far as that gets.
// Only a harness takes more than the first.
func (ex *Examiner) Screen(suspects []Suspect) (Screening, error) {
	r := ex.registry
	if !r.Screens() {
		return Screening{Done: len(suspects)}, nil
	}
	if !r.build.Harness {
		suspects = suspects[:1]
	}
	result, err := ex.screen(suspects)
	if errors.Is(err, execute.ErrNoTracker) {
		if !r.untrackable.Swap(true) {
			tell(r.options.OnNote, err.Error())
		}
		result.Done, err = len(suspects), nil
	}
	return result, err
}

func (ex *Examiner) screen(suspects []Suspect) (result Screening, err error) {
	inputs, limit := make([][]byte, len(suspects)), ex.sampleTime()
	for i, suspect := range suspects {
		inputs[i], limit = suspect.Input, min(max(limit, trackerSlowdown*suspect.Outcome.Duration), ex.patience())
	}
	report, uses, err := ex.tracker.Suspect(inputs, limit)
	if err != nil {
		return result, err
	}
	result.Done = report.Index + 1
	examined := -1
	for _, use := range uses {
		if use.Index >= result.Done || use.Index == examined || ex.registry.isKnownUse(use) {
			continue
		}
		suspect := &suspects[use.Index]
		seen, suspected, err := ex.runTracked(finding.Proof{Input: suspect.Input, Uninitialised: true}, limit)
		if err == nil && use.Index > 0 && !slices.ContainsFunc(suspected, func(other execute.Use) bool { return other.Key == use.Key }) {
			seen, _, err = ex.runTracked(finding.Proof{Input: suspect.Input, Earlier: cloneAll(inputs[:use.Index]), Uninitialised: true}, limit)
		}
		if err != nil {
			return result, err
		}
		found, err := ex.confirm(seen, suspect, limit)
		if result.Findings = append(result.Findings, found...); err != nil {
			return result, err
		}
		// A process tells of each use once, so a false suspicion may hide a true one in a later input.
		if ex.registry.rememberUses(seen); !ex.registry.isKnownUse(use) {
			result.Done = use.Index + 1
		}
		examined = use.Index
	}
	return result, nil
}

func cloneAll(inputs [][]byte) [][]byte {
	clones := make([][]byte, len(inputs))
	for i, input := range inputs {
		clones[i] = slices.Clone(input)
	}
	return clones
}

func (r *Registry) isKnownUse(use execute.Use) bool {
	_, known := r.knownUses.Load(use.Key)
	return known
}

// rememberUses spares the uses that have a finding all further work.
func (r *Registry) rememberUses(seen *run) {
	for _, f := range seen.failures {
		if f.Options = argv.Words(seen.proof.Input); r.Covers(f.Finding) {
			r.knownUses.Store(f.use, true)
		}
	}
}

// runTracked is run for the uninit program. Its failures are the proven ones of the suspected uses.
func (ex *Examiner) runTracked(proof finding.Proof, limit time.Duration) (seen *run, suspected []execute.Use, err error) {
	proof.Unsanitized = false
	seen = &run{proof: proof}
	inputs := append(slices.Clip(proof.Earlier), proof.Input)
	if seen.Report, suspected, err = ex.tracker.Suspect(inputs, limit); err != nil {
		return nil, nil, err
	}
	suspected = slices.DeleteFunc(suspected, func(use execute.Use) bool { return use.Index < len(proof.Earlier) })
	if len(suspected) == 0 {
		return seen, nil, nil
	}
	// Another fill may make a loop endless.
	if len(proof.Earlier) == 0 {
		limit = min(limit, candidateSlowdown*seen.Duration+reportTime)
	}
	uses, err := ex.tracker.Prove(inputs, limit, suspected)
	if err != nil || len(uses) == 0 {
		return seen, suspected, err
	}
	strayed, err := ex.strayReaders(proof, limit)
	for i := 0; err == nil && i < len(uses); i++ {
		var f *failure
		if f, err = ex.registry.failureOf(uses[i]); err == nil &&
			!slices.ContainsFunc(strayed, func(frame store.Frame) bool { return frame.Function == f.Function }) {
			seen.failures = append(seen.failures, f)
		}
	}
	return seen, suspected, err
}

// strayReaders gives the stack of an input's read beside an object or after a free, if it has
// one. What those functions then make of a neighbour's bytes is no bug of its own.
func (ex *Examiner) strayReaders(proof finding.Proof, limit time.Duration) ([]store.Frame, error) {
	report, err := ex.sanitizer.RunSequence(append(slices.Clip(proof.Earlier), proof.Input), min(sanitizerSlowdown*limit, ex.patience()))
	if err != nil || report.Fault == nil || report.Fault.Write || report.Fault.Object == nil {
		return nil, err
	}
	// An undefined index lands much further off.
	const near = 64
	if object := report.Fault.Object; object.Offset < -near || object.Offset > object.Size+near {
		return nil, nil
	}
	return ex.registry.symbolizer.stack(report.Fault.Stack)
}

func (r *Registry) failureOf(use execute.Use) (*failure, error) {
	stack, err := r.symbolizer.stack(use.Stack)
	if err != nil {
		return nil, err
	}
	f := faultAt(program.Uninitialised, culprit(stack), stack)
	f.use, f.Symptom = use.Key, "use-of-uninitialised-value"
	f.Object = &store.Object{Storage: use.Object.Region.String(), Size: uint64(use.Object.Size), Offset: use.Object.Offset}
	if f.Object.Allocated, err = r.symbolizer.stack(use.Object.Allocated); err != nil {
		return nil, err
	}
	if made := f.Object.Allocated; use.Object.Region == execute.Stack && len(made) > 0 && !made[0].Library {
		made[0].Inlined = false
		f.Object.Allocated, f.Object.Name = made[:1], r.VariableAt(made[0].Position, f.Position)
	}
	f.Fault, f.Group = useText(use.Callee, f.Object), r.GroupOfUse(f.Finding, use.Buffer || use.Callee != "")
	f.Stack = f.Stack[:min(len(f.Stack), deepestStack)]
	return f, nil
}

// useText is such as "use of an uninitialised value in write, from offset 4 in a block of 8 allocated at a.c:3".
func useText(callee string, object *store.Object) string {
	text, source, made := "use of an uninitialised value", "a block", culprit(object.Allocated)
	if callee != "" {
		text += " in " + callee
	}
	place := " allocated at " + shortPosition(made.Position)
	switch heap := object.Storage == execute.Heap.String(); {
	case heap && object.Size > 0:
		source += fmt.Sprint(" of ", object.Size)
	case heap:
	case object.Name != "":
		source, place = fmt.Sprintf("stack variable '%s'", object.Name), ", declared at "+shortPosition(made.Position)
	case made.Column == 0:
		source, place = "a stack variable", " of "+finding.BareName(made.Function)
	default:
		source, place = "a stack variable", " declared at "+shortPosition(made.Position)
	}
	if object.Offset > 0 {
		source = fmt.Sprintf("offset %d in %s", object.Offset, source)
	}
	if made.File == "" {
		place = ""
	}
	return text + ", from " + source + place
}
