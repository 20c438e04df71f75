// Package race runs sides on targets in trials, and saves each result as it comes.
package race

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/fuzzer"
	"lurcher/bench/judge"
	"lurcher/bench/suite"
)

// method is raised when a change to running or judging makes saved results unfit to compare.
const method = "1"

// Plan is what a race consists of. With the saved results, it is enough to report the race.
type Plan struct {
	CPU     string        `json:"cpu"`
	Limit   time.Duration `json:"limit_ns"`
	Trials  int           `json:"trials"`
	Sides   []string      `json:"sides"`
	Entries []Entry       `json:"entries"`
}

// Entry is one side on one target.
type Entry struct {
	Target string `json:"target"`
	Side   string `json:"side"`
	// Key is equal for entries whose trials may stand in for each other.
	Key string `json:"key"`
}

// Result is one trial of an entry.
type Result struct {
	fuzzer.Outcome
	// Verdict is absent between a run and its judging.
	Verdict *judge.Verdict `json:"verdict"`
}

// NewPlan lists each target with the sides that can run it.
func NewPlan(targets []suite.Target, sides []*fuzzer.Side, trials int, limit time.Duration) (Plan, error) {
	cpu, err := cpuModel()
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{CPU: cpu, Limit: limit, Trials: trials}
	for _, target := range targets {
		for _, side := range sides {
			if side.Races(target) {
				key := cache.Digest(method, cpu, limit.String(), side.Digest(target), target.Digest(judge.Flavours...))
				plan.Entries = append(plan.Entries, Entry{target.Name, side.Name, key})
			}
		}
	}
	for _, side := range sides {
		if slices.Contains(plan.Sides, side.Name) {
			return plan, fmt.Errorf("the side %q is named twice", side.Name)
		}
		if !slices.ContainsFunc(targets, side.Races) {
			return plan, fmt.Errorf("the side %q suits none of the targets: libfuzzer needs a harness, and @options a target with OptionArgs", side.Name)
		}
		plan.Sides = append(plan.Sides, side.Name)
	}
	return plan, nil
}

// cpuModel has the family and model too, since a virtual machine may give one name to several generations.
func cpuModel() (string, error) {
	text, err := os.ReadFile("/proc/cpuinfo")
	field := func(name string) string {
		line := regexp.MustCompile(`(?m)^` + name + `\s*:.*`).Find(text)
		_, value, _ := strings.Cut(string(line), ":")
		return strings.TrimSpace(value)
	}
	return fmt.Sprintf("%s (family %s, model %s)", field("model name"), field("cpu family"), field("model")), err
}

// Store is the folder of plans and results. They are small, and hold no input.
type Store string

// DefaultStore is the one in the cache.
func DefaultStore(folder cache.Folder) Store { return Store(folder.Path("results")) }

// Folder is where a race's plan and reports go.
func (s Store) Folder(name string) string { return filepath.Join(string(s), "races", name) }

// SavePlan keeps a plan under a name, in place of any earlier one.
func (s Store) SavePlan(name string, plan Plan) error {
	return cache.SaveJSON(filepath.Join(s.Folder(name), "plan.json"), plan)
}

// LoadPlan returns the plan that was last saved under a name.
func (s Store) LoadPlan(name string) (plan Plan, err error) {
	err = cache.LoadJSON(filepath.Join(s.Folder(name), "plan.json"), &plan)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s holds no race %q: run 'bugs --name %[2]s' first", s, name)
	}
	return plan, err
}

func (e Entry) trialPath(trial int) string {
	return filepath.Join(e.Target, e.Key, strconv.Itoa(trial))
}

func (s Store) resultFile(e Entry, trial int) string {
	return filepath.Join(string(s), "trials", e.trialPath(trial)+".json")
}

// Save keeps the result of a trial.
func (s Store) Save(e Entry, trial int, result *Result) error {
	return cache.SaveJSON(s.resultFile(e, trial), result)
}

// Load returns nil for a trial that has not run.
func (s Store) Load(e Entry, trial int) (result *Result, err error) {
	if err = cache.LoadJSON(s.resultFile(e, trial), &result); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return result, err
}

// runFolder holds a trial's inputs and log.
func runFolder(folder cache.Folder, e Entry, trial int) string {
	return folder.Path("runs", e.trialPath(trial))
}

// AFLQueue returns the corpus of the side afl in the first trial of a race.
func AFLQueue(b *suite.Builder, name string, target suite.Target) ([]string, error) {
	plan, err := DefaultStore(b.Folder).LoadPlan(name)
	for _, e := range plan.Entries {
		if e.Target == target.Name && e.Side == "afl" {
			return filepath.Glob(fuzzer.AFLQueue(fuzzer.Out(runFolder(b.Folder, e, 1))))
		}
	}
	return nil, err
}

// Reported returns the crashes and findings of every finished run on a target in a race.
func Reported(b *suite.Builder, name string, target suite.Target) (all []judge.Input, err error) {
	plan, err := DefaultStore(b.Folder).LoadPlan(name)
	for _, e := range plan.Entries {
		for trial := 1; trial <= plan.Trials && e.Target == target.Name; trial++ {
			var kept []judge.Input
			if err := cache.LoadJSON(filepath.Join(runFolder(b.Folder, e, trial), inputsName), &kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(kept, func(in judge.Input) bool { return !in.Reported })...)
		}
	}
	return all, err
}
