// Package judge scores a fuzzer's inputs on plain clang builds. It does not know whose they are.
package judge

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"lurcher/bench/suite"
)

//go:embed testdata/replay.c
var serverSource string

// Flavours are the builds that a judge needs.
var Flavours = []suite.Flavour{suite.Address, suite.Undefined, suite.Coverage}

// Input is a file that a fuzzer kept, and when.
type Input struct {
	Path    string  `json:"path"`
	Seconds float64 `json:"seconds"`
	// Args, if there are any, take the place of the target's.
	Args []string `json:"args,omitempty"`
	// Reported tells a crash or finding from an entry of the corpus.
	Reported bool `json:"reported"`
}

// Sighting is a function in which a sanitizer complains, and the first input to cause that.
type Sighting struct {
	Function string  `json:"function"`
	Kind     string  `json:"kind"`
	Seconds  float64 `json:"seconds"`
	Input    string  `json:"input"`
	// Reported is whether a crash or finding shows it, and not only the corpus.
	Reported bool `json:"reported"`
}

// Verdict is what some inputs do on the neutral builds.
type Verdict struct {
	Bugs          []Sighting `json:"bugs"`
	Leaks         []Sighting `json:"leaks"`
	Uninitialised []Sighting `json:"uninitialised"`
	Undefined     []Sighting `json:"undefined"`
	Branches      int        `json:"branches"`
	Inputs        int        `json:"inputs"`
	// OnlyNarrow names those of the Bugs that need 32 bits.
	OnlyNarrow []string `json:"only_narrow,omitempty"`
	// CutShort counts the inputs that ran out of time under ASan.
	CutShort int `json:"cut_short"`
	// Seconds is how long judging took.
	Seconds float64 `json:"seconds"`
}

// Judge scores inputs of one target. It is safe for concurrent use.
type Judge struct {
	target                       suite.Target
	sourceRoot                   string
	address, undefined, coverage string
	server                       string
	wide                         *Judge // of the 64-bit build, for a 32-bit target
}

