// Package alarms holds Lurcher's findings in well-fuzzed libraries against other tools.
package alarms

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lurcher/bench/cache"
	"lurcher/bench/campaign"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Command is the alarms command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alarms",
		Short: "Count the findings in well-fuzzed libraries that no other tool confirms",
		Long: `Runs a campaign on each target. Every finding but a legal wrap is replayed on a plain
clang build: under Valgrind for uninitialised memory, with UBSan for a failed check, and
otherwise with ASan and LSan. It is confirmed if that tool's report names its function.`,
		Args: cobra.NoArgs,
	}
	names := cmd.Flags().StringSliceP("targets", "t", []string{"zlib", "libpng", "sqlite", "re2", "jsoncpp"}, "harnesses, with commas between")
	limit := cmd.Flags().Duration("time", 5*time.Minute, "length of each campaign")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		table := figure.NewTable("Harness", "Million runs", "Legal wraps", "Confirmed", "Not confirmed")
		for _, name := range *names {
			row, err := measure(cmd.Context(), b, name, *limit)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			table.Add(row...)
		}
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}

func measure(ctx context.Context, b *suite.Builder, name string, limit time.Duration) (row []any, err error) {
	launcher, err := campaign.Prepare(ctx, b, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(launcher.Dir)) }()
	out := b.Path("alarms", name)
	cores, err := process.UsableCores()
	if err := errors.Join(err, cache.EmptyFolder(out)); err != nil {
		return nil, err
	}
	process.Progress("fuzzing %s into %s", name, out)
	if _, err := process.Output(launcher.Command(ctx, cores, out, "-j", "1", "--time", limit.String(), "-i", launcher.Seeds)); err != nil {
		return nil, err
	}
	stats, statsErr := campaign.ReadStats(out)
	records, globErr := filepath.Glob(filepath.Join(out, "findings", "*", "finding.json"))
	wraps, verdicts := 0, map[bool][]string{}
	for _, record := range records {
		var f store.Finding
		if err := cache.LoadJSON(record, &f); err != nil {
			return nil, err
		}
		if f.Kind == program.UnsignedOverflow && f.Severity == program.Low {
			wraps++
			continue
		}
		shown, err := confirm(ctx, b, launcher, &f, filepath.Join(filepath.Dir(record), "input"))
		if err != nil {
			return nil, err
		}
		verdicts[shown] = append(verdicts[shown], fmt.Sprintf("%s in %s", f.Kind, shortName(f.Function)))
	}
	return []any{name, fmt.Sprintf("%.1f", float64(stats.Execs)/1e6), wraps, strings.Join(verdicts[true], ", "), strings.Join(verdicts[false], ", ")},
		errors.Join(statsErr, globErr)
}

// confirm tells whether the tool for a finding's kind complains of its function.
func confirm(ctx context.Context, b *suite.Builder, launcher *campaign.Launcher, f *store.Finding, input string) (bool, error) {
	flavour, tool := suite.Address, []string{"env", "ASAN_OPTIONS=handle_abort=1:max_allocation_size_mb=2047"}
	switch {
	case f.Kind == program.Uninitialised:
		flavour, tool = suite.Valgrind, []string{"valgrind", "--quiet"}
	case slices.Contains(finding.KindOf(f.Kind).Suppressions, "undefined"):
		flavour, tool = suite.Undefined, []string{"env", "UBSAN_OPTIONS=print_stacktrace=1"}
	}
	plain, err := b.Program(ctx, launcher.Target, flavour)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, tool[0], append(tool[1:], plain, input)...)
	cmd.Dir = launcher.Dir
	report, err := cmd.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		err = nil
	}
	return bytes.Contains(report, []byte(shortName(f.Function))), err
}

// shortName drops the parameters, which each tool spells in its own way.
func shortName(function string) string {
	name, _, _ := strings.Cut(function, "(")
	return name
}
