package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

func init() { register(newBuildCommand) }

func newBuildCommand(cache *Cache) *cobra.Command {
	cmd := &cobra.Command{Use: "build", Short: "Build targets and their seeds, and print their paths", Args: cobra.NoArgs}
	names := addTargetsFlag(cmd)
	flavourNames := cmd.Flags().StringSliceP("flavours", "f", nil, fmt.Sprintf("some of %v (default: all)", flavours))
	again := cmd.Flags().Bool("again", false, "rebuild what is cached, as after a change to lurcher cc")
	jobs := cmd.Flags().IntP("jobs", "j", runtime.NumCPU(), "builds at a time")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := selectRaceTargets(*names)
		if err != nil {
			return err
		}
		chosen, err := selectNamed("flavour", flavours, func(f Flavour) string { return string(f) }, *flavourNames)
		if err != nil {
			return err
		}
		if *again {
			if err := cache.forget(targets, chosen); err != nil {
				return err
			}
		}
		group, ctx := errgroup.WithContext(cmd.Context())
		group.SetLimit(max(1, *jobs))
		for _, target := range targets {
			for _, flavour := range chosen {
				group.Go(func() error { return cache.printPaths(ctx, target, flavour) })
			}
		}
		return group.Wait()
	}
	return cmd
}

func (c *Cache) forget(targets []Target, chosen []Flavour) error {
	for _, target := range targets {
		for _, flavour := range chosen {
			if err := os.RemoveAll(c.workFolder(target, flavour)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cache) printPaths(ctx context.Context, target Target, flavour Flavour) error {
	seeds, err := c.Seeds(ctx, target)
	if err != nil {
		return err
	}
	program, err := c.Program(ctx, target, flavour)
	if err == nil {
		fmt.Printf("%s\t%s\n", program, seeds)
	}
	return err
}

func (c *Cache) workFolder(target Target, flavour Flavour) string {
	return c.Path("build", string(flavour), target.recipe.name)
}

// Program returns the path of a target in one flavour.
func (c *Cache) Program(ctx context.Context, target Target, flavour Flavour) (string, error) {
	work, out := c.workFolder(target, flavour), c.Path("bin", string(flavour))
	err := once(work, func() error {
		progress("building %s (%s)", target.recipe.name, flavour)
		return c.runRecipe(ctx, target, flavour, work, "OUT="+out)
	})
	if err != nil {
		return "", fmt.Errorf("building %s (%s): %w", target.Name, flavour, err)
	}
	return filepath.Join(out, target.Name), nil
}

// runRecipe builds in the folder work. The recipe copies its programs to $OUT
// and reads $SRC; overrides may set either.
func (c *Cache) runRecipe(ctx context.Context, target Target, flavour Flavour, work string, overrides ...string) error {
	for _, name := range target.recipe.packages {
		if _, err := c.Source(ctx, name); err != nil {
			return err
		}
	}
	if target.recipe.extends != "" {
		if !exists(c.plantedSource()) {
			return errors.New("no bugs are planted yet: run 'plant' first")
		}
		base, err := SelectTargets([]string{target.recipe.extends})
		if err != nil {
			return err
		}
		if _, err := c.Program(ctx, base[0], flavour); err != nil {
			return err
		}
	}
	for _, name := range []string{"recipes/config.site", "testdata/libpng.c", "testdata/jsoncpp.cc"} {
		if _, err := c.support(name); err != nil {
			return err
		}
	}
	script, err := embedded.ReadFile("recipes/" + target.recipe.name + ".sh")
	if err != nil {
		return err
	}
	env, err := c.compilers(ctx, flavour, work)
	if err != nil {
		return err
	}
	env = append(env, "SRC="+c.Path("src"), "HARNESS="+c.Path("support"), "CONFIG_SITE="+c.Path("support", "config.site"),
		"WORK="+work, "PLAIN_WORK="+c.workFolder(target, Plain))
	return runScript(ctx, "mkdir -p \"$OUT\"\n"+string(script), work, filepath.Join(work, "build.log"), append(env, overrides...))
}