// New builds what a target's judge needs.
func New(ctx context.Context, b *suite.Builder, target suite.Target) (*Judge, error) {
	j := &Judge{target: target, sourceRoot: b.SourceRoot(target)}
	var errs [6]error
	var files []string
	j.address, errs[0] = b.Program(ctx, target, suite.Address)
	j.undefined, errs[1] = b.Program(ctx, target, suite.Undefined)
	j.coverage, errs[2] = b.Program(ctx, target, suite.Coverage)
	j.server, errs[3] = b.CompileHelper(ctx, serverSource, append(target.WordFlags(), "-shared")...)
	files, errs[4] = b.SeedFiles(ctx, target)
	if target.IsNarrow() {
		j.wide, errs[5] = New(ctx, b, target.Wide())
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	return j, j.checkSeeds(ctx, files)
}

// checkSeeds refuses a seed that shows a bug, which would give it to every side,
// or that the program rejects, which may mean that it is built wrongly.
func (j *Judge) checkSeeds(ctx context.Context, files []string) error {
	var seeds []Input
	for _, file := range files {
		seeds = append(seeds, Input{Path: file, Reported: true})
	}
	var failures []error
	err := j.replay(ctx, j.address, []string{bugOptions}, bugLimits, seeds, func(in Input, r replayed) {
		if r.status != 0 {
			failures = append(failures, fmt.Errorf("%s fails on its seed %s: mend the recipe or the seed", j.address, in.Path))
		}
	})
	return errors.Join(append(failures, err)...)
}

// A refused allocation ends the run with a report that does not count, so that
// a later use of its null pointer cannot.
const memoryLimit = "symbolize=0:allocator_may_return_null=0:max_allocation_size_mb=1024"

const bugOptions = "ASAN_OPTIONS=" + memoryLimit + ":detect_leaks=0:malloc_context_size=0:print_legend=0"

// These bound the corpus entries that a sanitizer replays, since a fork under
// ASan takes milliseconds and a search for leaks several times as long. Crashes
// and findings are all replayed, and every side has run its corpus under ASan itself.
const (
	bugSample    = 400
	lesserSample = 100
)

// Score replays inputs on each neutral build.
func (j *Judge) Score(ctx context.Context, inputs []Input) (*Verdict, error) {
	started := time.Now()
	inputs = slices.SortedStableFunc(slices.Values(inputs), func(a, b Input) int { return cmp.Compare(a.Seconds, b.Seconds) })
	v := &Verdict{Inputs: len(inputs)}
	faults, passing, err := j.findBugs(ctx, sample(inputs, bugSample), v)
	if err != nil {
		return nil, err
	}
	if v.Bugs, err = j.sightings(ctx, j.address, faults); err != nil {
		return nil, err
	}
	if v.OnlyNarrow, err = j.onlyNarrow(ctx, v.Bugs, faults); err != nil {
		return nil, err
	}
	// After a memory error, the other sanitizers would only describe that error again.
	passing = sample(passing, lesserSample)
	leakErr := j.collect(ctx, j.address, passing, map[*regexp.Regexp]*[]Sighting{directLeak: &v.Leaks},
		"ASAN_OPTIONS="+memoryLimit+":detect_leaks=1")
	undefinedErr := j.collect(ctx, j.undefined, passing, map[*regexp.Regexp]*[]Sighting{uninitialised: &v.Uninitialised, undefined: &v.Undefined},
		"MSAN_OPTIONS="+memoryLimit, "UBSAN_OPTIONS=symbolize=0:print_stacktrace=1")
	v.Branches, err = j.branches(ctx, inputs)
	v.Seconds = time.Since(started).Seconds()
	return v, errors.Join(leakErr, undefinedErr, err)
}

// EveryBug replays all the inputs under ASan, and returns a sighting for each that shows a bug.
func (j *Judge) EveryBug(ctx context.Context, inputs []Input) ([]Sighting, error) {
	faults, _, err := j.findBugs(ctx, inputs, new(Verdict))
	if err != nil {
		return nil, err
	}
	return j.locate(ctx, j.address, faults)
}

// findBugs replays inputs under ASan, and returns its complaints and the inputs that ran to their end.
func (j *Judge) findBugs(ctx context.Context, inputs []Input, v *Verdict) (faults []fault, passing []Input, err error) {
	err = j.replay(ctx, j.address, []string{bugOptions}, bugLimits, inputs, func(in Input, r replayed) {
		switch found := faultsIn(r.report, addressError, j.address, in); {
		case len(found) > 0:
			if !slices.Contains(allocationFailures, found[0].kind) {
				faults = append(faults, found[0])
			}
		case r.cutShort():
			v.CutShort++
		default:
			passing = append(passing, in)
		}
	})
	return faults, passing, err
}

// collect replays inputs, and fills each list with the complaints that start with its pattern.
func (j *Judge) collect(ctx context.Context, program string, inputs []Input, lists map[*regexp.Regexp]*[]Sighting, env ...string) error {
	faults := map[*regexp.Regexp][]fault{}
	err := j.replay(ctx, program, env, lesserLimits, inputs, func(in Input, r replayed) {
		for start := range lists {
			faults[start] = append(faults[start], faultsIn(r.report, start, program, in)...)
		}
	})
	for start, list := range lists {
		if err == nil {
			*list, err = j.sightings(ctx, program, faults[start])
		}
	}
	return err
}

// sample keeps every reported input, and at most size others at even steps.
func sample(inputs []Input, size int) []Input {
	var others int
	for _, in := range inputs {
		if !in.Reported {
			others++
		}
	}
	var chosen []Input
	seen := 0
	for _, in := range inputs {
		if !in.Reported {
			if seen++; seen*size/others == (seen-1)*size/others {
				continue
			}
		}
		chosen = append(chosen, in)
	}
	return chosen
}
