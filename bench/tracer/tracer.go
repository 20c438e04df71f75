// Package tracer measures the cost of tracing, and checks the traces.
package tracer

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/execute"
)

//go:embed testdata/watch.c
var watchSource string

// Command is the tracer command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tracer",
		Short: "Measure the cost of tracing, and check the traces",
		Long: `Tracing, with checks and without solving, against the plain build under the same
fork server. The plain build is linked dynamically, as usual; the trace program is
static where Lurcher makes it so. CPU time covers the server, its children and the
reading of the events; memory is a child's VmHWM, which includes the node and event
tables. "Thorough" is the CPU time with the bounds of a campaign's later passes.
"Kept" is the share of an unbounded trace's distinct symbolic branches that the
default bounds keep. The command fails if a condition is false on its input, or
if the two programs differ in output or exit status.`,
		Args: cobra.NoArgs,
	}
	names := suite.AddTargetsFlag(cmd)
	limit := cmd.Flags().Duration("time", time.Second, "how long to run each side of each row")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := suite.Select(*names, suite.Mended)
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "lurcher-bench")
		if err != nil {
			return err
		}
		results, err := measureTracers(cmd.Context(), b, targets, dir, *limit)
		printTracerCosts(results)
		printTracerScaling(results)
		if err == nil {
			fmt.Println("Self-check: every condition held on its input, and every output and exit status equalled the plain program's.")
		}
		return errors.Join(err, os.RemoveAll(dir))
	}
	return cmd
}

// measureTracers goes on after a row that fails.
func measureTracers(ctx context.Context, b *suite.Builder, targets []suite.Target, dir string, limit time.Duration) (results []tracerFigures, failures error) {
	watch, watchErr := b.CompileHelper(ctx, watchSource, "-static")
	server, serverErr := preloadedServer(ctx, b, dir)
	if err := errors.Join(watchErr, serverErr); err != nil {
		return nil, err
	}
	rig := tracerRig{dir, watch, server, limit}
	for _, target := range targets {
		rows, err := tracerRows(ctx, b, target)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return results, errors.Join(failures, err)
		}
		for _, row := range rows {
			process.Progress("%s, %s", target.Name, row.name)
			if m, err := measureTracer(ctx, b, rig, target, row); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s, %s: %w", target.Name, row.name, err))
			} else {
				results = append(results, m)
			}
		}
	}
	return results, failures
}

func printTracerCosts(results []tracerFigures) {
	table := figure.NewTable("Target", "Input", "Native ms", "Traced ms", "CPU, times native", "Thorough", "Native MiB",
		"Traced MiB", "Memory, times native", "Nodes", "Branches", "Kept")
	var cpu, thorough, memory []float64
	var all tracerFigures
	for _, m := range results {
		slower, slowest, larger := m.traced.ms/m.native.ms, m.thoroughMS/m.native.ms, m.traced.mib/m.native.mib
		if m.row.name == smallSeeds {
			cpu, thorough, memory = append(cpu, slower), append(thorough, slowest), append(memory, larger)
		}
		all.branches, all.unbounded = all.branches+m.branches, all.unbounded+m.unbounded
		table.Add(m.target, m.row.name, fmt.Sprintf("%.2f", m.native.ms), fmt.Sprintf("%.2f", m.traced.ms), figure.Ratio(slower),
			figure.Ratio(slowest), fmt.Sprintf("%.1f", m.native.mib), fmt.Sprintf("%.1f", m.traced.mib), figure.Ratio(larger),
			m.nodes, m.branches, m.kept())
	}
	table.Add("Geometric mean", smallSeeds, "", "", figure.Ratio(figure.GeometricMean(cpu)), figure.Ratio(figure.GeometricMean(thorough)),
		"", "", figure.Ratio(figure.GeometricMean(memory)))
	table.Add("All", "", "", "", "", "", "", "", "", "", all.branches, all.kept())
	table.Print(os.Stdout)
}

func printTracerScaling(results []tracerFigures) {
	table := figure.NewTable("Target", "From", "To", "Input, times", "CPU, times", "Memory, times")
	for i, large := range results {
		if i > 0 && large.row.scales && results[i-1].row.scales && results[i-1].target == large.target {
			small := results[i-1]
			table.Add(large.target, small.row.name, large.row.name, figure.Ratio(float64(len(large.row.inputs[0]))/float64(len(small.row.inputs[0]))),
				figure.Ratio(large.traced.ms/small.traced.ms), figure.Ratio(large.traced.mib/small.traced.mib))
		}
	}
	table.Print(os.Stdout)
}

const smallSeeds = "small seeds"

// tracerRow is one measurement: some inputs, and the arguments that they go with.
type tracerRow struct {
	name   string
	args   []string
	inputs [][]byte
	// scales marks one of two rows whose single inputs differ about tenfold or more in size.
	scales bool
}

func tracerRows(ctx context.Context, b *suite.Builder, target suite.Target) (rows []tracerRow, err error) {
	add := func(name string, files []string, failure error) {
		row := tracerRow{name: name, args: target.Args}
		for _, file := range files {
			data, readErr := os.ReadFile(file)
			row.inputs, failure = append(row.inputs, data), errors.Join(failure, readErr)
		}
		rows, err = append(rows, row), errors.Join(err, failure)
	}
	addLarge := func(what, file string, failure error) {
		add(what, []string{file}, failure)
		row := &rows[len(rows)-1]
		row.name, row.scales = fmt.Sprintf("%d KB %s", len(row.inputs[0])/1000, what), true
	}
	// A file that is named outright is not the input, so nothing is symbolic.
	addConcrete := func(file string, failure error) {
		args := slices.Clone(target.Args)
		args[slices.Index(args, execute.InputMarker)] = file
		rows, err = append(rows, tracerRow{"no symbolic input", args, [][]byte{nil}, false}), errors.Join(err, failure)
	}
	seeds, seedsErr := b.SeedFiles(ctx, target)
	add(smallSeeds, seeds, seedsErr)
	switch target.Name {
	case "readelf":
		for _, size := range []int{25, 500} {
			file, err := object(ctx, b, size)
			addLarge("object", file, err)
		}
	case "libpng":
		for _, size := range []int{40, 400} {
			file, err := picture(ctx, b, size)
			addLarge("picture", file, err)
		}
	case "objdump":
		addConcrete(object(ctx, b, 500))
	case "djpeg":
		addConcrete(poster(ctx, b))
	}
	return rows, err
}
