package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

func init() { register(newScoreCommand) }

// score is what a heat's inputs do on the neutral builds.
type score struct {
	Inputs     int         `json:"inputs"`
	Violations []violation `json:"violations"`
	// Branches holds the source branches covered at each of Moments, in seconds.
	Moments  []float64 `json:"moments"`
	Branches []int     `json:"branches"`
}

// scoredHeat is a row of a race's results.
type scoredHeat struct {
	heatResult
	score
}

// seedsSide is the baseline: what the seeds do with no fuzzer.
const seedsSide side = "seeds"

func newScoreCommand(cache *Cache) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score NAME",
		Short: "Replay a race's inputs on the neutral builds, and print its tables",
		Long: `Each heat's score is saved, so only new heats cost time. The race's folder also
gets the tables (results.md), every figure (results.json) and a plot (coverage.svg).`,
		Args: cobra.ExactArgs(1),
	}
	jobs := cmd.Flags().IntP("jobs", "j", runtime.NumCPU(), "heats to score at a time")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		race := cache.Path("results", args[0])
		heats, err := cache.scoreRace(cmd.Context(), race, max(1, *jobs))
		if err != nil {
			return err
		}
		standings := standings{heats: heats}
		if slices.Contains(standings.targets(), plantedTarget.Name) {
			if err := loadJSON(cache.plantedBugsFile(), &standings.planted); err != nil {
				return err
			}
		}
		tables := standings.markdown()
		if _, err := os.Stdout.Write(tables); err != nil {
			return err
		}
		progress("results are in %s", race)
		return cmp.Or(
			writeAtomically(filepath.Join(race, "results.md"), tables),
			writeAtomically(filepath.Join(race, "coverage.svg"), standings.plot()),
			saveJSON(filepath.Join(race, "results.json"), heats))
	}
	return cmd
}

// scoreRace returns every finished heat with its score, and the seeds' scores.
func (c *Cache) scoreRace(ctx context.Context, race string, jobs int) ([]scoredHeat, error) {
	files, err := filepath.Glob(filepath.Join(race, "*", "*", "*", "heat.json"))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no finished heat: run 'race %s' first", race, filepath.Base(race))
	}
	var heats []scoredHeat
	for _, file := range files {
		var result heatResult
		if err := loadJSON(file, &result); err != nil {
			return nil, err
		}
		if len(heats) == 0 || heats[len(heats)-1].Target != result.Target {
			heats = append(heats, scoredHeat{heatResult: heatResult{Target: result.Target, Side: seedsSide}})
		}
		heats = append(heats, scoredHeat{heatResult: result})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	for i := range heats {
		group.Go(func() error { return c.scoreHeat(ctx, race, &heats[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// Verifying adds to what the peer found.
	for i, h := range heats {
		for _, peer := range heats {
			if h.Side.fuzzer() == verifySide && peer.Side == peerSide && peer.Target == h.Target && peer.Trial == h.Trial {
				heats[i].Violations = slices.Concat(peer.Violations, h.Violations)
			}
		}
	}
	return heats, nil
}

func (c *Cache) scoreHeat(ctx context.Context, race string, scored *scoredHeat) error {
	targets, err := selectRaceTargets([]string{scored.Target})
	if err != nil {
		return err
	}
	h := heat{race, targets[0], scored.Side, scored.Trial}
	if exists(h.scoreFile()) {
		return loadJSON(h.scoreFile(), &scored.score)
	}
	var inputs []input
	if h.side == seedsSide {
		inputs, err = c.seedInputs(ctx, h.target)
	} else {
		inputs, err = h.kept(&scored.heatResult)
	}
	if err != nil {
		return err
	}
	progress("scoring %s: %d inputs", h, len(inputs))
	scored.Inputs = len(inputs)

	program, err := c.Program(ctx, h.target, Sanitizer)
	if err != nil {
		return err
	}
	if scored.Violations, err = c.violations(ctx, program, h.target.Args, h.claims(inputs)); err != nil {
		return err
	}
	if h.side.fuzzer() != verifySide && h.target.Name != plantedTarget.Name {
		if program, err = c.Program(ctx, h.target, Coverage); err != nil {
			return err
		}
		scored.Moments = moments(scored.Limit)
		if !h.side.plotted() {
			scored.Moments = []float64{scored.Limit}
		}
		if scored.Branches, err = c.branchesOverTime(ctx, program, h.target.Args, inputs, scored.Moments); err != nil {
			return err
		}
	}
	return saveJSON(h.scoreFile(), scored.score)
}

func (c *Cache) seedInputs(ctx context.Context, target Target) ([]input, error) {
	files, err := c.SeedFiles(ctx, target)
	var inputs []input
	for _, file := range files {
		inputs = append(inputs, input{path: file})
	}
	return inputs, err
}

// moments are the times to plot: closer together early, when coverage moves most.
func moments(limit float64) []float64 {
	return slices.Compact([]float64{limit / 20, limit / 6, limit / 3, limit * 2 / 3, limit})
}
