package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
)

func init() { register(newRaceCommand) }

func newRaceCommand(cache *Cache) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "race NAME",
		Short: "Run fuzzers side by side, each pinned to a core of its own",
		Long: `Each heat (target, side, trial) is saved when it ends. The same NAME resumes,
and takes more targets, sides and trials. Follow with 'score NAME'.

A side is "afl" or "lurcher", with any flags, or "verify": lurcher verify on
what afl kept in the same trial. A side with -j N gets N cores.`,
		Example: `  bench race main
  bench race main -s verify
  bench race main -t readelf,libpng -s 'lurcher --policy random' -s 'lurcher --no-verify'
  bench race planted -t planted --trials 1 --time 5m`,
		Args: cobra.ExactArgs(1),
	}
	names := addTargetsFlag(cmd)
	sides := cmd.Flags().StringArrayP("side", "s", []string{lurcherSide, peerSide}, "a side; repeat for more")
	trials := cmd.Flags().Int("trials", 5, "trials for each target and side")
	limit := cmd.Flags().Duration("time", time.Minute, "length of a heat")
	prepare := cmd.Flags().Bool("prepare", false, "only build and derive what the race needs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < time.Second || *trials < 1 {
			return errors.New("a race needs at least one trial of one second")
		}
		targets, err := selectRaceTargets(*names)
		if err != nil {
			return err
		}
		var heats []heat
		// Trials come outermost, so that a race cut short has run every target.
		for trial := 1; trial <= *trials; trial++ {
			for _, target := range targets {
				for _, text := range *sides {
					side, err := parseSide(text)
					if err != nil {
						return err
					}
					heats = append(heats, heat{cache.Path("results", args[0]), target, side, trial})
				}
			}
		}
		if heats, err = stillToRun(heats, *limit); err != nil {
			return err
		}
		commands := map[string][]string{}
		for _, h := range heats {
			if commands[h.dir()], err = cache.commandLine(cmd.Context(), h); err != nil {
				return err
			}
		}
		if *prepare {
			return nil
		}
		return runHeats(cmd.Context(), heats, commands, *limit)
	}
	return cmd
}

func selectRaceTargets(names []string) ([]Target, error) {
	if len(names) == 0 {
		return Targets, nil
	}
	return selectNamed("target", append(slices.Clone(Targets), plantedTarget), func(t Target) string { return t.Name }, names)
}

func stillToRun(heats []heat, limit time.Duration) ([]heat, error) {
	var left []heat
	for _, h := range heats {
		if !exists(h.resultFile()) {
			if h.side.fuzzer() == verifySide && !exists(h.of(peerSide).resultFile()) {
				return nil, fmt.Errorf("%s: race afl first", h)
			}
			left = append(left, h)
			continue
		}
		var old heatResult
		if err := loadJSON(h.resultFile(), &old); err != nil {
			return nil, err
		}
		if old.Limit != limit.Seconds() {
			return nil, fmt.Errorf("%s ran for %v s: keep that --time, or give the race another name", h, old.Limit)
		}
	}
	return left, nil
}

// derived returns a target's lurcher flavour, with its programs derived so
// that no heat pays for that.
func (c *Cache) derived(ctx context.Context, target Target) (string, error) {
	program, err := c.Program(ctx, target, WithLurcher)
	if err != nil {
		return "", err
	}
	lurcher, err := c.Lurcher(ctx)
	if err != nil {
		return "", err
	}
	if _, done := c.derivedPrograms.LoadOrStore(program, true); !done {
		progress("deriving %s", target.Name)
		_, err = output(exec.CommandContext(ctx, lurcher, "build", program, "-o", c.Path("derived", target.Name)))
	}
	return program, err
}

// runHeats runs rounds of as many heats as the cores hold. A failed heat does
// not stop the others, and is run again when the race is resumed.
func runHeats(ctx context.Context, heats []heat, commands map[string][]string, limit time.Duration) error {
	cores, err := usableCores()
	if err != nil {
		return err
	}
	var failures []error
	for len(heats) > 0 && ctx.Err() == nil {
		var round []heat
		if round, heats = nextRound(heats, len(cores)); len(round) == 0 {
			return fmt.Errorf("%s needs more than the %d cores here", heats[0], len(cores))
		}
		// Sides change cores from trial to trial, in case one core is slower.
		turn := round[0].trial % len(cores)
		free := slices.Concat(cores[turn:], cores[:turn])
		errs := make([]error, len(round))
		var group sync.WaitGroup
		for i, h := range round {
			own := free[:h.side.cores()]
			free = free[len(own):]
			progress("%s on cores %v (%d heats wait)", h, own, len(heats))
			group.Go(func() {
				if errs[i] = h.run(ctx, commands[h.dir()], own, limit); errs[i] != nil {
					progress("%s failed", h)
				}
			})
		}
		group.Wait()
		failures = append(failures, errs...)
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// nextRound takes the earliest heats that fit on the cores together.
func nextRound(heats []heat, cores int) (round, rest []heat) {
	for _, h := range heats {
		if h.side.cores() <= cores {
			cores -= h.side.cores()
			round = append(round, h)
		} else {
			rest = append(rest, h)
		}
	}
	return round, rest
}
