package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func init() { register(newPlantCommand) }

// plantedTarget is readelf with the bugs that the plant command put in it.
var plantedTarget = Target{
	Name: "planted", Args: []string{"-a", "@@"}, makeSeeds: makeObjects,
	recipe: recipe{name: "planted", packages: binutils.packages, extends: "readelf"},
}

// plantedBug is the ground truth about one bug. No fuzzer sees it.
type plantedBug struct {
	Kind    string `json:"kind"`
	Line    int    `json:"line"`
	Witness string `json:"witness"`
}

func (c *Cache) plantedSource() string   { return c.Path("planted", "readelf.c") }
func (c *Cache) plantedBugsFile() string { return c.Path("planted", "bugs.json") }

func newPlantCommand(cache *Cache) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plant",
		Short: "Plant bugs in readelf, which makes the target 'planted'",
		Long: `A bug keeps one or two fields as readelf reads them, and misuses them on entry to
a function that runs later. Its witness is a seed with those fields changed.
Every witness must trigger its bug on the neutral sanitizer build, and no seed any.`,
		Args: cobra.NoArgs,
	}
	seed := cmd.Flags().Uint64("seed", 1, "the generator's random seed")
	count := cmd.Flags().Int("bugs", 120, "how many bugs to plant")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		bugs, err := cache.plant(cmd.Context(), rand.New(rand.NewPCG(*seed, 0)), *count)
		if err != nil {
			return err
		}
		if err := cache.checkWitnesses(cmd.Context(), bugs); err != nil {
			return err
		}
		fmt.Printf("%d bugs with verified witnesses are listed in %s\n", len(bugs), cache.plantedBugsFile())
		return saveJSON(cache.plantedBugsFile(), bugs)
	}
	return cmd
}

func (c *Cache) plant(ctx context.Context, random *rand.Rand, count int) (_ []plantedBug, err error) {
	original, err := c.readSource(ctx, "binutils/binutils/readelf.c")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(emptyFolder(c.Path("planted")), c.forget([]Target{plantedTarget}, flavours)); err != nil {
		return nil, err
	}
	probe, err := c.startProbe(ctx, string(original))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, probe.Close()) }()
	seeds, err := c.SeedFiles(ctx, plantedTarget)
	if err != nil {
		return nil, err
	}
	flows, err := probe.findFlows(random, seeds)
	if err != nil {
		return nil, err
	}

	var bugs []plantedBug
	var plans []bugPlan
	for attempt := 0; len(bugs) < count; attempt++ {
		if len(flows) == 0 || attempt > 100*count {
			return nil, fmt.Errorf("the seeds reach places for only %d bugs", len(bugs))
		}
		kind := bugKinds[len(bugs)%len(bugKinds)]
		plan, witness := planBug(random, kind, flows)
		if works, err := probe.confirms(plan, witness); err != nil {
			return nil, err
		} else if !works {
			continue
		}
		file := c.Path("planted", "witnesses", fmt.Sprint(len(bugs)))
		if err := writeAtomically(file, witness); err != nil {
			return nil, err
		}
		plans = append(plans, plan)
		bugs = append(bugs, plantedBug{Kind: kind, Witness: file})
	}
	source, lines := plantInSource(string(original), plans)
	for i := range bugs {
		bugs[i].Line = lines[i]
	}
	return bugs, os.WriteFile(c.plantedSource(), []byte(source), 0o644)
}

func (c *Cache) checkWitnesses(ctx context.Context, bugs []plantedBug) error {
	program, err := c.Program(ctx, plantedTarget, Sanitizer)
	if err != nil {
		return err
	}
	seeds, err := c.seedInputs(ctx, plantedTarget)
	if err != nil {
		return err
	}
	found, err := c.violations(ctx, program, plantedTarget.Args, seeds)
	if err != nil {
		return err
	}
	if len(missedBugs(bugs, found)) < len(bugs) {
		return errors.New("a seed triggers a planted bug: try another --seed")
	}
	for _, bug := range bugs {
		found, err := c.violations(ctx, program, plantedTarget.Args, []input{{path: bug.Witness}})
		if err != nil {
			return err
		}
		if len(missedBugs([]plantedBug{bug}, found)) > 0 {
			return fmt.Errorf("%s does not trigger the bug on line %d: try another --seed", bug.Witness, bug.Line)
		}
	}
	return nil
}

// missedBugs returns the lines of the bugs that no violation lies on.
func missedBugs(bugs []plantedBug, found []violation) []int {
	var lines []int
	for _, bug := range bugs {
		place := fmt.Sprintf("%s:%d:", filepath.Join("planted", "readelf.c"), bug.Line)
		if !slices.ContainsFunc(found, func(v violation) bool { return strings.HasPrefix(v.Position, place) }) {
			lines = append(lines, bug.Line)
		}
	}
	return lines
}
