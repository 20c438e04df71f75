// Package deriving measures the cost of deriving programs, and the checks that it removes.
package deriving

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lurcher/bench/cache"
	"lurcher/bench/debian"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/derive"
	"lurcher/internal/program"
)

// ChecksCommand is the checks command.
func ChecksCommand(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checks",
		Short: "Count the checks that the optimiser and the pruning remove, and time the reachability analysis",
		Long: "The time includes the build id and saving the manifest. The memory is this process's peak so far,\n" +
			"with LLVM's modules: name one target to have its own.",
		Args: cobra.NoArgs,
	}
	names := suite.AddTargetsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := suite.Select(*names, suite.Mended)
		if err != nil {
			return err
		}
		table := figure.NewTable("Target", "Checks", "Optimised away", "Pruned", "Kept", "Edges", "Reachability, CPU s", "Peak memory, MiB")
		for _, target := range targets {
			path, err := b.Program(cmd.Context(), target, suite.WithLurcher)
			if err != nil {
				return err
			}
			process.Progress("analysing %s", target.Name)
			var cells []any
			if err := withoutDerived(b, func() (err error) { cells, err = analyse(cmd.Context(), path); return err }); err != nil {
				return err
			}
			table.Add(append([]any{target.Name}, cells...)...)
		}
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}

// withoutDerived runs a measurement with an empty cache of derived programs.
func withoutDerived(b *suite.Builder, measure func() error) error {
	dir, err := os.MkdirTemp(b.Path(), "derived-")
	if err != nil {
		return err
	}
	earlier := os.Getenv(derive.CacheVariable)
	if err := os.Setenv(derive.CacheVariable, dir); err != nil {
		return err
	}
	return errors.Join(measure(), os.Setenv(derive.CacheVariable, earlier), os.RemoveAll(dir))
}

// analyse derives a manifest, whose last step is the reachability analysis.
func analyse(ctx context.Context, path string) ([]any, error) {
	var before, after syscall.Rusage
	var usageErr error
	build, err := derive.Derive(ctx, path, derive.Options{
		Need: derive.ManifestOnly, Progress: func(string) { usageErr = syscall.Getrusage(syscall.RUSAGE_SELF, &before) },
	})
	if err := errors.Join(err, usageErr, syscall.Getrusage(syscall.RUSAGE_SELF, &after)); err != nil {
		return nil, err
	}
	spent := time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
	removed := build.Removals()
	return []any{
		len(build.Checks), removed[program.Optimised], removed[program.Pruned], removed[program.Kept], len(build.Edges) - 1,
		fmt.Sprintf("%.1f", spent.Seconds()), after.Maxrss >> 10,
	}, nil
}

// Command is the derive command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "derive",
		Short: "Time deriving the sqlite amalgamation and its shell against compiling them",
		Long:  "Lurcher's runtime is compiled beforehand, as it is once for each machine.",
		Args:  cobra.NoArgs,
	}
	edits := cmd.Flags().StringSlice("edit", nil, "instead, time deriving these `projects` before and after a change of one line: yaml-cpp, objdump")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		lurcher, err := b.Lurcher(ctx)
		if err != nil {
			return err
		}
		if len(*edits) > 0 {
			return measureEdits(ctx, b, lurcher, *edits)
		}
		dir, err := amalgamation(ctx, b)
		if err != nil {
			return err
		}
		table := figure.NewTable("Step", "Wall, s", "CPU, s", "Wall, times plain")
		const build = "-O2 -w sqlite3.c shell.c -lm -o"
		var plain time.Duration
		err = withoutDerived(b, func() error {
			if _, err := process.Output(exec.CommandContext(ctx, lurcher, "doctor")); err != nil {
				return err
			}
			for _, step := range []struct{ name, program, args string }{
				{"clang -O2", suite.Clang, build + " plain"},
				{"lurcher cc -O2", lurcher, "cc " + build + " sqlite3"},
				{"Deriving all the programs", lurcher, "build ./sqlite3 -o derived"},
			} {
				process.Progress("%s", step.name)
				wall, cpu, err := timed(exec.CommandContext(ctx, step.program, strings.Fields(step.args)...), dir)
				if err != nil {
					return err
				}
				if plain == 0 {
					plain = wall
				}
				table.Add(step.name, seconds(wall), seconds(cpu), fmt.Sprintf("%.1f", wall.Seconds()/plain.Seconds()))
			}
			return nil
		})
		if err == nil {
			table.Print(os.Stdout)
		}
		return err
	}
	return cmd
}

// amalgamation returns a folder that holds sqlite3.c and shell.c.
func amalgamation(ctx context.Context, b *suite.Builder) (string, error) {
	source, err := debian.Patched.Fetch(ctx, b.Folder, "sqlite3")
	if err != nil {
		return "", err
	}
	dir := b.Path("amalgamation")
	return dir, cache.Once(dir, func() error {
		return process.Script(ctx, `make -f "$SOURCE/Makefile.linux-gcc" TOP="$SOURCE" BCC=cc sqlite3.c shell.c`,
			dir, filepath.Join(dir, "log"), []string{"SOURCE=" + source})
	})
}
