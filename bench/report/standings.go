// Package report turns a race's saved results into tables and a plot.
package report

import (
	"errors"
	"slices"

	"lurcher/bench/race"
	"lurcher/bench/suite"
)

// Standings are the finished trials of a race. A target's trial counts only when
// all its sides have a verdict, so a race that was cut short is still balanced.
type Standings struct {
	plan    race.Plan
	targets []*target
	known   map[string][]string // the functions with a bug, by target
}

type target struct {
	suite.Target
	trials map[string][]trial // by side; all of one length
}

// trial is one side's result on one target.
type trial = *race.Result

// Load reads what has been saved of a plan.
func Load(store race.Store, plan race.Plan) (*Standings, error) {
	s := &Standings{plan: plan}
	var names []string
	for _, e := range plan.Entries {
		names = append(names, e.Target)
	}
	targets, err := suite.Select(slices.Compact(names), nil)
	if err != nil {
		return nil, err
	}
	for _, definition := range targets {
		t := &target{definition, map[string][]trial{}}
		for number := 1; number <= plan.Trials; number++ {
			if err := t.addIfFinished(store, plan, number); err != nil {
				return nil, err
			}
		}
		if len(t.trials) > 0 {
			s.targets = append(s.targets, t)
		}
	}
	if len(s.targets) == 0 {
		return nil, errors.New("nothing to report yet: no target has a trial that all its sides have finished")
	}
	return s, nil
}

func (t *target) addIfFinished(store race.Store, plan race.Plan, number int) error {
	results := map[string]trial{}
	for _, e := range plan.Entries {
		if e.Target == t.Name {
			result, err := store.Load(e, number)
			if err != nil || result == nil || result.Verdict == nil {
				return err
			}
			results[e.Side] = result
		}
	}
	for side, result := range results {
		t.trials[side] = append(t.trials[side], result)
	}
	return nil
}

// measure is one way of scoring a trial.
type measure func(trial) float64

func bugs(t trial) float64 { return float64(len(t.Verdict.Bugs)) }

// group is some targets whose figures are summed.
type group struct {
	name    string
	targets []*target
}

func (t *target) alone() group { return group{t.Name, []*target{t}} }

// groups leaves out any that is empty or repeats an earlier one.
func (s *Standings) groups() []group {
	var groups []group
	add := func(name string, member func(*target) bool) {
		members := slices.DeleteFunc(slices.Clone(s.targets), func(t *target) bool { return !member(t) })
		if len(members) > 0 && !slices.ContainsFunc(groups, func(g group) bool { return slices.Equal(g.targets, members) }) {
			groups = append(groups, group{name, members})
		}
	}
	add("Tuning targets", func(t *target) bool { return !t.SetAside })
	add("Set aside", func(t *target) bool { return t.SetAside })
	add("All", func(*target) bool { return true })
	add("Harnesses", func(t *target) bool { return t.Harness() })
	return groups
}

// ran reports whether a side has trials on all the group's targets.
func (g group) ran(side string) bool {
	return !slices.ContainsFunc(g.targets, func(t *target) bool { return len(t.trials[side]) == 0 })
}

// sums returns a side's total in each trial that all the group's targets have.
func (g group) sums(side string, of measure) []float64 {
	sums := make([]float64, len(g.targets[0].trials[side]))
	for _, t := range g.targets {
		sums = sums[:min(len(sums), len(t.trials[side]))]
		for i := range sums {
			sums[i] += of(t.trials[side][i])
		}
	}
	return sums
}
